"""Pick, gather and number one hop's edges, a cache-sized chunk at a time.

Any thread may claim a chunk and pick and gather it. Numbering depends on order, so the lead
thread alone does it, chunk after chunk, and picks only while the next chunk is not ready.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from ..eligible import skip_holes
from ..picks import takes_all
from ..portable import Array, Int, i64, per_item, u64
from ..records import (
    DEGREE,
    EDGE,
    EDGE_BASE,
    EDGE_COUNT,
    INDEX,
    NEIGHBOR,
    NEIGHBOR_BASE,
    NEIGHBOR_COUNT,
    NEIGHBOR_TYPE,
    OWN_TYPE,
    START,
    TYPE,
    Adjacency,
    Drawn,
    Frontier,
    Limits,
    Request,
    Run,
)
from ..rules import RULES, PickRule, key_of
from ..search import count_at_most, group_of
from ..weighted import try_slot
from .compiler import kernel
from .intrinsics import fetch_add, load, prefetch
from .relabel import Numbering, label_range

CHUNK = 2048  # picks
_AHEAD = 96
_SPINS = 200_000
# Cells of `Plan.progress`; one flag per chunk follows them.
CLAIMED, DAMAGED, NUMBERED, READY = 0, 1, 8, 16


class Plan(NamedTuple):
    items: Array
    starts: Array  # where each item's picks start
    offsets: Array  # where each edge type's picks start
    nodes: Array  # the global id of each frontier row
    progress: Array


class Job(NamedTuple):
    adjacency: Adjacency
    frontier: Frontier
    request: Request
    limits: Limits
    plan: Plan
    drawn: Drawn


@cache
def expander(name: str) -> Callable[[Job, Numbering, bool], bool]:
    """The kernel for one rule, so that only the rules in use are compiled."""
    rule = RULES[name]

    def expand(job: Job, numbering: Numbering, lead: bool) -> bool:
        """Work until no chunk is left. False if the lead gave up waiting for another thread."""
        plan, progress, spins = job.plan, job.plan.progress, 0
        chunks, numbered = len(progress) - READY, len(numbering.counts) > 0
        while spins < _SPINS:
            chunk = progress[NUMBERED] if lead else 0
            if chunk == chunks:
                return True
            if lead and load(progress, READY + chunk):
                if numbered and not load(progress, DAMAGED):
                    _number(job.adjacency, plan, job.drawn, numbering, chunk)
                progress[NUMBERED] += 1
            elif load(progress, CLAIMED) < chunks:
                chunk = fetch_add(progress, CLAIMED, 1)
                if chunk < chunks:
                    first, stop = _first_item(plan, chunk), _first_item(plan, chunk + 1)
                    _pick(job, rule, first, stop)
                    if not _gather(job, plan.starts[first], plan.starts[stop], numbered):
                        fetch_add(progress, DAMAGED, 1)
                    fetch_add(progress, READY + chunk, 1)
            elif lead:
                spins += 1
            else:
                return True
        return False

    expand.__qualname__ = f"expand_{name}"
    return kernel(expand)


@per_item
def _first_item(plan: Plan, chunk: Int) -> Int:
    return count_at_most(plan.starts, 0, len(plan.items), chunk * CHUNK - 1)


@per_item
def _pick(job: Job, rule: PickRule, first: Int, stop: Int) -> None:
    adjacency, frontier, request, limits, plan, drawn = job
    items, rows, positions = plan.items, drawn.rows, drawn.edge_ids
    end = plan.starts[stop]
    for j in range(u64(first), u64(stop)):
        index, t = u64(items[j, INDEX]), u64(items[j, TYPE])
        start, degree = i64(items[j, START]), i64(items[j, DEGREE])
        at = plan.starts[j]
        take = plan.starts[j + u64(1)] - at
        row = i64(index) - frontier.offsets[u64(adjacency.types[t, OWN_TYPE])]
        # Writing past a short run spares a mispredicted loop; the next run overwrites it.
        done = 0
        while done < take and at + done + 8 <= end:
            for lane in range(8):
                rows[u64(at + done + lane)] = row
                positions[u64(at + done + lane)] = start + done + lane
            done += 8
        while done < take:
            rows[u64(at + done)], positions[u64(at + done)] = row, start + done
            done += 1
        if len(limits.alias):
            _prefetch_tries(job, min(i64(j) + 3, stop - 1))
        if takes_all(request, t, degree, take):
            skip_holes(limits, start, degree, positions, at, take)
        else:
            node = i64(plan.nodes[index])
            key = key_of(request, frontier, index, node, t)
            rule(adjacency, request, limits, Run(key, node, i64(t), start, degree, take, at), drawn)


@per_item
def _prefetch_tries(job: Job, j: Int) -> None:
    """Start loading the alias cells that item `j` will try first."""
    plan, alias = job.plan, job.limits.alias
    index, t = plan.items[u64(j), INDEX], plan.items[u64(j), TYPE]
    start, degree = i64(plan.items[u64(j), START]), i64(plan.items[u64(j), DEGREE])
    take = plan.starts[u64(j + 1)] - plan.starts[u64(j)]
    if degree > 8 * take:
        key = key_of(job.request, job.frontier, index, plan.nodes[u64(index)], t)
        for attempt in range(min(take, 64)):
            prefetch(alias, start + try_slot(key, attempt, degree))
    elif degree != take:
        for cell in range(start, start + min(degree, 512) + 7, 8):
            prefetch(alias, cell)


@per_item
def _gather(job: Job, first: Int, stop: Int, keep_global: bool) -> bool:
    """False if an id is out of range, as in a damaged store."""
    adjacency, frontier, plan, drawn = job.adjacency, job.frontier, job.plan, job.drawn
    entries, positions = adjacency.entries, drawn.edge_ids
    for e in range(first, min(first + _AHEAD, stop)):
        prefetch(entries, positions[u64(e)])
    t = group_of(plan.offsets, first)
    while first < stop:
        until = min(plan.offsets[t + 1], stop)
        node_base, edge_base = adjacency.types[t, NEIGHBOR_BASE], adjacency.types[t, EDGE_BASE]
        nodes, edges = u64(adjacency.types[t, NEIGHBOR_COUNT]), u64(adjacency.types[t, EDGE_COUNT])
        kept_base = node_base if keep_global else 0
        for e in range(first, until):
            prefetch(entries, positions[u64(min(e + _AHEAD, stop - 1))])
            position = u64(positions[u64(e)])
            node, edge = (
                entries[position, NEIGHBOR] - node_base,
                entries[position, EDGE] - edge_base,
            )
            if u64(node) >= nodes or u64(edge) >= edges:
                return False
            drawn.neighbors[u64(e)], drawn.edge_ids[u64(e)] = node + kept_base, edge
        own_type = adjacency.types[t, OWN_TYPE]
        if first < until and len(adjacency.types) > 1:  # rows ascend, so the two ends tell
            rows = frontier.offsets[own_type + 1] - frontier.offsets[own_type]
            if drawn.rows[first] < 0 or drawn.rows[until - 1] >= rows:
                return False
        if len(drawn.owners):
            row_base = frontier.offsets[adjacency.types[t, OWN_TYPE]]
            for e in range(first, until):
                drawn.owners[u64(e)] = frontier.owners[u64(row_base + drawn.rows[u64(e)])]
        first, t = until, t + 1
    return True


@per_item
def _number(
    adjacency: Adjacency, plan: Plan, drawn: Drawn, numbering: Numbering, chunk: Int
) -> None:
    first, stop = plan.starts[_first_item(plan, chunk)], plan.starts[_first_item(plan, chunk + 1)]
    for e in range(first, min(first + _AHEAD, stop)):
        prefetch(numbering.table, drawn.neighbors[u64(e)])
    t = group_of(plan.offsets, first)
    while first < stop:
        until = min(plan.offsets[t + 1], stop)
        node_type = adjacency.types[t, NEIGHBOR_TYPE]
        label_range(numbering, node_type, drawn.neighbors, first, until, stop)
        first, t = until, t + 1
