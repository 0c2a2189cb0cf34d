"""Build the alias tables of some runs: a short one by one thread, and a long one by its block."""

from typing import NamedTuple

import numpy as np

from ..alias import build_alias, capacity_of, share_factor, share_of
from ..portable import Array, Int, i64, per_item
from ..search import count_at_most
from ..weighted import bit_length
from .blocks import WARPS, block_max, block_scan, next_thread, own_part, thread_id, whole_blocks
from .long_runs import LONG_RUN
from .runtime import BLOCK, Kernel, cuda

_FRACTION_BITS = 52  # of a float64


class Weighing(NamedTuple):
    starts: Array  # each run's first entry
    sizes: Array  # its eligible edges
    scratch_starts: Array
    scratch: Array  # a cell per edge of these runs
    more_scratch: Array  # likewise
    weights: Array  # per entry
    alias: Array


@Kernel
def weigh_runs(runs: Int, frame: Array) -> None:
    job, board = frame[0], cuda.shared.array(WARPS, np.int64)
    for run in range(cuda.grid(1), whole_blocks(runs), cuda.gridsize(1)):
        size = i64(job.sizes[run]) if run < runs else i64(0)
        if 0 < size <= LONG_RUN:
            shares = job.scratch[job.scratch_starts[run] :]
            build_alias(job.weights, job.starts[run], size, job.alias, shares)
        owner = next_thread(board, size > LONG_RUN, -1)
        while owner >= 0:
            _build_together(board, job, run - thread_id() + owner)
            owner = next_thread(board, size > LONG_RUN, owner)


@per_item
def _build_together(board: Array, job: Weighing, run: Int) -> None:
    """Give the table of `build_alias`, without its queue.

    There, heavy slots in order give their excess to light slots in order. So the running sums of
    the excesses and of the light slots' deficits tell each slot its partner, by a search.
    """
    first, size, at = i64(job.starts[run]), i64(job.sizes[run]), job.scratch_starts[run]
    weights, cells = job.weights[first : first + size], job.alias[first : first + size]
    excesses, deficits = job.scratch[at : at + size], job.more_scratch[at : at + size]
    bits, capacity = bit_length(size), capacity_of(size)
    low, high = own_part(0, size)

    largest = 0.0
    for slot in range(low, high):
        largest = max(largest, weights[slot])
    largest = _as_float(block_max(board, _as_bits(largest)))
    factor = share_factor(size, _sum_in_order(board, weights, largest))

    excess, deficit = i64(0), i64(0)
    for slot in range(low, high):
        cells[slot] = share = share_of(weights[slot], largest, factor)
        excess += max(share - capacity, 0)
        deficit += max(capacity - share, 0)
    excess, deficit = block_scan(board, excess)[0], block_scan(board, deficit)[0]
    for slot in range(low, high):
        excess += max(cells[slot] - capacity, 0)
        deficit += max(capacity - cells[slot], 0)
        excesses[slot], deficits[slot] = excess, deficit
    cuda.syncthreads()

    donor, last_filled = i64(0), i64(0)  # both only move on; a donor of `size` is none
    for slot in range(low, high):
        share = cells[slot]
        if share <= capacity:
            donor = _first_above(excesses, donor, deficits[slot] - (capacity - share))
            cells[slot] = share << bits | donor
        else:  # it gives until it is light, and the next heavy slot fills it up
            last_filled = _first_above(deficits, last_filled, excesses[slot] - 1)
            next_heavy = _first_above(excesses, slot, excesses[slot])
            rest = capacity + excesses[slot] - deficits[last_filled]
            cells[slot] = rest << bits | next_heavy


@per_item
def _first_above(sums: Array, start: Int, limit: Int) -> Int:
    """The first index from `start` on whose sum exceeds `limit`. It is usually near."""
    low, step = i64(start), i64(1)
    while low + step <= len(sums) and sums[low + step - 1] <= limit:
        low, step = low + step, 2 * step
    return count_at_most(sums, low, min(low + step - 1, len(sums)), limit)


@per_item
def _sum_in_order(board: Array, weights: Array, largest: float) -> float:
    """Add up `weights / largest`, rounding as one thread would that goes through them in order.

    While the sum keeps its exponent, a term moves it by a whole number of last places. That number
    does not depend on the sum, unless the term lies halfway and rounds to even. So the block adds
    its terms as integers, and only a stretch with a tie or a new exponent is added one by one.
    """
    terms = cuda.shared.array(BLOCK, np.float64)
    total = 0.0
    for slot in range(thread_id(), whole_blocks(len(weights)), BLOCK):
        term = weights[slot] / largest if slot < len(weights) else 0.0
        terms[thread_id()] = term
        before = _as_bits(total)
        places = _places_moved(before, term)
        if places != _places_moved(before + 1, term):
            places = 1 << _FRACTION_BITS  # a tie counts as leaving the exponent
        after = before + block_scan(board, places)[1]
        if after >> _FRACTION_BITS == before >> _FRACTION_BITS:
            total = _as_float(after)
        else:
            for thread in range(BLOCK):
                total += terms[thread]
            cuda.syncthreads()
    return total


@per_item
def _places_moved(total_bits: Int, term: float) -> Int:
    return min(_as_bits(_as_float(total_bits) + term) - total_bits, 1 << _FRACTION_BITS)


@per_item
def _as_bits(value: float) -> Int:
    """Floats that are not negative have the order of their bits."""
    return np.float64(value).view(np.int64)


@per_item
def _as_float(bits: Int) -> float:
    return float(i64(bits).view(np.float64))
