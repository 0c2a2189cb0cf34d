"""The only module that imports numba-cuda."""

import threading
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numba
import numpy as np

from ..caching import compile_cached
from ..portable import Array
from .frames import Frame, Kind, by_address, signature

if not hasattr(np, "row_stack"):  # gone in NumPy 2.5, but numba-cuda 0.30 needs it to compile
    vars(np)["row_stack"] = np.vstack

from numba import cuda
from numba.cuda.core import config

__all__ = ["Kernel", "cuda", "send"]

SIMULATED = bool(numba.config.ENABLE_CUDASIM)
_BLOCK = 256
_MOST_BLOCKS = 1 << 20
_simulating = threading.Lock()  # the simulator keeps its launch in a global

if SIMULATED:  # it offers atomics only to a kernel's own module, and ours share helpers
    from numba.cuda.simulator.kernelapi import FakeCUDAAtomic

    vars(cuda).setdefault("atomic", FakeCUDAAtomic())

# Small batches have small grids, and the warning about them offers the user no remedy.
config.CUDA_LOW_OCCUPANCY_WARNINGS = False


class Kernel:
    """A kernel `body(count, ...)` whose threads stride over `count` items.

    Its other arguments are frames and flat arrays, and it gets the address of each.
    """

    def __init__(self, body: Callable[..., None]) -> None:
        self.body = body
        self._uncompiled = cuda.jit(body) if SIMULATED else compile_cached(cuda.jit, body)
        self._compiled: dict[tuple[Kind, ...], Any] = {}

    def launch(self, stream: int, count: int, *args: Any) -> None:
        """Queue the kernel on the stream with this handle."""
        if not count:
            return
        if SIMULATED:
            self.simulate(count, *((a.value,) if isinstance(a, Frame) else a for a in args))
            return
        kinds, addresses = zip(*map(by_address, args), strict=True)
        if kinds not in self._compiled:
            self._compiled[kinds] = self._compile(kinds)
        blocks = min(-(-count // _BLOCK), _MOST_BLOCKS)
        self._compiled[kinds][blocks, _BLOCK, _wrap_stream(stream)](count, *addresses)

    def simulate(self, count: int, *args: Any) -> None:
        """A simulated thread is a Python thread, so there are only two blocks of two."""
        with _simulating:
            self._uncompiled[2, 2](count, *args)

    def _compile(self, kinds: tuple[Kind, ...]) -> Any:
        """With one explicit signature, a launch inspects no argument."""
        cached = self._uncompiled.stats.cache_path is not None
        return cuda.jit(signature(kinds), cache=cached)(self.body)


def send(frames: Sequence[Frame], extra: Array) -> Array:
    """Do `Frame.send`, except in the simulator, which reads host arrays as they are."""
    return extra if SIMULATED else Frame.send(frames, extra)


@cache
def _wrap_stream(handle: int) -> Any:
    """0 is the default stream in both. Numba remembers launch settings by the stream object."""
    return cuda.external_stream(handle) if handle else 0
