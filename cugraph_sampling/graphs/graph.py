"""The typed graph."""

import contextlib
from collections.abc import Hashable, Mapping, MutableMapping, Sequence
from typing import Any

import numpy as np

from ..core.devices import Array, device_named
from ..core.errors import InvalidTypeError
from ..core.grouping import rows_in_groups, spread
from ..core.schema import Triple, TypeName
from ..engine.seeds import of_type
from ..engine.snapshot import Snapshot
from .features.sets import FeatureSet
from .features.tensors import Tensor, to_tensor
from .features.views import TypesView
from .labels import lists as label_lists
from .labels.frames import edge_frame
from .labels.lookup import Labels, NodeLabels
from .shorthands import Shorthands
from .typed_edges import TypedEdges


class Graph(TypedEdges, Shorthands):
    """A graph with typed nodes and edges.

    Build one with `from_edgelist`, `read_edgelist`, `heterograph` or `graph`.
    """

    is_block = False
    _is_partitioned = False

    def __init__(
        self,
        topology: Snapshot,
        node_features: FeatureSet,
        edge_features: FeatureSet,
        labels: NodeLabels | None = None,
        reverse_etypes: Mapping[Triple, Triple] | None = None,
        library: str = "pandas",
    ) -> None:
        self._topology, self._schema, self._device = topology, topology.schema, topology.device
        self._src_features = self._dst_features = self._node_features = node_features
        self._edge_features = edge_features
        self._labels, self._library = labels, library
        self._reverse_etypes = reverse_etypes or {}

    def __repr__(self) -> str:
        differ = self._labels is not None and not self._labels.are_positions
        return (
            f"Graph(num_nodes={self._describe(self._node_features)}, "
            f"num_edges={self._describe(self._edge_features)}, device={self._device.name!r}"
            f"{', labels differ from positions: see node_labels and node_ids' * differ})"
        )

    def num_nodes(self, ntype: TypeName | None = None) -> int:
        """The nodes of one type, or of all."""
        return self._count_nodes(self._node_features, ntype)

    number_of_nodes = num_nodes

    @property
    def ndata(self) -> MutableMapping[Hashable, Any]:
        """Node features: a tensor per name, or a dict by type if there are several."""
        return self._side_data(self._node_features, range(len(self._schema.node_types)))

    @property
    def nodes(self) -> TypesView:
        """`nodes[ntype].data` has one type's features; `nodes(ntype)` its positions."""
        return self.srcnodes

    @property
    def reverse_etypes(self) -> dict[Triple, Triple]:
        """The pairs of types that `add_reverse=True` made, in both directions."""
        return dict(self._reverse_etypes)

    def node_labels(self, ntype: TypeName | None = None) -> Array:
        """The label at each position, as a NumPy array."""
        values = self._labels_of(self._schema.node_type(ntype)).values
        return label_lists.as_numpy(values).copy()

    def node_ids(self, labels: Any, ntype: TypeName | None = None) -> Array:
        """The position of each label, as a NumPy array."""
        return self._locate(self._schema.node_type(ntype), labels)

    def edgelist(self, library: str | None = None) -> Any:
        """The edges as a frame of labels, grouped by type.

        `library` is "pandas", "cudf", "polars" or "arrow". The default is cuDF for a graph that
        came from cuDF, else pandas.
        """
        graph, xp = self._topology, self._device.xp
        offsets, types = graph.edge_offsets, np.arange(len(self._schema.triples), dtype=np.int32)
        with self._device.activate():
            edges = {
                "source": graph.sources.astype(np.int64),
                "destination": graph.destinations.astype(np.int64),
                "edge_type": spread(types, offsets, graph.num_edges, xp),
                "edge_id": rows_in_groups(offsets, xp),
            }
        return edge_frame(graph, self._labels, edges, library or self._library)

    def to(self, device: Any, **kwargs: Any) -> "Graph":
        """This graph and its features on "cpu" or "cuda". A memory-mapped feature stays put."""
        target = device_named(device)
        if target == self._device:
            return self
        features = self._node_features.to(target), self._edge_features.to(target)
        return self._remade(self._topology.to(target), *features)

    def cpu(self) -> "Graph":
        """This graph on the host."""
        return self.to("cpu")

    def formats(self, formats: Any = None) -> "Graph":
        """This graph: each direction's adjacency is built when it is first needed."""
        return self

    def create_formats_(self) -> None:
        """Nothing to do; see `formats`."""

    # The next four do nothing here. A partitioned graph samples in step with the other ranks.

    def _for_loader(self, sampler: Any) -> "Graph":
        return self

    def _epoch(self) -> contextlib.AbstractContextManager[Any]:
        return contextlib.nullcontext()

    def _batch(self, sampler: Any) -> contextlib.AbstractContextManager[Any]:
        return contextlib.nullcontext()

    def _local_edges(self, names: Any) -> "Graph":
        """The graph of the edges in this process, with the features `names`."""
        return self

    def _remade(self, topology: Snapshot, nodes: FeatureSet, edges: FeatureSet) -> "Graph":
        """A graph of the same nodes, with their labels."""
        return Graph(topology, nodes, edges, self._labels, self._reverse_etypes, self._library)

    def _ends(self, edge_type: int) -> tuple[Array, Array]:
        edges = slice(*self._topology.edge_offsets[edge_type : edge_type + 2].tolist())
        return self._topology.sources[edges], self._topology.destinations[edges]

    def _side(self, end: int) -> Sequence[int]:
        sources, destinations = (set(types.tolist()) for types in self._schema.ends("out"))
        if sources & destinations or not sources:
            return super()._side(end)
        return [t for t in super()._side(end) if (t in destinations) == bool(end)]

    def _hand_out(self, ids: Array) -> Tensor:
        with self._device.activate():
            return to_tensor(ids.astype(np.int64))  # a copy: kernels trust the stored ids

    def _all_degrees(self, edge_type: int, end: int) -> Array:
        count = super()._all_degrees
        return self._topology.derived(("degrees", edge_type, end), lambda: count(edge_type, end))

    def _labels_of(self, node_type: int) -> Labels:
        if self._labels is None:
            return Labels(range(self._topology.count_nodes(node_type)))
        return self._labels.by_type[node_type]

    def _locate(self, node_type: int, labels: Any) -> Array:
        what = of_type("node", self._schema.node_types[node_type])
        return self._labels_of(node_type).positions(labels, what)


def checked_graph(value: Any) -> Graph:
    if not isinstance(value, Graph):
        raise InvalidTypeError(
            f"Expected a Graph, not a {type(value).__name__}. "
            "Build one with from_edgelist, read_edgelist, heterograph or graph."
        )
    return value
