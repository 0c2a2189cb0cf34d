"""NumPy dressed as CuPy: it refuses to mix with host arrays, and counts what waits for a GPU."""

import contextlib
import sys
from dataclasses import dataclass, field
from types import ModuleType, SimpleNamespace

import numpy as np

FUNCTIONS = """arange argsort ascontiguousarray concatenate cumsum diff empty frexp full isin ldexp
maximum minimum ones searchsorted sort stack where zeros zeros_like""".split()  # noqa: SIM905
WAITING_FUNCTIONS = ["bincount", "flatnonzero", "unique"]  # their result's size is data
METHODS = ["all", "any", "argmax", "astype", "copy", "max", "min", "reshape", "sum", "take", "view"]


@dataclass
class Log:
    launches: list = field(default_factory=list)
    read_backs: int = 0
    values_read: int = 0

    def clear(self):
        self.__init__()


log = Log()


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


def on_device(function, waits=False):
    def call(*args, **kwargs):
        log.read_backs += waits
        return wrap(function(*unwrap(args), **{k: unwrap(v) for k, v in kwargs.items()}))

    return call


class DeviceArray(np.lib.mixins.NDArrayOperatorsMixin):
    device = SimpleNamespace(id=0)

    def __init__(self, host):
        self.host = host

    def __getattr__(self, name):
        if name in ("dtype", "shape", "ndim", "size", "nbytes", "__dlpack__", "__dlpack_device__"):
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
        return on_device(self.host.__getitem__, waits=by_mask)(index)

    def __setitem__(self, index, value):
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
    return wrap(np.array(values, dtype))


def garbage(shape, dtype=float):
    return wrap(np.full(shape, 0x55 if np.dtype(dtype).itemsize < 4 else 0x55555555, dtype))


def module():
    cupy = ModuleType("cupy")
    for name in FUNCTIONS + WAITING_FUNCTIONS:
        setattr(cupy, name, on_device(getattr(np, name), waits=name in WAITING_FUNCTIONS))
    cupy.ndarray, cupy.asarray, cupy.empty = DeviceArray, asarray, garbage
    cupy.get_default_memory_pool = lambda: SimpleNamespace(free_bytes=lambda: 0)
    cupy.cuda = SimpleNamespace(
        is_available=lambda: True,
        Device=lambda index: contextlib.nullcontext(),
        get_current_stream=lambda: SimpleNamespace(ptr=0, synchronize=lambda: None),
        runtime=SimpleNamespace(
            getDevice=lambda: 0, getDeviceCount=lambda: 1, memGetInfo=lambda: (2**30, 2**30)
        ),
    )
    return cupy


def arrays_in(value):
    if isinstance(value, tuple):
        return [array for item in value for array in arrays_in(item)]
    return [value] if isinstance(value, np.ndarray) else []


def install(monkeypatch):
    from cugraph_sampling.engine import devices
    from cugraph_sampling_kernels.cuda.runtime import Kernel

    launch = Kernel.launch

    def logged_launch(kernel, stream, count, *args):
        args = unwrap(args)
        # Another layout would compile, on a GPU, to a kernel that the compile check never saw.
        assert all(array.flags.c_contiguous for array in arrays_in(args))
        if count:
            log.launches.append((kernel, (count, *args)))
        launch(kernel, stream, count, *args)

    monkeypatch.setitem(sys.modules, "cupy", module())
    monkeypatch.setattr(devices, "simulated", lambda: False)
    monkeypatch.setattr(Kernel, "launch", logged_launch)
    log.clear()
    return log
