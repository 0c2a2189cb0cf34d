"""Where arrays lie. Nothing here touches a GPU until one is asked for."""

import contextlib
import re
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from types import ModuleType
from typing import Any, TypeGuard, TypeVar

import numpy as np

from .errors import DeviceError, InvalidValueError, TooLargeError
from .memory import Array as Array
from .memory import free_host_bytes

T = TypeVar("T")

ALWAYS_FITS = 64 << 20
UPLOAD_BYTES = 8 << 20
LARGEST_POOLED = 16 << 20  # bytes of an array while a table is built: a slice of the edges
NOTHING = contextlib.nullcontext()


@dataclass(frozen=True)
class Device:
    """The host. `xp` is the device's array library."""

    name: str = "cpu"

    @property
    def xp(self) -> ModuleType:
        return np

    @cached_property
    def is_cuda(self) -> bool:
        return self.name != "cpu"

    def put(self, array: Array) -> Array:
        """The array on this device, with no copy if it lies here."""
        return to_host(array)

    def activate(self) -> contextlib.AbstractContextManager[object]:
        return NOTHING

    def allocating(
        self, allocate: Callable[[int], object]
    ) -> contextlib.AbstractContextManager[None]:
        """The context in which `allocate` gives this thread its device memory."""
        return NOTHING

    def stream_pointer(self) -> int:
        return 0

    def synchronize(self) -> None:
        """Wait for the work queued on the current stream."""

    def building(self) -> contextlib.AbstractContextManager[object]:
        """The context for making arrays that last, and that threads may share.

        On leaving they are finished, so any stream may read them, and workspaces are given back.
        """
        return NOTHING

    def build(self, function: Callable[[], T]) -> T:
        """Call `function` while `building`."""
        with self.building():
            return function()

    def free_bytes(self) -> int:
        return free_host_bytes()

    def reclaim(self) -> None:
        """Take back the memory that other libraries keep idle."""

    def require(self, size: int, what: str, remedy: str) -> None:
        """Refuse an allocation of `size` bytes that would not fit."""
        if size <= ALWAYS_FITS or size <= self.free_bytes():
            return
        self.reclaim()
        if size > (free := self.free_bytes()):
            raise TooLargeError(
                f"{what} would need {size / 2**30:,.1f} GiB, but {free / 2**30:,.1f} GiB "
                f"are free on {self.name}. {remedy}"
            )


@dataclass(frozen=True)
class Gpu(Device):
    index: int = 0

    @property
    def xp(self) -> ModuleType:
        import cupy

        return cupy

    def put(self, array: Array) -> Array:
        with self.activate():
            if not isinstance(array, np.ndarray) or array.nbytes <= UPLOAD_BYTES:
                return self.xp.asarray(array)
            # `asarray` would stage it in pinned memory, rounded up to a power of two and kept.
            uploaded = self.xp.empty(array.shape, array.dtype.newbyteorder("="))
            step = max(UPLOAD_BYTES * len(array) // array.nbytes, 1)
            for rows in (slice(at, at + step) for at in range(0, len(array), step)):
                uploaded[rows].set(np.ascontiguousarray(array[rows], uploaded.dtype))
                self.synchronize()  # if the rows are pinned, they are still being read
            return uploaded

    @contextlib.contextmanager
    def activate(self) -> Iterator[None]:
        """Make this the current GPU. Memory comes from our own pool, unless `allocating` says how.

        Importing cuDF installs an allocator with no pool, which asks the driver for every array.
        """
        allocator = NOTHING if _thread.has_allocator else self.allocating(memory_pool().malloc)
        with self.xp.cuda.Device(self.index), allocator:
            yield

    @contextlib.contextmanager
    def allocating(self, allocate: Callable[[int], object]) -> Iterator[None]:
        outer, _thread.has_allocator = _thread.has_allocator, True
        try:
            with self.xp.cuda.using_allocator(allocate):
                yield
        finally:
            _thread.has_allocator = outer

    def stream_pointer(self) -> int:
        return int(self.xp.cuda.get_current_stream().ptr)

    def synchronize(self) -> None:
        with self.activate():
            self.xp.cuda.get_current_stream().synchronize()

    @contextlib.contextmanager
    def building(self) -> Iterator[None]:
        with self.activate(), self.allocating(self._for_building):
            try:
                yield
                self.synchronize()
            finally:
                # Memory that the pool keeps idle is out of torch's reach.
                if memory_pool().free_bytes() > ALWAYS_FITS:
                    memory_pool().free_all_blocks()

    def _for_building(self, size: int) -> object:
        """Large arrays pass the pool by.

        A pool frees only whole blocks, so a table cut from a sort's block would strand the rest.
        """
        if size <= LARGEST_POOLED:
            return memory_pool().malloc(size)
        memory_pool().free_all_blocks()  # they were counted as free
        return self.xp.cuda.MemoryPointer(self.xp.cuda.Memory(size), 0)

    def reclaim(self) -> None:
        with self.activate():
            self.xp.get_default_memory_pool().free_all_blocks()
        if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
            torch.cuda.empty_cache()

    def free_bytes(self) -> int:
        with self.activate():
            return int(self.xp.cuda.runtime.memGetInfo()[0] + memory_pool().free_bytes())


class _Thread(threading.local):
    has_allocator = False


_thread = _Thread()


@cache
def memory_pool() -> Any:
    """The pool of this package's arrays, on all GPUs."""
    import cupy

    return cupy.cuda.MemoryPool()


HOST = Device()


def gpu_available() -> bool:
    try:
        import cupy
    except ImportError:
        return False
    return bool(cupy.cuda.is_available())


def device_named(device: object) -> Device:
    """Accepts "cpu", "cuda", "cuda:1", a GPU's index or a `torch.device`."""
    if isinstance(device, Device):
        return device
    name = f"cuda:{device}" if type(device) is int else str(device)
    if name in ("cpu", "cpu:0"):
        return HOST
    match = re.fullmatch(r"cuda(?::(\d+))?", name)
    if not match:
        raise InvalidValueError(f"Unknown device {device!r}. Use 'cpu', 'cuda' or 'cuda:N'.")
    if not gpu_available():
        raise DeviceError(
            f"Device {name!r} was asked for, but no GPU is usable. It needs an NVIDIA driver and "
            'the `gpu` extra (pip install ".[gpu]"); or use "cpu".'
        )
    runtime = sys.modules["cupy"].cuda.runtime
    index = int(match[1]) if match[1] else runtime.getDevice()
    if index >= (count := runtime.getDeviceCount()):
        raise DeviceError(f"There is no {name!r}. Use cuda:0 to cuda:{count - 1}.")
    return Gpu(f"cuda:{index}", index)


def is_cupy(array: object) -> TypeGuard[Array]:
    cupy = sys.modules.get("cupy")
    return cupy is not None and isinstance(array, cupy.ndarray)


def device_of(array: Array) -> Device:
    return device_named(array.device.id) if is_cupy(array) else HOST  # type: ignore[attr-defined]


def to_host(array: Array) -> Array:
    return array.get() if is_cupy(array) else array  # type: ignore[attr-defined]
