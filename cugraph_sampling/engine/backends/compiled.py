"""What the CPU and CUDA backends share: the engine's records as the kernels' arguments."""

from abc import abstractmethod
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from cugraph_sampling_kernels import records as kernel
from cugraph_sampling_kernels.picks import FEW
from cugraph_sampling_kernels.walks import Biases, Walks

from ...core import grouping
from ...core.devices import Array, to_host
from ...core.grouping import group_by, groups_of
from ..records import EdgeValues, Frontier, Hop, Picks, Rule, Walk
from ..snapshot import Snapshot
from .protocol import Backend
from .tables import Table, restricted_table


class AdjacencyBackend(Backend):
    @abstractmethod
    def sort_edges(
        self, edges: Snapshot, direction: str, types: Array, dtype: Any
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

    def _build(self, edges: Snapshot, direction: str) -> kernel.Adjacency:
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


class CompiledBackend(AdjacencyBackend):
    @abstractmethod
    def draw(self, inputs: kernel.Inputs, hop: Hop) -> Picks:
        """Draw from each run of the frontier."""

    def pick(self, frontier: Frontier, hop: Hop) -> Picks:
        picks = self.draw(self.inputs(frontier, hop), hop)
        return self._split_by_type(picks, frontier, hop) if hop.fanout.pooled else picks

    def prepared(self, rule: Rule) -> Rule:
        if rule.excluded is None and rule.latest is None:
            return rule  # its limits are the table's own
        return replace(rule, limits=self._table_for(rule).limits(self.topology, rule))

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
        device = graph.device
        zeros = graph.derived(
            "zeros", lambda: device.xp.zeros(len(graph.schema.node_types), np.int64)
        )

        def or_empty(array: Array | None) -> Array:
            return zeros[:0] if array is None else array

        table = self._table_for(rule)
        adjacency = table.adjacency
        if hop.fanout.pooled or self._reads_one_run_per_node(rule):
            adjacency = graph.derived(
                "pooled", lambda: pooled_adjacency(graph, table.adjacency), table.cache
            )
        skip = zeros if frontier.skip is None else frontier.skip
        counts, denominator = device.put(hop.fanout.counts), hop.fanout.denominator
        return kernel.Inputs(
            adjacency,
            kernel.Frontier(
                nodes.ids, nodes.offsets, skip, or_empty(frontier.salts), or_empty(nodes.owners)
            ),
            kernel.Request(counts, denominator, rule.replace, np.uint64(hop.key)),
            rule.limits or table.limits(graph, rule),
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

    def _reads_one_run_per_node(self, rule: Rule) -> bool:
        """With one type, the pooled directory serves too, and saves the CPU a miss per row."""
        graph = self.topology
        if graph.device.is_cuda or rule.latest is not None or graph.saved_adjacency(rule.direction):
            return False
        return len(graph.schema.triples) == len(graph.schema.node_types) == 1

    def _split_by_type(self, pooled: Picks, frontier: Frontier, hop: Hop) -> Picks:
        types = self._unchecked_table(hop.rule.direction).adjacency.types
        return split_by_type(self.topology, types, pooled, frontier, hop.rule.direction)


def _type_table(graph: Snapshot, direction: str) -> Array:
    own, reached = graph.schema.ends(direction)
    types = np.empty((len(own), kernel.TYPE_COLUMNS), np.int64)
    types[:, kernel.OWN_TYPE], types[:, kernel.NEIGHBOR_TYPE] = own, reached
    types[:, kernel.NEIGHBOR_BASE] = graph.node_offsets[reached]
    types[:, kernel.NEIGHBOR_COUNT] = np.diff(graph.node_offsets)[reached]
    types[:, kernel.EDGE_BASE] = graph.edge_offsets[:-1]
    types[:, kernel.EDGE_COUNT] = np.diff(graph.edge_offsets)
    return types


def _check(graph: Snapshot, adjacency: kernel.Adjacency) -> None:
    from cugraph_sampling_kernels.cpu.intact import is_intact

    if not is_intact(adjacency):
        raise graph.damage()


def pooled_adjacency(graph: Snapshot, typed: kernel.Adjacency) -> kernel.Adjacency:
    """The same entries under a directory with one run per node, of one type with no bases."""
    xp, dtype = graph.device.xp, typed.runs.dtype
    runs = xp.zeros((len(typed.node_runs), 2), dtype)
    first_runs = xp.minimum(xp.maximum(typed.node_runs, 0), len(typed.runs) - 1)
    runs[:, kernel.RUN_START] = typed.runs[:, kernel.RUN_START][first_runs]
    types = np.zeros((1, kernel.TYPE_COLUMNS), np.int64)
    types[:, kernel.NEIGHBOR_COUNT] = graph.num_nodes
    types[:, kernel.EDGE_COUNT] = graph.num_edges
    node_runs = xp.arange(len(runs), dtype=dtype)
    return typed._replace(node_runs=node_runs, runs=runs, types=graph.device.put(types))


def split_by_type(
    graph: Snapshot, table: Array, pooled: Picks, frontier: Frontier, direction: str
) -> Picks:
    """A pooled draw has global ids and flat rows: group it, and make them local.

    `table` is the typed adjacency's `types`.
    """
    xp = graph.device.xp
    edge_offsets = graph.on_device("edge offsets", graph.edge_offsets)
    types = groups_of(pooled.edge_ids, edge_offsets, xp)
    order, offsets = group_by(types, len(table), xp)
    types = types[order]
    own_types = table[:, kernel.OWN_TYPE]
    rows = pooled.rows[order] - frontier.nodes.offsets[own_types][types]
    neighbors = pooled.neighbors[order] - table[:, kernel.NEIGHBOR_BASE][types]
    if graph.saved_adjacency(direction):
        counts = np.diff(frontier.nodes.offsets)[own_types], table[:, kernel.NEIGHBOR_COUNT]
        for ids, count in zip((rows, neighbors), counts, strict=True):
            if ((ids < 0) | (ids >= count[types])).any():
                raise graph.damage()
    return Picks(offsets, rows, neighbors, pooled.edge_ids[order] - edge_offsets[types])
