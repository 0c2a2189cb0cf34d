"""What the CPU and CUDA backends share: the engine's records as the kernels' arguments."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from cugraph_sampling_kernels import records as kernel
from cugraph_sampling_kernels.picks import FEW
from cugraph_sampling_kernels.walks import Biases, Walks

from ..devices import Array, to_host
from ..records import EdgeValues, Frontier, Hop, Picks, Rule, Walk
from .adjacencies import AdjacencyBackend
from .pooling import pooled_adjacency, split_by_type
from .tables import Table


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
