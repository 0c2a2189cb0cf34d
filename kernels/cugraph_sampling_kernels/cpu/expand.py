"""Pick, gather and number one hop's edges, a chunk at a time.

Any thread may claim a chunk and pick and gather it. Numbering depends on order, so the lead
thread alone does it, chunk after chunk, and picks only while the next chunk is not ready.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from ..portable import Array, Int, i64, per_item, u64
from ..records import (
    NEIGHBOR_TYPE,
    Adjacency,
    Drawn,
    Frontier,
    Limits,
    Request,
)
from ..rules import RULES
from ..search import count_at_most, group_of
from .compiler import kernel
from .gather import localize, read_entries
from .intrinsics import fetch_add, flat, load, prefetch
from .pick import Plan, pick, prefetch_nothing, prefetch_tries
from .relabel import AHEAD, Numbering, label_range

CHUNK = 8192  # picks
_SPINS = 2_000_000
# Cells of `Plan.progress`; one flag per chunk follows them.
CLAIMED, FAULTS, NUMBERED, READY = 0, 1, 8, 16
# A thread's role. One that is alone numbers last, so that gathering does not evict its table.
HELPER, LEAD, ALONE = range(3)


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
    # Numba's disk cache keys on these, so they must be functions of a module.
    rule, look_ahead = RULES[name], prefetch_tries if name == "weighted" else prefetch_nothing
    in_lanes = name == "uniform"

    def expand(job: Job, numbering: Numbering, role: int) -> bool:
        """Work until no chunk is left. False if the lead gave up waiting for another thread."""
        adjacency, frontier, request, limits, plan, drawn = job
        progress, starts, count, spins = plan.progress, plan.starts, len(plan.items), 0
        chunks, numbered = len(progress) - READY, len(numbering.counts) > 0
        while spins < _SPINS:
            chunk = 0 if role == HELPER else progress[NUMBERED]
            unclaimed = load(progress, CLAIMED) < chunks
            if chunk == chunks or (role == HELPER and not unclaimed):
                return True
            may_number = role == LEAD or (role == ALONE and not unclaimed)
            numbers = may_number and load(progress, READY + chunk) > 0
            if not numbers:
                chunk = fetch_add(progress, CLAIMED, 1) if unclaimed else chunks
            if chunk >= chunks:
                spins += 1
                continue
            first = count_at_most(starts, i64(0), count, chunk * CHUNK - 1)
            stop = count_at_most(starts, first, count, (chunk + 1) * CHUNK - 1)
            span = starts[first], starts[stop]
            if numbers:
                if numbered and not load(progress, FAULTS):
                    _number(numbering, adjacency.types, plan.offsets, drawn.neighbors, span)
                progress[NUMBERED] += 1
            else:
                pick(
                    rule,
                    look_ahead,
                    in_lanes,
                    adjacency,
                    frontier,
                    request,
                    limits,
                    plan,
                    drawn,
                    (first, stop),
                )
                read_entries(flat(adjacency.entries), drawn.neighbors, drawn.edge_ids, span)
                if localize(adjacency.types, frontier, plan.offsets, drawn, span, numbered) < 0:
                    fetch_add(progress, FAULTS, 1)
                fetch_add(progress, READY + chunk, 1)
        return False

    expand.__qualname__ = f"expand_{name}"
    return kernel(expand)


@per_item
def _number(
    numbering: Numbering, types: Array, offsets: Array, nodes: Array, span: tuple[Int, Int]
) -> None:
    first, stop = span
    for e in range(first, min(first + AHEAD, stop)):
        prefetch(numbering.table, nodes[u64(e)])
    t = group_of(offsets, first)
    while first < stop:
        until = min(offsets[t + 1], stop)
        label_range(numbering, types[t, NEIGHBOR_TYPE], nodes, first, until, stop)
        first, t = until, t + 1
