"""cuGraph's `Graph` and `MultiGraph`, as far as sampling needs them."""

from typing import Any

import numpy as np

from ...core.devices import Array, to_host
from ...core.errors import InvalidValueError
from ...graphs.build.columns import FrameReader, label_list
from ...graphs.labels import lists as label_lists
from ...graphs.labels.lookup import Labels
from .edges import Edges

_PROPERTIES = "weight", "edge_id", "edge_type"


class Graph:
    """A graph without parallel edges: of several rows that join the same nodes, the first stays."""

    def __init__(self, m_graph: Any = None, directed: bool = False) -> None:
        if m_graph is not None:
            raise InvalidValueError(
                "Graph(m_graph) is not supported. Use Graph(directed=...) and from_cudf_edgelist."
            )
        self._directed = bool(directed)
        self._loaded: Edges | None = None

    def from_cudf_edgelist(
        self,
        input_df: Any,
        source: Any = "source",
        destination: Any = "destination",
        edge_attr: Any = None,
        weight: Any = None,
        edge_id: Any = None,
        edge_type: Any = None,
        renumber: bool = True,
        store_transposed: bool = False,
        symmetrize: bool | None = None,
        vertices: Any = None,
        legacy_renum_only: bool = False,
    ) -> None:
        """Load a cuDF frame, which is sampled on the GPU, or any other, which is on the CPU.

        `edge_attr` is the weight's column, or those of `[weight, edge_id, edge_type]`. The options
        about renumbering and storage change nothing.
        """
        if self._loaded:
            raise InvalidValueError("The graph already has edges. Make a new one.")
        table, names = (
            FrameReader(input_df),
            _property_columns(edge_attr, weight, edge_id, edge_type),
        )
        with table.device.activate():
            ends = [table.labels(_one_column(name)) for name in (source, destination)]
            properties = {kind: to_host(table.attribute(name)) for kind, name in names.items()}
            is_int32 = all(
                not label_lists.is_text(end.values)
                and table.attribute(_one_column(name)).dtype == np.int32
                for end, name in zip(ends, (source, destination), strict=True)
            )
        lists = [end.values for end in ends]
        lists += [] if vertices is None else [label_list(vertices, "vertices")[0]]
        lists = label_lists.of_one_kind(lists, parse=False)
        labels = Labels(label_lists.sorted_union(lists))
        u, v = (labels.find(own)[to_host(end.codes)] for end, own in zip(ends, lists, strict=False))
        both_ways = bool(symmetrize) or not self._directed
        rows = self._kept_rows(u, v, len(labels.values), both_ways)
        back = rows[u[rows] != v[rows]] if both_ways else rows[:0]
        self._loaded = Edges(
            labels,
            np.append(u[rows], v[back]),
            np.append(v[rows], u[back]),
            {kind: values[np.append(rows, back)] for kind, values in properties.items()},
            table.device,
            is_int32 and _fits_int32(labels.values),
        )

    def from_pandas_edgelist(self, pdf: Any, *args: Any, **options: Any) -> None:
        """As `from_cudf_edgelist`."""
        self.from_cudf_edgelist(pdf, *args, **options)

    def is_directed(self) -> bool:
        """Whether the graph was made with `directed=True`."""
        return self._directed

    def is_multigraph(self) -> bool:
        """Whether repeated rows are separate edges."""
        return isinstance(self, MultiGraph)

    def is_weighted(self) -> bool:
        """Whether a weight column was given."""
        return "weight" in self._edges.properties

    def number_of_vertices(self) -> int:
        """The vertices, isolated ones too."""
        return len(self._edges.labels.values)

    number_of_nodes = number_of_vertices

    def number_of_edges(self, directed_edges: bool = False) -> int:
        """An undirected edge counts once, unless `directed_edges`."""
        edges = self._edges
        if self._directed or directed_edges:
            return len(edges.sources)
        return int((edges.sources <= edges.destinations).sum())

    def nodes(self) -> Any:
        """The vertices, sorted."""
        edges = self._edges
        return edges.frame({"vertex": edges.labels_at(np.arange(len(edges.labels.values)))})[
            "vertex"
        ]

    def decompress_to_edgelist(self) -> Any:
        """`src` and `dst`, and any of `weight`, `edge_ids` and `edge_type_ids`."""
        edges = self._edges
        names = dict(zip(_PROPERTIES, ("weight", "edge_ids", "edge_type_ids"), strict=True))
        ends = {"src": edges.labels_at(edges.sources), "dst": edges.labels_at(edges.destinations)}
        return edges.frame(ends | {names[kind]: v for kind, v in edges.properties.items()})

    @property
    def _edges(self) -> Edges:
        if not self._loaded:
            raise InvalidValueError("The graph has no edges yet. Call from_cudf_edgelist first.")
        return self._loaded

    def _kept_rows(self, u: Array, v: Array, count: int, unordered: bool) -> Array:
        pairs = np.minimum(u, v) * count + np.maximum(u, v) if unordered else u * count + v
        return np.sort(np.unique(pairs, return_index=True)[1])


def edges_of(graph: Graph) -> Edges:
    return graph._edges  # noqa: SLF001


class MultiGraph(Graph):
    """A graph in which every row is an edge."""

    def __init__(self, directed: bool = False) -> None:
        super().__init__(directed=directed)

    def _kept_rows(self, u: Array, v: Array, count: int, unordered: bool) -> Array:
        return np.arange(len(u))


def _fits_int32(labels: Any) -> bool:
    """Return whether all labels do, since `vertices=` may add wider ones."""
    if label_lists.is_text(labels):
        return False
    values = label_lists.as_numpy(labels)
    return bool((values.astype(np.int32) == values).all())


def _one_column(name: Any) -> Any:
    if isinstance(name, list) and len(name) != 1:
        raise InvalidValueError(
            f"Vertices in several columns ({name!r}) are not supported. Join them into one."
        )
    return name[0] if isinstance(name, list) else name


def _property_columns(edge_attr: Any, *named: Any) -> dict[str, Any]:
    if edge_attr is not None:
        columns = edge_attr if isinstance(edge_attr, list) else [edge_attr]
        if len(columns) not in (1, 3) or named.count(None) < len(named):
            raise InvalidValueError(
                f"edge_attr={edge_attr!r} must be one column or [weight, edge_id, edge_type], "
                "and goes without weight=, edge_id= and edge_type=."
            )
        named = tuple(columns)
    return {kind: name for kind, name in zip(_PROPERTIES, named, strict=False) if name is not None}
