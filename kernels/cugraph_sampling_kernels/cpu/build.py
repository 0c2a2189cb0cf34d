"""Sort edges into an adjacency by counting. Each call handles the nodes in [low, high)."""

from ..portable import Array, Int, i64, u64
from ..records import EDGE, NEIGHBOR, NEIGHBOR_BASE, OWN_TYPE, RUN_START, RUN_TYPE, Adjacency
from .compiler import kernel
from .intrinsics import prefetch

BLOCK = 2048  # length of `mine`, the scratch list of a block's edges that this call handles
_AHEAD = 24

# Columns of the per-node tally.
TALLY_EDGES, TALLY_RUNS, TALLY_LAST_TYPE = 0, 1, 2


@kernel
def sort_edges(
    own: Array,
    other: Array,
    edge_offsets: Array,
    adjacency: Adjacency,
    tally: Array,
    place: bool,
    low: Int,
    high: Int,
    mine: Array,
) -> None:
    """Count each node's edges and runs into `tally`; with `place`, use it as cursors and write.

    Edges arrive grouped by type and in id order, so a stable pass leaves each run in order.
    """
    types, runs, entries = adjacency.types, adjacency.runs, adjacency.entries
    for t in range(len(types)):
        own_type = types[t, OWN_TYPE]
        base = adjacency.node_offsets[own_type]
        if base >= high or adjacency.node_offsets[own_type + 1] <= low:
            continue
        for first in range(edge_offsets[t], edge_offsets[t + 1], BLOCK):
            count = 0
            for edge in range(first, min(first + BLOCK, edge_offsets[t + 1])):
                mine[u64(count)] = edge
                count += u64(base + own[u64(edge)] - low) < u64(high - low)
            for j in range(count):
                prefetch(tally, base + own[u64(mine[u64(min(j + 2 * _AHEAD, count - 1))])])
                edge = mine[u64(j)]
                node = u64(base + own[u64(edge)])
                at = i64(tally[node, TALLY_EDGES])
                opens_run = tally[node, TALLY_LAST_TYPE] != t + 1
                if place:
                    soon = u64(base + own[u64(mine[u64(min(j + _AHEAD, count - 1))])])
                    prefetch(entries, tally[soon, TALLY_EDGES])
                    entries[u64(at), NEIGHBOR] = types[t, NEIGHBOR_BASE] + other[u64(edge)]
                    entries[u64(at), EDGE] = edge
                    if opens_run:
                        runs[u64(tally[node, TALLY_RUNS]), RUN_START] = at
                        runs[u64(tally[node, TALLY_RUNS]), RUN_TYPE] = t
                tally[node, TALLY_EDGES] = at + 1
                tally[node, TALLY_RUNS] += opens_run
                tally[node, TALLY_LAST_TYPE] = t + 1
