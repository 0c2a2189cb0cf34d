"""Number (seed, node) pairs by first appearance.

A *place* is an index into the known nodes followed by the found ones. Each seed's places are
visited together, so that its hash table stays in the nearest cache and seeds can go to threads.
"""

from typing import NamedTuple

from ...portable import Array, Int, u64
from ...rng import GOLDEN
from ..compiler import kernel
from .relabel import Relabeling

# Columns of a stretch: consecutive places of one seed and one node type.
FIRST, STOP, BASE, NEXT = 0, 1, 2, 3
# Columns of a seed: its first and last stretch, which count from 1, and its places.
HEAD, TAIL, SIZE = 0, 1, 2


class Owned(NamedTuple):
    """Nodes in groups of one node type each, and the seed that each belongs to."""

    ids: Array
    owners: Array
    offsets: Array
    types: Array
    place: Int  # of the first node


@kernel
def link_stretches(
    nodes: Owned, node_offsets: Array, seeds: Array, stretches: Array, count: Int
) -> Int:
    """Append each stretch to its seed's list, after `count` others; return the new count."""
    for group in range(len(nodes.types)):
        e, stop = nodes.offsets[group], nodes.offsets[group + 1]
        while e < stop:
            first, owner = e, nodes.owners[u64(e)]
            while e < stop and nodes.owners[u64(e)] == owner:
                e += 1
            count += 1
            stretches[count, FIRST], stretches[count, STOP] = nodes.place + first, nodes.place + e
            stretches[count, BASE], stretches[count, NEXT] = node_offsets[nodes.types[group]], 0
            stretches[seeds[owner, TAIL], NEXT] = count  # stretch 0 is a dummy
            seeds[owner, HEAD], seeds[owner, TAIL] = seeds[owner, HEAD] or count, count
            seeds[owner, SIZE] += e - first
    return count


@kernel
def find_firsts(
    known: Array, found: Array, seeds: Array, stretches: Array, table: Array, firsts: Array
) -> None:
    """Write the first place of each place's pair. `table` has 8 rows per place of any one seed."""
    for owner in range(len(seeds)):
        bits = 1
        while 1 << bits < 4 * seeds[owner, SIZE]:
            bits += 1
        for slot in range(1 << bits):
            table[u64(slot), 0] = -1
        stretch, mask = seeds[owner, HEAD], u64((1 << bits) - 1)
        while stretch:
            first, stop = stretches[stretch, FIRST], stretches[stretch, STOP]
            ids, shift = (known, 0) if first < len(known) else (found, len(known))
            for place in range(first, stop):
                node = stretches[stretch, BASE] + ids[u64(place - shift)]
                cell = (u64(node) * GOLDEN) >> u64(64 - bits)
                while table[cell, 0] >= 0 and table[cell, 0] != node:
                    cell = (cell + u64(1)) & mask
                earliest = place if table[cell, 0] < 0 else table[cell, 1]
                table[cell, 0], table[cell, 1], firsts[u64(place)] = node, earliest, earliest
            stretch = stretches[stretch, NEXT]


@kernel
def relabel_firsts(relabeling: Relabeling, nodes: Owned, firsts: Array, owners: Array) -> None:
    """Replace each first place by its pair's row, and list the new pairs."""
    for group in range(len(nodes.types)):
        node_type = nodes.types[group]
        region, count = relabeling.regions[node_type], relabeling.counts[node_type]
        for e in range(nodes.offsets[group], nodes.offsets[group + 1]):
            place = nodes.place + e
            first = firsts[u64(place)]
            firsts[u64(place)] = count
            firsts[u64(place)] = firsts[u64(first)]
            relabeling.ids[u64(region + count)] = nodes.ids[u64(e)]
            owners[u64(region + count)] = nodes.owners[u64(e)]
            count += first == place
        relabeling.counts[node_type] = count
