"""Check that a user's sampler takes the arguments that it is about to get."""

import inspect
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from ..engine.errors import InvalidTypeError


def require_sampler(sampler: Any, arguments: str) -> None:
    try:
        inspect.signature(sampler.sample).bind(*arguments.split(","))
        usable = not isinstance(sampler, type)
    except (AttributeError, TypeError):
        usable = False
    if not usable:
        raise InvalidTypeError(
            f"Expected a sampler with a method sample({arguments}), such as "
            f"NeighborSampler([10, 5]), not {sampler!r:.60}."
        )


def require_options(method: Any, options: Mapping[str, Any]) -> None:
    for name in options:
        if name not in parameters(method) and "**" not in parameters(method):
            raise InvalidTypeError(
                f"{method.__qualname__} does not take {name}=. Add that argument, "
                "or use NeighborSampler."
            )


def parameters(method: Any) -> frozenset[str]:
    return _parameters_of(getattr(method, "__func__", method))


@lru_cache(maxsize=64)
def _parameters_of(function: Any) -> frozenset[str]:
    declared = inspect.signature(function).parameters.values()
    return frozenset("**" if p.kind is p.VAR_KEYWORD else p.name for p in declared)
