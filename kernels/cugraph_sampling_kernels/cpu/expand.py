"""Pick, gather and number one hop's edges, a chunk at a time.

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
    INDEX,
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
from .gather import gather
from .intrinsics import fetch_add, load, on_stack, prefetch
from .relabel import Numbering, label_range

CHUNK = 8192  # picks
_GROUP = 128  # items whose keys are made together
_SPINS = 2_000_000
# Cells of `Plan.progress`; one flag per chunk follows them.
CLAIMED, DAMAGED, NUMBERED, READY = 0, 1, 8, 16
# A thread's role. One that is alone numbers last, so that gathering does not evict its table.
HELPER, LEAD, ALONE = range(3)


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
def expander(name: str) -> Callable[[Job, Numbering, int], bool]:
    """The kernel for one rule, so that only the rules in use are compiled."""
    rule = RULES[name]

    def expand(job: Job, numbering: Numbering, role: int) -> bool:
        """Work until no chunk is left. False if the lead gave up waiting for another thread."""
        plan, progress, spins = job.plan, job.plan.progress, 0
        chunks, numbered = len(progress) - READY, len(numbering.counts) > 0
        while spins < _SPINS:
            chunk = 0 if role == HELPER else progress[NUMBERED]
            unclaimed = load(progress, CLAIMED) < chunks
            if chunk == chunks or (role == HELPER and not unclaimed):
                return True
            may_number = role == LEAD or (role == ALONE and not unclaimed)
            if may_number and load(progress, READY + chunk):
                if numbered and not load(progress, DAMAGED):
                    _number(job.adjacency, plan, job.drawn, numbering, chunk)
                progress[NUMBERED] += 1
                continue
            chunk = fetch_add(progress, CLAIMED, 1) if unclaimed else chunks
            if chunk < chunks:
                first, stop = _first_item(plan, chunk), _first_item(plan, chunk + 1)
                _pick(job, rule, first, stop)
                span = plan.starts[first], plan.starts[stop]
                if not gather(job.adjacency, job.frontier, plan.offsets, job.drawn, span, numbered):
                    fetch_add(progress, DAMAGED, 1)
                fetch_add(progress, READY + chunk, 1)
            else:
                spins += 1
        return False

    expand.__qualname__ = f"expand_{name}"
    return kernel(expand)


@per_item
def _first_item(plan: Plan, chunk: Int) -> Int:
    return count_at_most(plan.starts, 0, len(plan.items), chunk * CHUNK - 1)


@per_item
def _pick(job: Job, rule: PickRule, first: Int, stop: Int) -> None:
    """Three loops rather than one: each has fewer branches that depend on the data."""
    adjacency, frontier, request, limits, plan, drawn = job
    items, starts = plan.items, plan.starts
    pending, keys = on_stack(_GROUP), on_stack(_GROUP)
    for low in range(first, stop, _GROUP):
        count = _take_first(job, low, min(low + _GROUP, stop), starts[stop], pending)
        for i in range(count):
            index, t = items[u64(pending[i]), INDEX], items[u64(pending[i]), TYPE]
            keys[i] = key_of(request, frontier, index, plan.nodes[u64(index)], t)
        for i in range(count):
            if len(limits.alias):
                soon = min(i + 3, count - 1)
                _prefetch_tries(limits.alias, plan, u64(pending[soon]), u64(keys[soon]))
            j = u64(pending[i])
            node, t = i64(plan.nodes[u64(items[j, INDEX])]), i64(items[j, TYPE])
            start, degree, at = i64(items[j, START]), i64(items[j, DEGREE]), starts[j]
            run = Run(u64(keys[i]), node, t, start, degree, starts[j + u64(1)] - at, at)
            rule(adjacency, request, limits, run, drawn)


@per_item
def _take_first(job: Job, first: Int, stop: Int, end: Int, pending: Array) -> Int:
    """Give each item its first edges, and list those that need a draw instead."""
    items, starts = job.plan.items, job.plan.starts
    rows, positions, count = job.drawn.rows, job.drawn.edge_ids, 0
    for j in range(u64(first), u64(stop)):
        t, start, degree = u64(items[j, TYPE]), i64(items[j, START]), i64(items[j, DEGREE])
        at = starts[j]
        take = starts[j + u64(1)] - at
        row = items[j, INDEX] - job.frontier.offsets[u64(job.adjacency.types[t, OWN_TYPE])]
        # Writing past a short run spares a mispredicted loop; the next run overwrites it.
        done = 0
        while done < take and at + done + 8 <= end:
            for lane in range(8):
                rows[u64(at + done + lane)] = row
            for lane in range(8):
                positions[u64(at + done + lane)] = start + done + lane
            done += 8
        while done < take:
            rows[u64(at + done)], positions[u64(at + done)] = row, start + done
            done += 1
        whole = takes_all(job.request, t, degree, take)
        if len(job.limits.holes) and whole:
            skip_holes(job.limits, start, degree, positions, at, take)
        pending[count] = j
        count += not whole
    return count


@per_item
def _prefetch_tries(alias: Array, plan: Plan, j: Int, key: Int) -> None:
    """Start loading the alias cells that item `j` will try first."""
    start, degree = i64(plan.items[j, START]), i64(plan.items[j, DEGREE])
    take = plan.starts[j + u64(1)] - plan.starts[j]
    if degree > 8 * take:
        for attempt in range(min(take, 64)):
            prefetch(alias, start + try_slot(key, attempt, degree))
    else:
        for cell in range(start, start + min(degree, 512) + 7, 8):
            prefetch(alias, cell)


@per_item
def _number(
    adjacency: Adjacency, plan: Plan, drawn: Drawn, numbering: Numbering, chunk: Int
) -> None:
    first, stop = plan.starts[_first_item(plan, chunk)], plan.starts[_first_item(plan, chunk + 1)]
    t = group_of(plan.offsets, first)
    while first < stop:
        until = min(plan.offsets[t + 1], stop)
        node_type = adjacency.types[t, NEIGHBOR_TYPE]
        label_range(numbering, node_type, drawn.neighbors, first, until, stop)
        first, t = until, t + 1
