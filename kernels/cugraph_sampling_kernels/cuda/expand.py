"""Count, list, pick and gather one hop's edges."""

from ..eligible import narrow, past_holes
from ..picks import take_count, takes_all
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
    Inputs,
    Run,
)
from ..rules import RULES, key_of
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


@per_item
def _eligible(hop: Inputs, i: Int, run: Int) -> tuple[Int, Int, Int]:
    """The start, degree and picks of one run of row `i`."""
    runs = hop.adjacency.runs
    first, stop = runs[run, RUN_START], runs[run + 1, RUN_START]
    start, degree = narrow(hop.limits, hop.frontier.owners, i, first, stop)
    return start, degree, take_count(hop.request, runs[run, RUN_TYPE], degree)


@Kernel
def count_items(rows: Int, hop: Inputs, counts: Array) -> None:
    """A thread per row: `counts[i]` gets its items and `counts[rows + i]` its picks."""
    for i in range(cuda.grid(1), rows, cuda.gridsize(1)):
        node, items, picks = _node_of(hop.adjacency, hop.frontier, i), 0, 0
        if node >= 0:
            for run in range(hop.adjacency.node_runs[node], hop.adjacency.node_runs[node + 1]):
                take = _eligible(hop, i, run)[2]
                items += i64(take > 0)
                picks += take
        counts[i], counts[rows + i] = items, picks


@Kernel
def list_items(rows: Int, hop: Inputs, item_ends: Array, items: Array, takes: Array) -> None:
    """A thread per row writes its items, one column each, in row order."""
    for i in range(cuda.grid(1), rows, cuda.gridsize(1)):
        node = _node_of(hop.adjacency, hop.frontier, i)
        if node < 0:
            continue
        j = item_ends[i - 1] if i else 0
        for run in range(hop.adjacency.node_runs[node], hop.adjacency.node_runs[node + 1]):
            start, degree, take = _eligible(hop, i, run)
            if take:
                items[INDEX, j], items[TYPE, j] = i, hop.adjacency.runs[run, RUN_TYPE]
                items[START, j], items[DEGREE, j], takes[j] = start, degree, take
                j += 1


def _picker(name: str) -> Kernel:
    rule = RULES[name]

    def pick(count: Int, hop: Inputs, items: Array, starts: Array, drawn: Drawn) -> None:
        """A thread per item that needs a draw."""
        for j in range(cuda.grid(1), count, cuda.gridsize(1)):
            i, t, take = items[INDEX, j], items[TYPE, j], starts[j + 1] - starts[j]
            if not takes_all(hop.request, t, items[DEGREE, j], take):
                node = i64(_node_of(hop.adjacency, hop.frontier, i))
                key = key_of(hop.request, hop.frontier, i, node, t)
                run = Run(key, node, t, items[START, j], items[DEGREE, j], take, starts[j])
                rule(hop.adjacency, hop.request, hop.limits, run, drawn)

    pick.__name__ = pick.__qualname__ = f"pick_{name}"
    return Kernel(pick)


PICK = {name: _picker(name) for name in RULES}


@Kernel
def gather(count: Int, hop: Inputs, items: Array, starts: Array, drawn: Drawn) -> None:
    """A thread per edge, so that a hub taken whole is spread over the device."""
    types, entries = hop.adjacency.types, hop.adjacency.entries
    for e in range(cuda.grid(1), count, cuda.gridsize(1)):
        j = count_at_most(starts, 0, len(starts), e) - 1
        i, t, start = items[INDEX, j], items[TYPE, j], items[START, j]
        if takes_all(hop.request, t, items[DEGREE, j], starts[j + 1] - starts[j]):
            position = past_holes(hop.limits, start, start + e - starts[j])
        else:
            position = drawn.edge_ids[e]
        drawn.rows[e] = i - hop.frontier.offsets[types[t, OWN_TYPE]]
        drawn.neighbors[e] = entries[position, NEIGHBOR] - types[t, NEIGHBOR_BASE]
        drawn.edge_ids[e] = entries[position, EDGE] - types[t, EDGE_BASE]
        if len(drawn.owners):
            drawn.owners[e] = hop.frontier.owners[i]
