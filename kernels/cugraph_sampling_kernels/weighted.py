"""Draws by weight: tries from the run's alias table, then exact scans for whatever is left."""

from .eligible import is_hole, past_holes
from .picks import FEW, add_to_set, clear_set, set_slot
from .portable import Array, Int, i64, out_of_line, per_item, u64
from .records import Adjacency, Drawn, Limits, Request, Run
from .rng import below, word
from .search import find_run

_FRACTION = (1 << 52) - 1


@per_item
def bit_length(value: Int) -> Int:
    bits = 0
    while value >> bits:
        bits += 1
    return bits


@per_item
def try_slot(key: Int, attempt: Int, size: Int) -> Int:
    return i64(below(key, 2 * attempt, size))


@per_item
def alias_try(alias: Array, key: Int, attempt: Int, first: Int, size: Int, bits: Int) -> Int:
    """A rank by weight or, about once in a million tries, `size` for none."""
    slot = try_slot(key, attempt, size)
    cell = alias[u64(first + slot)]
    keeps = i64(word(key, 2 * attempt + 1) >> u64(bits + 2)) < cell >> bits
    return slot if keeps else cell & ((1 << bits) - 1)


@per_item
def pick_weighted(
    adjacency: Adjacency, request: Request, limits: Limits, run: Run, drawn: Drawn
) -> None:
    stop = past_holes(limits, run.start, run.start + run.degree - 1) + 1
    first, size = run.start, run.degree
    restricted = len(limits.times) > 0 or len(limits.holes) > 0
    if restricted:
        first, size = find_run(adjacency, run.node, run.edge_type)
    many = run.take > FEW and not request.replace
    if many:
        clear_set(drawn.spare, run)
    out, bits = drawn.edge_ids, bit_length(size)
    attempts, attempt, count, seen = 8 * run.take + 32, 0, 0, u64(0)
    while count < run.take and attempt < attempts:
        position = first + alias_try(limits.alias, run.key, attempt, first, size, bits)
        attempt += 1
        if position < run.start or position >= stop:
            continue
        if stop - run.start > run.degree and is_hole(limits, position):
            continue
        bit = u64(1) << u64(position & 63)
        if request.replace:
            fresh = True
        elif many:
            fresh = add_to_set(drawn.spare, run, position)
        elif size <= 64:
            fresh = (seen & bit) == 0
        else:
            fresh = (seen & bit) == 0 or not _among(out, run.at, count, position)
        out[u64(run.at + count)] = position
        seen |= bit
        count += fresh
    for draw in range(count, run.take):
        taken = 0 if request.replace else draw
        position = _scan(limits, run, drawn, stop, taken, 2 * attempts + draw)
        out[u64(run.at + draw)] = position
        if many:
            add_to_set(drawn.spare, run, position)


@per_item
def _among(out: Array, at: Int, count: Int, position: Int) -> bool:
    matches = 0
    for e in range(at, at + count):
        matches += out[u64(e)] == position
    return matches > 0


@out_of_line
def _scan(limits: Limits, run: Run, drawn: Drawn, stop: Int, taken: Int, draw: Int) -> Int:
    """One draw from the edges that remain, scaled afresh so that no skew costs precision."""
    largest, total, target, bits = 0, 0, 0, bit_length(run.degree)
    for sweep in range(3):  # find the scale, add up, and walk to the target
        for position in range(run.start, stop):
            if stop - run.start > run.degree and is_hole(limits, position):
                continue
            if taken and run.take > FEW:
                if drawn.spare[set_slot(drawn.spare, run, position)] >= 0:
                    continue
            elif _among(drawn.edge_ids, run.at, taken, position):
                continue
            weight = limits.weights[u64(position)]
            if sweep == 0:
                largest = max(largest, weight)
            elif sweep == 1:
                total += _scaled(weight, largest, bits)
            else:
                target -= _scaled(weight, largest, bits)
                if target < 0:
                    return position
        if sweep == 1:
            target = i64(below(run.key, draw, total))
    return stop - 1


@per_item
def _scaled(weight: Int, largest: Int, bits: Int) -> Int:
    """Weights are the bits of positive float64s, so this needs no floating point."""
    exponent, top = max(weight >> 52, 1), max(largest >> 52, 1)
    mantissa = (weight & _FRACTION) | (i64(weight >> 52 > 0) << 52)
    shift = top - exponent + bits
    return max((mantissa << 9) >> min(shift, 63), 1)
