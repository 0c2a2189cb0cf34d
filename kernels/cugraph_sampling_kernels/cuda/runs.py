"""Count and list the runs of one hop. A thread per run spreads out a node with many edge types.

Several batches can share a hop. The frontier then has a group per batch and node type, and the
picks have one per batch and edge type. `run_ends` is the scan of the frontier rows' runs.
"""

from typing import NamedTuple

from ..eligible import eligible_range
from ..picks import take_count
from ..portable import Array, Int, i64, per_item
from ..records import RUN_START, RUN_TYPE, Adjacency, Drawn, FrontierColumns, Inputs, SegmentColumns
from ..search import count_at_most, group_of, run_stop
from .runtime import Kernel, cuda
from .tiles import Tiles, cell_of, enlist
from .warps import lane_id, warp_sum

# Columns of `Counting.batches`.
KEY, FIRST_SALT = 0, 1
# Cells of `Counting.totals`.
RUNS, PICKS = 0, 1


class Counting(NamedTuple):
    inputs: Inputs
    batches: Array  # a row per batch, or none for a single batch with the request's key
    totals: Array  # zeros, or empty where the host knows the sizes


class Items(NamedTuple):
    """One value per run, in row order. Runs that take nothing are included.

    Padding may follow, which takes nothing and belongs to a group past the last.
    """

    rows: Array
    groups: Array  # uint16: the batch and edge type, to sort by
    starts: Array
    degrees: Array
    takes: Array


class Drawing(NamedTuple):
    items: Items
    tiles: Tiles
    drawn: Drawn
    offsets: Array  # of the picks' groups
    segments: SegmentColumns
    filler: Int  # the edge id of padding


@per_item
def locate(adjacency: Adjacency, frontier: FrontierColumns, row: Int) -> tuple[Int, Int]:
    """A row's batch and global id. The id is -1 where the row is skipped or is padding."""
    group, node_types = group_of(frontier.offsets, row), len(frontier.skip)
    batch, node_type = group // node_types, group % node_types
    if (
        group == len(frontier.offsets) - 1
        or row - frontier.offsets[group] < frontier.skip[node_type]
    ):
        return batch, i64(-1)
    return batch, adjacency.node_offsets[node_type] + frontier.ids[row]


@per_item
def _item(job: Counting, run_ends: Array, j: Int) -> tuple[Int, Int, Int, Int, Int]:
    """The fields of `Items` for the frontier's run number `j`."""
    adjacency, frontier, request, limits = job.inputs
    row = count_at_most(run_ends, 0, len(frontier.ids), j)
    batch, node = locate(adjacency, frontier, row)
    run = adjacency.node_runs[node + 1] - (run_ends[row] - j)
    first, stop = adjacency.runs[run, RUN_START], run_stop(adjacency, run)
    edge_type = i64(adjacency.runs[run, RUN_TYPE])
    owner = frontier.owners[row] if len(frontier.owners) else i64(batch)
    start, degree = eligible_range(limits, owner, edge_type, first, stop)
    group = batch * len(request.fanouts) + edge_type
    return row, group, start, degree, take_count(request, edge_type, degree)


@Kernel
def count_runs(count: Int, frame: Array, run_ends: Array) -> None:
    """A thread per frontier row."""
    job = frame[0]
    adjacency, frontier = job.inputs.adjacency, job.inputs.frontier
    for row in range(cuda.grid(1), count, cuda.gridsize(1)):
        node, firsts = locate(adjacency, frontier, row)[1], adjacency.node_runs
        run_ends[row] = 0 if node < 0 else firsts[node + 1] - firsts[node]


@Kernel
def count_picks(threads: Int, frame: Array, run_ends: Array) -> None:
    """The host does not know the number of runs yet, so any number of threads shares them."""
    job, picks, thread = frame[0], i64(0), cuda.grid(1)
    runs = run_ends[len(job.inputs.frontier.ids) - 1]
    for j in range(thread, runs, cuda.gridsize(1)):
        picks += _item(job, run_ends, j)[4]
    picks = warp_sum(picks)
    if picks and lane_id() == 0:
        cuda.atomic.add(job.totals, PICKS, picks)
    if thread == 0:
        job.totals[RUNS] = runs


@per_item
def _runs_to_list(job: Counting, work: Drawing) -> Int:
    """A hop that does not fit its arrays lists no run. The host sees that from the totals."""
    room = i64(len(work.items.rows))
    if not len(job.totals):
        return room
    fits = job.totals[RUNS] <= room and job.totals[PICKS] <= len(work.drawn.rows)
    return job.totals[RUNS] if fits else i64(0)


@per_item
def is_padding(work: Drawing, j: Int) -> Int:
    return work.items.groups[j] == len(work.offsets) - 1


@Kernel
def list_items(count: Int, frame: Array, work: Array, run_ends: Array) -> None:
    job, items, tiles = frame[0], work[0].items, work[0].tiles
    frontier, types = job.inputs.frontier, len(job.inputs.request.fanouts)
    runs = _runs_to_list(job, work[0])
    for j in range(cuda.grid(1), count, cuda.gridsize(1)):
        if j >= runs:
            items.groups[j], items.takes[j] = len(work[0].offsets) - 1, 0
            continue
        row, group, start, degree, take = _item(job, run_ends, j)
        items.rows[j], items.groups[j], items.takes[j] = row, group, take
        items.starts[j], items.degrees[j] = start, degree
        if len(tiles.heads):
            enlist(tiles, cell_of(frontier, types, group, row), j, take)
