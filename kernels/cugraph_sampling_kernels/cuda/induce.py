"""The two filters of an induced subgraph: its distinct nodes, and the edges among them.

Each marks what stays, and after a scan of the marks moves that to the front.
"""

from typing import NamedTuple

from ..portable import Array, Int, i64, per_item
from ..records import NEIGHBOR_TYPE, Drawn
from ..search import count_at_most, group_of
from .runtime import Kernel, cuda


@per_item
def _kept_before(kept: Array, index: Int) -> Int:
    return kept[index - 1] if index else i64(0)


class Distinct(NamedTuple):
    sorted_ids: Array  # global ones, after any number of -1
    node_offsets: Array
    kept: Array  # whether each id is the first of its value; then the scan of that
    ids: Array  # positions
    offsets: Array


@Kernel
def mark_distinct(count: Int, frame: Array) -> None:
    job = frame[0]
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        job.kept[i] = job.sorted_ids[i] > (job.sorted_ids[i - 1] if i else -1)


@Kernel
def keep_distinct(count: Int, frame: Array) -> None:
    """A thread per id, and per offset."""
    job = frame[0]
    given, firsts = job.sorted_ids, job.node_offsets
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        if i < len(firsts):
            earlier = count_at_most(given, 0, len(given), firsts[i] - 1)
            job.offsets[i] = _kept_before(job.kept, earlier)
        if i < len(given) and job.kept[i] > _kept_before(job.kept, i):
            job.ids[job.kept[i] - 1] = given[i] - firsts[group_of(firsts, given[i])]


class Inner(NamedTuple):
    """All in-edges of some nodes. Those nodes hold the first rows of their types."""

    edges: Drawn
    edge_offsets: Array
    node_offsets: Array
    types: Array  # `Adjacency.types`
    kept: Array  # whether each edge starts at one of the nodes; then the scan of that
    offsets: Array  # of the edges that are kept


@Kernel
def mark_inner(count: Int, frame: Array) -> None:
    job = frame[0]
    for e in range(cuda.grid(1), count, cuda.gridsize(1)):
        source_type = job.types[group_of(job.edge_offsets, e), NEIGHBOR_TYPE]
        inside = job.node_offsets[source_type + 1] - job.node_offsets[source_type]
        job.kept[e] = job.edges.neighbors[e] < inside


@Kernel
def count_inner(count: Int, frame: Array) -> None:
    """A thread per offset."""
    job = frame[0]
    for t in range(cuda.grid(1), count, cuda.gridsize(1)):
        job.offsets[t] = _kept_before(job.kept, job.edge_offsets[t])


@Kernel
def keep_inner(count: Int, frame: Array, result: Array) -> None:
    job, out = frame[0], result[0]
    for e in range(cuda.grid(1), count, cuda.gridsize(1)):
        at = _kept_before(job.kept, e)
        if job.kept[e] > at:
            out.rows[at], out.neighbors[at] = job.edges.rows[e], job.edges.neighbors[e]
            out.edge_ids[at] = job.edges.edge_ids[e]
