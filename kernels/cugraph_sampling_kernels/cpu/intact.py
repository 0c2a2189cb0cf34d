"""Check a whole adjacency that came from disk, for the kernels that trust theirs."""

from ..portable import Int, per_item, u64
from ..records import (
    EDGE,
    EDGE_BASE,
    EDGE_COUNT,
    NEIGHBOR,
    NEIGHBOR_BASE,
    NEIGHBOR_COUNT,
    OWN_TYPE,
    RUN_START,
    RUN_TYPE,
    Adjacency,
)
from .compiler import kernel


@kernel
def is_intact(adjacency: Adjacency) -> bool:
    node_runs, runs, offsets = adjacency.node_runs, adjacency.runs, adjacency.node_offsets
    if node_runs[0] != 0 or node_runs[-1] != len(runs) - 1:
        return False
    if runs[0, RUN_START] != 0 or runs[-1, RUN_START] != len(adjacency.entries):
        return False
    for node_type in range(len(offsets) - 1):
        for node in range(offsets[node_type], offsets[node_type + 1]):
            first, stop, last_type = node_runs[node], node_runs[node + 1], -1
            if not first <= stop < len(runs):
                return False
            for run in range(first, stop):
                t = runs[run, RUN_TYPE]
                if not last_type < t < len(adjacency.types):
                    return False
                if adjacency.types[t, OWN_TYPE] != node_type or not _in_range(adjacency, run, t):
                    return False
                last_type = t
    return True


@per_item
def _in_range(adjacency: Adjacency, run: Int, t: Int) -> bool:
    entries, types = adjacency.entries, adjacency.types
    start, stop = adjacency.runs[run, RUN_START], adjacency.runs[run + 1, RUN_START]
    if not start < stop <= len(entries):
        return False
    node_base, nodes = types[t, NEIGHBOR_BASE], u64(types[t, NEIGHBOR_COUNT])
    edge_base, edges = types[t, EDGE_BASE], u64(types[t, EDGE_COUNT])
    good = True
    for at in range(u64(start), u64(stop)):
        good &= u64(entries[at, NEIGHBOR] - node_base) < nodes
        good &= u64(entries[at, EDGE] - edge_base) < edges
    return good
