"""Load `null_driver.c` as this process's CUDA driver."""

import ctypes
from functools import cache
from pathlib import Path

from . import native


class Launch(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int64) for name in ("argument_count", "status", "kernel")),
        *((name, ctypes.c_int64) for name in ("blocks", "threads", "stream")),
        ("arguments", ctypes.c_int64 * 16),
    )


@cache
def load():
    """Whoever asks for `libcuda.so.1` from now on gets the library that is loaded by that name."""
    path = native.c_library(Path(__file__).with_suffix(".c"), "-Wl,-soname,libcuda.so.1")
    library = ctypes.CDLL(str(path))
    library.last_launch.restype = ctypes.POINTER(Launch)
    return library


def last_launch():
    """The driver's own record for this thread, which the next launch overwrites."""
    return load().last_launch().contents
