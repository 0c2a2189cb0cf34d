"""A GPU made of CPU threads, on which the real CUDA backend and the real CuPy run.

- `compiler` and `launcher` run our kernels as numba-cuda compiles them. `null_driver` takes
  numba-cuda's real machine code and launches, and does nothing with them.
- `interception` catches CuPy's calls to CUDA, and `cuda_api` answers them. `cupy_kernels` runs the
  kernels that CuPy generates, and `libraries` stands in for Thrust and CUB.
- `tensors` stands in for torch's CUDA side.
- `streams` and `memory` fail a test where a real GPU could give a wrong result.
- `counting` fills the `log`, on a real GPU too.

It says nothing about speed, or about the GPU's memory model.
"""

import contextlib
from functools import cache
from importlib.util import find_spec

import pytest

from .accounts import log

__all__ = ["IS_INSTALLABLE", "installed", "log", "prepare"]

IS_INSTALLABLE = bool(find_spec("cupy") and find_spec("numba_cuda"))


@cache
def prepare():
    """Get between CuPy and CUDA, which is possible only before CuPy is imported.

    Return whether the GPU is emulated. If it is, CuPy finds none outside `installed`. If it is
    real, the calls still go to CUDA, and can be counted.
    """
    from cupy_backends.cuda.api import runtime

    from . import counting, interception

    try:
        is_emulated = not runtime.getDeviceCount()
    except runtime.CUDARuntimeError:
        is_emulated = True
    if is_emulated:
        _replace_cuda()
    else:
        for module, names in counting.WATCHED.items():
            interception.redirect(module, names)
    counting.learn_kernel_names()
    return is_emulated


def _replace_cuda():
    from . import cuda_api, cupy_kernels, null_driver

    null_driver.load()  # numba-cuda looks for a driver only once
    cuda_api.install()

    import cupy

    from . import libraries

    libraries.install()
    cupy.cuda.compiler._compile_module_with_cache = cupy_kernels.compile_module
    cupy.cuda.is_available = lambda: False


@contextlib.contextmanager
def installed():
    """Plug the emulated GPU in, and give its log."""
    is_emulated = prepare()

    import cupy

    from . import counting, launcher, memory, streams, tensors

    assert is_emulated, "the GPU is emulated only where there is none"
    with pytest.MonkeyPatch.context() as patch, tensors.installed(patch), memory.watching_pools():
        patch.setattr(cupy.cuda, "is_available", lambda: True)
        launcher.install(patch)
        streams.synchronize_device()
        cupy.get_default_memory_pool().free_all_blocks()
        with counting.counting():
            yield log
