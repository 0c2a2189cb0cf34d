"""The report's steps, in order of value."""

import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from . import findings
from .findings import Findings

_DOCTOR = "cugraph_sampling.cli", "doctor", "--verify"
_PYTEST = (
    "pytest",
    *("-m", "gpu", "-v", "--color=no", "--tb=short", "--continue-on-collection-errors"),
    *("-p", f"{__package__}.early_failures", "--no-summary"),
)
_SANITIZER = (
    "compute-sanitizer",
    "--error-exitcode=1",
    "--launch-timeout=0",  # Python may take long to reach its first CUDA call
    "--report-api-errors=no",  # CUDA's Python libraries probe with calls that are meant to fail
    "--print-limit=20",
)
_NCU = (
    "ncu",
    "--clock-control=none",  # by default it locks the GPU's clocks
    "--pipeline-boost-state=dynamic",  # and fixes the boost of its tensor cores
    "--cache-control=none",
    "--profile-from-start=off",
    f"--metrics={findings.KERNEL_TIME}",
    "--print-kernel-base=function",
    "--print-metric-name=name",
    "--print-units=base",
    "--csv",
)
_RACES = (
    "racecheck watches shared memory, which only CuPy's kernels use. A race of our kernels in "
    "global memory would show as a wrong sample in the self-check or the tests."
)
_PROFILES = "ncu runs one kernel at a time, so these times leave out launches, copies and waits."


@dataclass(frozen=True)
class Step:
    """A Python module with its arguments, which runs under `tool` if there is one."""

    name: str
    share: int  # of the report's time, relative to the other steps
    program: tuple[str, ...]
    read: Callable[[str], Findings]
    tool: tuple[str, ...] = ()
    note: str = ""
    paces_itself: bool = False  # it is told its time limit, as `--within SECONDS`
    essential: bool = False  # it always runs, and no later step does unless it passes
    tool_left_out: bool = False
    fits_the_summary: bool = False  # so its log is kept only if it fails


def all_steps(folder: Path, rehearsal: bool = False, tests: Sequence[str] = ()) -> list[Step]:
    """The shares add up to about the default time in seconds. The self-check compiles."""
    machine = (f"{__package__}.machine",)
    every_kernel = (f"{__package__}.every_kernel",)
    few_batches = f"{__package__}.few_batches", "tiny" if rehearsal else "mag"
    memcheck = *_SANITIZER, "--tool=memcheck", "--padding=32"
    racecheck = *_SANITIZER, "--tool=racecheck"
    # The largest graph comes last, since the benchmark starts no race that it could not finish.
    workloads = ["tiny", "--emulated"] if rehearsal else ["mag", "kg", "products"]
    benchmark = "benchmarks.gpu", f"--json={folder / 'benchmark.json'}", "--workloads", *workloads
    steps = [
        # Without a GPU the tests would pass on the emulated one.
        Step("machine", 10, machine, findings.of_program, essential=True, fits_the_summary=True),
        Step("verify", 110, _DOCTOR, findings.of_program),
        Step("tests", 185, (*_PYTEST, *tests), findings.of_tests),
        Step("memcheck", 45, every_kernel, findings.of_sanitizer, memcheck),
        Step("racecheck", 35, every_kernel, findings.of_sanitizer, racecheck, _RACES),
        Step("benchmark", 100, benchmark, findings.of_benchmark, paces_itself=True),
        Step("ncu", 45, few_batches, findings.of_profile, _NCU, _PROFILES),
    ]
    return [_without_tool(step) if rehearsal and step.tool else step for step in steps]


def find_tool(name: str) -> str | None:
    """Look on PATH, and then in the CUDA toolkit, which often is not on it."""
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "bin"
    return shutil.which(name) or shutil.which(name, path=toolkit)


def _without_tool(step: Step) -> Step:
    note = f"{step.tool[0]} did not run: it needs a real GPU. Its program ran without it."
    return replace(step, tool=(), read=findings.of_program, note=note, tool_left_out=True)
