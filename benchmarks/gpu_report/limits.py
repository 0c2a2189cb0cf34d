"""Run a command under a time limit, and leave none of its processes behind."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..fresh import ROOT

_LONGEST_GRACE = 4.0  # seconds


def run_limited(
    command: Sequence[str], log: Path, seconds: float, environment: Mapping[str, str]
) -> int | None:
    """Append the command's output to `log`. Return its exit status, or None if it was cut off.

    Shortly before the limit the command is interrupted, so that it can print what it has found.
    """
    grace = min(_LONGEST_GRACE, seconds / 4)
    with log.open("ab") as output:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            cwd=ROOT,
            env=environment,
            process_group=0,
            # A shell's background job ignores interrupts, and its children would inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    try:
        return process.wait(seconds - grace)
    except subprocess.TimeoutExpired:
        return None
    finally:
        _stop(process, grace)


def _stop(process: subprocess.Popen[bytes], grace: float) -> None:
    groups = {process.pid}
    try:
        if process.poll() is None:
            groups |= _groups_below(process.pid)
            _signal(groups, signal.SIGINT)
            _wait(process, 0.75 * grace)
    finally:
        _signal(groups, signal.SIGKILL)
        _wait(process, 0.25 * grace)  # a process that hangs in the driver may never end


def _groups_below(root: int) -> set[int]:
    """Find the process groups of all descendants, since a tool may give its target a new one."""
    processes = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):  # it has ended meanwhile
            fields = path.read_bytes().rpartition(b")")[2].split()
            processes.append((int(path.parent.name), int(fields[1]), int(fields[2])))
    groups, generation = set(), {root}
    while generation:
        children = {pid: group for pid, parent, group in processes if parent in generation}
        groups |= set(children.values())
        generation = set(children)
    return groups


def _signal(groups: set[int], number: int) -> None:
    for group in groups:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(group, number)


def _wait(process: subprocess.Popen[bytes], seconds: float) -> None:
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
