"""Run a batch's hops in one call, which other threads may join.

The lead thread lists each hop's runs and cuts the work into chunks. Any thread may claim a chunk,
and pick and gather its edges. Relabeling depends on order, so the lead alone does it, chunk after
chunk, and it picks only while the next chunk is not ready.

The sizes of a batch are not known ahead. Results go into two arenas, and a call that runs out of
room says how much it needs, so that the caller can start again.

Python sees Ctrl-C only between calls, so the lead pauses now and then, and is called again.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from ... import records
from ...portable import Array, Int, i64, out_of_line, per_item, u64
from ...records import DEGREE, NEIGHBOR_TYPE, Adjacency, Drawn, FrontierColumns, Limits, Request
from ...rng import word
from ...rules import RULES
from ...search import count_at_most, group_of
from ..compiler import kernel
from ..intrinsics import fetch_add, flat, load, prefetch_far, replace_if, yield_core
from .count import DAMAGED, Listing, WorkArrays, find_runs, list_runs, place_picks, restrict_items
from .gather import localize, read_entries
from .pick import pick, prefetch_nothing, prefetch_tries
from .relabel import AHEAD, Relabeling, add_known, close_regions, open_regions, relabel_range

CHUNK = 8192  # picks
_SCANNED_AT_ONCE = 1 << 19  # edges in a chunk, under a rule that may read all edges of a run
_MOST_SCANNED_CHUNKS = 2048  # in a hop, since each has a flag
_BETWEEN_PAUSES = 1 << 24  # picks and scanned edges
_RESTRICTED_AT_ONCE = 1024  # runs
_LARGEST_WARMED = 1 << 22  # nodes, whose table fits the last cache
_PATIENCE = 20_000  # times that a helper finds no chunk before it leaves

# A thread's role. One that is alone relabels last, so that gathering does not evict its table.
HELPER, LEAD, ALONE = range(3)
# What a call returns.
DONE, SHORT, FAULTY, PAUSED = range(4)
# Cells of `Job.state`. The first four say how much the batch has needed of each array.
ID_ARENA, ROW_ARENA, WORK, SCRATCH, FAULTS, _ENDED, _OPEN, _FIRST, HOP, _RESTRICTING = range(10)
_FINISHED, _FLOOR, _CHUNK_PICKS, _CHUNK_EFFORT = range(10, 14)
_CLAIMED, LAYOUT = 16, 24
# A row of the layout follows for the seeds and for each hop, and then a flag for each chunk.
EDGE_OFFSETS, RUN_OFFSETS, NODE_OFFSETS, ROWS, STARTS, NODES, RUNS, EDGES, PICKS = range(9)
LAYOUT_COLUMNS = 9


class HopSettings(NamedTuple):
    """What is the same for all batches of a plan."""

    fanouts: Array  # [hops, edge types]
    denominators: Array  # per hop
    replace: bool
    needs_scratch: bool
    scans: bool  # the rule may read all edges of a run
    relabels: bool  # without this there is one hop, and neighbors are positions
    expands_new_only: bool
    derives_keys: bool  # each hop has a key made from `Job.key`, or all have that itself


class Job(NamedTuple):
    adjacency: Adjacency
    limits: Limits
    settings: HopSettings
    work: WorkArrays
    seeds: FrontierColumns  # with salts or owners there is one hop
    key: Int
    state: Array
    id_arena: Array  # per hop the neighbors and the edge ids, as wide as the adjacency's
    row_arena: Array  # int64: per hop the offsets, the runs and the nodes


@cache
def hop_runner(name: str) -> Callable[[Job, int], int]:
    """Return the kernel for one rule, so that only the rules in use are compiled."""
    # Numba's disk cache keys on these, so they must be functions of a module.
    rule, look_ahead = RULES[name], prefetch_tries if name == "weighted" else prefetch_nothing
    in_lanes = name == "uniform"

    def run_hops(job: Job, role: int) -> int:
        adjacency, limits, settings = job.adjacency, job.limits, job.settings
        work, state = job.work, job.state
        flags = state[LAYOUT + LAYOUT_COLUMNS * (1 + len(settings.fanouts)) :]
        if role != HELPER and not state[_FLOOR]:
            state[_FLOOR] = work.floor[0]
        finished, floor, idle, effort = state[_FINISHED], state[_FLOOR], 0, 0
        while idle < _PATIENCE or role != HELPER:
            if load(state, _ENDED):  # the lead has returned, or a thread has raised
                break
            if role != HELPER and effort >= _BETWEEN_PAUSES:
                state[_FINISHED] = finished
                return PAUSED
            if role != HELPER and finished == state[_OPEN]:
                status = _advance(job, floor)
                if status >= 0:
                    fetch_add(state, _ENDED, 1)
                    return int(status)
                continue
            chunk = load(state, _CLAIMED)
            is_free = chunk < load(state, _OPEN)
            if role != HELPER and (role == LEAD or not is_free) and load(flags, finished):
                if settings.relabels and not state[_RESTRICTING] and not load(state, FAULTS):
                    _relabel_chunk(job, floor, finished - state[_FIRST])
                finished, effort = finished + 1, effort + state[_CHUNK_EFFORT]
            elif is_free and replace_if(state, _CLAIMED, chunk, chunk + 1):
                frontier, request, listing, drawn = _hop_at(job, state[HOP])
                part, idle = chunk - state[_FIRST], 0
                if state[_RESTRICTING]:
                    items = listing.items[part * _RESTRICTED_AT_ONCE :][:_RESTRICTED_AT_ONCE]
                    restrict_items(items, limits, frontier.owners)
                else:
                    runs, span = _chunk_at(listing, part, state[_CHUNK_PICKS])
                    effort += state[_CHUNK_EFFORT]
                    inputs = adjacency, frontier, request, limits
                    pick(rule, look_ahead, in_lanes, inputs, listing, work.nodes, drawn, runs)
                    read_entries(flat(adjacency.entries), drawn.neighbors, drawn.edge_ids, span)
                    if (
                        localize(adjacency.types, listing.offsets, drawn, span, settings.relabels)
                        < 0
                    ):
                        fetch_add(state, FAULTS, 1)
                fetch_add(flags, chunk, 1)
            else:
                idle += 1
                yield_core()
        return FAULTY

    run_hops.__qualname__ = f"run_hops_{name}"
    return kernel(run_hops)


def abandon(job: Job) -> None:
    """Release the threads that would wait for one that has raised."""
    job.state[_ENDED] = 1


def state_size(hops: int, scans: bool, id_arena: int, work: int) -> int:
    """Return the cells of `Job.state`, given the sizes of the arena and of the work arrays."""
    per_hop = 2 + work // _RESTRICTED_AT_ONCE + scans * _MOST_SCANNED_CHUNKS
    chunks = id_arena // (2 * CHUNK) + hops * per_hop
    return LAYOUT + LAYOUT_COLUMNS * (1 + hops) + chunks + 1


@per_item
def _row(hop: Int) -> Int:
    """Return where a hop's row of the layout starts. Hops count from 1, and 0 is the seeds."""
    return LAYOUT + LAYOUT_COLUMNS * hop


