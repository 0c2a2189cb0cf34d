"""Number nodes by first appearance, through a hash table that lives for one hop.

Every known node and every pick has a *place*: its index once all are ordered by node type,
known nodes first. The smallest place of a node wins its slot, and a scan over the winners
gives the labels that a sequential pass would.
"""

from typing import NamedTuple

from ..portable import Array, Int, i64, per_item, u64
from ..rng import word
from ..search import group_of
from .runtime import Kernel, cuda

EMPTY = (1 << 63) - 1


class Groups(NamedTuple):
    """Node ids in groups of one node type each."""

    ids: Array
    owners: Array  # empty unless each seed has a private subgraph
    offsets: Array
    types: Array
    places: Array  # the place of each group's first node


class Table(NamedTuple):
    keys: Array  # a power of two long, at least twice the places
    first: Array  # the smallest place that holds each key
    slots: Array  # the slot of each place; -1 for padding
    opens: Array  # from index 1 on, whether each place opens a row; then the scan of that


class Labeled(NamedTuple):
    ids: Array
    owners: Array
    rows: Array  # of each found node


@per_item
def _locate(groups: Groups, i: Int) -> tuple[Int, Int]:
    """The node type and place of entry `i`; -1 for both where it is padding."""
    group = group_of(groups.offsets, i)
    if group == len(groups.types):
        return i64(-1), i64(-1)
    return groups.types[group], groups.places[group] + i - groups.offsets[group]


@Kernel
def claim(count: Int, known: Groups, found: Groups, node_offsets: Array, table: Table) -> None:
    mask = len(table.keys) - 1
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        is_known = i < len(known.ids)
        groups, member = (known, i) if is_known else (found, i - len(known.ids))
        node_type, place = _locate(groups, member)
        if place < 0:
            continue
        key = node_offsets[node_type] + groups.ids[member]
        if len(groups.owners):
            key += groups.owners[member] * node_offsets[len(node_offsets) - 1]
        slot = i64(word(0, key) & u64(mask))
        held = cuda.atomic.cas(table.keys, slot, EMPTY, key)
        while held != EMPTY and held != key:
            slot = (slot + 1) & mask
            held = cuda.atomic.cas(table.keys, slot, EMPTY, key)
        cuda.atomic.min(table.first, slot, place)
        table.slots[place] = slot
        table.opens[place + 1] = is_known  # a repeated seed keeps its own row


@Kernel
def flag(count: Int, table: Table) -> None:
    for place in range(cuda.grid(1), count, cuda.gridsize(1)):
        slot = table.slots[place]
        if slot >= 0 and table.first[slot] == place:
            table.opens[place + 1] = 1


@Kernel
def label(count: Int, known: Groups, found: Groups, table: Table, out: Labeled) -> None:
    rows_before = table.opens
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        is_known = i < len(known.ids)
        groups, member = (known, i) if is_known else (found, i - len(known.ids))
        node_type, place = _locate(groups, member)
        if place < 0:
            continue
        winner = table.first[table.slots[place]]
        if not is_known:
            out.rows[member] = rows_before[winner] - rows_before[known.places[node_type]]
        if is_known or winner == place:
            out.ids[rows_before[place]] = groups.ids[member]
            if len(out.owners):
                out.owners[rows_before[place]] = groups.owners[member]
