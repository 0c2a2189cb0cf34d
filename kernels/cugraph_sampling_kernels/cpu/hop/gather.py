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
    _read(entries, neighbors, edges, span)
    faults = 0
    for t in groups_in(offsets, span):
        part = part_of(offsets, t, span)
        if part[0] < part[1]:
            faults |= _rebase(neighbors, part, types[t, NEIGHBOR_BASE], types[t, NEIGHBOR_COUNT])
            faults |= _rebase(edges, part, types[t, EDGE_BASE], types[t, EDGE_COUNT])
    return faults


@out_of_line
def _read(entries: Array, neighbors: Array, edges: Array, span: tuple[Int, Int]) -> None:
    first, stop = span
    for e in range(first, min(first + _AHEAD, stop)):
        prefetch_far(entries, 2 * edges[u64(e)])
    last = u64(stop - 1)
    for e in range(u64(first), u64(stop)):
        prefetch_far(entries, 2 * edges[min(e + u64(_AHEAD), last)])
        at = u64(2 * edges[e])
        neighbors[e], edges[e] = entries[at + u64(NEIGHBOR)], entries[at + u64(EDGE)]


@out_of_line
def _rebase(ids: Array, span: tuple[Int, Int], base: Int, count: Int) -> Int:
    """Negative if an id is not among the `count` from `base`. It vectorizes at the ids' width."""
    least = largest = ids[u64(span[0])]
    for e in range(u64(span[0]), u64(span[1])):
        least, largest = min(least, ids[e]), max(largest, ids[e])
        ids[e] -= base
    return -i64((least < base) | (largest >= base + count))
