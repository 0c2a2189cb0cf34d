"""Run a program on the emulated GPU: `python -m tests.support.emulated_gpu [-m] PROGRAM ARGS`."""

import runpy
import sys
from pathlib import Path

from . import installed

is_module = sys.argv[1] == "-m"
del sys.argv[: 1 + is_module]
with installed():
    if is_module:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        sys.path.insert(0, str(Path(sys.argv[0]).parent))
        runpy.run_path(sys.argv[0], run_name="__main__")
