"""How many edges a run gives, and which."""

from .portable import Array, Int, i64, per_item, u64
from .records import Drawn, Request
from .rng import below, word

FEW = 64  # up to this many picks, repeats are found without a table


@per_item
def take_count(request: Request, edge_type: Int, degree: Int) -> Int:
    fanout, available = i64(request.fanouts[u64(edge_type)]), i64(degree)
    if fanout < 0 or available == 0:
        return available
    return fanout if request.replace else min(fanout, available)


@per_item
def takes_all(request: Request, edge_type: Int, degree: Int, take: Int) -> Int:
    """Whether the run gives each of its edges once, in order, with no draw."""
    if request.replace:
        return request.fanouts[u64(edge_type)] < 0
    return take == degree


@per_item
def pick_uniform(
    request: Request, key: Int, start: Int, degree: Int, take: Int, drawn: Drawn, at: Int
) -> None:
    """Write `take` positions in [start, start + degree) to `drawn.edge_ids`, from `at` on."""
    if request.replace:
        for draw in range(take):
            drawn.edge_ids[u64(at + draw)] = start + i64(below(key, draw, degree))
    elif take <= FEW:
        _floyd_few(key, start, degree, take, drawn.edge_ids, at)
    else:
        _floyd_many(key, start, degree, take, drawn.edge_ids, at, drawn.spare)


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
def _floyd_many(
    key: Int, start: Int, degree: Int, take: Int, out: Array, at: Int, spare: Array
) -> None:
    for cell in range(2 * at, 2 * (at + take)):
        spare[u64(cell)] = -1
    for draw in range(take):
        top = degree - take + draw
        rank = i64(below(key, draw, top + 1))
        while not add_to_set(spare, 2 * at, 2 * take, rank):
            rank = top
        out[u64(at + draw)] = start + rank


@per_item
def add_to_set(cells: Array, first: Int, size: Int, value: Int) -> bool:
    """Add to the open-addressed set in `cells[first:first + size]`; False if it was there."""
    slot = i64(word(0, value) % u64(size))
    while cells[u64(first + slot)] >= 0:
        if cells[u64(first + slot)] == value:
            return False
        slot = slot + 1 if slot + 1 < size else 0
    cells[u64(first + slot)] = value
    return True
