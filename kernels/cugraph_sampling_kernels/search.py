"""Binary search."""

from .portable import Array, Int, i64, per_item, u64
from .records import RUN_START, RUN_TYPE, Adjacency


@per_item
def count_at_most(values: Array, low: Int, high: Int, limit: Int) -> Int:
    """The first index in [low, high) of the sorted `values` that holds more than `limit`."""
    base, size = i64(low), i64(high) - i64(low)
    if size == 0:
        return base
    while size > 1:
        half = size >> 1
        base += half * i64(values[u64(base + half - 1)] <= limit)
        size -= half
    return base + i64(values[u64(base)] <= limit)


@per_item
def group_of(offsets: Array, index: Int) -> Int:
    """The group whose range of `offsets` holds `index`."""
    return count_at_most(offsets, i64(0), len(offsets), i64(index)) - 1


@per_item
def run_stop(adjacency: Adjacency, run: Int) -> Int:
    """Return where a run's eligible edges end."""
    if len(adjacency.run_stops):
        return i64(adjacency.run_stops[u64(run)])
    return i64(adjacency.runs[u64(run + 1), RUN_START])


@per_item
def find_run(adjacency: Adjacency, node: Int, edge_type: Int) -> tuple[Int, Int]:
    """The start and size of a node's run of one type; the size is 0 if it has none."""
    runs, stop = adjacency.runs, i64(adjacency.node_runs[u64(node + 1)])
    low, high = i64(adjacency.node_runs[u64(node)]), stop
    while low < high:
        middle = (low + high) >> 1
        if runs[u64(middle), RUN_TYPE] < edge_type:
            low = middle + 1
        else:
            high = middle
    start = i64(runs[u64(low), RUN_START])
    if low == stop or runs[u64(low), RUN_TYPE] != edge_type:
        return start, i64(0)
    return start, run_stop(adjacency, low) - start
