"""What the CPU and CUDA backends share: the adjacency, pooling, and the kernels' arguments."""

from abc import abstractmethod
from typing import Any

import numpy as np

from cugraph_sampling_kernels import records as kernel
from cugraph_sampling_kernels.picks import FEW

from .. import buffers, grouping
from ..devices import Array
from ..grouping import group_by
from ..records import Frontier, Hop, Picks
from .protocol import Backend


class CompiledBackend(Backend):
    @abstractmethod
    def sort_edges(self, direction: str, types: Array, dtype: Any) -> kernel.Adjacency:
        """Build the adjacency of one direction."""

    @abstractmethod
    def draw(self, adjacency: kernel.Adjacency, frontier: Frontier, hop: Hop) -> Picks:
        """Draw from each run of `adjacency`."""

    def pick(self, frontier: Frontier, hop: Hop) -> Picks:
        picks = self.draw(self.adjacency(hop), frontier, hop)
        return self._split_by_type(picks, frontier, hop) if hop.fanout.pooled else picks

    def typed_adjacency(self, direction: str) -> kernel.Adjacency:
        return self.topology.derived(("adjacency", direction), lambda: self._build(direction))

    def adjacency(self, hop: Hop) -> kernel.Adjacency:
        direction = hop.rule.direction
        typed = self.typed_adjacency(direction)
        if hop.fanout.pooled:
            return self.topology.derived(("pooled", direction), lambda: self._pool(typed))
        return typed

    def arguments(self, frontier: Frontier, hop: Hop) -> tuple[kernel.Frontier, kernel.Request]:
        device, nodes = self.topology.device, frontier.nodes
        zeros = self.topology.derived(
            "zeros", lambda: device.xp.zeros(len(nodes.offsets) - 1, np.int64)
        )
        skip = zeros if frontier.skip is None else frontier.skip
        salts = zeros[:0] if frontier.salts is None else frontier.salts
        request = kernel.Request(
            device.put(hop.fanout.counts), hop.rule.replace, np.uint64(hop.key)
        )
        return kernel.Frontier(nodes.ids, nodes.offsets, skip, salts), request

    def allocate(self, picks: int, hop: Hop) -> kernel.Drawn:
        self.require_room(picks)
        spare = 2 * picks if hop.fanout.most > FEW and not hop.rule.replace else 0
        empty = xp.empty if (xp := self.topology.device.xp) is not np else buffers.empty
        return kernel.Drawn(*(empty(size, np.int64) for size in (picks, picks, picks, spare)))

    def _build(self, direction: str) -> kernel.Adjacency:
        graph = self.topology
        dtype = grouping.index_dtype(max(graph.num_nodes, graph.num_edges))
        graph.device.require(
            4 * np.dtype(dtype).itemsize * (graph.num_nodes + graph.num_edges),
            f"The adjacency of {graph.num_nodes:,} nodes and {graph.num_edges:,} edges",
            "If the ids have large gaps, build with from_edgelist, which renumbers them.",
        )
        own, reached = graph.schema.ends(direction)
        types = np.empty((len(own), 4), np.int64)
        types[:, kernel.OWN_TYPE], types[:, kernel.NEIGHBOR_TYPE] = own, reached
        types[:, kernel.NEIGHBOR_BASE] = graph.node_offsets[reached]
        types[:, kernel.EDGE_BASE] = graph.edge_offsets[:-1]
        return self.sort_edges(direction, graph.device.put(types), dtype)

    def _pool(self, typed: kernel.Adjacency) -> kernel.Adjacency:
        """The same entries under a directory with one run per node, of one type with no bases."""
        xp, dtype = self.topology.device.xp, typed.runs.dtype
        runs = xp.zeros((len(typed.node_runs), 2), dtype)
        runs[:, kernel.RUN_START] = typed.runs[:, kernel.RUN_START][typed.node_runs]
        node_runs, types = xp.arange(len(runs), dtype=dtype), xp.zeros((1, 4), np.int64)
        return typed._replace(node_runs=node_runs, runs=runs, types=types)

    def _split_by_type(self, pooled: Picks, frontier: Frontier, hop: Hop) -> Picks:
        """A pooled draw has global ids and flat rows: group it, and make them local."""
        graph, direction = self.topology, hop.rule.direction
        xp, table = graph.device.xp, self.typed_adjacency(direction).types
        edge_offsets = graph.on_device("edge offsets", graph.edge_offsets)
        types = xp.searchsorted(edge_offsets[1:], pooled.edge_ids, side="right")
        order, offsets = group_by(types, len(table), xp)
        types = types[order]
        return Picks(
            offsets,
            pooled.rows[order] - frontier.nodes.offsets[table[:, kernel.OWN_TYPE]][types],
            pooled.neighbors[order] - table[:, kernel.NEIGHBOR_BASE][types],
            pooled.edge_ids[order] - edge_offsets[types],
        )
