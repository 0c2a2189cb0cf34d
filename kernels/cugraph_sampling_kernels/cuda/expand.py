"""Count, list, pick and gather one hop's edges."""

from ..picks import pick_uniform, take_count, takes_all
from ..portable import Array, Int, i64, per_item
from ..records import (
    DEGREE,
    EDGE,
    EDGE_BASE,
    INDEX,
    NEIGHBOR,
    NEIGHBOR_BASE,
    OWN_TYPE,
    RUN_START,
    RUN_TYPE,
    START,
    TYPE,
    Adjacency,
    Drawn,
    Frontier,
    Request,
)
from ..rng import run_key
from ..search import count_at_most, group_of
from .runtime import Kernel, cuda


@per_item
def _node_of(adjacency: Adjacency, frontier: Frontier, i: Int) -> Int:
    """The global id in row `i`, or -1 where the row is skipped or is padding."""
    node_type = group_of(frontier.offsets, i)
    if node_type == len(frontier.skip):
        return -1
    if i - frontier.offsets[node_type] < frontier.skip[node_type]:
        return -1
    return adjacency.node_offsets[node_type] + frontier.ids[i]


@Kernel
def count_items(
    rows: Int, adjacency: Adjacency, frontier: Frontier, request: Request, counts: Array
) -> None:
    """A thread per row: `counts[i]` gets its items and `counts[rows + i]` its picks."""
    for i in range(cuda.grid(1), rows, cuda.gridsize(1)):
        node, items, picks = _node_of(adjacency, frontier, i), 0, 0
        if node >= 0:
            for run in range(adjacency.node_runs[node], adjacency.node_runs[node + 1]):
                degree = adjacency.runs[run + 1, RUN_START] - adjacency.runs[run, RUN_START]
                take = take_count(request, adjacency.runs[run, RUN_TYPE], degree)
                items += i64(take > 0)
                picks += take
        counts[i], counts[rows + i] = items, picks


@Kernel
def list_items(
    rows: Int,
    adjacency: Adjacency,
    frontier: Frontier,
    request: Request,
    item_ends: Array,
    items: Array,
    takes: Array,
) -> None:
    """A thread per row writes its items, one column each, in row order."""
    for i in range(cuda.grid(1), rows, cuda.gridsize(1)):
        node = _node_of(adjacency, frontier, i)
        if node < 0:
            continue
        j = item_ends[i - 1] if i else 0
        for run in range(adjacency.node_runs[node], adjacency.node_runs[node + 1]):
            start, t = adjacency.runs[run, RUN_START], adjacency.runs[run, RUN_TYPE]
            degree = adjacency.runs[run + 1, RUN_START] - start
            take = take_count(request, t, degree)
            if take:
                items[INDEX, j], items[TYPE, j], items[START, j] = i, t, start
                items[DEGREE, j], takes[j] = degree, take
                j += 1


@Kernel
def pick(
    count: Int,
    adjacency: Adjacency,
    frontier: Frontier,
    request: Request,
    items: Array,
    starts: Array,
    drawn: Drawn,
) -> None:
    """A thread per item that needs a draw."""
    for j in range(cuda.grid(1), count, cuda.gridsize(1)):
        i, t, take = items[INDEX, j], items[TYPE, j], starts[j + 1] - starts[j]
        if not takes_all(request, t, items[DEGREE, j], take):
            salt = frontier.salts[i] if len(frontier.salts) else 0
            key = run_key(request.key, _node_of(adjacency, frontier, i), t, salt)
            pick_uniform(request, key, items[START, j], items[DEGREE, j], take, drawn, starts[j])


@Kernel
def gather(
    count: Int,
    adjacency: Adjacency,
    frontier_offsets: Array,
    request: Request,
    items: Array,
    starts: Array,
    drawn: Drawn,
) -> None:
    """A thread per edge, so that a hub taken whole is spread over the device."""
    for e in range(cuda.grid(1), count, cuda.gridsize(1)):
        j = count_at_most(starts, 0, len(starts), e) - 1
        t = items[TYPE, j]
        if takes_all(request, t, items[DEGREE, j], starts[j + 1] - starts[j]):
            position = items[START, j] + e - starts[j]
        else:
            position = drawn.edge_ids[e]
        types, entries = adjacency.types, adjacency.entries
        drawn.rows[e] = items[INDEX, j] - frontier_offsets[types[t, OWN_TYPE]]
        drawn.neighbors[e] = entries[position, NEIGHBOR] - types[t, NEIGHBOR_BASE]
        drawn.edge_ids[e] = entries[position, EDGE] - types[t, EDGE_BASE]
