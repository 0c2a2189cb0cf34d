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
    offsets: Array
    types: Array
    places: Array  # the place of each group's first node


class Table(NamedTuple):
    keys: Array  # a power of two long, at least twice the places
    first: Array  # the smallest place that holds each key
    slots: Array  # the slot of each place; -1 for padding
    opens: Array  # from index 1 on, whether each place opens a row; then the scan of that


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
        if is_known:
            node_type, place = _locate(known, i)
            node = known.ids[i]
        else:
            node_type, place = _locate(found, i - len(known.ids))
            node = found.ids[i - len(known.ids)]
        if place < 0:
            continue
        key = node_offsets[node_type] + node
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
def label(
    count: Int, known: Groups, found: Groups, table: Table, ids: Array, labels: Array
) -> None:
    rows_before = table.opens
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        if i < len(known.ids):
            place = _locate(known, i)[1]
            if place >= 0:
                ids[rows_before[place]] = known.ids[i]
            continue
        e = i - len(known.ids)
        node_type, place = _locate(found, e)
        if place >= 0:
            winner = table.first[table.slots[place]]
            labels[e] = rows_before[winner] - rows_before[known.places[node_type]]
            if winner == place:
                ids[rows_before[place]] = found.ids[e]
