"""This package is the `cugraph-sampling` command. It may import any other, and none imports it.

`app` lists the commands of `commands/`. The other modules hold their flags, inputs and outputs,
and `modes` the calls that `doctor` and `warmup` run.
Arrow, Numba and Matplotlib are imported only once a command runs, so that `--help` is quick.
"""

from .app import main

__all__ = ["main"]
