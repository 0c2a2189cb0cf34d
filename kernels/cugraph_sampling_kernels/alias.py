"""Build the alias table of one run, as docs/reference/generator.md specifies.

No product here feeds a sum, so no device can fuse the two and round otherwise.
"""

from .portable import Array, Int, i64, per_item, u64
from .weighted import bit_length


@per_item
def build_alias(weights: Array, first: Int, size: Int, cells: Array, shares: Array) -> None:
    """Give each slot a cell with its own share above its alias. `shares` is scratch memory."""
    bits, largest, total = bit_length(size), 0.0, 0.0
    capacity = 1 << (62 - bits)
    for slot in range(size):
        largest = max(largest, weights[u64(first + slot)])
    for slot in range(size):
        total += weights[u64(first + slot)] / largest
    factor = size * capacity * (1 - 2.0**-20) / total  # the slack covers rounding
    for slot in range(size):
        shares[u64(slot)] = share = max(i64(weights[u64(first + slot)] / largest * factor), 1)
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
