"""Run the steps one after another, each within its part of the time."""

import os
import shlex
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from ..fresh import ROOT
from ..racing.processes import EMULATOR
from .limits import run_limited
from .steps import Step, find_tool
from .summary import REHEARSAL, Outcome, Status, Summary

_SETTINGS = {
    "PYTHONPATH": os.pathsep.join(
        filter(None, [str(ROOT), str(ROOT / "kernels"), os.environ.get("PYTHONPATH")])
    ),
    "PYTHONUNBUFFERED": "1",
    "PYTHONFAULTHANDLER": "1",
    "LC_ALL": "C.UTF-8",  # ncu writes numbers by the locale
    "NUMBA_BOUNDSCHECK": "0",  # part of the kernel cache's key, so all steps must agree on it
}


class Runner:
    def __init__(self, folder: Path, steps: Sequence[Step], rehearsal: bool = False) -> None:
        self._folder, self._steps, self._rehearsal = folder, steps, rehearsal
        self._interrupted = False
        self.summary = Summary(folder / "summary.md", [step.name for step in steps], rehearsal)

    def run(self, seconds: float) -> None:
        """End within `seconds`. The time that a step leaves goes to the next one."""
        end, shares = time.monotonic() + seconds, sum(step.share for step in self._steps)
        for number, step in enumerate(self._steps):
            later = [] if step.essential else self._steps[number + 1 :]  # or they would not run
            reserved = seconds * sum(other.share for other in later) / shares
            print(f"{step.name}: ", end="", flush=True)
            self.summary.record(step.name, Outcome(Status.UNFINISHED, f"See {step.name}.log."))
            outcome = self._outcome(step, max(end - reserved - time.monotonic(), 0))
            self.summary.record(step.name, outcome)
            print(outcome.status, flush=True)
            if self._interrupted or (step.essential and outcome.status != Status.PASSED):
                return

    def _outcome(self, step: Step, seconds: float) -> Outcome:
        command = [sys.executable, *(EMULATOR if self._rehearsal else ()), "-m", *step.program]
        if step.paces_itself:
            command.append(f"--within={0.9 * seconds:.0f}")
        if step.tool:
            if not (tool := find_tool(step.tool[0])):
                return Outcome(Status.NO_TOOL, f"{step.tool[0]} is not on PATH or in CUDA_HOME.")
            command = [tool, *step.tool[1:], *command]
        log = self._folder / f"{step.name}.log"
        heading = (f"{REHEARSAL}\n" * self._rehearsal + f"$ {shlex.join(command)}\n").encode()
        log.write_bytes(heading)
        start = time.monotonic()
        status, remark = self._execute(command, log, seconds)
        found = step.read(log.read_bytes()[len(heading) :].decode(errors="replace"))
        if status == Status.PASSED and not found.convincing:
            status, remark = Status.FAILED, "It ended with status 0, but its log shows no pass."
        elif status == Status.PASSED and step.tool_left_out:
            status = Status.WITHOUT_TOOL
        if status == Status.PASSED and step.fits_the_summary:
            log.unlink()  # which keeps a whole report to eight files
        remark = f"{remark} {step.note}".strip()
        return Outcome(status, remark, found.lines, time.monotonic() - start)

    def _execute(self, command: list[str], log: Path, seconds: float) -> tuple[Status, str]:
        try:
            code = run_limited(command, log, seconds, os.environ | _SETTINGS)
        except KeyboardInterrupt:
            self._interrupted = True
            return Status.CUT_OFF, "The report was interrupted. This is what the step had found."
        except OSError as error:
            return Status.FAILED, f"It could not be started: {error}."
        if code is None:
            return Status.CUT_OFF, "It reached its time limit. This is what it had found."
        return (Status.FAILED, f"It ended with status {code}.") if code else (Status.PASSED, "")
