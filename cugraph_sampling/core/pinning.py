"""Pin host memory where it lies, and let a GPU read it through a CuPy array."""

import mmap
import os
import threading
import weakref
from typing import Any

import numpy as np

from .devices import HOST, Array, Device, Gpu
from .errors import DeviceError

_PORTABLE_AND_MAPPED, _READ_ONLY = 0x01 | 0x02, 0x08  # cudaHostRegister's flags
_HOST_MEMORY = 1  # cudaMemoryTypeHost
_REMEDY = "Leave out use_uva and gpu_cache, or partition the graph."

_pinning = threading.Lock()
_pins: dict[tuple[int, int], weakref.ref["_Pin"]] = {}  # by first and last address


class _Pin:
    """The memory stays pinned for as long as this lives."""

    def __init__(self, array: Array, gpu: Gpu) -> None:
        if isinstance(getattr(array.base, "obj", array.base), mmap.mmap):  # not in memory yet
            HOST.require(array.nbytes, "Pinning a memory-mapped array", _REMEDY)
        span, flags = _span(array), _PORTABLE_AND_MAPPED | _READ_ONLY * (not array.flags.writeable)
        gpu.xp.cuda.runtime.hostRegister(span[0], array.nbytes, flags)
        _pins[span] = weakref.ref(self)
        weakref.finalize(self, _unpin, array, gpu.xp.cuda, gpu.index, os.getpid()).atexit = False


def _unpin(array: Array, cuda: Any, index: int, process: int) -> None:
    if os.getpid() == process:  # a forked child cannot call CUDA
        with cuda.Device(index):
            cuda.runtime.deviceSynchronize()
            cuda.runtime.hostUnregister(array.ctypes.data)
        del _pins[_span(array)]


def mapped(array: Array, device: Device) -> Array:
    """A device array over the memory of a C-ordered host array. What is read-only may be copied."""
    if not isinstance(device, Gpu) or not array.nbytes:  # the simulator reads host arrays
        return device.put(array)
    cuda = device.xp.cuda
    with _pinning, device.activate():
        try:
            pin = _pin_of(array, device)
        except (cuda.runtime.CUDARuntimeError, DeviceError) as error:
            if array.flags.writeable:
                raise _refusal(array, error) from error
            array, pin = _pinned_copy(array, device)
        address = cuda.runtime.pointerGetAttributes(array.ctypes.data).devicePointer
        memory = cuda.UnownedMemory(address, array.nbytes, (pin, array), device.index)
        return device.xp.ndarray(array.shape, array.dtype, cuda.MemoryPointer(memory, 0))


def mapped_constant(array: Array, device: Device) -> Array:
    """As `mapped`, for an array that nothing will write to."""
    constant = np.ascontiguousarray(array).view()
    constant.flags.writeable = False
    return mapped(constant, device)


def _pin_of(array: Array, gpu: Gpu) -> _Pin | None:
    """None if another library has pinned the memory. CUDA lets no two pinned ranges overlap."""
    first, last = _span(array)
    for (start, end), reference in _pins.copy().items():
        if start <= last and first <= end:
            if start <= first and last <= end and (pin := reference()):
                return pin
            raise DeviceError("a part of it is pinned already")
    attributes = gpu.xp.cuda.runtime.pointerGetAttributes
    if all(attributes(address).type == _HOST_MEMORY for address in (first, last)):
        return None
    while isinstance(array.base, np.ndarray) and array.base.flags.c_contiguous:
        array = array.base  # one pin serves all slices, such as a stored feature's types
    return _Pin(array, gpu)


def _pinned_copy(array: Array, gpu: Gpu) -> tuple[Array, _Pin]:
    HOST.require(array.nbytes, "A pinned copy of an array", _REMEDY)
    copy = np.ndarray(array.shape, array.dtype, mmap.mmap(-1, array.nbytes, mmap.MAP_PRIVATE))
    try:
        pin = _Pin(copy, gpu)
    except gpu.xp.cuda.runtime.CUDARuntimeError as error:
        raise _refusal(array, error) from error
    copy[...] = array
    return copy, pin


def _span(array: Array) -> tuple[int, int]:
    return array.ctypes.data, array.ctypes.data + array.nbytes - 1


def _refusal(array: Array, cause: Exception) -> DeviceError:
    return DeviceError(
        f"{array.nbytes:,} bytes of host memory could not be pinned: {cause}. {_REMEDY}"
    )
