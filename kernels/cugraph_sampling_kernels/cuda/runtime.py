"""The only module that imports numba-cuda."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from ..caching import compile_cached

if not hasattr(np, "row_stack"):  # gone in NumPy 2.5, but numba-cuda 0.30 needs it to compile
    vars(np)["row_stack"] = np.vstack

from numba import cuda
from numba.cuda.core import config

__all__ = ["SIMULATED", "Kernel", "cuda", "wrap_stream"]

SIMULATED = bool(numba.config.ENABLE_CUDASIM)
_BLOCK = 256

# Small batches have small grids, and the warning about them offers the user no remedy.
config.CUDA_LOW_OCCUPANCY_WARNINGS = False


class Kernel:
    """A kernel `body(count, ...)` whose threads stride over `count` items."""

    def __init__(self, body: Callable[..., None]) -> None:
        self.body = body
        self._compiled = cuda.jit(body) if SIMULATED else compile_cached(cuda.jit, body)

    def launch(self, stream: Any, count: int, *args: Any) -> None:
        if count:
            # A simulated thread is a Python thread: two per block, striding over the items.
            blocks, threads = (2, 2) if SIMULATED else (-(-count // _BLOCK), _BLOCK)
            self._compiled[blocks, threads, stream](count, *args)


def wrap_stream(pointer: int) -> Any:
    """The caller's stream, as Numba's launches take it. 0 is the default stream in both."""
    return cuda.external_stream(pointer) if pointer else 0
