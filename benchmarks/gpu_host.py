"""Time the host's share of a uniform batch for a GPU, on a driver that does nothing.

This needs no GPU, and is no GPU's time: it leaves out the kernels, the copies and the real driver.
It times `NeighborSampler.sample`, and so not the tensors that a block makes when they are read.
"""

import argparse
import contextlib
import statistics
import subprocess
import sys
from pathlib import Path

from .fresh import ROOT
from .racing.schedule import checkout_at, positive
from .workloads import SHAPES

_BATCHES_PER_TURN = 50


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu_host", description=__doc__)
    parser.add_argument(
        "--against", type=checkout_at, help="another checkout, to run by turns with this"
    )
    parser.add_argument("--workload", choices=SHAPES, default="tiny")
    parser.add_argument("--turns", type=positive, default=30)
    return parser.parse_args(arguments)


def start(checkout: Path, workload: str) -> subprocess.Popen[str]:
    command = sys.executable, "-m", "tests.support.replayed_batches", checkout.resolve(), workload
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=ROOT)


def take_turn(worker: subprocess.Popen[str]) -> float:
    """The seconds per batch."""
    assert worker.stdin
    assert worker.stdout
    print(_BATCHES_PER_TURN, file=worker.stdin, flush=True)
    if not (answer := worker.stdout.readline()):
        raise SystemExit("A checkout could not be timed. Its error is above.")
    return float(answer)


def main(arguments: list[str] | None = None) -> None:
    options = parse(arguments)
    checkouts = [ROOT, options.against] if options.against else [ROOT]
    with contextlib.ExitStack() as stack:
        workers = [stack.enter_context(start(path, options.workload)) for path in checkouts]
        # The first turn waits until both have compiled their kernels, and is not counted.
        turns = [[take_turn(worker) for worker in workers] for _ in range(1 + options.turns)][1:]
    print(f"Host time for a uniform batch of {options.workload}. No GPU ran any of this.")
    for checkout, seconds in zip(checkouts, zip(*turns, strict=True), strict=True):
        print(f"{1e3 * statistics.median(seconds):7.3f} ms  {checkout}")
    if options.against:
        print(f"The median ratio is {statistics.median(a / b for a, b in turns):.3f}.")


if __name__ == "__main__":
    main()
