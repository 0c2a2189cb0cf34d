"""Draws by weight: tries from the run's alias table, then exact scans for all that is left."""

from .eligible import is_hole, past_holes
from .picks import FEW, add_to_set, clear_set, set_slot
from .portable import Array, Int, i64, out_of_line, per_item, u64
from .records import SPARE, Adjacency, Drawn, Limits, Request, Run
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
    draw = 2 * attempts + count
    while count < run.take:
        draw, count = draw + run.take - count, _scan(limits, run, drawn, stop, count, draw, request)


@per_item
def _among(out: Array, at: Int, count: Int, position: Int) -> bool:
    matches = 0
    for e in range(at, at + count):
        matches += out[u64(e)] == position
    return matches > 0


@out_of_line
def _scan(
    limits: Limits, run: Run, drawn: Drawn, stop: Int, count: Int, draw: Int, request: Request
) -> Int:
    """Draw once for each missing pick from the edges that remain, and return the new count.

    The weights are scaled afresh, so that no skew costs precision. An edge that is drawn twice
    counts once without replacement, which leaves a few picks to another scan.
    """
    out, spare, bits = drawn.edge_ids, drawn.spare, bit_length(run.degree)
    taken, many = 0 if request.replace else count, run.take > FEW and not request.replace
    # Each target carries the number of its draw, in the cells that the picks will fill.
    targets, draws, missing = SPARE * run.at + 2 * run.take, run.at + count, run.take - count
    largest, total, reached = 0, 0, 0
    for sweep in range(3):  # find the scale, add up, and put each target's edge in its place
        for position in range(run.start, stop):
            if stop - run.start > run.degree and is_hole(limits, position):
                continue
            if many:
                if spare[set_slot(spare, run, position)] >= 0:
                    continue
            elif _among(out, run.at, taken, position):
                continue
            weight = limits.weights[u64(position)]
            if sweep == 0:
                largest = max(largest, weight)
                continue
            total += _scaled(weight, largest, bits)
            while sweep == 2 and reached < missing and spare[u64(targets + reached)] < total:
                spare[u64(targets + reached)] = position
                reached += 1
            if reached == missing:
                break
        if sweep == 1:
            for d in range(missing):
                spare[u64(targets + d)] = i64(below(run.key, draw + d, total))
                out[u64(draws + d)] = d
            _heap_sort(spare, targets, out, draws, missing)
            total = 0
    for d in range(missing):  # back into the order of the draws, which is that of the picks
        while out[u64(draws + d)] != d:
            home = i64(out[u64(draws + d)])
            _swap(spare, targets, out, draws, d, home)
    for d in range(missing):
        position = spare[u64(targets + d)]
        if many:
            fresh = add_to_set(spare, run, position)
        else:
            fresh = request.replace or not _among(out, run.at, count, position)
        out[u64(run.at + count)] = position
        count += fresh
    return count


@per_item
def _heap_sort(keys: Array, first: Int, riders: Array, first_rider: Int, size: Int) -> None:
    """Sort `size` keys, and move a rider along with each."""
    for step in range(size + size // 2 - 1, 0, -1):  # the steps from `size` up build the heap
        parent, end = max(step - size, 0), min(step, size)
        if step < size:
            _swap(keys, first, riders, first_rider, 0, end)
        child = 2 * parent + 1
        while child < end:
            child += child + 1 < end and keys[u64(first + child + 1)] > keys[u64(first + child)]
            if keys[u64(first + child)] <= keys[u64(first + parent)]:
                break
            _swap(keys, first, riders, first_rider, parent, child)
            parent, child = child, 2 * child + 1


@per_item
def _swap(keys: Array, first: Int, riders: Array, first_rider: Int, a: Int, b: Int) -> None:
    i, j = u64(first + a), u64(first + b)
    keys[i], keys[j] = keys[j], keys[i]
    i, j = u64(first_rider + a), u64(first_rider + b)
    riders[i], riders[j] = riders[j], riders[i]


@per_item
def _scaled(weight: Int, largest: Int, bits: Int) -> Int:
    """Weights are the bits of positive float64s, so this needs no floating point."""
    exponent, top = max(weight >> 52, 1), max(largest >> 52, 1)
    mantissa = (weight & _FRACTION) | (i64(weight >> 52 > 0) << 52)
    shift = top - exponent + bits
    return max((mantissa << 9) >> min(shift, 63), 1)
