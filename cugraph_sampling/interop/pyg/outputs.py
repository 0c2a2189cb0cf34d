"""The engine's layers as one PyG sampler output: each type's edges, hop after hop."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch_geometric.sampler import HeteroSamplerOutput, SamplerOutput

from ...engine.devices import Array
from ...engine.grouping import group_by, spread
from ...engine.records import Layer, Nodes, Picks
from ...engine.topology import Topology
from ...graphs.tensors import to_tensor


def merged_hops(topology: Topology, layers: Sequence[Layer]) -> Picks:
    xp, hops = topology.device.xp, [layer.picks for layer in layers]
    types = np.arange(len(topology.schema.triples), dtype=np.uint16)
    with topology.device.activate():
        columns = [
            xp.concatenate([getattr(picks, name) for picks in hops])
            for name in ("rows", "neighbors", "edge_ids")
        ]
        if len(types) > 1 and len(hops) > 1:
            keys = xp.concatenate([spread(types, p.offsets, len(p.rows), xp) for p in hops])
            order = group_by(keys, len(types), xp)[0]
            columns = [column[order] for column in columns]
    return Picks(sum(picks.offsets for picks in hops), *columns)


def counts_per_hop(layers: Sequence[Layer], hops: int) -> tuple[list[Any], list[Any]]:
    """Per node type the seeds and each hop's new nodes, and per edge type each hop's edges."""
    reached = [layers[0].frontier, *(layer.reached for layer in layers[:hops] if layer.reached)]
    nodes = np.diff([np.diff(part.offsets) for part in reached], axis=0, prepend=0)
    edges = np.array([np.diff(layer.picks.offsets) for layer in layers])[:hops]
    return nodes.T.tolist(), edges.T.tolist()


def output_of(
    topology: Topology, typed: bool, nodes: Nodes, edges: Picks, counts: tuple[Any, Any]
) -> Any:
    def by_type(values: Any, offsets: Array, names: Sequence[Any]) -> Any:
        if values is None:
            return None
        parts = (
            values
            if isinstance(values, list)
            else to_tensor(values).split(np.diff(offsets).tolist())
        )
        return dict(zip(names, parts, strict=True)) if typed else parts[0]

    per_node = nodes.offsets, topology.schema.node_types
    per_edge = edges.offsets, topology.schema.triples
    return (HeteroSamplerOutput if typed else SamplerOutput)(
        node=by_type(nodes.ids, *per_node),
        row=by_type(edges.neighbors, *per_edge),
        col=by_type(edges.rows, *per_edge),
        edge=by_type(edges.edge_ids, *per_edge),
        batch=by_type(nodes.owners, *per_node),
        num_sampled_nodes=by_type(counts[0], *per_node),
        num_sampled_edges=by_type(counts[1], *per_edge),
    )
