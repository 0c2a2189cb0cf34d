"""The part of `cupy.cuda.runtime` that the package uses, with CUDA's rules for pinning."""

import ctypes
import sys
from types import SimpleNamespace


class Runtime:
    class CUDARuntimeError(RuntimeError):
        pass

    def __init__(self):
        self.pinned = {}

    def deviceSynchronize(self):
        pass

    def getDevice(self):
        return 0

    def getDeviceCount(self):
        return 1

    def memGetInfo(self):
        return 2**30, 2**30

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
    def __init__(self, ptr, size, owner, device_id):
        assert sys.modules["cupy"].cuda.runtime.is_pinned(ptr, size), "a GPU could not read this"
        self._ptr, self._size, self._owner = ptr, size, owner

    def buffer(self):
        memory = (ctypes.c_char * self._size).from_address(self._ptr)
        memory.owner = self._owner
        return memory
