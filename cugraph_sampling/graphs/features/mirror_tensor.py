"""What reading a reverse type's feature gives, while it shares its forward type's column.

This module imports torch, so it is imported on first use.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from ...core.errors import InvalidValueError
from .columns import Column
from .tensors import read_only

_OPERATORS = "add sub mul div truediv floordiv mod pow and or xor lshift rshift"
_WRITING_OPERATORS = {"__setitem__", *(f"__i{name}__" for name in _OPERATORS.split())}
_KEEP_THE_VALUES = "requires_grad_", "share_memory_"


class MirrorTensor(torch.Tensor):
    """A tensor over the column's own memory that refuses writes, as torch has no read-only flag.

    A loop that wrote to every type's tensor would otherwise change the column twice. Views of it
    refuse writes too, and whatever is computed from it is a plain tensor.
    """

    plain: torch.Tensor
    column: Column
    feature_name: Hashable

    @classmethod
    def over(cls, plain: torch.Tensor, column: Column, name: Hashable) -> "MirrorTensor":
        result: MirrorTensor = plain.as_subclass(cls)
        result.plain, result.column, result.feature_name = plain, column, name
        return result

    @classmethod
    def __torch_function__(
        cls,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        given = [*args, *kwargs.values()]
        writes = _is_in_place(name) or kwargs.get("inplace")
        for target in _mirrors_in([given[0] if writes else kwargs.get("out")]):
            raise InvalidValueError(
                f"This reverse type shares {target.feature_name!r} with its forward type, so it "
                "cannot be written in place. Write to the forward type alone, which changes both, "
                "or assign the reverse type values of its own."
            )
        with torch._C.DisableTorchFunctionSubclass():  # noqa: SLF001
            result = func(*(x.plain if isinstance(x, cls) else x for x in args), **kwargs)
            for mirror in _mirrors_in(given):
                if result is mirror.plain:
                    return mirror
                if _shares_memory(result, mirror.plain):
                    return cls.over(result, mirror.column, mirror.feature_name)
                takes_shape_only = name.endswith("_like") or name.startswith("new_")
                if isinstance(result, torch.Tensor | np.ndarray) and not takes_shape_only:
                    mirror.column.is_used_as_mirror = True
        return read_only(result) if isinstance(result, np.ndarray) else result


def _is_in_place(name: str) -> bool:
    is_marked = name.endswith("_") and not name.endswith("__") and name not in _KEEP_THE_VALUES
    return is_marked or name in _WRITING_OPERATORS


def _mirrors_in(arguments: Sequence[object]) -> list[MirrorTensor]:
    items = [x for one in arguments for x in (one if isinstance(one, list | tuple) else [one])]
    return [item for item in items if isinstance(item, MirrorTensor)]


def _shares_memory(result: object, tensor: torch.Tensor) -> bool:
    if not isinstance(result, torch.Tensor) or result.layout != torch.strided or not result.numel():
        return False
    return result.untyped_storage().data_ptr() == tensor.untyped_storage().data_ptr()