@per_item
def _frontier_of(job: Job, hop: Int) -> FrontierColumns:
    before, node_types = job.state[_row(hop - 1) :], len(job.seeds.skip)
    offsets = job.row_arena[before[NODE_OFFSETS] :][: node_types + 1]
    ids = job.row_arena[before[NODES] :][: offsets[node_types]]
    return FrontierColumns(
        ids, offsets, job.work.skip[:node_types], job.seeds.salts, job.seeds.owners
    )


@out_of_line
def _hop_at(job: Job, hop: Int) -> tuple[FrontierColumns, Request, Listing, Drawn]:
    at, settings, row_arena = job.state[_row(hop) :], job.settings, job.row_arena
    runs, picks, groups = at[RUNS], at[PICKS], settings.fanouts.shape[1] + 1
    key = word(job.key, hop - 1) if settings.derives_keys else u64(job.key)
    listing = Listing(
        job.work.items[:runs],
        row_arena[at[EDGE_OFFSETS] :][:groups],
        row_arena[at[RUN_OFFSETS] :][:groups],
        row_arena[at[ROWS] :][:runs],
        row_arena[at[STARTS] :][: runs + 1],
    )
    edges = job.id_arena[at[EDGES] :]
    return (
        _frontier_of(job, hop),
        Request(settings.fanouts[hop - 1], settings.denominators[hop - 1], settings.replace, key),
        listing,
        Drawn(
            row_arena[:0], edges[:picks], edges[picks : 2 * picks], row_arena[:0], job.work.scratch
        ),
    )


