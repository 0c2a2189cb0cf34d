"""Read the picked entries. This is where a hop waits for memory, so the loop is kept short."""

from ..portable import Array, Int, i64, out_of_line, per_item, u64
from ..records import (
    EDGE,
    EDGE_BASE,
    EDGE_COUNT,
    NEIGHBOR,
    NEIGHBOR_BASE,
    NEIGHBOR_COUNT,
    OWN_TYPE,
    Adjacency,
    Drawn,
    Frontier,
)
from ..search import group_of
from .intrinsics import flat, prefetch

_AHEAD = 64


@out_of_line
def gather(
    adjacency: Adjacency,
    frontier: Frontier,
    offsets: Array,
    drawn: Drawn,
    span: tuple[Int, Int],
    keep_global: bool,
) -> bool:
    """Turn the positions in `span` into ids. False if one is out of range, from a damaged store."""
    (first, stop), types, positions = span, adjacency.types, drawn.edge_ids
    entries = flat(adjacency.entries)  # a constant stride saves a multiplication
    early = max(stop - _AHEAD, first)
    for e in range(first, min(first + _AHEAD, stop)):
        prefetch(entries, 2 * positions[u64(e)])
    for e in range(u64(first), u64(early)):
        prefetch(entries, 2 * positions[e + u64(_AHEAD)])
        _read(entries, drawn, e)
    for e in range(u64(early), u64(stop)):
        _read(entries, drawn, e)

    t, faults = group_of(offsets, first), 0
    while first < stop:
        until, own_type = min(offsets[t + 1], stop), types[t, OWN_TYPE]
        base = types[t, NEIGHBOR_BASE]
        faults |= _localize(
            drawn.neighbors, first, until, base, types[t, NEIGHBOR_COUNT], base * keep_global
        )
        faults |= _localize(
            drawn.edge_ids, first, until, types[t, EDGE_BASE], types[t, EDGE_COUNT], 0
        )
        row_base = frontier.offsets[own_type]
        if first < until and len(types) > 1:  # rows ascend, so the two ends tell
            rows = frontier.offsets[own_type + 1] - row_base
            faults |= drawn.rows[first] | (rows - 1 - drawn.rows[until - 1])
        if len(drawn.owners):
            for e in range(u64(first), u64(until)):
                drawn.owners[e] = frontier.owners[u64(row_base + drawn.rows[e])]
        first, t = until, t + 1
    return bool(faults >= 0)


@per_item
def _read(entries: Array, drawn: Drawn, e: Int) -> None:
    at = u64(2 * drawn.edge_ids[e])
    node, edge = entries[at + u64(NEIGHBOR)], entries[at + u64(EDGE)]
    drawn.neighbors[e], drawn.edge_ids[e] = node, edge


@out_of_line
def _localize(ids: Array, first: Int, stop: Int, base: Int, count: Int, new_base: Int) -> Int:
    """Negative if an id is not among the `count` from `base`. With no branch, it vectorizes."""
    faults = i64(0)
    for e in range(u64(first), u64(stop)):
        local = ids[e] - base
        faults |= local | (count - 1 - local)
        ids[e] = local + new_base
    return faults
