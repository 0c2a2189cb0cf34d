"""How CPU kernels are compiled."""

from typing import Any, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from ..caching import CPU_DIGEST, compile_cached
from ..portable import F

# Kernels allocate nothing, so Numba can drop all reference counting (`_nrt=False`).
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_PRIVATE_NAMES = "_load_overload", "_guard_against_spurious_io_errors"


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Loads machine code without first importing all of Numba's compiler, and SciPy with it."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            loaded = self._load_overload(signature, context)
            # Two processes that compile different signatures at once can swap their files.
            return loaded if loaded and loaded.signature.args == tuple(signature) else None


def kernel(function: F, is_for_python: bool = True) -> F:
    jit = numba.njit(**_OPTIONS, no_cpython_wrapper=not is_for_python)
    compiled = compile_cached(jit, function, CPU_DIGEST)
    # These names are private. A Numba that lacks them uses its own, slower way to load.
    has_names = all(hasattr(FunctionCache, name) for name in _PRIVATE_NAMES)
    if has_names and type(getattr(compiled, "_cache", None)) is FunctionCache:
        compiled._cache.__class__ = _QuickCache
    return cast(F, compiled)


def step(function: F) -> F:
    """A function of a record's address and an integer, which kernels call with `call_at`."""
    return kernel(function, is_for_python=False)


def address_of_step(compiled: Any, record: Any) -> int:
    """Compile a `step` for records of this Numba type, and return where its code lies."""
    compiled.compile(signature := (numba.types.CPointer(record), numba.int64))
    result = compiled.overloads[signature]
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


def signature_of(value: Any) -> Any:
    """Return a record's type with all its arrays writable, so that a store's need no new code."""
    if isinstance(value, tuple):
        return numba.types.BaseTuple.from_types(list(map(signature_of, value)), type(value))
    kind = numba.typeof(value)
    return kind.copy(readonly=False) if isinstance(kind, numba.types.Array) else kind
