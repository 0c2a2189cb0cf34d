"""How much host memory is free, and a pool that recycles the memory of large results.

The allocator hands large blocks back to the system, and faulting their pages in again costs more
than filling them.
"""

import contextlib
import math
import os
import resource
from collections import deque
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np


def free_host_bytes() -> int:
    page = os.sysconf("SC_PAGE_SIZE")
    limits = [os.sysconf("SC_PHYS_PAGES") * page]
    with contextlib.suppress(OSError, IndexError):  # Linux says more
        limits.append(1024 * int(_read("/proc/meminfo").split("MemAvailable:")[1].split()[0]))
        address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
        if address_space != resource.RLIM_INFINITY:
            limits.append(address_space - page * int(_read("/proc/self/statm").split()[0]))
    with contextlib.suppress(OSError, ValueError):  # a container without a limit reads "max"
        limits.append(int(_read("/sys/fs/cgroup/memory.max")))
    return max(min(limits), 0)


def _read(path: str) -> str:
    return Path(path).read_text()


Array: TypeAlias = Any  # NumPy on the host, CuPy on a GPU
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


def empty(shape: int | tuple[int, ...], dtype: Any = np.int64) -> Array:
    """Do as `numpy.empty` does, for plain numbers."""
    if type(shape) is int and shape < _SMALLEST // 16:  # most calls of a small batch
        return np.empty(shape, dtype)
    shape, dtype = shape if isinstance(shape, tuple) else (shape,), np.dtype(dtype)
    size = math.prod(shape) * dtype.itemsize
    if not _SMALLEST <= size <= _MOST_IDLE:
        return np.empty(shape, dtype)
    return np.asarray(_Lease(_block_of(size), shape, dtype))


def int64_copy(ids: Array) -> Array:
    """Return a copy of a vector of integers."""
    if len(ids) < _SMALLEST // 16:
        return ids.astype(np.int64)
    copy = empty(len(ids))
    copy[:] = ids
    return copy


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
