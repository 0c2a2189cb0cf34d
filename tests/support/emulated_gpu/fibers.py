"""Load `fibers.c`, which lets the threads of a block wait for each other."""

import ctypes
from functools import cache
from pathlib import Path

from . import native

_SOURCE = Path(__file__).with_suffix(".c")
_DIVERGED = -100


class Diverged(AssertionError):
    """Some threads did not reach a barrier or warp operation, which is undefined on a GPU."""


@cache
def library():
    """Its symbols are global, so that a library of kernels that is loaded later finds them."""
    loaded = ctypes.CDLL(str(native.c_library(_SOURCE)), ctypes.RTLD_GLOBAL)
    address, number = ctypes.c_void_p, ctypes.c_int
    loaded.fiber_run.argtypes = [address, address, address, number, address, *[number] * 3]
    return loaded


def run(body, arguments, blocks, threads, grid_size, in_lockstep=False):
    """Call `int body(void *arguments)` for each thread, and return the first status above 0, or 0.

    `body` and `arguments` are addresses. `blocks` is an int32 array of the blocks to run, and
    `threads` one of all threads of a block, in the order in which they start.
    """
    lists = blocks.ctypes.data, len(blocks), threads.ctypes.data, len(threads)
    status = library().fiber_run(body, arguments, *lists, grid_size, in_lockstep)
    if status == _DIVERGED:
        raise Diverged("threads wait at a barrier, warp operation or spin for one that never comes")
    return status
