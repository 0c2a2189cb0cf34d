"""List the runs of a frontier, grouped by edge type, and count their picks.

A stored adjacency may be damaged, so what is read from it is checked.
"""

from typing import NamedTuple

from ...eligible import eligible_range
from ...picks import take_count
from ...portable import Array, Int, i64, out_of_line, u64
from ...records import (
    DEGREE,
    INDEX,
    OWN_TYPE,
    RUN_START,
    RUN_TYPE,
    START,
    TYPE,
    Adjacency,
    FrontierColumns,
    Limits,
    Request,
)
from ..compiler import kernel
from ..intrinsics import prefetch, prefetch_far, with_columns

_AHEAD = 64
DAMAGED = -1


class WorkArrays(NamedTuple):
    """Memory that batches reuse."""

    nodes: Array  # the global id of each frontier row
    spans: Array  # its range of runs
    listed: Array  # an item per run, in row order
    items: Array  # and grouped by type
    scratch: Array  # for the rules that need it
    table: Array  # a cell per node, for relabeling
    floor: Array  # its one cell is above every value in the table
    skip: Array  # the last three have a cell per node type
    regions: Array
    counts: Array


class Listing(NamedTuple):
    """One hop's runs, grouped by edge type. All but `items` are part of the result."""

    items: Array
    offsets: Array  # where each type's picks start
    run_offsets: Array  # where each type's runs start
    rows: Array  # each run's row among the nodes of its type
    starts: Array  # where each run's picks start


@kernel
def list_all_runs(
    adjacency: Adjacency,
    frontier: FrontierColumns,
    request: Request,
    work: WorkArrays,
    listing: Listing,
) -> Int:
    """Return the number of runs. They are listed only if `listing` has room for them."""
    runs = find_runs(adjacency, frontier, work)
    if 0 <= runs < len(listing.rows):
        runs = list_runs(adjacency, frontier, request, work, listing)
        place_picks(request, listing)
    return runs


@out_of_line
def find_runs(adjacency: Adjacency, frontier: FrontierColumns, work: WorkArrays) -> Int:
    """Write each row's global id and range of runs, and return the number of runs."""
    node_runs, ids, spans, total = adjacency.node_runs, frontier.ids, with_columns(work.spans, 2), 0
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
                prefetch_far(node_runs, base + ids[u64(min(i + _AHEAD, stop - 1))])
                low, high = i64(node_runs[node]), i64(node_runs[node + u64(1)])
            if u64(low) > u64(high) or u64(high) >= u64(len(adjacency.runs)):
                return DAMAGED
            work.nodes[u64(i)], spans[u64(i), 0], spans[u64(i), 1] = node, low, high
            total += high - low
    return total


@out_of_line
def list_runs(
    adjacency: Adjacency,
    frontier: FrontierColumns,
    request: Request,
    work: WorkArrays,
    listing: Listing,
) -> Int:
    """Write the item and the row of each run of a wanted type, and return their number."""
    offsets, types = listing.run_offsets, len(request.fanouts)
    for t in range(types + 1):
        offsets[t] = 0
    listed = work.listed if types > 1 else work.items
    count = _list_items(adjacency, work.spans, len(frontier.ids), request.fanouts, listed, offsets)
    if count == DAMAGED:
        return DAMAGED
    if types > 1:
        _group_items(listed, count, offsets, work.items)
    items, first, faults = with_columns(work.items, 4), 0, 0
    for t in range(types):  # each offset has become the end of its type
        stop, offsets[t], own_type = offsets[t], first, adjacency.types[t, OWN_TYPE]
        base, rows = frontier.offsets[own_type], frontier.offsets[own_type + 1]
        for j in range(u64(first), u64(stop)):
            listing.rows[j] = items[j, INDEX] - base
        if first < stop and types > 1:  # rows ascend, so the two ends tell
            faults |= listing.rows[first] | (rows - 1 - items[stop - 1, INDEX])
        first = stop
    offsets[types] = count
    return DAMAGED if faults < 0 else count


@out_of_line
def _list_items(
    adjacency: Adjacency, spans: Array, rows: Int, fanouts: Array, items: Array, per_type: Array
) -> Int:
    count, runs, stops = 0, with_columns(adjacency.runs, 2), adjacency.run_stops
    spans, items = with_columns(spans, 2), with_columns(items, 4)
    for i in range(min(_AHEAD, rows)):
        prefetch(runs, spans[u64(i), 0])
    for i in range(rows):
        soon = u64(min(i + _AHEAD, rows - 1))
        low, high = i64(spans[soon, 0]), i64(spans[soon, 1])
        prefetch_far(runs, low)
        prefetch_far(runs, high)
        for line in range(low + 8, high, 8):
            prefetch_far(runs, line)
        if len(stops):
            prefetch(stops, spans[soon, 0])
        for run in range(u64(spans[u64(i), 0]), u64(spans[u64(i), 1])):
            start, t = runs[run, RUN_START], u64(runs[run, RUN_TYPE])
            stop = stops[run] if len(stops) else runs[run + u64(1), RUN_START]
            if (
                t >= u64(len(fanouts))
                or u64(start) > u64(stop)
                or u64(stop) > u64(len(adjacency.entries))
            ):
                return DAMAGED
            j, wanted = u64(count), (fanouts[t] != 0) & (stop > start)
            items[j, INDEX], items[j, TYPE], items[j, START] = i, t, start
            items[j, DEGREE] = stop - start
            per_type[t] += wanted
            count += wanted
    return count


@out_of_line
def _group_items(items: Array, count: Int, per_type: Array, grouped: Array) -> None:
    """Sort the items by edge type, keeping their order within each."""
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


@out_of_line
def restrict_items(items: Array, limits: Limits, owners: Array) -> None:
    """Cut each item down to its eligible edges."""
    for j in range(len(items)):
        soon = u64(min(j + 12, len(items) - 1))
        for eighth in range(1, 8 if len(limits.times) else 0):  # the search's first three steps
            prefetch(limits.times, items[soon, START] + (eighth * i64(items[soon, DEGREE]) >> 3))
        owner = owners[u64(items[u64(j), INDEX])] if len(owners) else i64(0)
        t, first = items[u64(j), TYPE], i64(items[u64(j), START])
        start, degree = eligible_range(limits, owner, t, first, first + items[u64(j), DEGREE])
        items[u64(j), START], items[u64(j), DEGREE] = start, degree


@out_of_line
def place_picks(request: Request, listing: Listing) -> Int:
    """Write where the picks of each run and of each type start, and return their number."""
    items, starts, at = with_columns(listing.items, 4), listing.starts, 0
    types = len(request.fanouts)
    for t in range(types):
        listing.offsets[t], fanout = at, request.fanouts[t]
        first, stop = u64(listing.run_offsets[t]), u64(listing.run_offsets[t + 1])
        if fanout > 0 and not (request.replace or request.denominator):
            for j in range(first, stop):
                starts[j] = at
                at += min(fanout, items[j, DEGREE])
        else:
            for j in range(first, stop):
                starts[j] = at
                at += take_count(request, t, items[j, DEGREE])
    listing.offsets[types] = starts[listing.run_offsets[types]] = at
    return at
