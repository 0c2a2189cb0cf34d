"""How CPU kernels are compiled."""

from typing import cast

import numba

from ..caching import compile_cached
from ..portable import F

# Kernels allocate nothing, so Numba can drop all reference counting (`_nrt=False`).
_JIT = numba.njit(nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True)


def kernel(function: F) -> F:
    return cast(F, compile_cached(_JIT, function))
