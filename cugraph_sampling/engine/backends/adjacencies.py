"""Build, keep and check the adjacencies that kernels read."""

from abc import abstractmethod
from functools import partial
from typing import Any

import numpy as np

from cugraph_sampling_kernels import records as kernel

from .. import grouping
from ..devices import Array
from ..records import EdgeValues, Rule
from ..topology import Topology
from .protocol import Backend
from .tables import Table, restricted_table


class AdjacencyBackend(Backend):
    @abstractmethod
    def sort_edges(
        self, edges: Topology, direction: str, types: Array, dtype: Any
    ) -> kernel.Adjacency:
        """Build one direction's adjacency for `edges`, which has this graph's nodes."""

    def build_bytes(self, nodes: int, edges: int, id_bytes: int) -> int:
        """The most memory that `sort_edges` takes."""
        return 4 * id_bytes * (nodes + edges)

    def typed_adjacency(self, direction: str) -> kernel.Adjacency:
        return self.table(direction, None).adjacency

    def table(self, direction: str, values: EdgeValues | None) -> Table:
        """Its ids and offsets are all in range, so any kernel may read it."""
        graph = self.topology
        if values is None:
            table = self._unchecked_table(direction)
            if graph.saved_adjacency(direction):
                graph.cache.get(("intact", direction), lambda: _check(graph, table.adjacency))
            return table
        build = partial(
            restricted_table, graph, values, lambda edges: self._build(edges, direction)
        )
        return graph.derived((graph.device, direction), build, values.cache)

    def built_adjacency(self, direction: str) -> kernel.Adjacency:
        """One that is not kept, unless it was there already."""
        graph = self.topology
        if graph.saved_adjacency(direction) or ("table", direction) in graph.cache:
            return self.typed_adjacency(direction)
        return self._build(graph, direction)

    def _table_for(self, rule: Rule) -> Table:
        """The CPU's hop checks what it reads, so it need not scan a whole store first."""
        if rule.values is None and rule.excluded is None and not self.topology.device.is_cuda:
            return self._unchecked_table(rule.direction)
        return self.table(rule.direction, rule.values)

    def _unchecked_table(self, direction: str) -> Table:
        graph = self.topology

        def build() -> Table:
            if saved := graph.saved_adjacency(direction):
                types = _type_table(graph, direction)
                return Table(kernel.Adjacency(*saved, types, graph.node_offsets))
            return Table(self._build(graph, direction))

        return graph.derived(("table", direction), build)

    def _build(self, edges: Topology, direction: str) -> kernel.Adjacency:
        graph = self.topology
        dtype = grouping.index_dtype(max(graph.num_nodes, graph.num_edges))
        graph.device.require(
            self.build_bytes(graph.num_nodes, edges.num_edges, np.dtype(dtype).itemsize),
            f"The adjacency of {graph.num_nodes:,} nodes and {graph.num_edges:,} edges",
            "If the ids have large gaps, build with from_edgelist, which renumbers them.",
        )
        return self.sort_edges(
            edges, direction, graph.device.put(_type_table(graph, direction)), dtype
        )


def _type_table(graph: Topology, direction: str) -> Array:
    own, reached = graph.schema.ends(direction)
    types = np.empty((len(own), kernel.TYPE_COLUMNS), np.int64)
    types[:, kernel.OWN_TYPE], types[:, kernel.NEIGHBOR_TYPE] = own, reached
    types[:, kernel.NEIGHBOR_BASE] = graph.node_offsets[reached]
    types[:, kernel.NEIGHBOR_COUNT] = np.diff(graph.node_offsets)[reached]
    types[:, kernel.EDGE_BASE] = graph.edge_offsets[:-1]
    types[:, kernel.EDGE_COUNT] = np.diff(graph.edge_offsets)
    return types


def _check(graph: Topology, adjacency: kernel.Adjacency) -> None:
    from cugraph_sampling_kernels.cpu.intact import is_intact

    if not is_intact(adjacency):
        raise graph.damage()
