"""Check seeds that lie on the GPU, through a hash table of their global ids."""

from typing import NamedTuple

from ..portable import Array, Int, i64, u64
from ..rng import word
from ..search import count_at_most
from .runtime import Kernel, cuda

# Cells of `SeedCheck.found`.
OUT_OF_RANGE, REPEATS = 0, 1


class SeedCheck(NamedTuple):
    ids: Array
    node_offsets: Array
    keys: Array  # zeros, then global ids counted from 1; a power of two, at least twice the seeds
    found: Array  # zeros, then 1 for each kind of seed that was seen


@Kernel
def check_seeds(count: Int, frame: Array, offsets: Array) -> None:
    """A thread per seed. `offsets` groups the seeds by node type."""
    ids, firsts, keys, found = frame[0]
    mask = len(keys) - 1
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        node_type = count_at_most(offsets, 0, len(firsts), i) - 1
        if not 0 <= ids[i] < firsts[node_type + 1] - firsts[node_type]:
            found[OUT_OF_RANGE] = 1
            continue
        key = firsts[node_type] + ids[i] + 1
        slot = i64(word(0, key) & u64(mask))
        while True:
            held = cuda.atomic.cas(keys, slot, 0, key)
            if held == 0 or held == key:
                break
            slot = (slot + 1) & mask
        if held:
            found[REPEATS] = 1
