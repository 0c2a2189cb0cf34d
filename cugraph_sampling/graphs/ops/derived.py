"""Make a graph from checked parts of another. Features are gathered on first access."""

from ...core.devices import Array, Device, device_of
from ...core.grouping import to_global
from ...engine.backends.protocol import Backend
from ...engine.batch import Batch, Nodes, Picks
from ...engine.hops import relabel_columns
from ...engine.plan import backend_for
from ...engine.snapshot import Snapshot
from ..contents import BlockData, GraphData
from ..features.mirrors import NO_MIRRORS, Mirrors
from ..features.sets import FeatureSet, Selection


def ends_as_columns(snapshot: Snapshot, owners: Array | None = None) -> list[tuple[Nodes, Array]]:
    """Return the sources and the destinations in the form that `relabel_columns` takes."""
    ends = zip(snapshot.ends("out"), snapshot.schema.ends("out"), strict=True)
    return [(Nodes(ids, snapshot.edge_offsets, owners), types) for ids, types in ends]


def compacted(
    graphs: list[GraphData],
    known: Nodes,
    store_ids: bool = True,
    owners: list[Array] | None = None,
    backend: Backend | None = None,
) -> tuple[list[GraphData], Nodes]:
    """Keep only the nodes that the graphs use. With `owners` per edge, keep one for each owner.

    `backend` may be that of a lasting graph with the same nodes, which has its tables ready.
    """
    columns = [
        column
        for number, graph in enumerate(graphs)
        for column in ends_as_columns(graph.snapshot, owners[number] if owners else None)
    ]
    nodes, rows = relabel_columns(backend or backend_for(graphs[0].snapshot), known, columns)
    return [
        _over(graph, nodes, (u, v), graph.edge_features.to(graph.device), store_ids)
        for graph, u, v in zip(graphs, rows[::2], rows[1::2], strict=True)
    ], nodes


def induced(
    graph: GraphData,
    nodes: Nodes,
    edges: Picks,
    device: Device,
    store_ids: bool = True,
    mirrors: Mirrors = NO_MIRRORS,
) -> GraphData:
    """Return the graph of `nodes` and of the in-edges that the engine found among them."""
    features = Selection(
        graph.edge_features, edges.edge_ids, edges.offsets, device, store_ids, mirrors=mirrors
    )
    return _over(graph, nodes, (edges.neighbors, edges.rows), features, store_ids)


def _over(
    graph: GraphData, nodes: Nodes, ends: tuple[Array, Array], edges: FeatureSet, store_ids: bool
) -> GraphData:
    naming = graph.snapshot.naming._replace(labels=graph.labels and graph.labels.select(nodes))
    return GraphData(
        Snapshot(graph.schema, nodes.offsets, edges.offsets, ends, edges.device, naming),
        Selection(graph.node_features, nodes.ids, nodes.offsets, edges.device, store_ids),
        edges,
    )


def with_edges(
    graph: GraphData, ids: Array, offsets: Array, store_ids: bool, mirrors: Mirrors = NO_MIRRORS
) -> GraphData:
    """Return the same nodes with the edges `ids`, which are grouped by type and have `mirrors`."""
    snapshot, device = graph.snapshot, graph.device
    with device.activate():
        flat = device.put(to_global(ids, offsets, snapshot.edge_offsets, device_of(ids).xp))
        ids = device.put(ids)
        ends = snapshot.sources[flat], snapshot.destinations[flat]
    edges = Selection(graph.edge_features, ids, offsets, device, store_ids, mirrors=mirrors)
    return with_ends(graph, ends, edges)


def with_ends(graph: GraphData, ends: tuple[Array, Array], edges: FeatureSet) -> GraphData:
    """Return the same nodes with other edges, on the device of `edges`."""
    snapshot = graph.snapshot.with_edges(ends, edges.offsets, edges.device)
    return GraphData(snapshot, graph.node_features.seen_from(edges.device), edges)


def without_features(graph: GraphData, copy_ndata: bool, copy_edata: bool) -> GraphData:
    if copy_ndata and copy_edata:
        return graph
    nodes, edges = graph.node_features, graph.edge_features
    return GraphData(
        graph.snapshot,
        nodes.copy() if copy_ndata else nodes.emptied(),
        edges.copy() if copy_edata else edges.emptied(),
    )


def on_device(graph: GraphData, device: Device) -> GraphData:
    features = graph.node_features.to(device), graph.edge_features.to(device)
    result = GraphData(graph.snapshot.to(device), *features)
    result.prepared = graph.prepared
    return result


def blocks_of(graph: GraphData, batch: Batch) -> list[BlockData]:
    """View a relabeled batch as blocks, the outermost first."""
    schema = graph.schema.turned if batch.direction == "out" else graph.schema
    nodes, device, blocks = graph.node_features, batch.snapshot.device, []
    for layer in reversed(batch.layers):
        picks, inner, outer = layer.picks, layer.frontier, layer.reached
        assert outer is not None
        sources = Selection(
            nodes, outer.ids, outer.offsets, device, owners=outer.owners, serves_one_batch=True
        )
        destinations = Selection(
            nodes, inner.ids, inner.offsets, device, owners=inner.owners, serves_one_batch=True
        )
        edges = Selection(
            graph.edge_features, picks.stored_edge_ids, picks.offsets, device, serves_one_batch=True
        )
        blocks.append(BlockData(schema, device, picks, sources, destinations, edges))
    return blocks
