"""Check, sanitize, race and profile the CUDA backend on this machine's GPU."""

import argparse
import os
import signal
from pathlib import Path

from ..fresh import ROOT
from ..racing.schedule import positive
from .runner import Runner
from .steps import all_steps

SECONDS = 530  # which leaves ten of nine minutes to start and end Python
REHEARSAL_SECONDS = 3600


def parse(arguments: list[str] | None) -> argparse.Namespace:
    names = [step.name for step in all_steps(Path())]
    parser = argparse.ArgumentParser("python -m benchmarks.gpu_report", description=__doc__)
    parser.add_argument("steps", nargs="*", help=f"any of {', '.join(names)}; default: all")
    parser.add_argument(
        "--out", type=Path, help="the report's folder; default: $OUT, or one in benchmarks/results"
    )
    parser.add_argument(
        "--seconds", type=positive, help=f"the limit for all steps together; default: {SECONDS}"
    )
    parser.add_argument(
        "--tests", action="append", default=[], metavar="PATH", help="run only these GPU tests"
    )
    parser.add_argument(
        "--rehearse", action="store_true", help="use the emulated GPU and small inputs"
    )
    options = parser.parse_intermixed_args(arguments)
    if unknown := [name for name in options.steps if name not in names]:
        parser.error(f"There is no step {unknown[0]!r}. Choose from {', '.join(names)}.")
    options.steps = options.steps or names
    return options


def main(arguments: list[str] | None = None) -> int:
    options = parse(arguments)
    default = ROOT / "benchmarks/results" / ("gpu-rehearsal" if options.rehearse else "gpu-report")
    folder = Path(options.out or os.environ.get("OUT") or default).resolve()
    steps = all_steps(folder, options.rehearse, options.tests)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in ("benchmark.json", *(f"{step.name}.log" for step in steps)):
            (folder / name).unlink(missing_ok=True)  # it would pass for this run's
    except OSError as error:
        raise SystemExit(f"Cannot write the report: {error}. Give another --out.") from None
    chosen = [step for step in steps if step.essential or step.name in options.steps]
    runner = Runner(folder, chosen, options.rehearse)
    runner.run(options.seconds or (REHEARSAL_SECONDS if options.rehearse else SECONDS))
    # The table comes last, since the end of the output is what most people see.
    print(f"\n{runner.summary.text()}\n{runner.summary.table()}\n\nThe report is in {folder}.")
    return 0 if runner.summary.passed else 1


if __name__ == "__main__":
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)  # so that the running step ends too
    raise SystemExit(main())
