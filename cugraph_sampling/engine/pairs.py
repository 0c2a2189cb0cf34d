"""Find the edges that join given pairs of nodes, for many edge types at once."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..core.devices import Array, to_host
from ..core.errors import InvalidValueError
from ..core.grouping import index_dtype, offsets_of, sorted_distinct, spread
from .backends.choice import OnRanks
from .batch import Pairs
from .snapshot import Snapshot
from .tables import PairIndex, Searches

_REMEDY = "Pass ids or a function as exclude=."


class Lookups(NamedTuple):
    """One search for one pair in each row, on the host."""

    types: Array
    sources: Array
    destinations: Array
    targets: Array
    searchable: Array  # not by row: all types that later lookups may search


@contextlib.contextmanager
def finding_edges(
    graph: Snapshot, searches: Searches, asked: Sequence[Pairs]
) -> Iterator[Callable[[], Array]]:
    """Give a function that returns the global ids of the edges that the searches find.

    A GPU counts them meanwhile. So if the caller first waits for it anyway, this adds no wait.
    """
    if not graph.device.is_cuda:
        yield lambda: _found_on_host(graph, _lookups(searches, asked))
        return
    from .backends.cuda.pairs import finding_on_gpu

    used = np.flatnonzero(sum(np.diff(pairs.offsets) for pairs in asked))
    rows, _ = ranges(searches.indptr[used], np.diff(searches.indptr)[used])
    index = pair_index(graph, searches.types[rows], searches.types)
    with finding_on_gpu(graph, index, searches, asked) as found:
        yield found


def look_up(graph: Snapshot, lookups: Lookups) -> tuple[Array, Array]:
    """Return the row and the global id of each edge that is found. Repeated rows find none."""
    index = pair_index(graph, lookups.types, lookups.searchable)
    keys = index.first_keys[lookups.types] + lookups.destinations
    keys += lookups.sources * index.widths[lookups.types]
    rows = np.argsort(keys)  # searches in order miss the cache less often
    rows, firsts = _present(index.keys, keys[rows], rows)
    is_mirrored = lookups.targets[rows] != lookups.types[rows]
    distinct = np.unique(2 * firsts + is_mirrored, return_index=True)[1]
    rows, firsts = rows[distinct], firsts[distinct]
    places, owners = ranges(firsts, np.searchsorted(index.keys, keys[rows], "right") - firsts)
    return rows[owners], index.edges[places]


def types_holding(graph: Snapshot, types: Array, keys: Array) -> tuple[Array, Array]:
    """Return, for each of `types` that has a pair among the sorted `keys`, it and the key's row.

    The types join the same node types, and a key is `source * destinations + destination`. This
    reads each edge once, and builds no index.
    """
    if isinstance(graph.source, OnRanks):
        return graph.source.types_holding(types, keys)
    held = []
    for edge_type in types.tolist():
        with graph.device.activate():
            own = sorted_distinct(to_host(_keys_of(graph, edge_type)))
        held.append(_present(keys, own, own)[1])
    return np.repeat(types, list(map(len, held))), np.concatenate(held)


def pair_index(graph: Snapshot, types: Array, searchable: Array) -> PairIndex:
    """Return an index that covers `types`.

    The first covers just those, as most jobs ask about one type. A second covers all `searchable`.
    """

    def build(old: PairIndex | None) -> PairIndex:
        if old is None and graph.source.pair_readers:
            stored = _stored_index(graph)
            if stored.covers[types].all():
                return stored
        return sorted_by_pair(graph, sorted_distinct(searchable if old else types))

    if not len(types):
        return sorted_by_pair(graph, types)
    return graph.indexes.by_pair.refreshed(lambda index: index.covers[types].all(), build)


def ranges(firsts: Array, sizes: Array) -> tuple[Array, Array]:
    """Return the members of ranges end to end, and the range of each."""
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return np.arange(len(owners)) + (firsts - offsets_of(sizes)[:-1])[owners], owners


def _lookups(searches: Searches, asked: Sequence[Pairs]) -> Lookups:
    every_type = np.arange(len(searches.indptr) - 1)
    types = np.concatenate([spread(every_type, x.offsets, len(x.sources), np) for x in asked])
    u = np.concatenate([to_host(x.sources) for x in asked], dtype=np.int64)
    v = np.concatenate([to_host(x.destinations) for x in asked], dtype=np.int64)
    rows, pairs = ranges(searches.indptr[types], np.diff(searches.indptr)[types])
    u, v, turned = u[pairs], v[pairs], searches.turned[rows]
    ends = np.where(turned, v, u), np.where(turned, u, v)
    return Lookups(searches.types[rows], *ends, searches.targets[rows], searches.types)


def _found_on_host(graph: Snapshot, lookups: Lookups) -> Array:
    offsets = graph.edge_offsets
    if isinstance(graph.source, OnRanks):
        rows, ids = graph.source.look_up(lookups._asdict())
        return ids + offsets[lookups.targets[rows]]
    rows, edges = look_up(graph, lookups)
    return edges + (offsets[lookups.targets[rows]] - offsets[lookups.types[rows]])


def _present(keys: Array, wanted: Array, labels: Array) -> tuple[Array, Array]:
    """Return the labels of the `wanted` that the sorted `keys` hold, and where each first lies."""
    firsts = np.searchsorted(keys, wanted)
    inside = np.flatnonzero(firsts < len(keys))
    found = inside[keys[firsts[inside]] == wanted[inside]]
    return labels[found], firsts[found]


def _keys_of(graph: Snapshot, edge_type: int) -> Array:
    sources, destinations = graph.ends_of(edge_type)
    keys = sources.astype(np.int64)
    keys *= graph.count_nodes(graph.schema.destination_types[edge_type])
    keys += destinations
    return keys


def _stored_index(graph: Snapshot) -> PairIndex:
    types, keys, edges = (read() for read in graph.source.pair_readers)
    sizes = np.diff(graph.edge_offsets)
    if not (
        ((types >= 0) & (types < len(sizes))).all()
        and len(keys) == len(edges) == sizes[types].sum()
        and 0 <= edges.min(initial=0) <= edges.max(initial=0) < max(graph.num_edges, 1)
    ):
        raise graph.source.damage()
    return PairIndex(keys, edges, *_key_space(graph, types))


def _key_space(graph: Snapshot, types: Array) -> tuple[Array, Array, Array]:
    """Return a `PairIndex`'s first keys, widths and covered types, on the host."""
    counts = np.diff(graph.node_offsets)
    heights, widths = (counts[node_types] for node_types in graph.schema.ends("out"))
    if (cells := (heights[types].astype(float) * widths[types]).sum()) >= 2**63:
        raise InvalidValueError(
            f"The edge types have {cells:.1e} possible pairs, past the limit of 2**63 for hiding "
            f"edges by pair. {_REMEDY}"
        )
    covers = np.zeros(len(widths), bool)
    covers[types] = True
    return offsets_of(heights * widths * covers), widths, covers


def sorted_by_pair(graph: Snapshot, types: Array) -> PairIndex:
    """Build the index of distinct `types`."""
    device, xp = graph.device, graph.device.xp
    first_keys, widths, covers = _key_space(graph, types)
    sizes = np.diff(graph.edge_offsets) * covers
    starts, dtype = offsets_of(sizes).tolist(), index_dtype(graph.num_edges)
    needed = (8 + np.dtype(dtype).itemsize) * starts[-1] + 40 * int(sizes.max(initial=0))
    device.require(needed, f"The index of the pairs of {starts[-1]:,} edges", _REMEDY)
    with device.building():
        keys, edges = xp.empty(starts[-1], np.int64), xp.empty(starts[-1], dtype)
        for t in np.flatnonzero(sizes).tolist():
            own, place = _keys_of(graph, t), slice(starts[t], starts[t + 1])
            order = xp.argsort(own)
            keys[place] = own[order] + int(first_keys[t])
            edges[place] = order + int(graph.edge_offsets[t])
        return PairIndex(keys, edges, device.put(first_keys), device.put(widths), covers)
