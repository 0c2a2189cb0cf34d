"""Build the alias tables of some runs, with a thread per run."""

from typing import NamedTuple

from ..alias import build_alias
from ..portable import Array, Int
from .runtime import Kernel, cuda


class Weighing(NamedTuple):
    starts: Array  # each run's first entry
    sizes: Array  # its eligible edges
    scratch_starts: Array
    scratch: Array
    weights: Array  # per entry
    alias: Array


@Kernel
def weigh_runs(runs: Int, frame: Array) -> None:
    job = frame[0]
    for run in range(cuda.grid(1), runs, cuda.gridsize(1)):
        if job.sizes[run]:
            shares = job.scratch[job.scratch_starts[run] :]
            build_alias(job.weights, job.starts[run], job.sizes[run], job.alias, shares)
