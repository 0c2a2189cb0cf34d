"""Find the edges at given nodes, or between them. An index per edge type is built on first use."""

import numbers
from typing import NamedTuple

import numpy as np

from ...core.aliases import IdsLike, Tensor
from ...core.arguments import one_of
from ...core.devices import Array, to_host
from ...core.errors import InvalidValueError
from ...core.grouping import offsets_of, spread
from ...core.ids import count_pairs, host_ids
from ...core.schema import EdgeType
from ...core.sharing import cached_in
from ..contents import Contents, edge_cache_of
from ..features.tensors import copied_ids, to_tensor
from .pairs import end_counts


class EdgeIndex(NamedTuple):
    keys: Array  # sorted
    edge_ids: Array  # the edge of each key


def edges_at(
    contents: Contents, end: int, nodes: IdsLike, form: str, etype: EdgeType | None
) -> Tensor | tuple[Tensor, ...]:
    """Return the edges whose source (0) or destination (1) is each node in turn, by edge id."""
    edge_type, form = contents.schema.edge_type(etype), one_of(form, "form", ("uv", "eid", "all"))
    asked = contents.device.put(host_ids(nodes, contents.count_ends(edge_type)[end], "node"))
    with contents.device.activate():
        ids = _matches(contents, _index(contents, edge_type, end), asked)
        columns = _with_ends(contents, edge_type, ids)
    return columns[2] if form == "eid" else columns[:2] if form == "uv" else columns


def has_edges_between(
    contents: Contents, u: IdsLike, v: IdsLike, etype: EdgeType | None = None
) -> Tensor | bool:
    with contents.device.activate():
        index, asked = _pairs(contents, contents.schema.edge_type(etype), u, v)
        found = _count(contents, index.keys, asked)[1] > 0
        return bool(found[0]) if _are_numbers(u, v) else to_tensor(found)


def edge_ids(
    contents: Contents,
    u: IdsLike,
    v: IdsLike,
    return_uv: bool = False,
    etype: EdgeType | None = None,
) -> Tensor | int | tuple[Tensor, ...]:
    edge_type = contents.schema.edge_type(etype)
    with contents.device.activate():
        index, asked = _pairs(contents, edge_type, u, v)
        if return_uv:
            return _with_ends(contents, edge_type, _matches(contents, index, asked))
        first, counts = _count(contents, index.keys, asked)
        if not counts.all():
            pair = divmod(int(asked[counts.argmin()]), contents.count_ends(edge_type)[1])
            raise InvalidValueError(
                f"There is no edge {pair[0]} -> {pair[1]}. Ask has_edges_between first, or pass "
                "return_uv=True to get the edges that there are."
            )
        ids = index.edge_ids[first]
        return int(ids[0]) if _are_numbers(u, v) else copied_ids(ids)


def edges_between(contents: Contents, edge_type: int, u: IdsLike, v: IdsLike) -> Array:
    """Return, on the host, the ids of all edges that join any of these pairs."""
    with contents.device.activate():
        return to_host(_matches(contents, *_pairs(contents, edge_type, u, v)))


def pair_keys(contents: Contents, edge_type: int) -> Array:
    """Return a number for each edge that orders them by source and then destination."""
    width = end_counts(contents, edge_type)[1]
    sources, destinations = contents.ends_of(edge_type)
    return sources.astype(np.int64) * width + destinations


def _pairs(contents: Contents, edge_type: int, u: IdsLike, v: IdsLike) -> tuple[EdgeIndex, Array]:
    """Return the index of the type's pairs, and the keys of those asked for."""
    height, width = contents.count_ends(edge_type)
    u, v = host_ids(u, height, "source"), host_ids(v, width, "destination")
    count_pairs(u, v, may_repeat_one=True)
    return _index(contents, edge_type, None), contents.device.put(u * width + v)


@cached_in(edge_cache_of)
def _index(contents: Contents, edge_type: int, end: int | None) -> EdgeIndex:
    """Sort one type's edges by source (0), by destination (1) or by the pair of both (None)."""
    with contents.device.building():
        keys = pair_keys(contents, edge_type) if end is None else contents.ends_of(edge_type)[end]
        order = contents.device.xp.argsort(keys, kind="stable")
        return EdgeIndex(keys[order], order)


def _count(contents: Contents, keys: Array, asked: Array) -> tuple[Array, Array]:
    xp, asked = contents.device.xp, asked.astype(keys.dtype)
    first = xp.searchsorted(keys, asked)
    return first, xp.searchsorted(keys, asked, side="right") - first


def _matches(contents: Contents, index: EdgeIndex, asked: Array) -> Array:
    (first, counts), xp = _count(contents, index.keys, asked), contents.device.xp
    offsets = offsets_of(counts, xp)
    total = int(offsets[-1])
    contents.device.require(48 * total, f"{total:,} edges", "Ask for fewer nodes at a time.")
    return index.edge_ids[xp.arange(total) + spread(first - offsets[:-1], offsets, total, xp)]


def _with_ends(contents: Contents, edge_type: int, ids: Array) -> tuple[Tensor, ...]:
    sources, destinations = contents.ends_of(edge_type)
    return tuple(map(copied_ids, (sources[ids], destinations[ids], ids)))


def _are_numbers(*values: object) -> bool:
    return all(isinstance(value, numbers.Integral) for value in values)
