"""NumPy dressed as CuPy: it refuses to mix with host arrays, and counts waits, calls and bytes.

What waits follows CuPy 14.2's source. Sorts do not (Thrust's `par_nosync`), nor do scans (CUB),
searches, or uploads, which are staged through pinned memory. Reading a value does, and so does
any function whose result's size is data.
"""

import contextlib
import sys
import weakref
from dataclasses import dataclass, field
from types import ModuleType, SimpleNamespace

import numpy as np

from .cuda_runtime_stand_in import Runtime, UnownedMemory

FUNCTIONS = """arange argsort ascontiguousarray concatenate cumsum diff empty frexp full isin ldexp
maximum minimum ones searchsorted sort stack where zeros zeros_like""".split()  # noqa: SIM905
WAITING_FUNCTIONS = ["bincount", "flatnonzero", "unique"]  # their result's size is data
METHODS = ["all", "any", "argmax", "astype", "copy", "max", "min", "reshape", "sum", "take", "view"]

ATTRIBUTES = ["dtype", "flags", "itemsize", "nbytes", "ndim", "shape", "size", "strides"]


@dataclass
class Log:
    launches: list = field(default_factory=list)
    read_backs: int = 0
    values_read: int = 0
    calls: int = 0  # of CuPy, but for those that only allocate or make a view
    device_bytes: int = 0  # all that were allocated, freed or not

    def clear(self):
        self.__init__()


log, allocations = Log(), weakref.WeakValueDictionary()


def count_bytes(array):
    while isinstance(array.base, np.ndarray):
        array = array.base
    if array.flags.owndata and id(array) not in allocations:  # mapped memory is not owned
        allocations[id(array)] = array
        log.device_bytes += array.nbytes


def unwrap(value):
    if isinstance(value, DeviceArray):
        return value.host
    if isinstance(value, np.ndarray) and value.ndim:
        raise TypeError("a host array was mixed with device arrays")
    if isinstance(value, tuple | list):
        items = [unwrap(item) for item in value]
        return value._make(items) if hasattr(value, "_make") else type(value)(items)
    return value


def wrap(value):
    if isinstance(value, tuple):
        return tuple(map(wrap, value))
    return DeviceArray(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value


def on_device(function, waits=False, works=True):
    def call(*args, **kwargs):
        log.read_backs += waits
        log.calls += works
        return wrap(function(*unwrap(args), **{k: unwrap(v) for k, v in kwargs.items()}))

    return call


class DeviceArray(np.lib.mixins.NDArrayOperatorsMixin):
    device = SimpleNamespace(id=0)

    def __init__(self, host, dtype=None, memptr=None):
        """Takes an array, or CuPy's own arguments: a shape, a dtype and memory."""
        if memptr is not None:
            host = np.frombuffer(memptr.buffer(), dtype).reshape(host)
        self.host = host
        count_bytes(host)

    @property
    def data(self):
        return SimpleNamespace(ptr=self.host.ctypes.data)

    def __getattr__(self, name):
        if name in ATTRIBUTES:
            return getattr(self.host, name)
        if name in METHODS:
            return on_device(getattr(self.host, name))
        raise AttributeError(name)

    def __dlpack__(self, **options):
        return self.host.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.host.__dlpack_device__()

    def __array__(self, *args, **kwargs):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
        return on_device(getattr(ufunc, method))(*inputs, **kwargs)

    def __len__(self):
        return len(self.host)

    def __getitem__(self, index):
        by_mask = isinstance(index, DeviceArray) and index.dtype == bool
        return on_device(self.host.__getitem__, by_mask, works=not isinstance(index, int | slice))(
            index
        )

    def __setitem__(self, index, value):
        log.calls += 1
        self.host[unwrap(index)] = unwrap(value)

    def get(self):
        log.read_backs += 1
        log.values_read += self.host.size
        return self.host.copy()

    def tolist(self):
        return self.get().tolist()

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    def __bool__(self):
        return bool(self.get())


def asarray(values, dtype=None):
    if isinstance(values, DeviceArray):
        return wrap(np.asarray(values.host, dtype))
    log.calls += 1
    return wrap(np.array(values, dtype, order="C"))


def garbage(shape, dtype=float):
    return wrap(np.full(shape, 0x55 if np.dtype(dtype).itemsize < 4 else 0x55555555, dtype))


def synchronize():
    log.read_backs += 1


def module():
    cupy = ModuleType("cupy")
    for name in FUNCTIONS + WAITING_FUNCTIONS:
        setattr(cupy, name, on_device(getattr(np, name), waits=name in WAITING_FUNCTIONS))
    cupy.ndarray, cupy.asarray, cupy.empty = DeviceArray, asarray, garbage
    cupy.get_default_memory_pool = lambda: SimpleNamespace(free_bytes=lambda: 0)
    cupy.cuda = SimpleNamespace(
        is_available=lambda: True,
        Device=lambda index: contextlib.nullcontext(),
        get_current_stream=lambda: SimpleNamespace(ptr=0, synchronize=synchronize),
        runtime=Runtime(),
        UnownedMemory=UnownedMemory,
        MemoryPointer=lambda memory, offset: memory,
    )
    return cupy


def install(monkeypatch):
    from cugraph_sampling.engine import devices
    from cugraph_sampling_kernels.cuda.frames import Frame, by_address
    from cugraph_sampling_kernels.cuda.runtime import Kernel

    def logged_launch(kernel, stream, count, *args):
        if count:
            values = [unwrap((a.value,) if isinstance(a, Frame) else a) for a in args]
            log.launches.append((kernel, tuple(by_address(a)[0] for a in args)))
            kernel.simulate(count, *values)

    monkeypatch.setitem(sys.modules, "cupy", module())
    monkeypatch.setattr(devices, "simulated", lambda: False)
    monkeypatch.setattr(Kernel, "launch", logged_launch)
    log.clear()
    return log
