"""Per-item functions are written once and called by both CPU loops and CUDA kernels."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numba.extending import register_jitable

Array: TypeAlias = Any  # NumPy on the CPU, CuPy on a GPU
Int: TypeAlias = Any  # a machine integer of whichever width the arrays hold
F = TypeVar("F", bound=Callable[..., Any])

# Mixed signs would become float64, so every operand of the generator is cast. An unsigned
# index also spares the test for negative wrap-around.
u64: Callable[[Any], Int] = np.uint64
i64: Callable[[Any], Int] = np.int64


def per_item(function: F) -> F:
    return cast(F, register_jitable(forceinline=True)(function))


def out_of_line(function: F) -> F:
    """As `per_item`, for a loop or a rare path that should not share its caller's registers."""
    return cast(F, register_jitable(function))
