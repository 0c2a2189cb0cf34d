"""Which edges of a run count: a stretch of its time order, less the excluded ones.

An excluded edge is a *hole* in the adjacency.
"""

from .portable import Array, Int, i64, per_item, u64
from .records import Limits, Run
from .search import count_at_most

TIMELESS = -(1 << 63)  # the time of every edge of a type that has none


@per_item
def eligible_range(
    limits: Limits, owner: Int, edge_type: Int, first: Int, stop: Int
) -> tuple[Int, Int]:
    """Return where a run's eligible edges start, and their number."""
    start, end, times, holes = i64(first), i64(stop), limits.times, limits.holes
    if len(times) and times[u64(start)] != TIMELESS:
        end = count_at_most(times, start, end, limits.latest[u64(owner)])
        window = limits.windows[u64(edge_type)] if len(limits.windows) else i64(0)
        if len(limits.earliest) and window >= 0:
            earliest = limits.earliest[u64(window * len(limits.latest) + owner)]
            start = count_at_most(times, start, end, earliest - 1)
    degree = end - start
    if len(holes):
        hole = holes_before(limits, start)
        if hole < len(holes) and holes[u64(hole)] < end:
            degree -= holes_before(limits, end) - hole
    return start, degree


@per_item
def holes_before(limits: Limits, position: Int) -> Int:
    if not len(limits.holes):
        return i64(0)
    bucket = u64(position >> limits.hole_shift)
    low, high = limits.hole_index[bucket], limits.hole_index[bucket + u64(1)]
    return count_at_most(limits.holes, low, high, position - 1)


@per_item
def is_hole(limits: Limits, position: Int) -> Int:
    hole = holes_before(limits, position)
    return hole < len(limits.holes) and limits.holes[u64(hole)] == position


@per_item
def past_holes(limits: Limits, start: Int, position: Int) -> Int:
    """Where the edge lies that would be at `position` if no edge from `start` on were excluded."""
    holes, first = limits.holes, holes_before(limits, start)
    low, high = first, i64(len(holes))
    if low == high or holes[u64(low)] > position:
        return i64(position)
    while low < high:
        middle = (low + high) >> 1
        if holes[u64(middle)] - (middle - first) <= position:
            low = middle + 1
        else:
            high = middle
    return position + low - first


@per_item
def eligible_stop(limits: Limits, run: Run) -> Int:
    """The position after a run's last eligible edge."""
    return past_holes(limits, run.start, run.start + run.degree - 1) + 1


@per_item
def skip_holes(limits: Limits, start: Int, degree: Int, out: Array, at: Int, take: Int) -> None:
    if len(limits.holes) and past_holes(limits, start, start + degree - 1) != start + degree - 1:
        for e in range(at, at + take):
            out[u64(e)] = past_holes(limits, start, out[u64(e)])
