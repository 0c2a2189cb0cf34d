"""Build the alias table of one run, as docs/reference/generator.md specifies.

No product here feeds a sum, so no device can fuse the two and round otherwise.
"""

from .portable import Array, Int, i64, per_item, u64
from .weighted import bit_length


@per_item
def capacity_of(size: Int) -> Int:
    return 1 << (62 - bit_length(size))


@per_item
def share_factor(size: Int, total: float) -> float:
    return float(size * capacity_of(size) * (1 - 2.0**-20) / total)  # the slack covers rounding


@per_item
def share_of(weight: float, largest: float, factor: float) -> Int:
    return max(i64(weight / largest * factor), 1)


@per_item
def build_alias(weights: Array, first: Int, size: Int, cells: Array, shares: Array) -> None:
    """Give each slot a cell with its own share above its alias. `shares` is scratch memory."""
    bits, largest, total = bit_length(size), 0.0, 0.0
    capacity = capacity_of(size)
    for slot in range(size):
        largest = max(largest, weights[u64(first + slot)])
    for slot in range(size):
        total += weights[u64(first + slot)] / largest
    factor = share_factor(size, total)
    for slot in range(size):
        shares[u64(slot)] = share = share_of(weights[u64(first + slot)], largest, factor)
        cells[u64(first + slot)] = min(share, capacity) << bits | size
    light, carried, carried_share = -1, -1, 0
    for heavy in range(size):
        rest = shares[u64(heavy)]
        if rest <= capacity:
            continue
        while rest > capacity:
            slot, share, carried = carried, carried_share, -1
            if slot < 0:
                light += 1
                while shares[u64(light)] > capacity:
                    light += 1
                slot, share = light, shares[u64(light)]
            cells[u64(first + slot)] = share << bits | heavy
            rest -= capacity - share
        carried, carried_share = heavy, rest
        cells[u64(first + heavy)] = rest << bits | size
