"""Subgraphs by nodes or by edges, as in DGL."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..engine.backends import backend_for
from ..engine.devices import Array, Device
from ..engine.errors import InvalidValueError
from ..engine.grouping import to_global
from ..engine.records import Nodes, Picks
from ..engine.seeds import parse_edges, parse_nodes
from ..engine.subgraphs import no_nodes, renumber
from ..engine.topology import Topology
from .features import FeatureSet
from .graph import Graph, checked_graph


def node_subgraph(
    graph: Graph,
    nodes: Any,
    *,
    relabel_nodes: bool = True,
    store_ids: bool = True,
    output_device: Any = None,
) -> Graph:
    """The nodes, in the order given, and all edges among them, in their original order.

    `nodes` are positions or a mask, or a dict of them by type. `NID` and `EID` hold the original
    ids, and features are gathered on first access.
    """
    topology = checked_graph(graph)._topology
    seeds, device, xp = parse_nodes(topology, nodes), topology.device, topology.device.xp
    if seeds.repeats:
        raise InvalidValueError("A subgraph's nodes must be distinct. Pass them through unique().")
    chosen = Nodes(device.put(seeds.nodes.ids), seeds.nodes.offsets)
    edges = backend_for(topology).induce(chosen)
    with device.activate():
        order = xp.argsort(to_global(edges.edge_ids, edges.offsets, topology.edge_offsets, xp))
        edges = Picks(
            edges.offsets, edges.rows[order], edges.neighbors[order], edges.edge_ids[order]
        )
    if relabel_nodes:
        return placed(induced(graph, chosen, edges, device, store_ids), output_device)
    return placed(with_edges(graph, edges.edge_ids, edges.offsets, store_ids), output_device)


def edge_subgraph(
    graph: Graph,
    edges: Any,
    *,
    relabel_nodes: bool = True,
    store_ids: bool = True,
    output_device: Any = None,
) -> Graph:
    """The edges, in the order given, and their ends; with `relabel_nodes=False`, all nodes.

    `edges` are ids or a mask, or a dict of them by type.
    """
    ids, offsets = parse_edges(checked_graph(graph)._topology, edges)
    result = with_edges(graph, graph._device.put(ids), offsets, store_ids)
    if relabel_nodes:
        (result,) = compacted([result], no_nodes(backend_for(graph._topology)), store_ids)[0]
    return placed(result, output_device)


def compact_graphs(
    graphs: Graph | Sequence[Graph],
    always_preserve: Any = None,
    copy_ndata: bool = True,
    copy_edata: bool = True,
) -> Any:
    """Drop the nodes that have no edge in any of `graphs`, and number the rest alike in all.

    `ndata[NID]` holds the original ids. One graph gives one graph, and a list gives a list.
    """
    several = isinstance(graphs, Sequence)
    given = [checked_graph(g) for g in (graphs if isinstance(graphs, Sequence) else [graphs])]
    if not given:
        return []
    if (
        len({(g._schema.node_types, g._topology.node_offsets.tobytes(), g._device) for g in given})
        > 1
    ):
        raise InvalidValueError(
            "The graphs must have the same nodes and device. Give each the same num_nodes_dict."
        )
    backend = backend_for(given[0]._topology)
    known = no_nodes(backend)
    if always_preserve is not None:
        kept = parse_nodes(backend.topology, always_preserve).nodes
        known = renumber(backend, known, [(kept, np.arange(len(kept.offsets) - 1))])[0]
    results = compacted([without_features(g, copy_ndata, copy_edata) for g in given], known)[0]
    return results if several else results[0]


def ends_as_columns(topology: Topology, owners: Array | None = None) -> list[tuple[Nodes, Array]]:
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
        Topology(graph._schema, nodes.offsets, edges.offsets, *ends, edges.device),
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
    return Graph(
        Topology(graph._schema, graph._topology.node_offsets, edges.offsets, *ends, edges.device),
        graph._node_features.to(edges.device),
        edges,
        graph._labels,
        graph._reverse_etypes,
        graph._library,
    )


def without_features(graph: Graph, copy_ndata: bool, copy_edata: bool) -> Graph:
    if copy_ndata and copy_edata:
        return graph
    nodes, edges = graph._node_features, graph._edge_features
    features = nodes if copy_ndata else nodes.emptied(), edges if copy_edata else edges.emptied()
    return Graph(graph._topology, *features, graph._labels, graph._reverse_etypes, graph._library)


def placed(graph: Graph, device: Any) -> Graph:
    return graph if device is None else graph.to(device)
