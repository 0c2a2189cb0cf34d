"""Draws by weight: tries from the run's alias table, then exact scans for all that is left."""

from typing import NamedTuple

from .eligible import eligible_stop, is_hole
from .picks import FEW, add_to_set, clear_set, set_slot
from .portable import Array, Int, i64, out_of_line, per_item, u64
from .records import SCRATCH, Adjacency, Drawn, Limits, Request, Run
from .rng import below, word
from .search import find_run

_FRACTION = (1 << 52) - 1


class ExactScan(NamedTuple):
    """One draw for each missing pick of a run, from the edges that remain."""

    limits: Limits
    run: Run
    drawn: Drawn
    stop: Int  # where the run's eligible edges end
    picked: Int  # so far
    replace: Int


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
    count = pick_by_tries(adjacency, request, limits, run, drawn)
    if count < run.take:
        pick_by_scans(limits, run, drawn, count, request.replace)


@per_item
def pick_by_tries(
    adjacency: Adjacency, request: Request, limits: Limits, run: Run, drawn: Drawn
) -> Int:
    """Return the number of picks that the alias table gave."""
    stop = eligible_stop(limits, run)
    first, size = run.start, run.degree
    restricted = len(limits.times) > 0 or len(limits.holes) > 0
    if restricted:
        first, size = find_run(adjacency, run.node, run.edge_type)
    many = run.take > FEW and not request.replace
    if many:
        clear_set(drawn.scratch, run)
    out, bits = drawn.edge_ids, bit_length(size)
    attempts, attempt, count, seen = _most_tries(run), 0, 0, u64(0)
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
            fresh = add_to_set(drawn.scratch, run, position)
        elif size <= 64:
            fresh = (seen & bit) == 0
        else:
            fresh = (seen & bit) == 0 or not _among(out, run.at, count, position)
        out[u64(run.at + count)] = position
        seen |= bit
        count += fresh
    return count


@per_item
def _most_tries(run: Run) -> Int:
    return 8 * run.take + 32


@per_item
def first_scan_draw(run: Run, count: Int) -> Int:
    return 2 * _most_tries(run) + count


@per_item
def _among(out: Array, at: Int, count: Int, position: Int) -> bool:
    matches = 0
    for e in range(at, at + count):
        matches += out[u64(e)] == position
    return matches > 0


@out_of_line
def pick_by_scans(limits: Limits, run: Run, drawn: Drawn, count: Int, replace: Int) -> None:
    """Draw the picks after the first `count`.

    Each scan scales the weights afresh, so that no skew costs precision. An edge that is drawn
    twice counts once without replacement, which leaves a few picks to another scan.
    """
    stop, draw = eligible_stop(limits, run), first_scan_draw(run, count)
    while count < run.take:
        scan = ExactScan(limits, run, drawn, stop, count, replace)
        largest = largest_left(scan, run.start, stop)
        draw_targets(scan, draw, sum_left(scan, run.start, stop, largest))
        first, last = target_cells(scan)
        find_targets(scan, run.start, stop, largest, 0, first, last)
        draw += run.take - count
        count = accept_targets(scan)


@per_item
def _is_left(scan: ExactScan, position: Int) -> Int:
    run, scratch = scan.run, scan.drawn.scratch
    if scan.stop - run.start > run.degree and is_hole(scan.limits, position):
        return False
    if scan.replace:
        return True
    if run.take > FEW:
        return scratch[set_slot(scratch, run, position)] < 0
    return not _among(scan.drawn.edge_ids, run.at, scan.picked, position)


@per_item
def largest_left(scan: ExactScan, low: Int, high: Int) -> Int:
    """The largest weight that remains at the positions in [low, high), or 0."""
    largest = i64(0)
    for position in range(low, high):
        weight = scan.limits.weights[u64(position)]
        if weight > largest and _is_left(scan, position):
            largest = weight
    return largest


@per_item
def sum_left(scan: ExactScan, low: Int, high: Int, largest: Int) -> Int:
    total, bits = i64(0), bit_length(scan.run.degree)
    for position in range(low, high):
        if _is_left(scan, position):
            total += _scaled(scan.limits.weights[u64(position)], largest, bits)
    return total


@per_item
def target_cells(scan: ExactScan) -> tuple[Int, Int]:
    """Where the targets start and end in `Drawn.scratch`: behind the set of the picks."""
    first = SCRATCH * scan.run.at + 2 * scan.run.take
    return first, first + scan.run.take - scan.picked


@per_item
def draw_targets(scan: ExactScan, draw: Int, total: Int) -> None:
    """Write them sorted. Each carries the number of its draw, in a cell that a pick will fill."""
    out, scratch, draws = scan.drawn.edge_ids, scan.drawn.scratch, scan.run.at + scan.picked
    first, last = target_cells(scan)
    for d in range(last - first):
        scratch[u64(first + d)] = i64(below(scan.run.key, draw + d, total))
        out[u64(draws + d)] = d
    _heap_sort(scratch, first, out, draws, last - first)


@per_item
def find_targets(
    scan: ExactScan, low: Int, high: Int, largest: Int, before: Int, first: Int, last: Int
) -> None:
    """Replace the targets in the cells [first, last) by their edges, which lie in [low, high).

    `before` is the sum of the weights that remain before `low`.
    """
    scratch, bits = scan.drawn.scratch, bit_length(scan.run.degree)
    total, cell = i64(before), i64(first)
    for position in range(low, high):
        if cell == last:
            break
        if _is_left(scan, position):
            total += _scaled(scan.limits.weights[u64(position)], largest, bits)
            while cell < last and scratch[u64(cell)] < total:
                scratch[u64(cell)] = position
                cell += 1


@per_item
def accept_targets(scan: ExactScan) -> Int:
    """Add the targets' edges to the picks, and return the new number of picks."""
    run, out, scratch, count = scan.run, scan.drawn.edge_ids, scan.drawn.scratch, scan.picked
    first, last = target_cells(scan)
    draws = run.at + count
    for d in range(last - first):  # back into the order of the draws, which is that of the picks
        while out[u64(draws + d)] != d:
            _swap(scratch, first, out, draws, d, i64(out[u64(draws + d)]))
    for cell in range(first, last):
        position = scratch[u64(cell)]
        if scan.replace:
            fresh = True
        elif run.take > FEW:
            fresh = add_to_set(scratch, run, position)
        else:
            fresh = not _among(out, run.at, count, position)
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
