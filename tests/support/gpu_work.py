"""Count launches, waits and device bytes, on a real GPU or the emulated one."""

import sys

from .emulated_gpu import log


def logged(monkeypatch):
    """Yields the emulator's log. On a real GPU, CuPy's hooks fill it, but for `operations`."""
    cupy = sys.modules["cupy"]
    if not hasattr(cupy, "_core"):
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

    def logged_wait():
        log.read_backs += 1

    monkeypatch.setattr(Kernel, "launch", logged_launch)
    monkeypatch.setattr(cupy._core.syncdetect, "_declare_synchronize", logged_wait)
    cupy.cuda.set_allocator(logged_allocation)
    log.clear()
    yield log
    cupy.cuda.set_allocator(allocate)


def leave_free(monkeypatch, size):
    """Make the GPU report `size` free bytes, and check even the smallest hop against them."""
    from cugraph_sampling.core import devices
    from cugraph_sampling.engine.backends.cuda import backend as cuda

    monkeypatch.setattr(cuda, "SMALL_BOUND", 0)
    monkeypatch.setattr(devices, "ALWAYS_FITS", 0)
    monkeypatch.setattr(devices.Gpu, "free_bytes", lambda gpu: size)
