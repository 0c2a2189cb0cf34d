"""Check seeds that lie on the GPU, through a hash table of their global ids."""

from typing import NamedTuple

from ..portable import Array, Int
from ..search import count_at_most
from .hashing import add_key
from .runtime import Kernel, cuda

# Cells of `SeedCheck.found`.
OUT_OF_RANGE, REPEATS = 0, 1


class SeedCheck(NamedTuple):
    ids: Array
    node_offsets: Array
    keys: Array  # zeros, then a hash set of global ids
    found: Array  # zeros, then 1 for each kind of seed that was seen


@Kernel
def check_seeds(count: Int, frame: Array, offsets: Array) -> None:
    """A thread per seed. `offsets` groups the seeds by node type."""
    ids, firsts, keys, found = frame[0]
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        node_type = count_at_most(offsets, 0, len(firsts), i) - 1
        if not 0 <= ids[i] < firsts[node_type + 1] - firsts[node_type]:
            found[OUT_OF_RANGE] = 1
            continue
        if not add_key(keys, firsts[node_type] + ids[i])[1]:
            found[REPEATS] = 1
