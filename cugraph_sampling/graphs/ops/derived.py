"""Make a graph from checked parts of another. Features are gathered on first access."""

from typing import Any

from ...core.devices import Array, Device
from ...core.grouping import to_global
from ...engine.backends import backend_for
from ...engine.records import Nodes, Picks
from ...engine.renumbering import renumber
from ...engine.snapshot import Snapshot
from ..features.sets import FeatureSet
from ..graph import Graph


def ends_as_columns(topology: Snapshot, owners: Array | None = None) -> list[tuple[Nodes, Array]]:
    ends = zip(topology.ends("out"), topology.schema.ends("out"), strict=True)
    return [(Nodes(ids, topology.edge_offsets, owners), types) for ids, types in ends]


def compacted(
    graphs: list[Graph], known: Nodes, store_ids: bool = True, owners: list[Array] | None = None
) -> tuple[list[Graph], Nodes]:
    """The graphs over the nodes that they use; with `owners` per edge, a node once per owner."""
    columns = [
        column
        for number, g in enumerate(graphs)
        for column in ends_as_columns(g._topology, owners[number] if owners else None)
    ]
    nodes, rows = renumber(backend_for(graphs[0]._topology), known, columns)
    return [
        _over(g, nodes, (sources, destinations), g._edge_features.to(g._device), store_ids)
        for g, sources, destinations in zip(graphs, rows[::2], rows[1::2], strict=True)
    ], nodes


def induced(
    graph: Graph, nodes: Nodes, edges: Picks, device: Device, store_ids: bool = True
) -> Graph:
    """The graph of `nodes` and of the in-edges that an engine step found among them."""
    features = graph._edge_features.select(edges.edge_ids, edges.offsets, device, store_ids)
    return _over(graph, nodes, (edges.neighbors, edges.rows), features, store_ids)


def _over(
    graph: Graph, nodes: Nodes, ends: tuple[Array, Array], edges: FeatureSet, store_ids: bool
) -> Graph:
    return Graph(
        Snapshot(graph._schema, nodes.offsets, edges.offsets, *ends, edges.device),
        graph._node_features.select(nodes.ids, nodes.offsets, edges.device, store_ids),
        edges,
        graph._labels and graph._labels.select(nodes),
        graph._reverse_etypes,
        graph._library,
    )


def with_edges(graph: Graph, ids: Array, offsets: Array, store_ids: bool) -> Graph:
    """The same nodes, with the edges `ids`, which are grouped by type."""
    topology = graph._topology
    with topology.device.activate():
        flat = to_global(ids, offsets, topology.edge_offsets, topology.device.xp)
        ends = topology.sources[flat], topology.destinations[flat]
    return with_ends(
        graph, ends, graph._edge_features.select(ids, offsets, graph._device, store_ids)
    )


def with_ends(graph: Graph, ends: tuple[Array, Array], edges: FeatureSet) -> Graph:
    """The same nodes with other edges, on the device of `edges`."""
    offsets = graph._topology.node_offsets, edges.offsets
    topology = Snapshot(graph._schema, *offsets, *ends, edges.device)
    return graph._remade(topology, graph._node_features.seen_from(edges.device), edges)


def without_features(graph: Graph, copy_ndata: bool, copy_edata: bool) -> Graph:
    if copy_ndata and copy_edata:
        return graph
    nodes, edges = graph._node_features, graph._edge_features
    features = nodes if copy_ndata else nodes.emptied(), edges if copy_edata else edges.emptied()
    return graph._remade(graph._topology, *features)


def placed(graph: Graph, device: Any) -> Graph:
    return graph if device is None else graph.to(device)
