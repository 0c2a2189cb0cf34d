"""A sampled batch, as flat arrays with offsets by type.

Inside the hop loop, offsets lie on the backend's device, and a GPU pads nodes and picks past the
last offset. A finished batch has its offsets on the host, and no padding.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..core.devices import Array, Device, device_of, is_cupy, to_host
from ..core.memory import int64_copy
from ..core.schema import Schema
from ..core.sharing import Cache, record
from .snapshot import Snapshot


@record
class Nodes:
    """int64 positions, grouped by node type. A node's row is its index within its group."""

    ids: Array
    offsets: Array
    owners: Array | None = None  # with a private subgraph per seed, each node's seed

    @staticmethod
    def none(schema: Schema, owned: bool = False) -> "Nodes":
        ids = np.empty(0, np.int64)
        return Nodes(ids, np.zeros(len(schema.node_types) + 1, np.int64), ids if owned else None)

    def on(self, device: Device) -> "Nodes":
        ids = device.put(self.ids).astype(np.int64, copy=False)
        owners = None if self.owners is None else device.put(self.owners)
        return Nodes(ids, device.put(self.offsets), owners)

    def trimmed(self, host_offsets: Array) -> "Nodes":
        size = int(host_offsets[-1])
        owners = None if self.owners is None else self.owners[:size]
        return Nodes(self.ids[:size], host_offsets, owners)


class Segments(NamedTuple):
    """A hop's picks in CSR form. A *segment* is the picks of one row and edge type.

    Rows ascend within an edge type. A segment may be empty, and a row with no picks may have none.
    """

    offsets: Array  # where each edge type's segments start
    rows: Array
    indptr: Array  # where each segment's picks start, and where the last one ends


class Picks:
    """One hop's edges as int64 columns. A sampler orders them by edge type, row and draw."""

    is_ordered = True  # False for edges in a user's own order, which have no `segments`
    weights: Array | None = None  # float32, if the rule says how much each edge should count

    def __init__(
        self,
        offsets: Array,
        rows: Array,
        neighbors: Array,
        edge_ids: Array,
        owners: Array | None = None,
    ) -> None:
        self.offsets, self.owners = offsets, owners
        self.rows = rows  # the frontier row that drew the edge
        self.neighbors = neighbors  # the other end's position, or its row once nodes are relabeled
        self.edge_ids = edge_ids
        self.stored_neighbors, self.stored_edge_ids = neighbors, edge_ids  # perhaps with fewer bits

    @cached_property
    def segments(self) -> Segments:
        """The hop kernels write these. Other picks work them out, for which a GPU is waited for."""
        assert self.is_ordered
        device = device_of(self.rows)
        with device.activate():
            xp, offsets = device.xp, device.put(self.offsets)
            is_start = xp.ones(len(self.rows) + 1, bool)
            is_start[1:-1] = self.rows[1:] != self.rows[:-1]
            is_start[offsets] = True
            indptr = xp.flatnonzero(is_start)
            return Segments(
                to_host(xp.searchsorted(indptr, offsets)), self.rows[indptr[:-1]], indptr
            )

    @property
    def written_segments(self) -> Segments | None:
        """Return `segments` if they cost nothing."""
        return vars(self).get("segments")

    @cached_property
    def cache(self) -> Cache:
        """Return the place for what is derived from these edges."""
        return Cache()

    def ends_of(self, edge_type: int) -> tuple[Array, Array]:
        """Return one type's neighbors and rows: new copies on the host, and views on a GPU."""
        edges = slice(*self.offsets[edge_type : edge_type + 2].tolist())
        neighbors, rows = self.neighbors[edges], self.rows[edges]
        return (neighbors, rows) if is_cupy(rows) else (int64_copy(neighbors), int64_copy(rows))

    def with_neighbors(self, neighbors: Array) -> "Picks":
        picks = self._like((self.offsets, self.rows, neighbors, self.edge_ids), self.owners)
        if segments := self.written_segments:
            picks.segments = segments
        return picks

    def part(self, span: slice, offsets: Array) -> "Picks":
        owners = None if self.owners is None else self.owners[span]
        return self._like(
            (offsets, self.rows[span], self.neighbors[span], self.edge_ids[span]), owners
        )

    def trimmed(self, host_offsets: Array) -> "Picks":
        picks = self.part(slice(int(host_offsets[-1])), host_offsets)
        picks.weights = self.weights  # picks that have them have no padding
        return picks

    def taken(self, order: Array, offsets: Array) -> "Picks":
        """Return the picks at the indices `order`, which may lose the order of the rows."""
        picks = Picks(offsets, self.rows[order], self.neighbors[order], self.edge_ids[order])
        picks.is_ordered = False
        return picks

    def only(self, kept: Array, device: Device) -> "Picks":
        """Return the picks at the sorted indices `kept`, with offsets on the host."""
        offsets = to_host(device.xp.searchsorted(kept, device.put(self.offsets)))
        return self._like(
            (offsets, self.rows[kept], self.neighbors[kept], self.edge_ids[kept]), None
        )

    def on(self, device: Device) -> "Picks":
        rows, neighbors, edge_ids = map(device.put, (self.rows, self.neighbors, self.edge_ids))
        return self._like((self.offsets, rows, neighbors, edge_ids), None)

    def _like(self, columns: tuple[Array, Array, Array, Array], owners: Array | None) -> "Picks":
        picks = Picks(*columns, owners)
        picks.is_ordered = self.is_ordered
        return picks


@record
class Layer:
    """One hop: the nodes that it started from, and the edges that they drew."""

    frontier: Nodes
    picks: Picks
    reached: Nodes | None  # the frontier followed by the new nodes, if nodes are numbered


@record
class Batch:
    """One layer per hop, from the seeds outward. Its arrays lie on the snapshot's device."""

    snapshot: Snapshot
    direction: str
    layers: list[Layer]

    @property
    def reached(self) -> Nodes:
        nodes = self.layers[-1].reached
        assert nodes is not None, "the plan does not number nodes"
        return nodes


class Pairs(NamedTuple):
    """Pairs of nodes, grouped by edge type. The offsets lie on the host."""

    sources: Array
    destinations: Array
    offsets: Array
