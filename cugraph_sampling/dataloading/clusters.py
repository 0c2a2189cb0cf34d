"""Cluster-GCN (Chiang et al., 2019): subgraphs made of whole parts of a partition."""

from pathlib import Path
from typing import Any

import numpy as np

from ..engine.arguments import one_of, whole_number
from ..engine.backends import backend_for
from ..engine.devices import HOST, Array
from ..engine.errors import InvalidValueError
from ..engine.grouping import group_by
from ..engine.ids import host_ids
from ..engine.seeds import by_node_type
from ..engine.topology import Topology
from ..graphs.graph import Graph, checked_graph
from ..graphs.lazy import FeatureNames
from .metis import metis_parts
from .subgraph import SubgraphSampler, as_positions, subgraph_of


class ClusterGCNSampler(SubgraphSampler):
    """`sample(g, part_ids)` gives the subgraph induced by those of the `k` parts, as in DGL.

    `partition` gives each node's part, or a dict of those by node type. Without it, METIS (the
    `metis` extra) cuts the graph, taken as undirected; `balance_edges` balances degrees instead of
    node counts. `cache_path` keeps that cut in a NumPy file, which only this graph can reuse.
    """

    def __init__(
        self,
        g: Graph,
        k: int,
        cache_path: str | Path | None = None,
        balance_ntypes: Any = None,
        balance_edges: bool = False,
        mode: str = "k-way",
        prefetch_ndata: FeatureNames = None,
        prefetch_edata: FeatureNames = None,
        output_device: Any = None,
        *,
        partition: Any = None,
        backend: str | None = None,
    ) -> None:
        super().__init__(prefetch_ndata, prefetch_edata, output_device, backend=backend)
        topology, self.k = checked_graph(g)._topology, whole_number(k, "k", least=1)
        if self.k > max(topology.num_nodes, 1):
            raise InvalidValueError(
                f"k={k} exceeds the {topology.num_nodes:,} nodes. Use fewer parts."
            )
        if balance_ntypes is not None:
            raise InvalidValueError("balance_ntypes is not supported. Pass your own partition=.")
        if partition is None:
            options = self.k, bool(balance_edges), one_of(mode, "mode", ("k-way", "recursive"))
            parts = metis_parts(topology.to(HOST), options, cache_path)
        else:
            parts = _given_parts(topology, partition, self.k)
        self._members, self._offsets = group_by(parts, self.k, np)
        self._node_offsets = topology.node_offsets

    def sample(self, g: Graph, partition_ids: Any) -> Graph:
        graph = checked_graph(g)
        if not np.array_equal(graph._topology.node_offsets, self._node_offsets):
            raise InvalidValueError(
                "The partition is of another graph. Make a sampler for this one."
            )
        parts = dict.fromkeys(host_ids(partition_ids, self.k, "part").tolist())
        groups = [self._members[self._offsets[part] : self._offsets[part + 1]] for part in parts]
        nodes = as_positions(graph._topology, np.sort(np.concatenate([self._members[:0], *groups])))
        return self._finish(
            subgraph_of(graph, backend_for(graph._topology, self._backend), nodes), graph
        )

    def _count_ids(self, g: Graph, type_name: Any) -> int | None:
        return self.k


def _given_parts(topology: Topology, partition: Any, k: int) -> Array:
    given, parts = by_node_type(topology.schema, partition), []
    for t, name in enumerate(topology.schema.node_types):
        parts.append(host_ids(given.get(t, ()), k, "part"))
        if len(parts[-1]) != topology.count_nodes(t):
            raise InvalidValueError(
                f"partition has {len(parts[-1]):,} parts for {topology.count_nodes(t):,} {name!r} "
                "nodes. Give one per node."
            )
    return np.concatenate(parts)
