"""Binary search."""

from .portable import Array, Int, i64, per_item, u64


@per_item
def count_at_most(values: Array, low: Int, high: Int, limit: Int) -> Int:
    """The first index in [low, high) of the sorted `values` that holds more than `limit`."""
    base, size = i64(low), i64(high) - i64(low)
    if size == 0:
        return base
    while size > 1:
        half = size >> 1
        base += half * i64(values[u64(base + half - 1)] <= limit)
        size -= half
    return base + i64(values[u64(base)] <= limit)


@per_item
def group_of(offsets: Array, index: Int) -> Int:
    """The group whose range of `offsets` holds `index`."""
    return count_at_most(offsets, 0, len(offsets), index) - 1
