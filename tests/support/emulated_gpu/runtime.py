"""The part of `cupy.cuda.runtime` that the package uses, with CUDA's rules for pinning."""

import ctypes
import sys
from types import SimpleNamespace

from . import memory, streams, tensors


class Runtime:
    class CUDARuntimeError(RuntimeError):
        pass

    deviceSynchronize = staticmethod(streams.synchronize_device)
    memGetInfo = staticmethod(memory.free_and_total)

    def __init__(self):
        self.pinned = {}

    def getDevice(self):
        return 0

    def getDeviceCount(self):
        return 1

    def getDeviceProperties(self, index):
        return {"name": b"Emulated GPU", "major": 9, "minor": 0, "totalGlobalMem": memory.CAPACITY}

    def driverGetVersion(self):
        return 13000

    runtimeGetVersion = driverGetVersion

    def profilerStart(self):
        """There is no profiler to switch on or off."""

    profilerStop = profilerStart

    def hostRegister(self, ptr, size, flags):
        if not (ptr and size):
            raise self.CUDARuntimeError("cudaErrorInvalidValue")
        if any(start < ptr + size and ptr < stop for start, stop in self.pinned.items()):
            raise self.CUDARuntimeError("cudaErrorHostMemoryAlreadyRegistered")
        self.pinned[ptr] = ptr + size

    def hostUnregister(self, ptr):
        del self.pinned[ptr]

    def pointerGetAttributes(self, ptr):
        pinned = self.is_pinned(ptr, 1)
        return SimpleNamespace(type=int(pinned), devicePointer=ptr if pinned else 0)

    def is_pinned(self, ptr, size):
        return any(start <= ptr and ptr + size <= stop for start, stop in list(self.pinned.items()))


class UnownedMemory:
    """Pinned host memory, or the memory of a tensor on the device."""

    def __init__(self, ptr, size, owner, device_id):
        self._ptr, self._size, self._owner = ptr, size, owner
        self.allocation = tensors.allocation_of(owner)
        if self.allocation is None:
            assert sys.modules["cupy"].cuda.runtime.is_pinned(ptr, size), "a GPU cannot read this"
            self.allocation = memory.Allocation()

    def buffer(self):
        cells = (ctypes.c_char * self._size).from_address(self._ptr)
        cells.owner = self._owner
        return cells
