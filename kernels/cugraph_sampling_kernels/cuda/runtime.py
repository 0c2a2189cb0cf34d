"""Compile and launch CUDA kernels. This is the only module that imports numba-cuda.

numba-cuda compiles a kernel, or finds it in its disk cache, and loads it. Launches then go straight
to the driver, because the dispatcher's own work on each call takes far longer than a small kernel.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from cuda.bindings import driver

from ..caching import CUDA_DIGEST, compile_cached
from .frames import Kind, by_address, signature

if numba.config.ENABLE_CUDASIM:
    raise RuntimeError("Numba's simulator cannot run these kernels. Unset NUMBA_ENABLE_CUDASIM.")

if not hasattr(np, "row_stack"):  # gone in NumPy 2.5, but numba-cuda 0.30 needs it to compile
    vars(np)["row_stack"] = np.vstack

from numba import cuda

__all__ = ["BLOCK", "Kernel", "cuda"]

BLOCK = 256  # threads, and so a whole number of warps
_MOST_BLOCKS = 1 << 20

# Takes the number of blocks, the stream's handle, and the count followed by the addresses.
Launcher = Callable[[int, int, tuple[int, ...]], None]


class Kernel:
    """A kernel `body(count, ...)` whose threads stride over `count` items.

    Its other arguments are frames and flat arrays, and it gets the address of each.
    """

    def __init__(self, body: Callable[..., None]) -> None:
        self.body = body
        self._is_cached = compile_cached(cuda.jit, body, CUDA_DIGEST).stats.cache_path is not None
        # By GPU as well as by argument types, because a machine's GPUs may differ in architecture.
        self._compiled: dict[tuple[int, tuple[Kind, ...]], Launcher] = {}

    def launch(self, stream: int, count: int, *args: Any) -> None:
        """Queue the kernel on the current GPU, in the stream with this handle."""
        if not count:
            return
        kinds, addresses = zip(*map(by_address, args), strict=True)
        key = _current_gpu(), kinds
        launcher = self._compiled.get(key)
        if launcher is None:
            launcher = self._compiled[key] = self._compile(kinds)
        launcher(min(-(-count // BLOCK), _MOST_BLOCKS), stream, (count, *addresses))

    def _compile(self, kinds: tuple[Kind, ...]) -> Launcher:
        dispatcher = cuda.jit(signature(kinds), cache=self._is_cached)(self.body)
        (compiled,) = dispatcher.overloads.values()
        return _LoadedKernel(self.body.__name__, compiled.library.get_cufunc(), len(kinds))


class _LoadedKernel:
    """A kernel's machine code in the driver."""

    def __init__(self, name: str, function: Any, pointer_count: int) -> None:
        self._name = name
        self._function = function  # its handle is valid for as long as this lives
        self._handle = driver.CUfunction(int(function.handle))
        self._types = (ctypes.c_int64, *[ctypes.c_void_p] * pointer_count)

    def __call__(self, blocks: int, stream: int, arguments: tuple[int, ...]) -> None:
        parameters = arguments, self._types
        (status,) = driver.cuLaunchKernel(
            self._handle, blocks, 1, 1, BLOCK, 1, 1, 0, stream, parameters, 0
        )
        if status:
            raise RuntimeError(f"CUDA could not launch the kernel {self._name}: {status.name}.")


def _current_gpu() -> int:
    """The index of this thread's GPU, whose context is current on return."""
    status, device = driver.cuCtxGetDevice()
    if status:  # a new thread has no context until it chooses a GPU, and is on the first till then
        return int(cuda.current_context().device.id)
    return int(device)
