"""Number (seed, node) pairs by first appearance, through a small hash table per seed."""

from typing import NamedTuple

from ..portable import Array, Int, i64, per_item, u64
from .compiler import kernel
from .intrinsics import prefetch
from .relabel import Numbering

_AHEAD = 24


class Owned(NamedTuple):
    """Nodes in groups of one node type each, and the seed that each belongs to."""

    ids: Array
    owners: Array
    offsets: Array
    types: Array


@kernel
def size_tables(known: Array, found: Array, starts: Array) -> None:
    """Where each seed's table starts: it has three cells for each node that it may hold."""
    for owners in (known, found):
        for i in range(u64(len(owners))):
            starts[u64(owners[i]) + u64(1)] += 3
    for owner in range(1, len(starts)):
        starts[owner] += starts[owner - 1]


@kernel
def label_owned(
    numbering: Numbering, starts: Array, nodes: Owned, all_new: bool, owners: Array, labels: Array
) -> None:
    """A cell of `numbering.table` is (global id + 1, label). With `all_new`, repeats get rows."""
    table, last = numbering.table, len(nodes.ids) - 1
    for group in range(len(nodes.types)):
        node_type = nodes.types[group]
        base, region = numbering.node_offsets[node_type], numbering.regions[node_type]
        count = numbering.counts[node_type]
        for e in range(nodes.offsets[group], nodes.offsets[group + 1]):
            soon = u64(min(e + _AHEAD, last))
            prefetch(table, _home(starts, nodes.owners[soon], base + nodes.ids[soon] + 1))
            owner, key = nodes.owners[u64(e)], base + nodes.ids[u64(e)] + 1
            slot = _home(starts, owner, key)
            while table[u64(slot), 0] != 0 and table[u64(slot), 0] != key:
                slot = slot + 1 if slot + 1 < starts[u64(owner + 1)] else starts[u64(owner)]
            unseen = table[u64(slot), 0] == 0
            label = count if unseen else i64(table[u64(slot), 1])
            table[u64(slot), 0], table[u64(slot), 1], labels[u64(e)] = key, label, label
            numbering.ids[u64(region + count)] = nodes.ids[u64(e)]
            owners[u64(region + count)] = owner
            count += unseen or all_new
        numbering.counts[node_type] = count


@per_item
def _home(starts: Array, owner: Int, key: Int) -> Int:
    first = starts[u64(owner)]
    spread = (u64(key) * u64(0x9E3779B97F4A7C15)) >> u64(32)
    size = u64(min(starts[u64(owner + 1)] - first, 1 << 32))
    return first + i64((spread * size) >> u64(32))
