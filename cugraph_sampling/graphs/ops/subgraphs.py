"""Make the subgraph among some nodes, or the block of a graph's edges."""

import numpy as np

from ...core.aliases import NodesLike
from ...core.devices import Array, to_host
from ...core.errors import InvalidValueError
from ...core.grouping import offsets_of, rows_in_groups, to_global
from ...engine.backends.protocol import Backend
from ...engine.batch import Batch, Layer, Nodes, Picks
from ...engine.hops import relabel_columns
from ...engine.plan import backend_for
from ...engine.seeds import parse_nodes
from ...engine.snapshot import Snapshot
from ..contents import BlockData, GraphData
from .derived import blocks_of, ends_as_columns, induced, with_edges


def among_nodes(
    graph: GraphData, nodes: NodesLike, relabel_nodes: bool, store_ids: bool
) -> GraphData:
    snapshot = graph.snapshot
    seeds, device, xp = parse_nodes(snapshot, nodes), snapshot.device, snapshot.device.xp
    if seeds.repeats:
        raise InvalidValueError("A subgraph's nodes must be distinct. Pass them through unique().")
    chosen = Nodes(device.put(seeds.nodes.ids), seeds.nodes.offsets)
    edges = backend_for(snapshot).induce(chosen)
    with device.activate():
        order = xp.argsort(to_global(edges.edge_ids, edges.offsets, snapshot.edge_offsets, xp))
        edges = edges.taken(order, edges.offsets)
    mirrors = graph.mirrors.among(edges.edge_ids, edges.offsets)
    if relabel_nodes:
        return induced(graph, chosen, edges, device, store_ids, mirrors)
    return with_edges(graph, edges.edge_ids, edges.offsets, store_ids, mirrors)


def as_block(
    graph: GraphData,
    dst_nodes: NodesLike | None,
    src_nodes: NodesLike | None,
    include_dst_in_src: bool,
) -> BlockData:
    snapshot, backend, device = graph.snapshot, backend_for(graph.snapshot), graph.device
    if dst_nodes is None:
        used = ends_as_columns(snapshot)[1:]
        targets = _sorted(relabel_columns(backend, Nodes.none(snapshot.schema), used)[0])
    else:
        targets = parse_nodes(snapshot, dst_nodes).nodes
        snapshot = _into_types_of(graph, targets)
    sources, destinations = ends_as_columns(snapshot)
    targets, rows = _all_within(backend, targets, destinations, "dst_nodes")
    if src_nodes is None:
        known = targets if include_dst_in_src else Nodes.none(snapshot.schema)
        reached, (neighbors,) = relabel_columns(backend, known, [sources])
    else:
        given = parse_nodes(snapshot, src_nodes).nodes
        reached, neighbors = _all_within(backend, given, sources, "src_nodes")
    offsets = snapshot.edge_offsets
    with device.activate():
        ids = rows_in_groups(offsets, device.xp)
    layer = Layer(targets, Picks(offsets, rows, neighbors, ids), reached)
    layer.picks.is_ordered = False
    (block,) = blocks_of(graph, Batch(snapshot, "in", [layer]))
    block.has_prefix = bool(include_dst_in_src and src_nodes is None) or _starts(reached, targets)
    return block


def _starts(nodes: Nodes, firsts: Nodes) -> bool:
    """Return whether each type's `nodes` start with its `firsts`."""
    by_type = (np.split(to_host(one.ids), one.offsets[1:-1]) for one in (nodes, firsts))
    return all(np.array_equal(ids[: len(own)], own) for ids, own in zip(*by_type, strict=True))


def _into_types_of(graph: GraphData, nodes: Nodes) -> Snapshot:
    """Keep the edge types that end at a type of `nodes`. They stay whole, so their ids hold."""
    counts = np.diff(graph.snapshot.edge_offsets)
    unnamed = np.diff(nodes.offsets)[graph.schema.ends("out")[1]] == 0
    if not counts[unnamed].any():
        return graph.snapshot
    offsets = offsets_of(np.where(unnamed, 0, counts))
    return with_edges(graph, rows_in_groups(offsets, np), offsets, store_ids=False).snapshot


def _sorted(nodes: Nodes) -> Nodes:
    groups = np.split(to_host(nodes.ids), nodes.offsets[1:-1])
    return Nodes(np.concatenate([np.sort(group) for group in groups]), nodes.offsets)


def _all_within(
    backend: Backend, nodes: Nodes, column: tuple[Nodes, Array], name: str
) -> tuple[Nodes, Array]:
    grown, (rows,) = relabel_columns(backend, nodes, [column])
    if len(extra := np.flatnonzero(np.diff(grown.offsets) > np.diff(nodes.offsets))):
        t = extra[0]
        node = to_host(grown.ids)[grown.offsets[t] + np.diff(nodes.offsets)[t]]
        raise InvalidValueError(
            f"The {backend.snapshot.schema.node_types[t]!r} node {node} has an edge but is not in "
            f"{name}. Add it there, or drop its edges first."
        )
    return grown, rows
