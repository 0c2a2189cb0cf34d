"""Layer-neighbor sampling: each run keeps the edges whose neighbors drew the smallest numbers."""

from .eligible import is_hole, past_holes
from .portable import Array, Int, i64, per_item, u64
from .records import NEIGHBOR, SPARE, Adjacency, Drawn, Limits, Request, Run
from .rng import word
from .search import find_run

_LARGEST = (1 << 63) - 1


@per_item
def pick_labor(
    adjacency: Adjacency, request: Request, limits: Limits, run: Run, drawn: Drawn
) -> None:
    stop = past_holes(limits, run.start, run.start + run.degree - 1) + 1
    holed, heap, root = stop - run.start > run.degree, drawn.spare, SPARE * run.at
    first = find_run(adjacency, run.node, run.edge_type)[0] if len(limits.times) else run.start
    for cell in range(root, root + run.take):
        heap[u64(cell)] = _LARGEST
    for position in range(run.start, stop):
        number = _number(adjacency, request, limits, run, first, position)
        if number < heap[u64(root)] and not (holed and is_hole(limits, position)):
            _replace_largest(heap, root, run.take, number)
    cutoff, ties, at = heap[u64(root)], 0, run.at
    for cell in range(root, root + run.take):
        ties += heap[u64(cell)] == cutoff
    for position in range(run.start, stop):
        number = _number(adjacency, request, limits, run, first, position)
        kept = number < cutoff or (number == cutoff and ties > 0)
        if kept and not (holed and is_hole(limits, position)):
            drawn.edge_ids[u64(at)] = position
            at += 1
            ties -= number == cutoff


@per_item
def _number(
    adjacency: Adjacency, request: Request, limits: Limits, run: Run, first: Int, position: Int
) -> Int:
    """A parallel edge has a number of its own, or it would always lose to the first."""
    if len(limits.repeats) and (limits.repeats[u64(position >> 6)] >> (position & 63)) & 1:
        return i64(word(run.key, position - first) >> u64(1))
    return i64(word(request.key, adjacency.entries[u64(position), NEIGHBOR]) >> u64(1))


@per_item
def _replace_largest(heap: Array, root: Int, size: Int, number: Int) -> None:
    parent, child = 0, 1
    while child < size:
        if child + 1 < size and heap[u64(root + child + 1)] > heap[u64(root + child)]:
            child += 1
        if heap[u64(root + child)] <= number:
            break
        heap[u64(root + parent)] = heap[u64(root + child)]
        parent, child = child, 2 * child + 1
    heap[u64(root + parent)] = number
