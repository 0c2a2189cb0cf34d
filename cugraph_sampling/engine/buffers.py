"""Recycle the memory of large results, once nothing refers to them.

The allocator hands large blocks back to the system, and faulting their pages in again costs more
than filling them.
"""

import math
from collections import deque
from typing import Any

import numpy as np

from .devices import Array

_SMALLEST = 1 << 17
_MOST_IDLE = 1 << 30
_idle: deque[Array] = deque(maxlen=32)  # oldest first; its operations are atomic


class _Lease:
    """The base object of one result, and so of every view and tensor of it."""

    def __init__(self, block: Array, shape: tuple[int, ...], dtype: Any) -> None:
        self._block, self._pool = block, _idle
        self.__array_interface__ = {
            "data": block.__array_interface__["data"],
            "shape": shape,
            "typestr": dtype.str,
            "version": 3,
        }

    def __del__(self, most_idle: int = _MOST_IDLE) -> None:
        try:
            self._pool.append(self._block)
            while sum(map(len, self._pool.copy())) > most_idle:
                self._pool.popleft()
        except IndexError:  # another thread emptied it
            pass


def empty(shape: int | tuple[int, ...], dtype: Any) -> Array:
    """As `numpy.empty`, for plain numbers."""
    if type(shape) is int and shape < _SMALLEST // 16:  # most calls of a small batch
        return np.empty(shape, dtype)
    shape, dtype = shape if isinstance(shape, tuple) else (shape,), np.dtype(dtype)
    size = math.prod(shape) * dtype.itemsize
    if not _SMALLEST <= size <= _MOST_IDLE:
        return np.empty(shape, dtype)
    return np.asarray(_Lease(_block_of(size), shape, dtype))


def _block_of(size: int) -> Array:
    for _ in range(len(_idle)):
        try:
            block = _idle.popleft()
        except IndexError:
            break
        if size <= len(block) <= size + size // 2:
            return block
        _idle.append(block)
    return np.empty(size + size // 8, np.uint8)  # the next batch may be a little larger
