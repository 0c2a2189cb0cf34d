"""The module that stands in for CuPy. It has only what the package uses."""

import contextlib
from functools import partial
from types import ModuleType, SimpleNamespace

import numpy as np

from . import arrays, memory, runtime, streams, tensors

FUNCTIONS = """arange ascontiguousarray broadcast_to concatenate cumsum diff divmod frexp full isin
ldexp maximum minimum ones searchsorted sort stack where zeros zeros_like""".split()  # noqa: SIM905
_THREAD_BLOCKS, _MOST_PRIVATE_BINS = 256, 1 << 21


def module():
    cupy = ModuleType("cupy")
    cupy.__version__ = "14.2.0"
    for name in FUNCTIONS:
        setattr(cupy, name, partial(arrays.run, getattr(np, name)))
    for name in ("flatnonzero", "unique"):
        setattr(cupy, name, partial(_sized_by_data, getattr(np, name)))
    cupy.ndarray, cupy.asarray, cupy.empty = arrays.DeviceArray, arrays.asarray, arrays.empty
    cupy.argsort, cupy.bincount, cupy.from_dlpack = _argsort, _bincount, tensors.as_device_array
    cupy.minimum.at = _minimum_at
    cupy.lexsort = _lexsort
    cupy.add = SimpleNamespace(at=arrays.add_at)
    cupy.maximum.at = arrays.maximum_at
    cupy.get_default_memory_pool = lambda: memory.of_cupy
    cupy.cuda = SimpleNamespace(
        is_available=lambda: True,
        Device=lambda index: contextlib.nullcontext(),
        Stream=_stream,
        get_current_stream=streams.of_cupy,
        using_allocator=_using_allocator,
        set_allocator=_set_allocator,
        runtime=runtime.Runtime(),
        UnownedMemory=runtime.UnownedMemory,
        MemoryPointer=lambda memory, offset: memory,
    )
    return cupy


def _sized_by_data(function, *args, **options):
    result = arrays.run(function, *args, **options)
    streams.of_cupy().synchronize()
    return result


def _workspace(size):
    return contextlib.nullcontext(memory.Allocation(size, memory.of_cupy, streams.of_cupy()))


def _argsort(keys, **options):
    """CuPy sorts a copy of the keys, and Thrust takes a second buffer for keys and indices."""
    with _workspace(2 * keys.nbytes + 8 * keys.size):
        return arrays.run(argsort, keys, **options)


def argsort(keys, **options):
    """The stable order. Sorting large 32-bit keys with their indices attached is much quicker."""
    if keys.dtype != np.int32 or keys.size < 1 << 16:
        return np.argsort(keys, **options)
    packed = keys.astype(np.int64) << 32
    packed |= np.arange(len(keys))
    packed.sort()
    return np.bitwise_and(packed, 2**32 - 1, out=packed)


def _lexsort(keys):
    """CuPy takes the keys as the rows of one array, and not as a tuple."""
    assert keys.ndim == 2
    return arrays.run(np.lexsort, keys)


def _minimum_at(array, index, values):
    if array.dtype.kind not in "iuf" or array.itemsize < 4:
        raise TypeError(f"cupy.minimum.at does not support {array.dtype}")
    arrays.run(np.minimum.at, array, index, values, changes=array)


def _bincount(values, minlength=0):
    """CUB gives every thread block a histogram of its own."""
    with _workspace(8 * _THREAD_BLOCKS * min(minlength, _MOST_PRIVATE_BINS)):
        return _sized_by_data(np.bincount, values, minlength=minlength)


def _stream(non_blocking):
    assert non_blocking, "streams that wait for the default one are not modelled"
    return streams.Stream()


def _set_allocator(function):
    assert function is None, "only leaving the pool is accepted, as every array here is guarded"


@contextlib.contextmanager
def _using_allocator(function):
    outer, arrays.allocator.function = getattr(arrays.allocator, "function", None), function
    try:
        yield
    finally:
        arrays.allocator.function = outer
