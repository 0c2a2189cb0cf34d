"""Read the picked entries. This is where a hop waits for memory, so the loop is kept short."""

from ...portable import Array, Int, i64, out_of_line, u64
from ...records import EDGE, EDGE_BASE, EDGE_COUNT, NEIGHBOR, NEIGHBOR_BASE, NEIGHBOR_COUNT
from ..intrinsics import prefetch_far
from .numbering import groups_in, part_of

_AHEAD = 128


@out_of_line
def read_entries(
    entries: Array,
    types: Array,
    offsets: Array,
    neighbors: Array,
    edges: Array,
    span: tuple[Int, Int],
) -> Int:
    """Turn the positions in `edges` into ids within their types. `entries` is flat.

    The result is negative if an id is out of range.
    """
    for e in range(span[0], min(span[0] + _AHEAD, span[1])):
        prefetch_far(entries, 2 * edges[u64(e)])
    last, faults = u64(span[1] - 1), i64(0)
    for t in groups_in(offsets, span):
        first, stop = part_of(offsets, t, span)
        node_base, last_node = types[t, NEIGHBOR_BASE], types[t, NEIGHBOR_COUNT] - 1
        edge_base, last_edge = types[t, EDGE_BASE], types[t, EDGE_COUNT] - 1
        for e in range(u64(first), u64(stop)):
            prefetch_far(entries, 2 * edges[min(e + u64(_AHEAD), last)])
            at = u64(2 * edges[e])
            node = entries[at + u64(NEIGHBOR)] - node_base
            edge = entries[at + u64(EDGE)] - edge_base
            neighbors[e], edges[e] = node, edge
            faults |= node | (last_node - node) | edge | (last_edge - edge)
    return faults
