"""An inclusive prefix sum in one launch, by decoupled look-back (Merrill and Garland, 2016).

Each warp sums one stretch of the values and publishes that sum. It then adds up the sums of the
stretches before it, back to the nearest one that has published its whole prefix. Stretches are
handed out in order, so a warp waits only for warps that are running. A sum and its status share
one word, which is read and written atomically, so no memory fence is needed.
"""

from typing import NamedTuple

from ..portable import Array, Int, i64, per_item
from .runtime import Kernel, cuda
from .warps import WARP, ballot, first_lane, from_lane, inclusive_scan, lane_id, warp_sum

PER_LANE = 16
STRETCH = WARP * PER_LANE

# A stretch's word is its sum times 4, plus one of these.
_PENDING, _OWN_SUM, _PREFIX = 0, 1, 2


class Scan(NamedTuple):
    values: Array  # int64, none negative
    sums: Array  # may be `values` itself
    words: Array  # zeros: one per stretch, then the number of stretches handed out


def count_stretches(length: int) -> int:
    return -(-length // STRETCH)


@per_item
def _read(words: Array, stretch: Int) -> Int:
    """No word is -1, so this writes nothing, and no compiler can take it out of a loop."""
    return cuda.atomic.cas(words, stretch, -1, -1) if stretch >= 0 else i64(_PREFIX)


@per_item
def _publish(words: Array, stretch: Int, total: Int, status: Int) -> None:
    if lane_id() == 0:
        cuda.atomic.exch(words, stretch, 4 * total + status)


@per_item
def _sum_before(words: Array, stretch: Int) -> Int:
    total, nearest, prefixes = i64(0), stretch - 1, i64(0)
    while True:
        word = _read(words, nearest - lane_id())
        prefixes = ballot(word & 3 == _PREFIX)
        last_needed = first_lane(prefixes) if prefixes else WARP
        is_needed = lane_id() <= last_needed
        if ballot(is_needed & (word & 3 == _PENDING)):
            continue
        total += warp_sum((word >> 2) * is_needed)
        if prefixes:
            return total
        nearest -= WARP


@Kernel
def scan(count: Int, frame: Array) -> None:
    """A warp per stretch."""
    values, sums, words = frame[0]
    for _ in range(cuda.grid(1), count, cuda.gridsize(1)):
        ticket = cuda.atomic.add(words, len(words) - 1, 1) if lane_id() == 0 else i64(0)
        stretch = from_lane(ticket, 0)
        first = stretch * STRETCH + lane_id() * PER_LANE
        stop, own = min(first + PER_LANE, len(values)), i64(0)
        for i in range(first, stop):
            own += values[i]
        through_lane = inclusive_scan(own)
        total = from_lane(through_lane, WARP - 1)
        _publish(words, stretch, total, _OWN_SUM)
        before = _sum_before(words, stretch)
        _publish(words, stretch, before + total, _PREFIX)
        running = before + through_lane - own
        for i in range(first, stop):
            running += values[i]
            sums[i] = running
