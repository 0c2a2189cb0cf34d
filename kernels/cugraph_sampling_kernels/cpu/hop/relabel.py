"""Relabel nodes by first appearance, within each node type, through a direct-address table.

A cell holds `floor + row`. Values below `floor` are left from earlier batches and count as
unseen, so the table is not cleared between batches.
"""

from typing import NamedTuple

from ...portable import Array, Int, i64, out_of_line, u64
from ..compiler import kernel
from ..intrinsics import prefetch_far

AHEAD = 128


class Relabeling(NamedTuple):
    table: Array  # one cell per global node id
    floor: Int
    node_offsets: Array
    ids: Array  # the nodes by row, with a region per node type that has room to grow
    regions: Array  # where each region starts
    counts: Array  # nodes in each region


@kernel
def open_relabeling(
    relabeling: Relabeling, known: tuple[Array, Array], found: tuple[Array, Array], copies: Int
) -> None:
    """`known` has ids and their offsets, and `found` the offsets and node types of what follows."""
    open_regions(relabeling, known[1], found[0], found[1], copies)
    if len(relabeling.table):
        add_known(relabeling, known[0], known[1], False)


@kernel
def close_relabeling(relabeling: Relabeling, values: Array, offsets: Array) -> None:
    close_regions(relabeling, values, offsets)


@out_of_line
def open_regions(
    relabeling: Relabeling,
    known_offsets: Array,
    found_offsets: Array,
    found_types: Array,
    copies: Int,
) -> Int:
    """Lay out empty regions, for at most `copies` new rows per node, and return their size."""
    counts, at = relabeling.counts, 0
    for node_type in range(len(counts)):
        counts[node_type] = 0
    for group in range(len(found_types)):
        counts[found_types[group]] += found_offsets[group + 1] - found_offsets[group]
    for node_type in range(len(counts)):
        nodes = relabeling.node_offsets[node_type + 1] - relabeling.node_offsets[node_type]
        relabeling.regions[node_type] = at
        at += known_offsets[node_type + 1] - known_offsets[node_type]
        at += min(counts[node_type], copies * nodes) + 1  # relabeling writes before it knows
        counts[node_type] = 0
    return at


@out_of_line
def add_known(relabeling: Relabeling, known: Array, offsets: Array, in_table: bool) -> None:
    """Copy in the known nodes. A repeat keeps its row, and the table points at the first."""
    for node_type in range(len(relabeling.counts)):
        first, base = offsets[node_type], relabeling.node_offsets[node_type]
        size, region = offsets[node_type + 1] - first, relabeling.regions[node_type]
        for row in range(size):
            relabeling.ids[u64(region + row)] = known[u64(first + row)]
        if not in_table:
            for row in range(size - 1, -1, -1):
                prefetch_far(relabeling.table, base + known[u64(first + max(row - AHEAD, 0))])
                relabeling.table[u64(base + known[u64(first + row)])] = relabeling.floor + row
        relabeling.counts[node_type] = size


@out_of_line
def relabel_range(
    relabeling: Relabeling, node_type: Int, nodes: Array, first: Int, stop: Int, horizon: Int
) -> None:
    """Replace the global ids in `nodes[first:stop]` by labels. No branch depends on the data."""
    table, floor, ids = relabeling.table, relabeling.floor, relabeling.ids
    base, region = relabeling.node_offsets[node_type], relabeling.regions[node_type]
    count = relabeling.counts[node_type]
    last = u64(horizon - 1)
    for e in range(u64(first), u64(stop)):
        prefetch_far(table, nodes[min(e + u64(AHEAD), last)])
        node = nodes[e]
        old = i64(table[u64(node)]) - floor
        unseen = old >> 63
        label = (count & unseen) | (old & ~unseen)
        table[u64(node)] = floor + label
        nodes[e] = label
        ids[u64(region + count)] = node - base
        count -= unseen
    relabeling.counts[node_type] = count


@kernel
def relabel_groups(relabeling: Relabeling, nodes: Array, offsets: Array, types: Array) -> None:
    """Replace the positions in `nodes` by labels."""
    for group in range(len(types)):
        base = relabeling.node_offsets[types[group]]
        for e in range(u64(offsets[group]), u64(offsets[group + 1] if base else 0)):
            nodes[e] += base
    for group in range(len(types)):
        relabel_range(
            relabeling, types[group], nodes, offsets[group], offsets[group + 1], len(nodes)
        )


@out_of_line
def close_regions(relabeling: Relabeling, ids: Array, offsets: Array) -> None:
    """Move the regions together and write their offsets."""
    regions, counts, at = relabeling.regions, relabeling.counts, 0
    for node_type in range(len(counts)):
        offsets[node_type], region = at, regions[node_type]
        if region != at:
            for row in range(counts[node_type]):
                ids[u64(at + row)] = ids[u64(region + row)]
        at += counts[node_type]
    offsets[len(counts)] = at


@kernel
def count_occurrences(
    table: Array, floor: Int, node_offsets: Array, ids: Array, offsets: Array, out: Array
) -> None:
    """How often each row's node stands in an earlier row."""
    for node_type in range(len(offsets) - 1):
        base, stop = node_offsets[node_type], offsets[node_type + 1]
        for i in range(offsets[node_type], stop):
            prefetch_far(table, base + ids[u64(min(i + AHEAD, stop - 1))])
            node = u64(base + ids[u64(i)])
            earlier = max(i64(table[node]) - floor + 1, 0)
            table[node], out[u64(i)] = floor + earlier, earlier
