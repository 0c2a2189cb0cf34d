"""Keep compiled kernels in Numba's disk cache."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba


def _digest(*folders: str) -> str:
    """Return a fingerprint of the shared sources and those in `folders`."""
    package = Path(__file__).parent
    sources = [
        *package.glob("*.py"),
        *(x for name in folders for x in package.glob(f"{name}/**/*.py")),
    ]
    text = b"".join(path.read_bytes() for path in sorted(sources))
    return hashlib.sha256(text + repr(numba.config.BOUNDSCHECK).encode()).hexdigest()[:12]


CPU_DIGEST, CUDA_DIGEST = _digest("cpu"), _digest("cuda")


def compile_cached(jit: Callable[[Any], Any], function: Callable[..., Any], digest: str) -> Any:
    # The cache misses edits to a helper in another file, so its name covers all that it can call.
    function.__qualname__ += f"_{digest}"
    compiled = jit(function)
    with contextlib.suppress(RuntimeError):  # no writable folder: compile in each process
        compiled.enable_caching()
    return compiled
