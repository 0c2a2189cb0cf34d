"""Runs one measurement in a process of its own, so that its peak memory is its own too."""

import importlib
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]


def environment(*paths: Path) -> dict[str, str]:
    """Return the variables of a process that runs in `ROOT`, and also imports from `paths`."""
    search = ["kernels", *map(str, paths), *filter(None, [os.environ.get("PYTHONPATH")])]
    return os.environ | {"DGLBACKEND": "pytorch", "PYTHONPATH": os.pathsep.join(search)}


def measure(function: str, *arguments: object, python: Path | None = None) -> dict[str, Any]:
    """Call `module.function` of this package. Adds "peak", its peak resident bytes."""
    command = [
        "-W",
        "ignore",
        "-m",
        "benchmarks.fresh",
        function,
        json.dumps(arguments, default=str),
    ]
    output = subprocess.check_output(
        [python or sys.executable, *command],
        cwd=ROOT,
        env=environment(),
    )
    return dict(json.loads(output.splitlines()[-1]))


def main(function: str, arguments: str) -> None:
    module, name = function.split(".")
    run = getattr(importlib.import_module(f"{__package__}.{module}"), name)
    figures = run(*json.loads(arguments))
    # Not getrusage, whose peak starts from that of the parent process.
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    print(json.dumps({"peak": peak} | figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
