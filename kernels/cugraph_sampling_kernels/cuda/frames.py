"""Hand kernels their arguments by address.

Numba exports every array argument through DLPack twice per launch, which costs far more than the
launch. So a record of arrays is written to the device once, in Numba's own layout, as a *frame*.
A kernel takes its address and reads it as `frame[0]`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.np.numpy_support import from_dtype

from ..portable import Array

# Stands for a Numba type, and is much quicker to make and to hash. It is None for an integer,
# (dtype, dimensions) for an array, (class, kinds) for a record, and a dtype for a bare address.
Kind = Any
_INTEGERS = int, np.integer


class Frame:
    """Named tuples of integers and C-ordered device arrays, which the frame keeps alive."""

    def __init__(self, value: tuple[Any, ...], upload: Callable[[Array], Array]) -> None:
        words: list[int] = []
        kind = _pack(value, words)
        self.value, self.packed = value, (kind, upload(np.array(words, np.int64)))


def _pack(record: tuple[Any, ...], words: list[int]) -> Kind:
    kinds: list[Kind] = []
    for field in record:
        if isinstance(field, tuple):
            kinds.append(_pack(field, words))
        elif isinstance(field, _INTEGERS):
            words.append((int(field) + 2**63) % 2**64 - 2**63)  # an unsigned key keeps its bits
            kinds.append(None)
        else:
            # Numba's array begins with its owner and its Python object. A kernel uses neither.
            shape, dtype = field.shape, field.dtype
            assert field.flags.c_contiguous
            words += 0, 0, field.size, dtype.itemsize, field.data.ptr, *shape, *field.strides
            kinds.append((dtype, len(shape)))
    return type(record), tuple(kinds)


def by_address(argument: Any) -> tuple[Kind, int]:
    """What a frame or a flat array holds, and where. The kernel sees no length for the array."""
    if isinstance(argument, Frame):
        kind, words = argument.packed
        return kind, words.data.ptr
    assert argument.flags.c_contiguous
    return argument.dtype, argument.data.ptr


def signature(kinds: tuple[Kind, ...]) -> tuple[Any, ...]:
    """The argument types of `body(count, *pointers)`."""
    return types.int64, *(types.CPointer(_numba_type(kind)) for kind in kinds)


def _numba_type(kind: Kind) -> Any:
    if kind is None:
        return types.int64
    if not isinstance(kind, tuple):
        return from_dtype(kind)
    if isinstance(kind[0], np.dtype):
        return types.Array(from_dtype(kind[0]), kind[1], "C")
    return types.BaseTuple.from_types(list(map(_numba_type, kind[1])), kind[0])
