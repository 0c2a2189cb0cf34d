"""A snapshot with more nodes and edges. Old ones keep their positions and ids."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from ..core import grouping
from ..core.devices import Array, Device
from ..core.grouping import offsets_of
from ..core.schema import Schema, Triple, TypeName
from ..core.sharing import Lazy, record
from .snapshot import Naming, Snapshot
from .sources import EdgeSource, Ends, InMemory


class _InPieces(EdgeSource):
    """Sampling reads only the adjacency, so the edge list stays in pieces until it is asked for."""

    def __init__(self, by_type: Sequence[Sequence[Ends]], nodes: int, device: Device) -> None:
        self.by_type: Sequence[Sequence[Ends]] | None = by_type
        self._nodes, self._device, self._ends = nodes, device, Lazy[Ends]()

    def ends(self) -> Ends:
        return self._ends.get(self._join)

    def _join(self) -> Ends:
        pieces = [piece for own in self.by_type or () for piece in own]
        with self._device.building():
            ends = _joined(pieces, self._nodes, self._device)
        self.by_type = None
        return ends

    def __reduce__(self) -> tuple[type, tuple[Ends]]:
        return InMemory, (self.ends(),)


def _pieces_by_type(graph: Snapshot) -> Sequence[Sequence[Ends]]:
    pieces = graph.source.by_type if isinstance(graph.source, _InPieces) else None
    return pieces or [[graph.ends_of(t)] for t in range(len(graph.schema.triples))]


@record
class Growth:
    old: Snapshot
    added: Snapshot  # the new graph's nodes and types, with the new edges alone
    new: Snapshot

    @cached_property
    def node_types(self) -> Array:
        """Return each old node type's index in the new graph."""
        return np.array(list(map(self.new.schema.node_type, self.old.schema.node_types)), np.int64)

    @cached_property
    def edge_types(self) -> Array:
        """Return each old edge type's index in the new graph."""
        return np.array(list(map(self.new.schema.edge_type, self.old.schema.triples)), np.int64)

    @cached_property
    def node_shifts(self) -> Array:
        """Return, per old node type, how far its global ids have moved up."""
        return self.new.node_offsets[self.node_types] - self.old.node_offsets[:-1]

    @cached_property
    def edge_shifts(self) -> Array:
        """Return, per old edge type, how far its global ids have moved up."""
        return self.new.edge_offsets[self.edge_types] - self.old.edge_offsets[:-1]

    @cached_property
    def added_shifts(self) -> Array:
        """Return, per new edge type, what turns a global id of `added` into one of `new`."""
        return self.new.edge_offsets[1:] - self.added.edge_offsets[1:]


def grow(
    old: Snapshot, counts: Mapping[TypeName, int], edges: Mapping[Triple, Ends], naming: Naming
) -> Growth:
    """`counts` has the size of every node type, and `edges` lie on the snapshot's device."""
    schema, device = Schema.sorted(counts, {*old.schema.triples, *edges}), old.device
    node_offsets = offsets_of([counts[name] for name in schema.node_types])
    with device.building():
        given = [edges[triple] for triple in schema.triples if triple in edges]
        ends = _joined(given, int(node_offsets[-1]), device)
    sizes = [len(edges[triple][0]) if triple in edges else 0 for triple in schema.triples]
    added = Snapshot(schema, node_offsets, offsets_of(sizes), ends, device, naming)
    before = dict(zip(old.schema.triples, _pieces_by_type(old), strict=True))
    pieces = [
        _followed_by(before.get(triple, ()), added.ends_of(t), added)
        for t, triple in enumerate(schema.triples)
    ]
    edge_offsets = offsets_of([sum(len(u) for u, _ in own) for own in pieces])
    source = _InPieces(pieces, added.num_nodes, device)
    return Growth(old, added, Snapshot(schema, node_offsets, edge_offsets, source, device, naming))


def _followed_by(old: Sequence[Ends], new: Ends, graph: Snapshot) -> Sequence[Ends]:
    """Join the last pieces where they are alike in size, so that many appends leave few."""
    if not (size := len(new[0])):
        return old
    kept = len(old)
    while kept and len(old[kept - 1][0]) <= 2 * size:
        kept -= 1
        size += len(old[kept][0])
    if kept < len(old):
        with graph.device.building():
            new = _joined([*old[kept:], new], graph.num_nodes, graph.device)
    return [*old[:kept], new]


def _joined(pieces: Sequence[Ends], nodes: int, device: Device) -> Ends:
    dtype, offsets = grouping.index_dtype(nodes), offsets_of([len(u) for u, _ in pieces]).tolist()
    device.require(16 * offsets[-1], f"The list of {offsets[-1]:,} edges", "Free some memory.")
    sources, destinations = (device.xp.empty(offsets[-1], dtype) for _ in range(2))
    for (u, v), first, stop in zip(pieces, offsets, offsets[1:], strict=False):
        sources[first:stop], destinations[first:stop] = u, v
    return sources, destinations
