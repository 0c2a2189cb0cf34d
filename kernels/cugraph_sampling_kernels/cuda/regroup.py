"""Put a hop's picks into other groups: by their edge types, or by the types of their neighbors."""

from typing import NamedTuple

from ..portable import Array, Int, i64
from ..records import EDGE_BASE, NEIGHBOR_BASE, OWN_TYPE, Drawn
from ..search import count_at_most, group_of
from .relabel import NodeColumns
from .runtime import Kernel, cuda


class Split(NamedTuple):
    """Picks that were drawn from all types together, with global ids, on their way into types."""

    pooled: Drawn
    pooled_offsets: Array
    edge_offsets: Array  # of the graph
    types: Array  # `Adjacency.types`
    frontier_offsets: Array
    keys: Array  # uint16: each pick's edge type, and one past the last type for padding
    typed: Drawn
    offsets: Array


@Kernel
def find_types(count: Int, frame: Array) -> None:
    """A thread per pick."""
    job = frame[0]
    for e in range(cuda.grid(1), count, cuda.gridsize(1)):
        is_padding = e >= job.pooled_offsets[1]
        own = i64(0) if is_padding else group_of(job.edge_offsets, job.pooled.edge_ids[e])
        job.keys[e] = len(job.types) if is_padding else own


@Kernel
def split_by_type(count: Int, frame: Array, order: Array) -> None:
    """A thread per pick, and per offset. `order` sorts the keys."""
    job = frame[0]
    pooled, typed, picks = job.pooled, job.typed, job.pooled_offsets[1]
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        if i < len(job.offsets):
            low, high = i64(0), picks
            while low < high:
                middle = (low + high) >> 1
                if job.keys[order[middle]] < i:
                    low = middle + 1
                else:
                    high = middle
            job.offsets[i] = low
        if i < picks:
            e = order[i]
            own = job.types[job.keys[e]]
            typed.rows[i] = pooled.rows[e] - job.frontier_offsets[own[OWN_TYPE]]
            typed.neighbors[i] = pooled.neighbors[e] - own[NEIGHBOR_BASE]
            typed.edge_ids[i] = pooled.edge_ids[e] - own[EDGE_BASE]


class Regrouping(NamedTuple):
    """Neighbors, grouped by edge type, on their way into a frontier, grouped by node type."""

    found: NodeColumns
    order: Array  # the edge types, sorted by the node type that they reach
    firsts: Array  # where each node type starts in `order`, and where the last one ends
    starts: Array  # 0 and each edge type's picks, in that order; then the scan of that
    frontier: NodeColumns


@Kernel
def size_groups(count: Int, frame: Array) -> None:
    """A thread per edge type."""
    job = frame[0]
    for rank in range(cuda.grid(1), count, cuda.gridsize(1)):
        edge_type = job.order[rank]
        job.starts[rank + 1] = job.found.offsets[edge_type + 1] - job.found.offsets[edge_type]


@Kernel
def move_groups(count: Int, frame: Array) -> None:
    """A thread per row of the frontier, and per offset."""
    job = frame[0]
    found, frontier, starts = job.found, job.frontier, job.starts
    for row in range(cuda.grid(1), count, cuda.gridsize(1)):
        if row < len(frontier.offsets):
            frontier.offsets[row] = starts[job.firsts[row]]
        if row < starts[len(starts) - 1]:
            rank = count_at_most(starts, 0, len(starts), row) - 1
            pick = found.offsets[job.order[rank]] + row - starts[rank]
            frontier.ids[row] = found.ids[pick]
            if len(frontier.owners):
                frontier.owners[row] = found.owners[pick]
