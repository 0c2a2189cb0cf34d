"""Subgraphs by nodes or by edges, and blocks made from graphs, as in DGL."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.devices import Array, to_host
from ...core.errors import InvalidValueError
from ...core.grouping import rows_in_groups, to_global
from ...engine.backends.protocol import Backend
from ...engine.batch import Batch, Layer, Nodes, Picks
from ...engine.hops import renumber
from ...engine.plan import backend_for
from ...engine.seeds import parse_edges, parse_nodes
from ...engine.snapshot import Snapshot
from ..block import Block, block_data, blocks_of
from ..contents import GraphData
from ..graph import Graph, data_of
from .derived import compacted, ends_as_columns, handed_out, induced, with_edges, without_features
from .transforms import without_edges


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
    data = data_of(graph)
    snapshot = data.snapshot
    seeds, device, xp = parse_nodes(snapshot, nodes), snapshot.device, snapshot.device.xp
    if seeds.repeats:
        raise InvalidValueError("A subgraph's nodes must be distinct. Pass them through unique().")
    chosen = Nodes(device.put(seeds.nodes.ids), seeds.nodes.offsets)
    edges = backend_for(snapshot).induce(chosen)
    with device.activate():
        order = xp.argsort(to_global(edges.edge_ids, edges.offsets, snapshot.edge_offsets, xp))
        edges = edges.taken(order, edges.offsets)
    if relabel_nodes:
        return handed_out(induced(data, chosen, edges, device, store_ids), output_device)
    return handed_out(with_edges(data, edges.edge_ids, edges.offsets, store_ids), output_device)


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
    data = data_of(graph)
    ids, offsets = parse_edges(data.snapshot, edges)
    result = with_edges(data, ids, offsets, store_ids)
    if relabel_nodes:
        (result,) = compacted([result], Nodes.none(data.schema), store_ids)[0]
    return handed_out(result, output_device)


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
    given = [data_of(g) for g in (graphs if isinstance(graphs, Sequence) else [graphs])]
    if not given:
        return []
    node_sets = {(g.schema.node_types, g.snapshot.node_offsets.tobytes()) for g in given}
    if len(node_sets) > 1 or len({g.device for g in given}) > 1:
        raise InvalidValueError(
            "The graphs must have the same nodes and device. Give each the same num_nodes_dict."
        )
    backend = backend_for(given[0].snapshot)
    known = Nodes.none(backend.snapshot.schema)
    if always_preserve is not None:
        kept = parse_nodes(backend.snapshot, always_preserve).nodes
        known = renumber(backend, known, [(kept, np.arange(len(kept.offsets) - 1))])[0]
    results = compacted([without_features(g, copy_ndata, copy_edata) for g in given], known)[0]
    return list(map(Graph, results)) if several else Graph(results[0])


def to_block(
    g: Graph, dst_nodes: Any = None, include_dst_in_src: bool = True, src_nodes: Any = None
) -> Block:
    """The edges of `g`, in their order, as a block.

    `dst_nodes` default to the nodes that have an in-edge, sorted. The source nodes are `src_nodes`,
    or else the destination nodes followed by the edges' other ends. As in DGL, `edata[EID]` holds
    ids in `g`; for a sampled frontier, assign `frontier.edata[EID]` to get the original ones.
    Edges into a type that has no `dst_nodes` are dropped.
    """
    graph = data_of(g)
    snapshot, backend, device = graph.snapshot, backend_for(graph.snapshot), graph.device
    if dst_nodes is None:
        used = ends_as_columns(snapshot)[1:]
        targets = _sorted(renumber(backend, Nodes.none(snapshot.schema), used)[0])
    else:
        targets = parse_nodes(snapshot, dst_nodes).nodes
        snapshot = _into_types_of(graph, targets)
    sources, destinations = ends_as_columns(snapshot)
    targets, rows = _all_within(backend, targets, destinations, "dst_nodes")
    if src_nodes is None:
        known = targets if include_dst_in_src else Nodes.none(snapshot.schema)
        reached, (neighbors,) = renumber(backend, known, [sources])
    else:
        given = parse_nodes(snapshot, src_nodes).nodes
        reached, neighbors = _all_within(backend, given, sources, "src_nodes")
    offsets = snapshot.edge_offsets
    with device.activate():
        ids = rows_in_groups(offsets, device.xp)
    layer = Layer(targets, Picks(offsets, rows, neighbors, ids), reached)
    layer.picks.is_ordered = False
    (block,) = blocks_of(graph, Batch(snapshot, "in", [layer]))
    block_data(block).has_prefix = bool(include_dst_in_src) and src_nodes is None
    return block


def _into_types_of(graph: GraphData, nodes: Nodes) -> Snapshot:
    """Keep the edge types that end at a type of `nodes`. They stay whole, so their ids hold."""
    counts = np.diff(graph.snapshot.edge_offsets)
    unnamed = np.diff(nodes.offsets)[graph.schema.ends("out")[1]] == 0
    dropped = {t: np.arange(counts[t]) for t in np.flatnonzero(unnamed & (counts > 0)).tolist()}
    return (without_edges(graph, dropped, store_ids=False) if dropped else graph).snapshot


def _sorted(nodes: Nodes) -> Nodes:
    groups = np.split(to_host(nodes.ids), nodes.offsets[1:-1])
    return Nodes(np.concatenate([np.sort(group) for group in groups]), nodes.offsets)


def _all_within(
    backend: Backend, nodes: Nodes, column: tuple[Nodes, Array], name: str
) -> tuple[Nodes, Array]:
    grown, (rows,) = renumber(backend, nodes, [column])
    if len(extra := np.flatnonzero(np.diff(grown.offsets) > np.diff(nodes.offsets))):
        t = extra[0]
        node = to_host(grown.ids)[grown.offsets[t] + np.diff(nodes.offsets)[t]]
        raise InvalidValueError(
            f"The {backend.snapshot.schema.node_types[t]!r} node {node} has an edge but is not in "
            f"{name}. Add it there, or drop its edges first."
        )
    return grown, rows
