"""Keep compiled kernels in Numba's disk cache."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba


def _digest() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    text = b"".join(path.read_bytes() for path in sources)
    return hashlib.sha256(text + repr(numba.config.BOUNDSCHECK).encode()).hexdigest()[:12]


DIGEST = _digest()


def compile_cached(jit: Callable[[Any], Any], function: Callable[..., Any]) -> Any:
    # The cache misses edits to a helper in another file, so its name covers all sources.
    function.__qualname__ += f"_{DIGEST}"
    compiled = jit(function)
    with contextlib.suppress(RuntimeError):  # no writable folder: compile in each process
        compiled.enable_caching()
    return compiled
