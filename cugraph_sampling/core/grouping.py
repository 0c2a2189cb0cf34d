"""Flat arrays whose groups are marked by offsets. On a GPU, none of this reads back."""

from collections.abc import Sequence
from types import ModuleType

import numpy as np

from .devices import Array, Device


def offsets_of(sizes: Array | Sequence[int], xp: ModuleType = np) -> Array:
    offsets = xp.zeros(len(sizes) + 1, np.int64)
    xp.cumsum(xp.asarray(sizes, dtype=np.int64), out=offsets[1:])
    return offsets


def joined(parts: Sequence[Array], device: Device) -> Array:
    """Integer arrays end to end, as int64 on `device`. A single one may be returned as it is."""
    if len(parts) == 1:
        return device.put(parts[0]).astype(np.int64, copy=False)
    if all(isinstance(part, np.ndarray) for part in parts):
        return device.put(np.concatenate([np.empty(0, np.int64), *parts], dtype=np.int64))
    return device.xp.concatenate([device.put(part) for part in parts], dtype=np.int64)


def index_dtype(largest: int) -> type[np.signedinteger]:
    """The narrowest storage for ids and offsets up to `largest`."""
    return np.int32 if largest < 2**31 - 1 else np.int64


def spread(values: Array, offsets: Array, total: int, xp: ModuleType) -> Array:
    """Each group's value, once per member. `offsets` may lie on the host."""
    if xp is np and offsets[-1] == total:
        return np.repeat(values, np.diff(offsets))
    groups = xp.searchsorted(xp.asarray(offsets)[1:-1], xp.arange(total), side="right")
    return xp.asarray(values)[groups]


def to_global(ids: Array, offsets: Array, bases: Array, xp: ModuleType) -> Array:
    """Ids grouped by `offsets`, each plus its group's entry in the graph's offsets, `bases`."""
    return ids + spread(bases[:-1], offsets, len(ids), xp)


def rows_in_groups(offsets: Array, xp: ModuleType) -> Array:
    """Each member's index within its group. `offsets` lie on the host."""
    total = int(offsets[-1])
    return xp.arange(total) - spread(offsets[:-1], offsets, total, xp)


def groups_of(indices: Array | int, offsets: Array, xp: ModuleType) -> Array:
    """The group that holds each flat index; one past the last group for an index past the end."""
    return xp.searchsorted(offsets[1:], indices, side="right")


def counts_of(ids: Array, bound: int, xp: ModuleType) -> Array:
    """How often each integer below `bound` occurs in `ids`."""
    if xp is np:
        return np.bincount(ids, minlength=bound)
    xp.add.at(counts := xp.zeros(bound, np.int64), ids, 1)  # CuPy's `bincount` takes gigabytes
    return counts


def group_by(keys: Array, groups: int, xp: ModuleType) -> tuple[Array, Array]:
    """The stable order that groups `keys`, which lie below `groups`, and the groups' offsets."""
    keys = keys.astype(np.min_scalar_type(groups), copy=False)  # narrow keys sort by radix
    order = xp.argsort(keys, kind="stable")
    return order, xp.searchsorted(keys[order], xp.arange(groups + 1, dtype=keys.dtype))


def sorted_distinct(values: Array) -> Array:
    """As `numpy.unique`, which hashes and is slower."""
    values = np.sort(values)
    return np.delete(values, np.flatnonzero(values[1:] == values[:-1]))
