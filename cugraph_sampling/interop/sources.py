"""Build a graph from SciPy's, NetworkX's, PyG's or cuGraph's."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..core.errors import InvalidTypeError, InvalidValueError
from ..core.ids import is_tensor
from ..core.schema import DEFAULT_EDGE_TYPE, DEFAULT_NODE_TYPE
from ..engine.snapshot import Naming
from ..graphs.build.arrays import graph, heterograph
from ..graphs.build.columns import label_list
from ..graphs.build.tables import from_edgelist
from ..graphs.graph import Graph, data_of
from ..graphs.labels.lookup import Labels, NodeLabels


def from_scipy(
    sp_mat: Any, eweight_name: str | None = None, idtype: Any = None, device: Any = None
) -> Graph:
    """An edge from row to column per stored value, which `eweight_name` keeps, as in DGL."""
    if not hasattr(sp_mat, "tocoo") or sp_mat.shape != sp_mat.shape[:1] * 2:
        raise InvalidValueError(
            f"from_scipy takes a square sparse matrix, not a {type(sp_mat).__name__} of shape "
            f"{getattr(sp_mat, 'shape', None)}. For two node types, pass its rows and columns to "
            "heterograph."
        )
    cells = sp_mat.tocoo()
    g = graph((cells.row, cells.col), sp_mat.shape[0])
    if eweight_name is not None:
        g.edata[eweight_name] = cells.data.copy()
    return g if device is None else g.to(device)


def from_networkx(
    nx_graph: Any,
    node_attrs: Sequence[str] | None = None,
    edge_attrs: Sequence[str] | None = None,
    edge_id_attr_name: str | None = None,
    idtype: Any = None,
    device: Any = None,
) -> Graph:
    """As in DGL: nodes in sorted order, and an undirected edge in both directions.

    Integer or text nodes are kept as labels. `edge_id_attr_name` names an attribute that orders
    the edges.
    """
    if not hasattr(nx_graph, "to_directed"):
        raise InvalidTypeError(f"Expected a NetworkX graph, not a {type(nx_graph).__name__}.")
    try:
        nodes = sorted(nx_graph.nodes)
    except TypeError:
        raise InvalidTypeError(
            "The nodes cannot be sorted. Relabel them with convert_node_labels_to_integers."
        ) from None
    position = {node: at for at, node in enumerate(nodes)}
    rows = [((u, v), data) for u, v, data in nx_graph.to_directed(as_view=True).edges(data=True)]
    if edge_id_attr_name is not None:
        rows = [rows[at] for at in np.argsort(_attribute(rows, edge_id_attr_name), kind="stable")]
    g = graph(tuple([position[ends[end]] for ends, _ in rows] for end in (0, 1)), len(nodes))
    if all(isinstance(node, str | int | np.integer) and node is not True for node in nodes):
        labels = NodeLabels([Labels(label_list(nodes, "The nodes")[0])])
        data_of(g).snapshot.naming = Naming(labels)  # nothing else has seen this graph yet
    for name in _names(node_attrs):
        g.ndata[name] = _attribute(((node, nx_graph.nodes[node]) for node in nodes), name)
    for name in _names(edge_attrs):
        g.edata[name] = _attribute(rows, name)
    return g if device is None else g.to(device)


def _names(given: Sequence[str] | None) -> Sequence[str]:
    return [given] if isinstance(given, str) else given or ()


def _attribute(items: Iterable[tuple[Any, Any]], name: str) -> Any:
    values = []
    for item, attributes in items:
        if name not in attributes:
            raise InvalidValueError(f"{item!r} has no attribute {name!r}. Give it one.")
        values.append(attributes[name])
    if any(isinstance(value, str) for value in values):  # NumPy would make text of the rest
        return np.fromiter(values, object, len(values))
    try:
        return np.array(values)
    except ValueError:
        raise InvalidValueError(
            f"The values of the attribute {name!r} differ in shape. Pad them to one."
        ) from None


def from_pyg(data: Any) -> Graph:
    """A `Data` or `HeteroData`'s structure, copied, and its node and edge tensors, shared."""
    if not hasattr(data, "node_stores"):
        raise InvalidTypeError(
            f"Expected a PyG Data or HeteroData, not a {type(data).__name__}. "
            "Feature and graph stores are not supported."
        )
    if hasattr(data, "edge_types"):
        nodes, edges = dict(data.node_items()), dict(data.edge_items())
    else:
        nodes = {DEFAULT_NODE_TYPE: data._store}
        edges = {(DEFAULT_NODE_TYPE, DEFAULT_EDGE_TYPE, DEFAULT_NODE_TYPE): data._store}
    for triple, store in edges.items():
        if "edge_index" not in store and ("adj_t" in store or "adj" in store):
            raise InvalidValueError(f"{triple!r} has a sparse adjacency. Give it an edge_index.")
    counts = {ntype: store.num_nodes for ntype, store in nodes.items()}
    g = heterograph(
        {triple: store.get("edge_index", ((), ())) for triple, store in edges.items()},
        {ntype: count for ntype, count in counts.items() if count is not None},
    )
    for ntype in g.ntypes:
        if (store := nodes.get(ntype)) is not None:
            _share(store, store.is_node_attr, g.nodes[ntype].data, g.num_nodes(ntype))
    for triple, store in edges.items():
        _share(store, store.is_edge_attr, g.edges[triple].data, g.num_edges(triple))
    return g


def _share(store: Any, belongs: Any, features: Any, count: int) -> None:
    for name, values in store.items():
        is_array = is_tensor(values) or isinstance(values, np.ndarray)
        if not is_array or ("index" in name and values.ndim > 1):  # those hold pairs, by column
            continue
        if belongs(name) and len(values) == count:
            features[name] = values


def from_cugraph(G: Any) -> Graph:
    """A cuGraph graph, with its edge types, and its `weight` and `edge_ids` as `edata`.

    An undirected graph gives both directions. Edge ids follow cuGraph's storage order.
    """
    if not hasattr(G, "decompress_to_edgelist"):
        raise InvalidTypeError(f"Expected a cugraph.Graph with edges, not a {type(G).__name__}.")
    frame = G.decompress_to_edgelist()
    return from_edgelist(
        frame,
        "src",
        "dst",
        "edge_type_ids" if "edge_type_ids" in frame.columns else None,
        edge_attrs=[name for name in ("weight", "edge_ids") if name in frame.columns],
        nodes=G.nodes().sort_values(),
    )
