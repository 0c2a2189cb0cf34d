"""Read the picked entries. This is where a hop waits for memory, so the loop is kept short."""

from ...portable import Array, Int, i64, out_of_line, u64
from ...records import EDGE, EDGE_BASE, EDGE_COUNT, NEIGHBOR, NEIGHBOR_BASE, NEIGHBOR_COUNT, Drawn
from ...search import group_of
from ..intrinsics import prefetch_far

_AHEAD = 128


@out_of_line
def read_entries(entries: Array, neighbors: Array, edges: Array, span: tuple[Int, Int]) -> None:
    """`edges` holds positions, and gets global ids. `entries` is flat, for a constant stride."""
    first, stop = span
    for e in range(first, min(first + _AHEAD, stop)):
        prefetch_far(entries, 2 * edges[u64(e)])
    last = u64(stop - 1)
    for e in range(u64(first), u64(stop)):
        prefetch_far(entries, 2 * edges[min(e + u64(_AHEAD), last)])
        at = u64(2 * edges[e])
        neighbors[e], edges[e] = entries[at + u64(NEIGHBOR)], entries[at + u64(EDGE)]


@out_of_line
def localize(
    types: Array, offsets: Array, drawn: Drawn, span: tuple[Int, Int], keep_global: bool
) -> Int:
    """Count ids within their types. The result is negative if one is out of range."""
    first, stop = span
    t, faults = group_of(offsets, first), 0
    while first < stop:
        until, base = min(offsets[t + 1], stop), types[t, NEIGHBOR_BASE]
        if until == first:
            t += 1
            continue
        nodes, edges = types[t, NEIGHBOR_COUNT], types[t, EDGE_COUNT]
        faults |= _rebase(drawn.neighbors, first, until, base, nodes, base * keep_global)
        faults |= _rebase(drawn.edge_ids, first, until, types[t, EDGE_BASE], edges, i64(0))
        first, t = until, t + 1
    return faults


@out_of_line
def _rebase(ids: Array, first: Int, stop: Int, base: Int, count: Int, new_base: Int) -> Int:
    """Negative if an id is not among the `count` from `base`. With no branch, it vectorizes."""
    faults = i64(0)
    for e in range(u64(first), u64(stop)):
        local = ids[e] - base
        faults |= local | (count - 1 - local)
        ids[e] = local + new_base
    return faults
