"""Hand kernels their arguments by address.

Numba exports every array argument through DLPack twice per launch, which costs far more than the
launch. So a record of arrays is written to the device once, in Numba's own layout, as a *frame*.
A kernel takes its address and reads it as `frame[0]`.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.np.numpy_support import from_dtype

from ..portable import Array

Kind = Any  # stands for a Numba type, and is much quicker to make and to hash


class _ArrayKind(NamedTuple):
    dtype: Any
    ndim: int


class _RecordKind(NamedTuple):
    record: type
    fields: tuple[Kind, ...]


class Frame:
    """Named tuples of integers and C-ordered device arrays, which the frame keeps alive."""

    def __init__(self, value: tuple[Any, ...], upload: Callable[[Array], Array]) -> None:
        self.value, self.upload = value, upload

    @cached_property
    def packed(self) -> tuple[Kind, Array]:
        words: list[int] = []
        return _pack(self.value, words), self.upload(np.array(words, np.int64))

    @staticmethod
    def send(frames: Sequence["Frame"], extra: Array) -> Array:
        """Upload the frames and the int64 array `extra` at once, and return the copy of that."""
        words: list[int] = []
        parts = [(len(words), _pack(frame.value, words), len(words)) for frame in frames]
        sent = frames[0].upload(np.concatenate([np.array(words, np.int64), extra]))
        for frame, (start, kind, stop) in zip(frames, parts, strict=True):
            frame.packed = kind, sent[start:stop]
        return sent[len(words) :]


def _pack(value: Any, words: list[int]) -> Kind:
    if isinstance(value, tuple):
        return _RecordKind(type(value), tuple([_pack(field, words) for field in value]))
    if isinstance(value, int | np.integer):
        words.append((int(value) + 2**63) % 2**64 - 2**63)  # an unsigned key keeps its bits
        return None
    assert value.flags.c_contiguous
    # Numba's array begins with its owner and its Python object. A kernel uses neither.
    words += 0, 0, value.size, value.itemsize, value.data.ptr, *value.shape, *value.strides
    return _ArrayKind(value.dtype, value.ndim)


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
    if isinstance(kind, _RecordKind):
        return types.BaseTuple.from_types(list(map(_numba_type, kind.fields)), kind.record)
    if isinstance(kind, _ArrayKind):
        return types.Array(from_dtype(kind.dtype), kind.ndim, "C")
    return from_dtype(kind)
