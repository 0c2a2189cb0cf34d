"""Turn a frontier graph into a block, as in DGL."""

from typing import Any

import numpy as np

from ..engine.backends import backend_for
from ..engine.backends.protocol import Backend
from ..engine.devices import Array, to_host
from ..engine.errors import InvalidValueError
from ..engine.grouping import rows_in_groups
from ..engine.records import Layer, Nodes, Picks
from ..engine.renumbering import renumber
from ..engine.seeds import parse_nodes
from .block import Block, block_of
from .derived import ends_as_columns
from .graph import Graph, checked_graph


def to_block(
    g: Graph, dst_nodes: Any = None, include_dst_in_src: bool = True, src_nodes: Any = None
) -> Block:
    """The edges of `g`, in their order, as a block.

    `dst_nodes` default to the nodes that have an in-edge, sorted. The source nodes are `src_nodes`,
    or else the destination nodes followed by the edges' other ends. As in DGL, `edata[EID]` holds
    ids in `g`; for a sampled frontier, assign `frontier.edata[EID]` to get the original ones.
    """
    topology = checked_graph(g)._topology
    backend, device = backend_for(topology), topology.device
    sources, destinations = ends_as_columns(topology)
    if dst_nodes is None:
        targets = _sorted(renumber(backend, Nodes.none(topology.schema), [destinations])[0])
    else:
        targets = parse_nodes(topology, dst_nodes).nodes
    targets, rows = _all_within(backend, targets, destinations, "dst_nodes")
    if src_nodes is None:
        known = targets if include_dst_in_src else Nodes.none(topology.schema)
        reached, (neighbors,) = renumber(backend, known, [sources])
    else:
        given = parse_nodes(topology, src_nodes).nodes
        reached, neighbors = _all_within(backend, given, sources, "src_nodes")
    offsets = topology.edge_offsets
    with device.activate():
        ids = rows_in_groups(offsets, device.xp)
    return block_of(g, Layer(targets, Picks(offsets, rows, neighbors, ids), reached), "in", device)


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
            f"The {backend.topology.schema.node_types[t]!r} node {node} has an edge but is not in "
            f"{name}. Add it there, or drop its edges first."
        )
    return grown, rows
