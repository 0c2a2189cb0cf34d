"""Layer-neighbor sampling: each run keeps the edges whose neighbors drew the smallest numbers."""

from typing import NamedTuple

from .eligible import eligible_stop, is_hole
from .portable import Array, Int, i64, per_item, u64
from .records import NEIGHBOR, SCRATCH, Adjacency, Drawn, Limits, Request, Run
from .rng import word
from .search import find_run

_LARGEST = (1 << 63) - 1


class Lottery(NamedTuple):
    """What gives the edges of one run their numbers."""

    entries: Array
    limits: Limits
    hop_key: Int
    run_key: Int
    first: Int  # where the whole run starts, whatever the seed's time
    stop: Int  # where its eligible edges end
    has_holes: Int


@per_item
def pick_labor(
    adjacency: Adjacency, request: Request, limits: Limits, run: Run, drawn: Drawn
) -> None:
    lottery = lottery_of(adjacency, limits, run, request.key)
    heap, root = drawn.scratch, SCRATCH * run.at
    for cell in range(root, root + run.take):
        heap[u64(cell)] = _LARGEST
    for position in range(run.start, lottery.stop):
        number = number_of(lottery, position)
        if number < heap[u64(root)] and takes_part(lottery, position):
            _replace_largest(heap, root, run.take, number)
    cutoff, ties = heap[u64(root)], 0
    for cell in range(root, root + run.take):
        ties += heap[u64(cell)] == cutoff
    keep_up_to(lottery, run.start, lottery.stop, cutoff, ties, drawn.edge_ids, run.at)


@per_item
def lottery_of(adjacency: Adjacency, limits: Limits, run: Run, hop_key: Int) -> Lottery:
    first = find_run(adjacency, run.node, run.edge_type)[0] if len(limits.times) else run.start
    stop = eligible_stop(limits, run)
    has_holes = stop - run.start > run.degree
    return Lottery(adjacency.entries, limits, hop_key, run.key, first, stop, has_holes)


@per_item
def number_of(lottery: Lottery, position: Int) -> Int:
    """A parallel edge has a number of its own, or it would always lose to the first."""
    repeats = lottery.limits.repeats
    if len(repeats) and (repeats[u64(position >> 6)] >> (position & 63)) & 1:
        return i64(word(lottery.run_key, position - lottery.first) >> u64(1))
    return i64(word(lottery.hop_key, lottery.entries[u64(position), NEIGHBOR]) >> u64(1))


@per_item
def takes_part(lottery: Lottery, position: Int) -> Int:
    return not (lottery.has_holes and is_hole(lottery.limits, position))


@per_item
def keep_up_to(
    lottery: Lottery, low: Int, high: Int, cutoff: Int, ties: Int, out: Array, at: Int
) -> None:
    """Of the positions in [low, high), write those below the cutoff, and the first `ties` at it."""
    for position in range(low, high):
        number = number_of(lottery, position)
        kept = number < cutoff or (number == cutoff and ties > 0)
        if kept and takes_part(lottery, position):
            out[u64(at)] = position
            at += 1
            ties -= number == cutoff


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
