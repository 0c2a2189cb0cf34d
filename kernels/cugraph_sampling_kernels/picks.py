"""How many edges a run gives, and which."""

from .eligible import TIMELESS, skip_holes
from .portable import Array, Int, i64, per_item, u64
from .records import SCRATCH, Adjacency, Drawn, Limits, Request, Run
from .rng import below, word

FEW = 64  # up to this many picks, repeats are found without a table


@per_item
def take_count(request: Request, edge_type: Int, degree: Int) -> Int:
    fanout, available = i64(request.fanouts[u64(edge_type)]), i64(degree)
    if fanout < 0 or available == 0:
        return available
    if request.denominator:
        whole, rest = available // request.denominator, available % request.denominator
        return whole * fanout + (rest * fanout + request.denominator - 1) // request.denominator
    return fanout if request.replace else min(fanout, available)


@per_item
def takes_all(request: Request, edge_type: Int, degree: Int, take: Int) -> Int:
    """Whether the run gives each of its edges once, in order, with no draw."""
    if request.replace:
        return request.fanouts[u64(edge_type)] < 0 or take == 0
    return take == degree


@per_item
def pick_uniform(
    adjacency: Adjacency, request: Request, limits: Limits, run: Run, drawn: Drawn
) -> None:
    if request.replace:
        for draw in range(run.take):
            drawn.edge_ids[u64(run.at + draw)] = run.start + i64(below(run.key, draw, run.degree))
    elif run.take <= FEW:
        _floyd_few(run.key, run.start, run.degree, run.take, drawn.edge_ids, run.at)
    else:
        _floyd_many(run, drawn)
    skip_holes(limits, run.start, run.degree, drawn.edge_ids, run.at, run.take)


@per_item
def pick_last(
    adjacency: Adjacency, request: Request, limits: Limits, run: Run, drawn: Drawn
) -> None:
    if limits.times[u64(run.start)] == TIMELESS:  # no edge of this type is later than another
        pick_uniform(adjacency, request, limits, run, drawn)
        return
    for draw in range(run.take):
        drawn.edge_ids[u64(run.at + draw)] = run.start + run.degree - run.take + draw
    skip_holes(limits, run.start, run.degree, drawn.edge_ids, run.at, run.take)


@per_item
def _floyd_few(key: Int, start: Int, degree: Int, take: Int, out: Array, at: Int) -> None:
    seen = u64(0)
    if degree <= 64:
        for draw in range(take):
            top = u64(degree - take + draw)
            rank = below(key, draw, top + u64(1))
            rank = top if (seen >> rank) & u64(1) else rank
            seen |= u64(1) << rank
            out[u64(at + draw)] = start + i64(rank)
        return
    seen_mixed = u64(0)  # past 64 the masks only filter; two of them rarely both err
    for draw in range(take):
        top = u64(degree - take + draw)
        rank = below(key, draw, top + u64(1))
        if (seen >> (rank & u64(63))) & (seen_mixed >> _mixed_bit(rank)) & u64(1):
            for earlier in range(draw):
                if out[u64(at + earlier)] == start + i64(rank):
                    rank = top
                    break
        seen |= u64(1) << (rank & u64(63))
        seen_mixed |= u64(1) << _mixed_bit(rank)
        out[u64(at + draw)] = start + i64(rank)


@per_item
def _mixed_bit(rank: Int) -> Int:
    return ((rank * u64(0x9E3779B1)) >> u64(26)) & u64(63)


@per_item
def _floyd_many(run: Run, drawn: Drawn) -> None:
    clear_set(drawn.scratch, run)
    for draw in range(run.take):
        top = run.degree - run.take + draw
        rank = i64(below(run.key, draw, top + 1))
        while not add_to_set(drawn.scratch, run, rank):
            rank = top
        drawn.edge_ids[u64(run.at + draw)] = run.start + rank


@per_item
def clear_set(scratch: Array, run: Run) -> None:
    """A run's scratch cells can hold an open-addressed set of its picks."""
    for cell in range(SCRATCH * run.at, SCRATCH * run.at + 2 * run.take):
        scratch[u64(cell)] = -1


@per_item
def set_slot(scratch: Array, run: Run, value: Int) -> Int:
    """The cell that holds `value`, or the free one that would."""
    slot = i64(word(0, value) % u64(2 * run.take))
    while (
        scratch[u64(SCRATCH * run.at + slot)] >= 0
        and scratch[u64(SCRATCH * run.at + slot)] != value
    ):
        slot = slot + 1 if slot + 1 < 2 * run.take else 0
    return u64(SCRATCH * run.at + slot)


@per_item
def add_to_set(scratch: Array, run: Run, value: Int) -> Int:
    """False if it was there."""
    slot = set_slot(scratch, run, value)
    absent = scratch[slot] < 0
    scratch[slot] = value
    return absent
