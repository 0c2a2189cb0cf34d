"""Subgraphs by nodes or by edges, as in DGL."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..engine.backends import backend_for
from ..engine.errors import InvalidValueError
from ..engine.grouping import to_global
from ..engine.records import Nodes, Picks
from ..engine.renumbering import renumber
from ..engine.seeds import parse_edges, parse_nodes
from .derived import compacted, induced, placed, with_edges, without_features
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
        (result,) = compacted([result], Nodes.none(graph._schema), store_ids)[0]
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
    node_sets = {(g._schema.node_types, g._topology.node_offsets.tobytes()) for g in given}
    if len(node_sets) > 1 or len({g._device for g in given}) > 1:
        raise InvalidValueError(
            "The graphs must have the same nodes and device. Give each the same num_nodes_dict."
        )
    backend = backend_for(given[0]._topology)
    known = Nodes.none(backend.topology.schema)
    if always_preserve is not None:
        kept = parse_nodes(backend.topology, always_preserve).nodes
        known = renumber(backend, known, [(kept, np.arange(len(kept.offsets) - 1))])[0]
    results = compacted([without_features(g, copy_ndata, copy_edata) for g in given], known)[0]
    return results if several else results[0]
