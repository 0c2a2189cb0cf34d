"""Pick and gather one hop's edges.

`order` lists the items by group, and `ends` is the scan of their takes in that order.
"""

from ..eligible import past_holes
from ..picks import takes_all
from ..portable import Array, Int, i64, per_item
from ..records import EDGE, EDGE_BASE, NEIGHBOR, NEIGHBOR_BASE, OWN_TYPE, Request, Run
from ..rng import run_key
from ..rules import RULES
from ..search import count_at_most
from .runs import FIRST_SALT, KEY, Counting, Items, locate
from .runtime import Kernel, cuda


@per_item
def _item_at(job: Counting, order: Array, rank: Int) -> Int:
    """With one edge type the items are in order already, and there is no `order` to read."""
    return order[rank] if len(job.inputs.request.fanouts) > 1 else i64(rank)


@per_item
def _picks_before(job: Counting, items: Items, order: Array, ends: Array, group: Int) -> Int:
    low, high = i64(0), i64(len(items.groups))
    while low < high:
        middle = (low + high) >> 1
        if items.groups[_item_at(job, order, middle)] < group:
            low = middle + 1
        else:
            high = middle
    return ends[low - 1] if low else i64(0)


def _picker(name: str) -> Kernel:
    rule = RULES[name]

    def pick(runs: Int, frame: Array, work: Array, order: Array, ends: Array) -> None:
        """A thread per run that needs a draw."""
        job, items, drawn = frame[0], work[0].items, work[0].drawn
        adjacency, frontier, shared, limits = job.inputs
        for rank in range(cuda.grid(1), runs, cuda.gridsize(1)):
            j = _item_at(job, order, rank)
            row, degree, take = items.rows[j], items.degrees[j], items.takes[j]
            t = i64(items.groups[j]) % len(shared.fanouts)
            if take == 0 or takes_all(shared, t, degree, take):
                continue
            batch, node = locate(adjacency, frontier, row)
            key, salt = i64(shared.key), frontier.salts[row] if len(frontier.salts) else 0
            if len(job.batches):
                key, salt = job.batches[batch, KEY], salt - job.batches[batch, FIRST_SALT]
            request = Request(shared.fanouts, shared.denominator, shared.replace, key)
            at = ends[rank] - take
            run = Run(run_key(key, node, t, salt), node, t, items.starts[j], degree, take, at)
            rule(adjacency, request, limits, run, drawn)

    pick.__name__ = pick.__qualname__ = f"pick_{name}"
    return Kernel(pick)


PICK = {name: _picker(name) for name in RULES}


@Kernel
def gather(count: Int, frame: Array, work: Array, order: Array, ends: Array) -> None:
    """A thread per edge, so that a hub taken whole is spread out, and per offset."""
    job = frame[0]
    items, drawn, offsets, filler = work[0]
    adjacency, frontier, request, limits = job.inputs
    types, entries, runs = adjacency.types, adjacency.entries, len(items.rows)
    for e in range(cuda.grid(1), count, cuda.gridsize(1)):
        if e < len(offsets):
            offsets[e] = _picks_before(job, items, order, ends, e)
        if e >= len(drawn.rows):
            continue
        rank = count_at_most(ends, 0, runs, e)
        if rank == runs:
            drawn.edge_ids[e] = filler
            continue
        j = _item_at(job, order, rank)
        row, start, take, group = items.rows[j], items.starts[j], items.takes[j], items.groups[j]
        batch, t = i64(group) // len(types), i64(group) % len(types)
        if takes_all(request, t, items.degrees[j], take):
            position = past_holes(limits, start, start + e - (ends[rank] - take))
        else:
            position = drawn.edge_ids[e]
        drawn.rows[e] = row - frontier.offsets[batch * len(frontier.skip) + types[t, OWN_TYPE]]
        drawn.neighbors[e] = entries[position, NEIGHBOR] - types[t, NEIGHBOR_BASE]
        drawn.edge_ids[e] = entries[position, EDGE] - types[t, EDGE_BASE]
        if len(drawn.owners):
            drawn.owners[e] = frontier.owners[row]
