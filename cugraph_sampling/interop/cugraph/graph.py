"""cuGraph's `Graph` and `MultiGraph`, as far as sampling needs them."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from ...core import draws
from ...core.aliases import CugraphFrame, CugraphSeries
from ...core.arguments import whole_number
from ...core.devices import Array, to_host
from ...core.errors import InvalidValueError
from ...core.ids import checked_ids
from ...core.keys import key_for
from ...core.sharing import cached_in
from ...graphs.build.columns import FrameReader, is_frame
from ...graphs.labels import lists as label_lists
from .batches import Vertices, vertex_column
from .edges import (
    ColumnName,
    ColumnNames,
    GraphKind,
    LoadedEdges,
    column_names,
    one_column,
    read_edges,
    series_of,
)

# cuGraph names the properties in two ways, and orders them so.
_STORED_NAMES = {"weight": "weight", "edge_id": "edge_ids", "edge_type": "edge_type_ids"}
_EDGELIST_NAMES = {"edge_id": "edge_id", "edge_type": "edge_type", "weight": "weights"}


class EdgeList(NamedTuple):
    edgelist_df: CugraphFrame
    weights: bool


class Graph:
    """A graph without parallel edges: of several rows that join the same nodes, the first stays."""

    def __init__(self, m_graph: object = None, directed: bool = False) -> None:
        if m_graph is not None:
            raise InvalidValueError(
                "Graph(m_graph) is not supported. Use Graph(directed=...) and from_cudf_edgelist."
            )
        self._directed = bool(directed)
        self._loaded: LoadedEdges | None = None
        self._names = ColumnNames("src", "dst", {})

    def from_cudf_edgelist(
        self,
        input_df: CugraphFrame,
        source: ColumnName = "source",
        destination: ColumnName = "destination",
        edge_attr: ColumnName | None = None,
        weight: ColumnName | None = None,
        edge_id: ColumnName | None = None,
        edge_type: ColumnName | None = None,
        renumber: bool = True,
        store_transposed: bool = False,
        symmetrize: bool | None = None,
        vertices: object = None,
        legacy_renum_only: bool = False,
    ) -> None:
        """Load a cuDF frame, which is sampled on the GPU, or any other, which is on the CPU.

        `edge_attr` is the weight's column, or those of `[weight, edge_id, edge_type]`.
        `symmetrize=False` says that an undirected graph's rows come in both directions. The
        options about renumbering and storage change nothing.
        """
        if self._loaded:
            raise InvalidValueError("The graph already has edges. Make a new one.")
        names = column_names(source, destination, edge_attr, weight, edge_id, edge_type)
        kind = GraphKind(self._directed, self.is_multigraph(), symmetrize)
        self._loaded, self._names = read_edges(input_df, names, kind, vertices), names

    def from_pandas_edgelist(
        self,
        pdf: CugraphFrame,
        source: ColumnName = "source",
        destination: ColumnName = "destination",
        edge_attr: ColumnName | None = None,
        weight: ColumnName | None = None,
        edge_id: ColumnName | None = None,
        edge_type: ColumnName | None = None,
        renumber: bool = True,
        vertices: object = None,
        **options: Any,
    ) -> None:
        """As `from_cudf_edgelist`, whose other options it takes by keyword."""
        columns = source, destination, edge_attr, weight, edge_id, edge_type
        self.from_cudf_edgelist(pdf, *columns, renumber, vertices=vertices, **options)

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
        return self._edges.num_vertices

    number_of_nodes = number_of_vertices

    def number_of_edges(self, directed_edges: bool = False) -> int:
        """An undirected edge counts once, unless `directed_edges`."""
        edges = self._edges
        if self._directed or directed_edges:
            return len(edges.kept) + len(edges.turned)
        with edges.device.activate():
            stored = edges.stored()
            return int((stored.sources <= stored.destinations).sum())

    def nodes(self) -> CugraphSeries:
        """The vertices, sorted."""
        edges = self._edges
        with edges.device.activate():
            labels = edges.labels_at(edges.device.xp.arange(edges.num_vertices))
            return series_of(labels, "vertex", edges.device)

    def select_random_vertices(
        self, random_state: int | None = None, num_vertices: int | None = None
    ) -> CugraphSeries:
        """A Series of distinct vertices, or of all, in random order."""
        edges, total = self._edges, self._edges.num_vertices
        count = total if num_vertices is None else whole_number(num_vertices, "num_vertices", 0)
        if count > total:
            raise InvalidValueError(
                f"num_vertices={count:,} is more than the graph has. Ask for at most {total:,}."
            )
        with edges.device.activate():
            positions = draws.distinct(key_for(random_state), count, total, edges.device.xp)
            return series_of(edges.labels_at(positions), None, edges.device)

    def out_degree(self, vertex_subset: Vertices | None = None) -> CugraphFrame:
        """A frame of `degree` and `vertex`, for these vertices or for all."""
        return self._degree_frame("sources", vertex_subset)

    def in_degree(self, vertex_subset: Vertices | None = None) -> CugraphFrame:
        """As `out_degree`, for incoming edges."""
        return self._degree_frame("destinations", vertex_subset)

    def decompress_to_edgelist(self, return_unrenumbered_edgelist: bool = True) -> CugraphFrame:
        """`src` and `dst`, and any of `weight`, `edge_ids` and `edge_type_ids`.

        Without `return_unrenumbered_edgelist`, the ends are internal ids, as in `edgelist`.
        """
        edges = self._edges
        name_of = edges.labels_at if return_unrenumbered_edgelist else self._internal_ids
        with edges.device.activate():
            u, v, rows = edges.stored()
            ends = {"src": name_of(u), "dst": name_of(v)}
            return edges.frame(ends | edges.properties_at(rows, _STORED_NAMES))

    def view_edge_list(self) -> CugraphFrame:
        """The loaded columns, if the graph is directed and not `renumbered`.

        Otherwise `decompress_to_edgelist` under the loaded names of the two ends, with each
        undirected edge once and its smaller end first.
        """
        edges, names = self._edges, self._names
        with edges.device.activate():
            if self._directed and not self.renumbered:
                every_row = edges.device.xp.arange(len(edges.sources))
                return self._edge_frame(names, edges.sources, edges.destinations, every_row)
            u, v, rows = edges.stored()
            shown = slice(None) if self._directed else edges.device.xp.flatnonzero(u <= v)
            names = names._replace(properties=_STORED_NAMES)
            return self._edge_frame(names, u[shown], v[shown], rows[shown])

    @property
    def edgelist(self) -> EdgeList | None:
        """None until edges are loaded. Its `weights` says whether they have any.

        Its `edgelist_df` has every loaded row: `src`, `dst`, and any of `edge_id`, `edge_type` and
        `weights`. The ends are internal ids if the graph is `renumbered`.
        """
        return self._make_edgelist() if self._loaded else None

    @property
    def renumbered(self) -> bool:
        """Whether the vertices are text, which `edgelist` holds as internal ids."""
        return self._loaded is not None and label_lists.is_text(self._loaded.labels.values)

    def lookup_internal_vertex_id(
        self, df: CugraphFrame, column_name: ColumnName | None = None
    ) -> CugraphSeries:
        """A Series of the ids that `edgelist` has for a Series or a frame's column of vertices."""
        edges = self._edges
        if column_name is not None and is_frame(df):
            df = FrameReader(df).attribute(one_column(column_name))
        with edges.device.activate():
            positions = edges.device.put(edges.labels.positions(vertex_column(df, "df"), "vertex"))
            return series_of(self._internal_ids(positions), None, edges.device)

    def unrenumber(
        self,
        df: CugraphFrame,
        column_name: ColumnName,
        preserve_order: bool = False,
        get_column_names: bool = False,
    ) -> CugraphFrame | tuple[CugraphFrame, Hashable]:
        """A copy of a frame, in order, with vertices in place of a column's internal ids.

        A column that holds vertices already, as all samples do, stays as it is. With
        `get_column_names`, the result is the frame and the column's name.
        """
        import narwhals as nw

        edges, name = self._edges, one_column(column_name)
        ids, frame = FrameReader(df).attribute(name), nw.from_native(df, eager_only=True).clone()
        if self.renumbered and ids.dtype.kind in "iuf":
            labels = edges.labels.at(to_host(checked_ids(ids, edges.num_vertices, "internal id")))
            column = nw.new_series(name, labels, nw.String, backend=frame.implementation)
            frame = frame.with_columns(column)
        return (frame.to_native(), name) if get_column_names else frame.to_native()

    @property
    def _edges(self) -> LoadedEdges:
        if not self._loaded:
            raise InvalidValueError("The graph has no edges yet. Call from_cudf_edgelist first.")
        return self._loaded

    def _internal_ids(self, positions: Array) -> Array:
        return positions.astype(np.int64) if self.renumbered else self._edges.labels_at(positions)

    @cached_in(lambda graph: edges_of(graph).cache)
    def _make_edgelist(self) -> EdgeList:
        edges = self._edges
        with edges.device.building():
            ends = {"src": edges.sources, "dst": edges.destinations}
            columns = {name: self._internal_ids(positions) for name, positions in ends.items()}
            every_row = edges.device.xp.arange(len(edges.sources))
            columns |= edges.properties_at(every_row, _EDGELIST_NAMES)
            return EdgeList(edges.frame(columns), self.is_weighted())

    def _edge_frame(self, names: ColumnNames, u: Array, v: Array, rows: Array) -> CugraphFrame:
        edges = self._edges
        ends: dict[Hashable, Array] = {
            names.source: edges.labels_at(u),
            names.destination: edges.labels_at(v),
        }
        # The ends come first, and win over a property that would take their name.
        return edges.frame({**ends, **edges.properties_at(rows, names.properties), **ends})

    def _degree_frame(self, end: str, subset: Vertices | None) -> CugraphFrame:
        edges = self._edges
        with edges.device.activate():
            if subset is None:
                positions = edges.device.xp.arange(edges.num_vertices)
            else:
                asked = vertex_column(subset, "vertex_subset")
                positions = edges.device.put(edges.labels.positions(asked, "vertex"))
            degrees = edges.as_vertices(edges.degrees(end)[positions])
            return edges.frame({"degree": degrees, "vertex": edges.labels_at(positions)})


def edges_of(graph: Graph) -> LoadedEdges:
    return graph._edges  # noqa: SLF001


class MultiGraph(Graph):
    """A graph in which every row is an edge."""

    def __init__(self, directed: bool = False) -> None:
        super().__init__(directed=directed)
