"""Bounded random integers, with a thread per draw."""

from typing import NamedTuple

from ..portable import Array, Int, i64
from ..rng import below
from .runtime import Kernel, cuda


class Draws(NamedTuple):
    key: Int
    bound: Int
    bounds: Array  # one per draw, or empty where `bound` serves all
    values: Array


@Kernel
def draw_integers(count: Int, frame: Array) -> None:
    job = frame[0]
    for draw in range(cuda.grid(1), count, cuda.gridsize(1)):
        bound = job.bounds[draw] if len(job.bounds) else job.bound
        job.values[draw] = i64(below(job.key, draw, bound))
