"""Run a call's host code again and again, while the device does nothing.

The emulated GPU computes the call once, and what the host read back is recorded. After that, CuPy's
calls to CUDA return at once, and each read-back gets its recorded bytes. Our kernels take the
product's own way to the driver, whichever release it is.
"""

import contextlib
import ctypes
import itertools
from functools import cache
from types import SimpleNamespace

import cupy
import pytest
import torch
from cupy.cuda import cub, thrust
from cupy_backends.cuda.api import driver, runtime

from cugraph_sampling_kernels.cuda.frames import by_address, signature
from cugraph_sampling_kernels.cuda.runtime import Kernel

from . import compiler, launcher, memory, null_driver

_IDLE = {
    runtime: (
        *("setDevice", "memsetAsync", "pointerGetMemoryType", "streamSynchronize"),
        *("streamWaitEvent", "eventRecord", "eventQuery", "eventDestroy", "eventSynchronize"),
    ),
    driver: ("launchKernel",),
    thrust: ("sort", "argsort", "lexsort"),
}


def plug_in():
    """Show CuPy a GPU, with none of the emulator's checks, which would be timed too."""
    cupy.cuda.is_available = lambda: True
    torch.from_dlpack = _as_host_tensor
    torch.cuda.current_stream = lambda device: SimpleNamespace(cuda_stream=0)


def _as_host_tensor(array):
    array.__dlpack__(max_version=(1, 0))
    return torch.from_numpy(memory.view_of(array))


@cache
def _on_host(kernel, kinds):
    return launcher.HostKernel(compiler.host_ir(kernel.body, signature(kinds)), 1 + len(kinds))


@contextlib.contextmanager
def recording():
    """Compute on the emulated GPU. This gives the list of the bytes that are read back."""
    launch, copy, read_backs = Kernel.launch, runtime.memcpyAsync, []

    def launch_and_compute(kernel, stream, count, *arguments):
        launch(kernel, stream, count, *arguments)
        if count:
            kinds, addresses = zip(*map(by_address, arguments), strict=True)
            received = null_driver.last_launch()
            _on_host(kernel, kinds)[received.blocks, received.threads](count, *addresses)

    def recorded_copy(destination, source, size, kind, stream):
        copy(destination, source, size, kind, stream)
        if kind == runtime.memcpyDeviceToHost:
            read_backs.append(ctypes.string_at(destination, size))

    with pytest.MonkeyPatch.context() as patch, memory.watching_pools():
        patch.setattr(Kernel, "launch", launch_and_compute)
        patch.setattr(runtime, "memcpyAsync", recorded_copy)
        yield read_backs


@contextlib.contextmanager
def replaying(read_backs):
    """Inside, the recorded call may be made any number of times, and nothing is computed."""
    answers, to_host = itertools.cycle(read_backs), runtime.memcpyDeviceToHost

    def replayed_copy(destination, source, size, kind, stream):
        if kind == to_host:
            answer = next(answers)
            assert len(answer) == size, "this is not the call that was recorded"
            ctypes.memmove(destination, answer, size)

    with pytest.MonkeyPatch.context() as patch:
        for module, names in _IDLE.items():
            for name in names:
                patch.setattr(module, name, lambda *_: 0)
        patch.setattr(runtime, "memcpyAsync", replayed_copy)
        patch.setattr(cub, "cub_scan", lambda array, kind: array)
        patch.setattr(cub, "cub_reduction", lambda array, *_: cupy.empty((), array.dtype))
        yield
