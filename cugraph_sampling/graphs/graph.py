"""The typed graph, which is a handle on a snapshot and its features."""

from collections.abc import Hashable, MutableMapping, Sequence
from typing import Any

import numpy as np

from ..core.devices import Array, device_named
from ..core.errors import InvalidTypeError
from ..core.grouping import rows_in_groups, spread
from ..core.ids import host_ids
from ..core.schema import EdgeType, Triple, TypeName
from .contents import GraphData
from .features.views import TypesView
from .labels import lists
from .labels.frames import edge_frame
from .one_type import edge_type_at, one_type_of_graph
from .shorthands import GraphShorthands
from .typed_edges import TypedEdges


class Graph(TypedEdges, GraphShorthands):
    """A graph with typed nodes and edges.

    Build one with `from_tables`, `from_edgelist`, `read_edgelist`, `heterograph` or `graph`.
    """

    is_block = False
    _data: GraphData

    def __repr__(self) -> str:
        data = self._data
        differ = data.labels is not None and not data.labels.are_positions
        return (
            f"Graph(num_nodes={self._describe(data.node_features)}, "
            f"num_edges={self._describe(data.edge_features)}, device={data.device.name!r}"
            f"{', labels differ from positions: see node_labels and node_ids' * differ})"
        )

    def num_nodes(self, ntype: TypeName | None = None) -> int:
        """The nodes of one type, or of all."""
        return self._count_nodes(self._data.node_features, ntype)

    number_of_nodes = num_nodes

    @property
    def ndata(self) -> MutableMapping[Hashable, Any]:
        """Node features: a tensor per name, or a dict by type if there are several."""
        return self._side_data(self._data.node_features, range(len(self._data.schema.node_types)))

    @property
    def nodes(self) -> TypesView:
        """`nodes[ntype].data` has one type's features; `nodes(ntype)` its positions."""
        return TypesView(self._data.node_features, self._data.schema.node_type)

    @property
    def reverse_etypes(self) -> dict[Triple, Triple]:
        """The pairs of types that `add_reverse=True` made, in both directions."""
        return dict(self._data.snapshot.naming.reverse_types)

    def node_labels(self, ntype: TypeName | None = None, positions: Any = None) -> Array:
        """The label at each position, or at `positions` alone, as a NumPy array."""
        labels = self._data.labels_of(node_type := self._data.schema.node_type(ntype))
        if positions is None:
            return lists.as_numpy(labels.values).copy()
        return labels.at(
            host_ids(positions, self._data.snapshot.count_nodes(node_type), "position")
        )

    def node_ids(self, labels: Any, ntype: TypeName | None = None) -> Array:
        """The position of each label, as a NumPy array."""
        return self._data.locate(self._data.schema.node_type(ntype), labels)

    def edgelist(self, library: str | None = None) -> Any:
        """The edges as a frame of labels, grouped by type.

        `library` is "pandas", "cudf", "polars" or "arrow". The default is cuDF for a graph that
        came from cuDF, else pandas.
        """
        graph, xp = self._data.snapshot, self._data.device.xp
        offsets, types = graph.edge_offsets, np.arange(len(graph.schema.triples), dtype=np.int32)
        with graph.device.activate():
            edges = {
                "source": graph.sources.astype(np.int64),
                "destination": graph.destinations.astype(np.int64),
                "edge_type": spread(types, offsets, graph.num_edges, xp),
                "edge_id": rows_in_groups(offsets, xp),
            }
        return edge_frame(graph, edges, library)

    def remove_edges(
        self, eids: Any, etype: EdgeType | None = None, store_ids: bool = False
    ) -> None:
        """As the function `remove_edges`, but in place, as in DGL. Earlier results are kept."""
        self._data = data_of(self._without_edges(eids, etype, store_ids))

    def add_nodes(self, num: int, data: Any = None, ntype: TypeName | None = None) -> None:
        """As the function `add_nodes`, but in place, as in DGL. Earlier results are kept."""
        self._data = data_of(self._with_nodes(num, data, ntype))

    def add_edges(self, u: Any, v: Any, data: Any = None, etype: EdgeType | None = None) -> None:
        """As the function `add_edges`, but in place, as in DGL. Earlier results are kept."""
        self._data = data_of(self._with_edges(u, v, data, etype))

    def to(self, device: Any, **kwargs: Any) -> "Graph":
        """This graph and its features on "cpu" or "cuda". A memory-mapped feature stays put."""
        data, target = self._data, device_named(device)
        if target == data.device:
            return self._copy()
        features = data.node_features.to(target), data.edge_features.to(target)
        result = GraphData(data.snapshot.to(target), *features)
        result.prepared = data.prepared
        return Graph(result)

    def cpu(self) -> "Graph":
        """This graph on the host."""
        return self.to("cpu") if self._data.device.is_cuda else self

    def __getitem__(self, etype: Any) -> "Graph":
        """One edge type and the nodes of its ends. Assignments to its features reach this graph."""
        return Graph(one_type_of_graph(self._data, edge_type_at(self._data.schema, etype)))

    def _side(self, end: int) -> Sequence[int]:
        sources, destinations = (set(types.tolist()) for types in self._data.schema.ends("out"))
        if sources & destinations or not sources:
            return super()._side(end)
        return [t for t in super()._side(end) if (t in destinations) == bool(end)]


def data_of(graph: Any) -> GraphData:
    """Return what a user's graph holds at this moment."""
    if not isinstance(graph, Graph):
        raise InvalidTypeError(
            f"Expected a Graph, not a {type(graph).__name__}. "
            "Build one with from_edgelist, read_edgelist, heterograph or graph."
        )
    return graph._data  # noqa: SLF001
