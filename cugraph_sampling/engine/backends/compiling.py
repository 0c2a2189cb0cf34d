"""Listen to Numba's compiler, to announce a long wait.

Importing this module imports Numba, and starts the listening.
"""

import contextlib
import sys
import time
from typing import Any

from numba.core import event

LONG_SECONDS = 1.0
_NOTICE = "cugraph-sampling: compiling kernels. `cugraph-sampling warmup` does this ahead of time."


class CompileListener(event.Listener):  # type: ignore[misc]
    """Numba calls this after a miss in its disk cache, and holds its compiler's lock meanwhile."""

    def __init__(self) -> None:
        self.announces = True
        self._kernel: object = None
        self._started = self._seconds = 0.0

    def on_start(self, compiling: Any) -> None:
        dispatcher = compiling.data["dispatcher"]
        if self._kernel is not None:  # a kernel's helpers start often enough to serve as a timer
            self._announce(self._seconds + time.monotonic() - self._started)
        elif str(dispatcher.py_func.__module__).startswith("cugraph_sampling_kernels."):
            self._kernel, self._started = dispatcher, time.monotonic()

    def on_end(self, compiling: Any) -> None:
        if compiling.data["dispatcher"] is self._kernel:
            self._kernel = None
            self._seconds += time.monotonic() - self._started

    def _announce(self, seconds: float) -> None:
        if self.announces and seconds >= LONG_SECONDS:
            self.announces = False
            with contextlib.suppress(AttributeError, OSError, ValueError):  # no usable stderr
                if sys.stderr.isatty():
                    print(_NOTICE, file=sys.stderr, flush=True)


listener = CompileListener()
event.register("numba:compile", listener)
