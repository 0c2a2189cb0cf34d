"""Build an alias table per run, as docs/sampling.md specifies. A GPU gets a copy."""

import math

from ..portable import Array, Int, i64, per_item, u64
from ..weighted import bit_length
from .compiler import kernel


@kernel
def build_alias(run_starts: Array, weights: Array, cells: Array, shares: Array) -> None:
    """A cell holds its slot's own share above its alias. `shares` is scratch for one run."""
    for run in range(len(run_starts) - 1):
        first, size = run_starts[run], run_starts[run + 1] - run_starts[run]
        bits = bit_length(size)
        capacity = 1 << (62 - bits)
        _share_out(weights, first, size, capacity, shares)
        for slot in range(size):
            cells[u64(first + slot)] = min(shares[u64(slot)], capacity) << bits | size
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


@per_item
def _share_out(weights: Array, first: Int, size: Int, capacity: Int, shares: Array) -> None:
    largest, total = 0.0, 0.0
    for slot in range(size):
        largest = max(largest, weights[u64(first + slot)])
    for slot in range(size):
        total += weights[u64(first + slot)] / largest
    factor = size * capacity * (1 - 2.0**-20) / total  # the slack covers rounding
    for slot in range(size):
        shares[u64(slot)] = max(i64(math.floor(weights[u64(first + slot)] / largest * factor)), 1)
