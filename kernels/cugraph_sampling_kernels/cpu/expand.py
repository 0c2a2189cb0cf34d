"""Pick, gather and number one hop's edges, a cache-sized chunk at a time.

Any thread may claim a chunk and pick and gather it. Numbering depends on order, so the lead
thread alone does it, chunk after chunk, and picks only while the next chunk is not ready.
"""

from typing import NamedTuple

from ..picks import pick_uniform, takes_all
from ..portable import Array, Int, i64, per_item, u64
from ..records import (
    DEGREE,
    EDGE,
    EDGE_BASE,
    INDEX,
    NEIGHBOR,
    NEIGHBOR_BASE,
    NEIGHBOR_TYPE,
    OWN_TYPE,
    START,
    TYPE,
    Adjacency,
    Drawn,
    Frontier,
    Request,
)
from ..rng import run_key
from ..search import count_at_most, group_of
from .compiler import kernel
from .intrinsics import fetch_add, load, prefetch
from .relabel import Numbering, label_range

CHUNK = 2048  # picks
_AHEAD = 96
_SPINS = 200_000
# Cells of `Plan.progress`; one flag per chunk follows them.
CLAIMED, NUMBERED, READY = 0, 8, 16


class Plan(NamedTuple):
    items: Array
    starts: Array  # where each item's picks start
    offsets: Array  # where each edge type's picks start
    nodes: Array  # the global id of each frontier row
    progress: Array


@kernel
def expand(
    adjacency: Adjacency,
    frontier: Frontier,
    request: Request,
    plan: Plan,
    drawn: Drawn,
    numbering: Numbering,
    lead: bool,
) -> bool:
    """Work until no chunk is left. False if the lead gave up waiting for another thread."""
    progress, spins = plan.progress, 0
    chunks, numbered = len(progress) - READY, len(numbering.counts) > 0
    while spins < _SPINS:
        chunk = progress[NUMBERED] if lead else 0
        if chunk == chunks:
            return True
        if lead and load(progress, READY + chunk):
            if numbered:
                _number(adjacency, plan, drawn, numbering, chunk)
            progress[NUMBERED] += 1
        elif load(progress, CLAIMED) < chunks:
            chunk = fetch_add(progress, CLAIMED, 1)
            if chunk < chunks:
                first, stop = _first_item(plan, chunk), _first_item(plan, chunk + 1)
                _pick(adjacency, frontier, request, plan, drawn, first, stop)
                _gather(adjacency, plan, drawn, plan.starts[first], plan.starts[stop], numbered)
                fetch_add(progress, READY + chunk, 1)
        elif lead:
            spins += 1
        else:
            return True
    return False


@per_item
def _first_item(plan: Plan, chunk: Int) -> Int:
    return count_at_most(plan.starts, 0, len(plan.items), chunk * CHUNK - 1)


@per_item
def _pick(
    adjacency: Adjacency,
    frontier: Frontier,
    request: Request,
    plan: Plan,
    drawn: Drawn,
    first: Int,
    stop: Int,
) -> None:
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
        if not takes_all(request, t, degree, take):
            salt = frontier.salts[index] if len(frontier.salts) else 0
            key = run_key(request.key, plan.nodes[index], t, salt)
            pick_uniform(request, key, start, degree, take, drawn, at)


@per_item
def _gather(
    adjacency: Adjacency, plan: Plan, drawn: Drawn, first: Int, stop: Int, keep_global: bool
) -> None:
    entries, positions = adjacency.entries, drawn.edge_ids
    for e in range(first, min(first + _AHEAD, stop)):
        prefetch(entries, positions[u64(e)])
    t = group_of(plan.offsets, first)
    while first < stop:
        until = min(plan.offsets[t + 1], stop)
        node_base = 0 if keep_global else adjacency.types[t, NEIGHBOR_BASE]
        edge_base = adjacency.types[t, EDGE_BASE]
        for e in range(first, until):
            prefetch(entries, positions[u64(min(e + _AHEAD, stop - 1))])
            position = u64(positions[u64(e)])
            drawn.neighbors[u64(e)] = entries[position, NEIGHBOR] - node_base
            drawn.edge_ids[u64(e)] = entries[position, EDGE] - edge_base
        first, t = until, t + 1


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
