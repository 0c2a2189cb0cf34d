"""Answers to the calls that CuPy makes to CUDA. Device memory is host memory.

Each method has the name and the arguments of a function of CuPy's `runtime` or `driver`.
"""

import ctypes
import itertools

from cupy_backends.cuda.api import driver, runtime

from . import counting, cupy_kernels, interception, memory, streams
from .accounts import log

_INVALID_VALUE, _OUT_OF_MEMORY, _NOT_READY, _ALREADY_PINNED, _NOT_PINNED = 1, 2, 600, 712, 713
_ATTRIBUTES = {
    75: 9,  # the major version of the architecture, for which CuPy has no Python name
    runtime.cudaDevAttrMultiProcessorCount: 132,
    runtime.cudaDevAttrWarpSize: 32,
    runtime.cudaDevAttrMaxThreadsPerBlock: 1024,
}


def _nothing(*_):
    pass


class Device:
    getDevice = staticmethod(lambda: 0)
    getDeviceCount = staticmethod(lambda: 1)
    driverGetVersion = runtimeGetVersion = staticmethod(lambda: 13000)
    _ensure_context = profilerStart = profilerStop = staticmethod(_nothing)

    def setDevice(self, index):
        if index:
            raise runtime.CUDARuntimeError(_INVALID_VALUE)

    def deviceGetAttribute(self, attribute, index):
        return _ATTRIBUTES.get(attribute, 0)

    def getDeviceProperties(self, index):
        return {
            "name": b"Emulated GPU",
            "major": 9,
            "minor": 0,
            "warpSize": 32,
            "multiProcessorCount": 132,
            "totalGlobalMem": memory.CAPACITY,
        }


class Memory:
    memGetInfo = staticmethod(memory.free_and_total)

    def __init__(self):
        self._blocks = {}  # by address: the bytes, and an `Allocation` unless a pool divides them
        self._staging = {}
        self._pins = {}

    def malloc(self, size):
        if size > memory.free_and_total()[0]:
            raise runtime.CUDARuntimeError(_OUT_OF_MEMORY)
        block = memory.Block(size)
        is_divided = counting.driver_is_serving_a_pool()
        self._blocks[block.address] = block, is_divided or memory.hand_out(block.address, size)
        memory.of_cupy.reserved += size
        return block.address

    def free(self, address):
        streams.synchronize_device()  # as cudaFree does
        block, _ = self._blocks.pop(address)
        memory.of_cupy.reserved -= block.size

    def hostAlloc(self, size, flags):
        block = memory.Block(size)
        self._staging[block.address] = block
        self.hostRegister(block.address, size, flags)
        return block.address

    def freeHost(self, address):
        self.hostUnregister(address)
        del self._staging[address]

    def hostRegister(self, address, size, flags):
        if not (address and size):
            raise runtime.CUDARuntimeError(_INVALID_VALUE)
        if memory.pinned.overlaps(address, size):
            raise runtime.CUDARuntimeError(_ALREADY_PINNED)
        self._pins[address] = memory.Allocation()
        memory.pinned.add(address, size, self._pins[address])

    def hostUnregister(self, address):
        if self._pins.pop(address, None) is None:
            raise runtime.CUDARuntimeError(_NOT_PINNED)
        memory.pinned.remove(address)

    def pointerGetMemoryType(self, address):
        if memory.on_device.at(address):
            return runtime.memoryTypeDevice
        return runtime.memoryTypeHost if memory.pinned.at(address) else 0

    def pointerGetAttributes(self, address):
        kind = self.pointerGetMemoryType(address)
        if not kind:
            return runtime.PointerAttributes(runtime.cudaInvalidDeviceId, 0, address, kind)
        on_host = address if kind == runtime.memoryTypeHost else 0
        return runtime.PointerAttributes(0, address, on_host, kind)

    def memcpyAsync(self, destination, source, size, kind, stream):
        reads = [] if kind == runtime.memcpyHostToDevice else [source]
        writes = [] if kind == runtime.memcpyDeviceToHost else [destination]
        if source in self._staging:
            log.pinned_bytes = max(log.pinned_bytes, self._staging[source].size)
        with memory.operation(streams.by_handle[stream], "a copy", reads, writes):
            ctypes.memmove(destination, source, size)

    def memcpy(self, destination, source, size, kind):
        self.memcpyAsync(destination, source, size, kind, streams.default.ptr)
        if kind == runtime.memcpyDeviceToHost:
            streams.default.synchronize()

    def memsetAsync(self, address, value, size, stream):
        with memory.operation(streams.by_handle[stream], "a fill", writes=[address]):
            ctypes.memset(address, value, size)

    def memset(self, address, value, size):
        self.memsetAsync(address, value, size, streams.default.ptr)


class Streams:
    deviceSynchronize = staticmethod(streams.synchronize_device)
    streamDestroy = staticmethod(_nothing)
    streamIsCapturing = staticmethod(lambda stream: False)

    def __init__(self):
        self._events, self._handles = {}, itertools.count(1)

    def streamCreateWithPriority(self, flags, priority):
        assert flags == runtime.streamNonBlocking, "only non-blocking streams are modelled"
        return streams.Stream().ptr

    def streamSynchronize(self, stream):
        streams.by_handle[stream].synchronize()

    def streamQuery(self, stream):
        return 0 if streams.by_handle[stream].record().query() else _NOT_READY

    def streamWaitEvent(self, stream, event):
        streams.by_handle[stream].wait_event(self._events[event])

    def eventCreateWithFlags(self, flags):
        return next(self._handles)

    def eventDestroy(self, event):
        self._events.pop(event, None)

    def eventRecord(self, event, stream):
        self._events[event] = streams.by_handle[stream].record()

    def eventQuery(self, event):
        return 0 if self._events[event].query() else _NOT_READY

    def eventSynchronize(self, event):
        self._events[event].synchronize()


class Kernels:
    moduleUnload = staticmethod(_nothing)

    def __init__(self):
        self._loaded, self._handles = {}, itertools.count(1)

    def _handle_of(self, loaded):
        handle = next(self._handles)
        self._loaded[handle] = loaded
        return handle

    def moduleLoadData(self, source):
        return self._handle_of(cupy_kernels.HostModule(source.decode()))

    def moduleGetFunction(self, module, name):
        return self._handle_of(cupy_kernels.HostKernel(self._loaded[module], name))

    def launchKernel(self, kernel, *settings):
        *sizes, shared_bytes, stream, arguments, _ = settings
        grid, block = sizes[:3], sizes[3:]
        assert (grid[1:], block[1:], shared_bytes) == ([1, 1], [1, 1], 0), "this is not modelled"
        self._loaded[kernel].launch(streams.by_handle[stream], grid[0], block[0], arguments)


def install():
    """Answer CuPy for the rest of the process. It must not have been imported yet."""
    for module, parts in {runtime: (Device(), Memory(), Streams()), driver: (Kernels(),)}.items():
        answers = {
            name: getattr(part, name)
            for part in parts
            for name in module.__pyx_capi__
            if hasattr(part, name)
        }
        interception.redirect(module, answers)
        vars(module).update(answers)
