"""A GPU made of CPU threads, on which the real CUDA backend runs, host code included.

`compiler` and `launcher` run the kernels as numba-cuda compiles them. `cupy_module` and `tensors`
stand in for CuPy and for torch's CUDA side. `streams` and `memory` fail a test where a real GPU
could give a wrong result. It says nothing about speed, or about the GPU's memory model.
"""

import contextlib
import sys

import pytest

from .accounts import log

__all__ = ["installed", "log"]


@contextlib.contextmanager
def installed():
    from . import cupy_module, launcher, streams, tensors

    with pytest.MonkeyPatch.context() as patch, tensors.installed(patch):
        patch.setitem(sys.modules, "cupy", cupy_module.module())
        launcher.install(patch)
        streams.synchronize_device()
        log.clear()
        yield log
