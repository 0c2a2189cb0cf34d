"""Find the edges among a set of nodes. A small bit filter spares most table lookups."""

from ..portable import Array, Int, i64, u64
from ..records import DEGREE, NEIGHBOR, START
from .compiler import kernel
from .hop.relabel import Relabeling
from .intrinsics import prefetch

# Columns of a kept edge.
ITEM, POSITION, SOURCE_ROW = 0, 1, 2


@kernel
def fill_filter(nodes: Array, bits: Array) -> None:
    """`bits` has a power of two of uint64 words."""
    for node in nodes:
        bits[u64(node >> 6) & u64(len(bits) - 1)] |= u64(1) << u64(node & 63)


@kernel
def keep_inner_edges(
    entries: Array, items: Array, first: Int, stop: Int, bits: Array, known: Relabeling, kept: Array
) -> Int:
    """Scan the items in [first, stop); `kept` has a row for each of their edges."""
    mask, suspects = u64(len(bits) - 1), 0
    for j in range(first, stop):
        soon = u64(min(j + 6, stop - 1))
        for ahead in range(0, min(items[soon, DEGREE], 56) + 7, 8):
            prefetch(entries, items[soon, START] + ahead)
        start = i64(items[u64(j), START])
        for position in range(start, start + items[u64(j), DEGREE]):
            node = u64(entries[u64(position), NEIGHBOR])
            if (bits[(node >> u64(6)) & mask] >> (node & u64(63))) & u64(1):
                prefetch(known.table, node)
                kept[suspects, ITEM], kept[suspects, POSITION] = j, position
                kept[suspects, SOURCE_ROW] = node
                suspects += 1
    count = 0
    for s in range(suspects):
        row = i64(known.table[u64(kept[s, SOURCE_ROW])]) - known.floor
        kept[count, ITEM], kept[count, POSITION] = kept[s, ITEM], kept[s, POSITION]
        kept[count, SOURCE_ROW] = row
        count += row >= 0
    return count
