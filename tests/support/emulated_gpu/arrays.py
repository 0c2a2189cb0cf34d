"""NumPy dressed as CuPy's array. It refuses to mix with host arrays, and logs what it does.

What waits follows CuPy 14.2's source. Sorts do not (Thrust's `par_nosync`), nor do scans (CUB),
searches or uploads. Reading a value does, and so does any function whose result's size is data.
"""

import math
import threading
from types import SimpleNamespace

import numpy as np

from . import memory, streams
from .accounts import log

METHODS = """all any argmax argmin astype copy max min reshape sum take
view""".split()  # noqa: SIM905
ATTRIBUTES = ["dtype", "flags", "itemsize", "nbytes", "ndim", "shape", "size", "strides"]
_SUMMED_AT = ["int32", "int64", "uint32", "uint64", "float16", "float32", "float64"]
_COMPARED_AT = ["int32", "int64", "uint32", "uint64", "float32", "float64"]
allocator = threading.local()  # its `function`, if set, takes the place of CuPy's pool


class DeviceArray(np.lib.mixins.NDArrayOperatorsMixin):
    device = SimpleNamespace(id=0)

    def __init__(self, shape, dtype, memptr):
        self.host = np.ndarray(shape, dtype, memptr.buffer())
        self.allocation = memptr.allocation

    @classmethod
    def over(cls, host, allocation):
        array = object.__new__(cls)
        array.host, array.allocation = host, allocation
        return array

    @property
    def data(self):
        return SimpleNamespace(ptr=self.host.ctypes.data)

    def __getattr__(self, name):
        if name in ATTRIBUTES:
            return getattr(self.host, name)
        if name in METHODS:
            return lambda *args, **options: run(getattr(np.ndarray, name), self, *args, **options)
        raise AttributeError(name)

    def __reduce__(self):
        return asarray, (self.get(),)

    def __array__(self, *args, **kwargs):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        if method == "at":
            return add_at(*inputs)
        return run(ufunc if method == "__call__" else getattr(ufunc, method), *inputs, **options)

    def __len__(self):
        return len(self.host)

    def __getitem__(self, index):
        if isinstance(index, int | np.integer):
            index = index, ...  # a view, as in CuPy
        found = run(np.ndarray.__getitem__, self, index)
        if isinstance(index, DeviceArray) and index.dtype == bool:
            streams.of_cupy().synchronize()
        return found

    def __setitem__(self, index, value):
        run(np.ndarray.__setitem__, self, index, value, changes=self)

    def set(self, host):
        assert (host.dtype, host.shape) == (self.dtype, self.shape)
        assert self.flags.c_contiguous
        self.host[...] = host
        _queue("upload", writes=[self])

    def get(self):
        _queue("download", reads=[self])
        streams.of_cupy().synchronize()
        log.values_read += self.host.size
        return self.host.copy()

    def tolist(self):
        return self.get().tolist()

    def item(self):
        return self.get().item()

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    def __bool__(self):
        return bool(self.get())


def empty(shape, dtype=float):
    """Filled with garbage, between canaries."""
    shape, dtype = (shape,) if np.ndim(shape) == 0 else tuple(shape), np.dtype(dtype)
    if dtype.kind not in "biufc" or not dtype.isnative:
        raise ValueError(f"Unsupported dtype {dtype}")
    size, margin = math.prod(shape) * dtype.itemsize, len(memory.CANARY)
    if allocate := getattr(allocator, "function", None):
        given = allocate(size + 2 * margin)
        block, allocation = np.frombuffer(given.buffer(), np.uint8), given.allocation
    else:
        allocation = memory.Allocation(size, memory.of_cupy, streams.of_cupy())
        block = np.empty(size + 2 * margin, np.uint8)
    block[:] = 0x55
    allocation.guard(block.ctypes.data + margin, block.ctypes.data + margin + size)
    return DeviceArray.over(np.ndarray(shape, dtype, block, margin), allocation)


def asarray(values, dtype=None):
    if isinstance(values, DeviceArray):
        return values.astype(dtype or values.dtype, copy=False)
    host = np.asarray(values, dtype)
    log.pinned_bytes = max(log.pinned_bytes, 1 << max(host.nbytes - 1, 0).bit_length())
    array = empty(host.shape, host.dtype.newbyteorder("="))
    array.set(host.astype(array.dtype, copy=False))
    return array


def add_at(array, index, value):
    if array.dtype.name not in _SUMMED_AT:
        raise TypeError(f"cupy.add.at does not support {array.dtype}")
    run(np.add.at, array, index, value, changes=array)


def maximum_at(array, index, value):
    if array.dtype.name not in _COMPARED_AT:
        raise TypeError(f"cupy.maximum.at does not support {array.dtype}")
    run(np.maximum.at, array, index, value, changes=array)


def run(function, *args, changes=None, **options):
    """Call NumPy's `function` as one operation of the current stream."""
    inputs = []
    result = function(*_unwrap(args, inputs), **{k: _unwrap(v, inputs) for k, v in options.items()})
    outputs = []
    _unwrap((changes, options.get("out")), outputs)

    def wrap(value):
        if not isinstance(value, np.ndarray | np.generic):
            return value
        for given in inputs:
            if value is given.host:
                return given
            if isinstance(value, np.ndarray) and _owner(value) is _owner(given.host):
                return DeviceArray.over(value, given.allocation)
        outputs.append(copy := empty(value.shape, value.dtype))
        copy.host[...] = value
        return copy

    wrapped = tuple(map(wrap, result)) if isinstance(result, tuple) else wrap(result)
    if outputs:
        _queue(function.__name__.strip("_"), inputs, outputs)
    return wrapped


def _owner(array):
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def _unwrap(value, found):
    if isinstance(value, DeviceArray):
        found.append(value)
        return value.host
    if isinstance(value, np.ndarray) and value.ndim:
        raise TypeError("a host array was mixed with device arrays")
    if isinstance(value, tuple | list):
        return type(value)(_unwrap(item, found) for item in value)
    return value


def _queue(name, reads=(), writes=()):
    if any(array.size for array in (*reads, *writes)):
        log.operations.append(name)
    blocks = ([array.allocation for array in arrays] for arrays in (reads, writes))
    memory.queue(streams.of_cupy(), name, *blocks)
