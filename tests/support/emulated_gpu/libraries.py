"""NumPy in place of Thrust and CUB, which CuPy's wheel holds only as machine code for GPUs.

Neither waits for the device. Where CUB returns None, CuPy runs kernels of its own.
"""

import contextlib

import cupy
import numpy as np
from cupy._core import _accelerator
from cupy.cuda import cub, thrust

from . import memory, streams

_REDUCTIONS = {cub.CUPY_CUB_SUM: np.sum, cub.CUPY_CUB_MIN: np.min, cub.CUPY_CUB_MAX: np.max}
_THREAD_BLOCKS, _MOST_BINS = 256, 1 << 21


def install():
    thrust.sort, thrust.argsort, thrust.lexsort = _sort, _argsort, _lexsort
    cub.cub_scan, cub.cub_reduction, cub.cub_histogram = _scan, _reduction, _histogram
    _accelerator.set_reduction_accelerators([])  # these generate kernels that include CUB


@contextlib.contextmanager
def _operation(name, reads=(), writes=(), workspace=0):
    scratch = cupy.cuda.alloc(workspace)
    with memory.operation(streams.of_cupy(), name, reads, writes):
        yield
    del scratch


def _sort(dtype, data, segments, shape):
    values = memory.view_at(data, shape, dtype)
    with _operation("sort", writes=[data] if values.size else [], workspace=values.nbytes):
        values.sort(kind="stable")


def _argsort(dtype, indices, data, segments, shape):
    """Thrust takes a second buffer for the keys and their indices."""
    keys, order = memory.view_at(data, shape, dtype), memory.view_at(indices, shape, np.int64)
    if keys.size:
        with _operation("argsort", [data], [indices], workspace=keys.nbytes + order.nbytes):
            order[...] = _stable_order(keys)


def _stable_order(keys):
    """Sorting many 32-bit keys with their indices attached is much quicker."""
    if keys.dtype != np.int32 or keys.ndim > 1 or keys.size < 1 << 16:
        return np.argsort(keys, kind="stable")
    packed = keys.astype(np.int64) << 32
    packed |= np.arange(len(keys))
    packed.sort()
    return np.bitwise_and(packed, 2**32 - 1, out=packed)


def _lexsort(dtype, indices, data, key_count, length):
    if length:
        keys = memory.view_at(data, (key_count, length), dtype)
        order = memory.view_at(indices, (length,), np.int64)
        with _operation("lexsort", [data], [indices], workspace=order.nbytes):
            order[...] = np.lexsort(keys)


def _scan(array, kind):
    if kind != cub.CUPY_CUB_CUMSUM or array.dtype == bool:
        return None
    if array.size:
        values = memory.view_of(array)
        with _operation("scan", writes=[array.data.ptr]):
            np.cumsum(values, dtype=values.dtype, out=values)
    return array


def _reduction(array, kind, axis=None, dtype=None, out=None, keepdims=False):
    is_plain = axis is None and dtype is None and out is None and not keepdims
    if not (is_plain and kind in _REDUCTIONS and array.size and array.flags.c_contiguous):
        return None
    if kind == cub.CUPY_CUB_SUM and array.dtype.char not in "lLfd":  # CUB would not widen the sum
        return None
    result = cupy.empty((), array.dtype)
    with _operation("reduction", [array.data.ptr], [result.data.ptr]):
        memory.view_of(result)[...] = _REDUCTIONS[kind](memory.view_of(array))
    return result


def _histogram(values, counts, bins):
    """CUB gives every thread block a histogram of its own."""
    if not isinstance(bins, int) or counts.size >= _MOST_BINS:
        return None
    workspace = _THREAD_BLOCKS * counts.nbytes
    with _operation("histogram", [values.data.ptr], [counts.data.ptr], workspace):
        memory.view_of(counts)[...] = np.bincount(memory.view_of(values), minlength=counts.size)
    return counts
