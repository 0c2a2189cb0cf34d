"""The result of the main call."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ..core.devices import Array
from ..core.grouping import spread
from ..engine.backends.protocol import Backend
from ..engine.hops import drawn_by
from ..engine.records import Layer
from ..graphs.graph import Graph
from ..graphs.labels.frames import edge_frame, node_column


class Sample:
    """Sampled edges, ordered by (hop, edge type, sampling node, draw).

    Each column is a NumPy or CuPy array that `torch.from_dlpack` takes without a copy. Text
    labels are the exception: they are NumPy arrays of Python strings.
    """

    def __init__(self, graph: Graph, backend: Backend, direction: str, layers: list[Layer]) -> None:
        self._graph, self._backend = graph, backend
        self._direction, self._layers = direction, layers
        self._device = backend.topology.device

    def __len__(self) -> int:
        return sum(len(layer.picks.rows) for layer in self._layers)

    def __repr__(self) -> str:
        return f"Sample(edges={len(self)}, hops={len(self._layers)}, device={self._device.name!r})"

    @cached_property
    def sources(self) -> Array:
        """The label of each edge's own source, whichever way the edge was followed."""
        return self._labels(self.source_positions, "source")

    @cached_property
    def destinations(self) -> Array:
        """The label of each edge's own destination."""
        return self._labels(self.destination_positions, "destination")

    @cached_property
    def source_positions(self) -> Array:
        """The position of each source within its node type (int64)."""
        return self._column(self._samplers if self._direction == "out" else _neighbors)

    @cached_property
    def destination_positions(self) -> Array:
        """The position of each destination within its node type (int64)."""
        return self._column(_neighbors if self._direction == "out" else self._samplers)

    @cached_property
    def edge_type(self) -> Array:
        """An index into the graph's `canonical_etypes` (int32)."""
        types = np.arange(len(self._graph._schema.triples), dtype=np.int32)
        return self._column(lambda layer: self._per_pick(types, layer))

    @cached_property
    def edge_id(self) -> Array:
        """The edge's position among the edges of its type, in input order (int64)."""
        return self._column(lambda layer: layer.picks.edge_ids)

    @cached_property
    def hop(self) -> Array:
        """The hop that drew the edge, from 0 (int32)."""
        full, number = self._device.xp.full, self._layers.index
        return self._column(lambda layer: full(len(layer.picks.rows), number(layer), np.int32))

    def to_frame(self, library: str | None = None) -> Any:
        """`source`, `destination`, `edge_type`, `edge_id` and `hop`, in the user's own labels.

        Several node types add `source_type` and `destination_type`. `library` is as in
        `Graph.edgelist`.
        """
        edges = {
            "source": self.source_positions,
            "destination": self.destination_positions,
            "edge_type": self.edge_type,
            "edge_id": self.edge_id,
            "hop": self.hop,
        }
        graph = self._graph
        return edge_frame(self._backend.topology, graph._labels, edges, library or graph._library)

    def _column(self, of_layer: Callable[[Layer], Array]) -> Array:
        """Always a copy, so that writing to a column cannot change what `to_blocks` reads."""
        with self._device.activate():
            return self._device.xp.concatenate([of_layer(layer) for layer in self._layers])

    def _per_pick(self, per_type: Array, layer: Layer) -> Array:
        return spread(per_type, layer.picks.offsets, len(layer.picks.rows), self._device.xp)

    def _samplers(self, layer: Layer) -> Array:
        return layer.frontier.ids[drawn_by(self._backend, layer, self._direction)]

    def _labels(self, positions: Array, end: str) -> Array:
        labels = self._graph._labels
        if labels is None or labels.are_positions:
            return positions
        with self._device.activate():
            column = node_column(self._backend.topology, labels, positions, self.edge_type, end)
            return column.values(self._device)


def _neighbors(layer: Layer) -> Array:
    return layer.picks.neighbors
