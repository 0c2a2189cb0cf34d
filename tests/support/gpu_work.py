"""Count launches, waits and device bytes, in the simulator or on a GPU."""

import sys

from . import cupy_stand_in


def logged(monkeypatch):
    """Yields the stand-in's log. On a GPU, CuPy's own hooks fill it, but for `calls`."""
    cupy, log = sys.modules["cupy"], cupy_stand_in.log
    if cupy.ndarray is cupy_stand_in.DeviceArray:
        yield log
        return
    from cugraph_sampling_kernels.cuda.runtime import Kernel

    launch, allocate = Kernel.launch, cupy.cuda.get_allocator()

    def logged_launch(kernel, stream, count, *args):
        log.launches += [(kernel, ())] * bool(count)
        launch(kernel, stream, count, *args)

    def logged_allocation(size):
        log.device_bytes += size
        return allocate(size)

    monkeypatch.setattr(Kernel, "launch", logged_launch)
    monkeypatch.setattr(cupy._core.syncdetect, "_declare_synchronize", cupy_stand_in.synchronize)
    cupy.cuda.set_allocator(logged_allocation)
    log.clear()
    yield log
    cupy.cuda.set_allocator(allocate)


def leave_free(monkeypatch, size):
    """Make the GPU report `size` free bytes, and check even the smallest hop against them."""
    from cugraph_sampling.engine import devices
    from cugraph_sampling.engine.backends import cuda, protocol

    monkeypatch.setattr(cuda, "SMALL_BOUND", 0)
    monkeypatch.setattr(devices, "ALWAYS_FITS", 0)
    monkeypatch.setattr(protocol, "ALWAYS_FITS", 0)
    monkeypatch.setattr(devices.Gpu, "free_bytes", lambda gpu: size)
