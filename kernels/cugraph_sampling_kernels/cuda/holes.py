"""Turn excluded edges into `Limits.holes` and `Limits.hole_index`, by a bucket sort.

The index counts the holes before each bucket of positions, so it is the scan of the buckets' sizes.
Each hole then finds its place by reading its bucket's list.
"""

from typing import NamedTuple

from ..portable import Array, Int, i64
from .hashing import add_key
from .runtime import Kernel, cuda

PAST_ALL = 1 << 62  # pads the holes, where an edge was named more than once


class Holes(NamedTuple):
    edges: Array  # global ids
    positions: Array  # the entry that holds each edge of the graph
    shift: Int  # a bucket has 2**shift positions
    # These three start as zeros.
    seen: Array  # a hash set of the edges
    hole_index: Array  # the size of the bucket before each; then the scan of that
    heads: Array  # per bucket, the first edge of its list, counted from 1
    links: Array  # per edge, the next of its list or 0, and -1 for a repeat
    holes: Array


@Kernel
def list_holes(count: Int, frame: Array) -> None:
    job = frame[0]
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        job.holes[i], job.links[i] = PAST_ALL, -1
        if add_key(job.seen, job.edges[i])[1]:
            bucket = i64(job.positions[job.edges[i]]) >> job.shift
            cuda.atomic.add(job.hole_index, bucket + 1, 1)
            job.links[i] = cuda.atomic.exch(job.heads, bucket, i + 1)


@Kernel
def place_holes(count: Int, frame: Array) -> None:
    job = frame[0]
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        if job.links[i] < 0:
            continue
        position = i64(job.positions[job.edges[i]])
        bucket = position >> job.shift
        place, other = job.hole_index[bucket], job.heads[bucket] - 1
        while other >= 0:
            place += job.positions[job.edges[other]] < position
            other = job.links[other] - 1
        job.holes[place] = position
