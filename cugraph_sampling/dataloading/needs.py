"""Which tables a sampler needs, so that a store can hold them ready."""

from collections.abc import Iterator
from typing import Any

from ..core.errors import InvalidTypeError
from ..sampling.options import Need
from .base import Configured, options_of
from .links.sampler import EdgePredictionSampler


def needs_of(samplers: Any) -> list[Need]:
    given = samplers if isinstance(samplers, list | tuple | set | Iterator) else [samplers]
    return [need for sampler in given for need in _needs(sampler, excludes=False)]


def _needs(sampler: Any, excludes: bool) -> list[Need]:
    """A sampler that reads no weights, masks or times needs only what every store has."""
    sampler = getattr(sampler, "graph_sampler", sampler)
    if isinstance(sampler, EdgePredictionSampler):
        return _needs(sampler.sampler, sampler.exclude is not None)
    if isinstance(sampler, Configured):
        options = options_of(sampler)
        extras = ("positions",) * excludes + ("repeats",) * (options.settings.method == "labor")
        return [Need(options.names, options.settings.direction, extras)]
    if isinstance(sampler, type) or not hasattr(sampler, "sample"):
        raise InvalidTypeError(
            "prepare takes a list of samplers, such as [NeighborSampler([10], time='time')], "
            f"not {sampler!r:.60}."
        )
    return []
