"""A set of integers that threads fill together: open addressing, with linear probing."""

from ..portable import Array, Int, i64, per_item, u64
from ..rng import word
from .runtime import cuda


def count_slots(keys: int) -> int:
    """A power of two that leaves at least half of the slots free."""
    return 2 << keys.bit_length()


@per_item
def add_key(slots: Array, key: Int) -> tuple[Int, Int]:
    """Return the key's slot, and whether this thread was the first with it.

    The slots start as zeros, and hold keys counted from 1.
    """
    mask = len(slots) - 1
    slot = i64(word(0, key) & u64(mask))
    while True:
        held = cuda.atomic.cas(slots, slot, 0, key + 1)
        if held == 0 or held == key + 1:
            return slot, held == 0
        slot = (slot + 1) & mask
