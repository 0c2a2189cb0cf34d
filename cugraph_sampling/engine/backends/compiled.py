"""What the CPU and CUDA backends share: the adjacency, pooling, and the kernels' arguments."""

from abc import abstractmethod
from functools import partial
from typing import Any

import numpy as np

from cugraph_sampling_kernels import records as kernel
from cugraph_sampling_kernels.picks import FEW
from cugraph_sampling_kernels.walks import Biases, Walks

from .. import grouping
from ..devices import Array, to_host
from ..grouping import group_by, groups_of
from ..records import EdgeValues, Frontier, Hop, Picks, Walk
from ..topology import Topology
from .protocol import Backend
from .tables import Table, restricted_table


class CompiledBackend(Backend):
    @abstractmethod
    def sort_edges(
        self, edges: Topology, direction: str, types: Array, dtype: Any
    ) -> kernel.Adjacency:
        """Build one direction's adjacency for `edges`, which has this graph's nodes."""

    @abstractmethod
    def draw(self, inputs: kernel.Inputs, hop: Hop) -> Picks:
        """Draw from each run of the frontier."""

    def pick(self, frontier: Frontier, hop: Hop) -> Picks:
        picks = self.draw(self.inputs(frontier, hop), hop)
        return self._split_by_type(picks, frontier, hop) if hop.fanout.pooled else picks

    def typed_adjacency(self, direction: str) -> kernel.Adjacency:
        graph = self.topology
        return graph.derived(("adjacency", direction), lambda: self._build(graph, direction))

    def table(self, direction: str, values: EdgeValues | None) -> Table:
        graph = self.topology
        if values is None:
            return graph.derived(
                ("table", direction), lambda: Table(self.typed_adjacency(direction))
            )
        build = partial(
            restricted_table, graph, values, lambda edges: self._build(edges, direction)
        )
        return graph.derived((graph.device, direction), build, values.cache)

    def walk_inputs(
        self, walk: Walk, traces: Array, edge_ids: Array
    ) -> tuple[Walks, Biases | None]:
        graph, table = self.topology, self.table("out", walk.values)
        put, nothing = graph.device.put, graph.device.xp.empty(0, np.int64)
        alias, weights = (nothing if x is None else x for x in (table.alias, table.weights))
        steps = put(walk.edge_types), put(walk.stops), np.uint64(walk.key)
        walks = Walks(table.adjacency, alias, *steps, traces, edge_ids)
        if walk.factors is None:
            return walks, None

        def by_neighbor() -> Table:
            """With its neighbor as each edge's time, every run is sorted by neighbor."""
            values = EdgeValues(None, None, to_host(graph.destinations).astype(np.int64))
            return self.table("out", values)

        lookup, factors = graph.derived("by neighbor", by_neighbor), put(np.array(walk.factors))
        return walks, Biases(lookup.adjacency, lookup.times, weights.view(np.float64), factors)

    def inputs(self, frontier: Frontier, hop: Hop) -> kernel.Inputs:
        graph, nodes, rule = self.topology, frontier.nodes, hop.rule
        device, direction = graph.device, rule.direction
        zeros = graph.derived("zeros", lambda: device.xp.zeros(len(nodes.offsets) - 1, np.int64))

        def or_empty(array: Array | None) -> Array:
            return zeros[:0] if array is None else array

        table = self.table(direction, rule.values)
        adjacency = table.adjacency
        if hop.fanout.pooled:
            adjacency = graph.derived("pooled", lambda: self._pool(table.adjacency), table.cache)
        if not rule.limits:
            rule.limits.extend(table.limits(graph, rule))
        skip = zeros if frontier.skip is None else frontier.skip
        counts, denominator = device.put(hop.fanout.counts), hop.fanout.denominator
        return kernel.Inputs(
            adjacency,
            kernel.Frontier(
                nodes.ids, nodes.offsets, skip, or_empty(frontier.salts), or_empty(nodes.owners)
            ),
            kernel.Request(counts, denominator, rule.replace, np.uint64(hop.key)),
            kernel.Limits(*map(or_empty, rule.limits)),
        )

    def allocate(self, picks: int, hop: Hop) -> kernel.Drawn:
        self.require_room(picks)
        rule = hop.rule
        needs_spare = rule.method == "labor" or (hop.fanout.most > FEW and not rule.replace)
        sizes = picks, picks, picks, picks * rule.disjoint, 2 * picks * needs_spare
        return kernel.Drawn(*map(self.empty, sizes))

    @staticmethod
    def picks_of(drawn: kernel.Drawn, offsets: Array, hop: Hop) -> Picks:
        owners = drawn.owners if hop.rule.disjoint else None
        return Picks(offsets, drawn.rows, drawn.neighbors, drawn.edge_ids, owners)

    def _build(self, edges: Topology, direction: str) -> kernel.Adjacency:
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
        return self.sort_edges(edges, direction, graph.device.put(types), dtype)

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
        types = groups_of(pooled.edge_ids, edge_offsets, xp)
        order, offsets = group_by(types, len(table), xp)
        types = types[order]
        return Picks(
            offsets,
            pooled.rows[order] - frontier.nodes.offsets[table[:, kernel.OWN_TYPE]][types],
            pooled.neighbors[order] - table[:, kernel.NEIGHBOR_BASE][types],
            pooled.edge_ids[order] - edge_offsets[types],
        )