@per_item
def _relabeling_of(job: Job, floor: Int) -> Relabeling:
    work, node_types = job.work, len(job.seeds.skip)
    ids = job.row_arena[job.state[_row(job.state[HOP]) + NODES] :]
    regions, counts = work.regions[:node_types], work.counts[:node_types]
    return Relabeling(work.table, floor, job.adjacency.node_offsets, ids, regions, counts)


@per_item
def _cut_into_chunks(job: Job, listing: Listing, picks: Int) -> Int:
    """Settle how many picks a chunk has, and return the number of chunks."""
    scanned = 0
    for j in range(listing.run_offsets[-1] * job.settings.scans):
        scanned += listing.items[u64(j), DEGREE]
    fewest = min(scanned // _SCANNED_AT_ONCE + 1, _MOST_SCANNED_CHUNKS)
    job.state[_CHUNK_PICKS] = size = min(picks // fewest + 1, CHUNK)
    chunks = -(-picks // size)
    job.state[_CHUNK_EFFORT] = size + scanned // max(chunks, 1)
    return chunks


@per_item
def _chunk_at(listing: Listing, chunk: Int, size: Int) -> tuple[tuple[Int, Int], tuple[Int, Int]]:
    """Return the runs that start in a chunk of `size` picks, and their picks."""
    first = count_at_most(listing.starts, i64(0), len(listing.rows), chunk * size - 1)
    stop = count_at_most(listing.starts, first, len(listing.rows), (chunk + 1) * size - 1)
    return (first, stop), (listing.starts[first], listing.starts[stop])


@per_item
def _reserve(state: Array, arena: Int, size: Int) -> Int:
    state[arena] += size
    return state[arena] - size


@out_of_line
def _advance(job: Job, floor: Int) -> Int:
    """Do what lies between two rounds of chunks. Return a status, or -1 if there is more to do."""
    state, work, hop = job.state, job.work, job.state[HOP]
    node_types, groups = len(job.seeds.skip), job.settings.fanouts.shape[1] + 1
    if state[FAULTS]:
        return FAULTY
    if not state[_RESTRICTING]:
        if not _close_hop(job, floor):
            return SHORT
        is_exhausted = hop and job.settings.expands_new_only and not state[_row(hop) + PICKS]
        if hop == len(job.settings.fanouts) or is_exhausted:
            return DONE
        state[HOP] = hop = hop + 1
        frontier, at = _frontier_of(job, hop), job.state[_row(hop) :]
        state[WORK] = max(state[WORK], len(frontier.ids))
        if state[WORK] >= len(work.nodes):
            return SHORT
        runs = find_runs(job.adjacency, frontier, work)
        if runs == DAMAGED:
            return FAULTY
        state[WORK], at[RUNS] = max(state[WORK], runs), runs
        sizes = groups, groups, node_types + 1, runs, runs + 1
        for column in range(len(sizes)):
            at[column] = _reserve(state, ROW_ARENA, sizes[column])
        at[NODES] = state[ROW_ARENA]
        if runs >= len(work.nodes) or state[ROW_ARENA] > len(job.row_arena):
            return SHORT
    frontier, request, listing, _ = _hop_at(job, hop)
    at, chunks = job.state[_row(hop) :], 0
    if not state[_RESTRICTING]:
        at[RUNS] = list_runs(job.adjacency, frontier, request, work, listing)
        if at[RUNS] == DAMAGED:
            return FAULTY
    state[_RESTRICTING] = (
        not state[_RESTRICTING] and len(job.limits.times) + len(job.limits.holes) > 0
    )
    if state[_RESTRICTING]:
        chunks = -(-at[RUNS] // _RESTRICTED_AT_ONCE)
    else:
        at[PICKS] = picks = place_picks(request, listing)
        at[EDGES] = _reserve(state, ID_ARENA, 2 * picks)
        chunks = _cut_into_chunks(job, listing, picks)
        state[SCRATCH] = max(state[SCRATCH], records.SCRATCH * picks * job.settings.needs_scratch)
        relabeling, room = _relabeling_of(job, floor), 0
        if job.settings.relabels:
            found = listing.offsets, job.adjacency.types[:, NEIGHBOR_TYPE]
            room = open_regions(relabeling, frontier.offsets, found[0], found[1], 1)
        state[ROW_ARENA] += room
        if state[ROW_ARENA] > len(job.row_arena) or state[ID_ARENA] > len(job.id_arena):
            return SHORT
        if state[SCRATCH] > len(work.scratch):
            return SHORT
        if job.settings.relabels:
            work.floor[0] = max(work.floor[0], floor + room)
            add_known(relabeling, frontier.ids, frontier.offsets, hop > 1)
    state[_FIRST] = state[_OPEN]
    fetch_add(state, _OPEN, chunks)
    return -1


@per_item
def _close_hop(job: Job, floor: Int) -> bool:
    """Write down the nodes that have been reached. Return whether there was room."""
    state, seeds, skip, hop = job.state, job.seeds, job.work.skip, job.state[HOP]
    at, node_types = job.state[_row(hop) :], len(seeds.skip)
    if hop == 0:
        at[NODE_OFFSETS] = _reserve(state, ROW_ARENA, node_types + 1)
        at[NODES] = _reserve(state, ROW_ARENA, len(seeds.ids))
        if state[ROW_ARENA] > len(job.row_arena):
            return False
        for row in range(len(seeds.ids)):
            job.row_arena[at[NODES] + row] = seeds.ids[row]
        for t in range(node_types):
            job.row_arena[at[NODE_OFFSETS] + t + 1], skip[t] = seeds.offsets[t + 1], seeds.skip[t]
        job.row_arena[at[NODE_OFFSETS]] = 0
    elif job.settings.relabels:
        relabeling, before = _relabeling_of(job, floor), _frontier_of(job, hop).offsets
        close_regions(relabeling, relabeling.ids, job.row_arena[at[NODE_OFFSETS] :])
        for t in range(node_types * job.settings.expands_new_only):
            skip[t] = before[t + 1] - before[t]
        if hop < len(job.settings.fanouts):  # the last hop's room stays counted, as it was needed
            state[ROW_ARENA] = at[NODES] + job.row_arena[at[NODE_OFFSETS] + node_types]
    return True


@out_of_line
def _relabel_chunk(job: Job, floor: Int, chunk: Int) -> None:
    _, _, listing, drawn = _hop_at(job, job.state[HOP])
    relabeling, nodes = _relabeling_of(job, floor), drawn.neighbors
    first, stop = _chunk_at(listing, chunk, job.state[_CHUNK_PICKS])[1]
    known = job.adjacency.node_offsets[-1]
    if chunk == 0 and 8 * len(nodes) > known and known < _LARGEST_WARMED:
        for cell in range(0, known, 16):  # most lines will be needed, and in order they come faster
            prefetch_far(relabeling.table, cell)
    for e in range(first, min(first + AHEAD, stop)):
        prefetch_far(relabeling.table, nodes[u64(e)])
    t = group_of(listing.offsets, first)
    while first < stop:
        until = min(listing.offsets[t + 1], stop)
        if until > first:
            relabel_range(
                relabeling, job.adjacency.types[t, NEIGHBOR_TYPE], nodes, first, until, stop
            )
        first, t = until, t + 1
