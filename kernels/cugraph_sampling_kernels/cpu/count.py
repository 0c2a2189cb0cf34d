"""Turn a frontier into work items, grouped by edge type, and count their picks.

A stored adjacency may be damaged, so what is read from it is checked.
"""

from typing import NamedTuple

from ..eligible import narrow
from ..picks import take_count
from ..portable import Array, Int, i64, out_of_line, u64
from ..records import (
    DEGREE,
    INDEX,
    RUN_START,
    RUN_TYPE,
    START,
    TYPE,
    Adjacency,
    Frontier,
    Limits,
    Request,
)
from .compiler import kernel
from .intrinsics import prefetch, with_columns

_AHEAD = 64
DAMAGED = -1


class Work(NamedTuple):
    """Reused memory, with a row for each frontier row or for each run, and one more."""

    nodes: Array  # the global id of each frontier row
    spans: Array  # its range of runs
    listed: Array  # items in row order
    items: Array  # and grouped by type
    starts: Array  # where each item's picks start


@kernel
def plan_items(
    adjacency: Adjacency, frontier: Frontier, request: Request, work: Work, offsets: Array
) -> tuple[Int, Int]:
    """The number of runs, and of items; the latter is 0 unless `work` has room for the runs."""
    rows = len(frontier.ids)
    runs = _find_runs(adjacency, frontier, work.nodes, work.spans)
    if runs == DAMAGED or runs >= len(work.starts):
        return runs, 0
    for t in range(len(offsets)):
        offsets[t] = 0
    several = len(request.fanouts) > 1
    listed = work.listed if several else work.items
    count = _list_items(adjacency, work.spans, rows, request.fanouts, listed, offsets)
    if count == DAMAGED:
        return DAMAGED, 0
    if several:
        _group_items(listed, count, offsets, work.items)
    _place_picks(work.items, count, request, work.starts, offsets)
    return runs, count


@kernel
def place_again(work: Work, count: Int, request: Request, offsets: Array) -> None:
    _place_picks(work.items, count, request, work.starts, offsets)


@out_of_line
def _find_runs(adjacency: Adjacency, frontier: Frontier, nodes: Array, spans: Array) -> Int:
    """Write each row's global id and range of runs; return the number of runs."""
    node_runs, ids, spans, total = adjacency.node_runs, frontier.ids, with_columns(spans, 2), 0
    dense = len(adjacency.types) == 1 and len(adjacency.runs) == len(node_runs)  # a run per node
    for node_type in range(len(frontier.skip)):
        base = adjacency.node_offsets[node_type]
        first, stop = frontier.offsets[node_type], frontier.offsets[node_type + 1]
        for i in range(first, first + frontier.skip[node_type]):
            spans[u64(i), 0] = spans[u64(i), 1] = 0
        for i in range(first + frontier.skip[node_type], stop):
            node = u64(base + ids[u64(i)])
            if dense:
                low, high = i64(node), i64(node) + 1
            else:
                prefetch(node_runs, base + ids[u64(min(i + _AHEAD, stop - 1))])
                low, high = i64(node_runs[node]), i64(node_runs[node + u64(1)])
            if u64(low) > u64(high) or u64(high) >= u64(len(adjacency.runs)):
                return DAMAGED
            nodes[u64(i)], spans[u64(i), 0], spans[u64(i), 1] = node, low, high
            total += high - low
    return total


@out_of_line
def _list_items(
    adjacency: Adjacency, spans: Array, rows: Int, fanouts: Array, items: Array, per_type: Array
) -> Int:
    """Write an item for each run of a wanted type, in row order; return their number."""
    count, runs = 0, with_columns(adjacency.runs, 2)
    spans, items = with_columns(spans, 2), with_columns(items, 4)
    for i in range(rows):
        soon = u64(min(i + _AHEAD, rows - 1))
        prefetch(runs, spans[soon, 1])
        for line in range(i64(spans[soon, 0]), i64(spans[soon, 1]), 8):
            prefetch(runs, line)
        for run in range(u64(spans[u64(i), 0]), u64(spans[u64(i), 1])):
            start, t = runs[run, RUN_START], u64(runs[run, RUN_TYPE])
            stop = runs[run + u64(1), RUN_START]
            if (
                t >= u64(len(fanouts))
                or u64(start) > u64(stop)
                or u64(stop) > u64(len(adjacency.entries))
            ):
                return DAMAGED
            j, wanted = u64(count), fanouts[t] != 0
            items[j, INDEX], items[j, TYPE], items[j, START] = i, t, start
            items[j, DEGREE] = stop - start
            per_type[t] += wanted
            count += wanted
    return count


@out_of_line
def _group_items(items: Array, count: Int, per_type: Array, grouped: Array) -> None:
    """A stable counting sort by edge type."""
    items, grouped, at = with_columns(items, 4), with_columns(grouped, 4), 0
    for t in range(len(per_type)):
        per_type[t], at = at, at + per_type[t]
    for j in range(u64(count)):
        t = u64(items[j, TYPE])
        to = u64(per_type[t])
        per_type[t] += 1
        prefetch(grouped, to + u64(8))
        index, start, degree = items[j, INDEX], items[j, START], items[j, DEGREE]
        grouped[to, INDEX], grouped[to, TYPE] = index, t
        grouped[to, START], grouped[to, DEGREE] = start, degree


@kernel
def narrow_items(items: Array, limits: Limits, owners: Array) -> None:
    """Cut each item down to its eligible edges."""
    for j in range(len(items)):
        soon = u64(min(j + 12, len(items) - 1))
        for eighth in range(1, 8 if len(limits.times) else 0):  # the search's first three steps
            prefetch(limits.times, items[soon, START] + (eighth * i64(items[soon, DEGREE]) >> 3))
        index, first = items[u64(j), INDEX], i64(items[u64(j), START])
        start, degree = narrow(limits, owners, index, first, first + items[u64(j), DEGREE])
        items[u64(j), START], items[u64(j), DEGREE] = start, degree


@out_of_line
def _place_picks(items: Array, count: Int, request: Request, starts: Array, offsets: Array) -> None:
    """Write where each item's picks start, and each type's."""
    items, at, next_type = with_columns(items, 4), 0, 0
    for j in range(u64(count)):
        t = i64(items[j, TYPE])
        while next_type <= t:
            offsets[next_type] = at
            next_type += 1
        starts[j] = at
        at += take_count(request, t, items[j, DEGREE])
    starts[count] = at
    for t in range(next_type, len(offsets)):
        offsets[t] = at
