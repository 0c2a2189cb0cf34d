"""GraphSAINT's three ways to draw a subgraph's nodes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..engine import draws
from ..engine.arguments import one_of, whole_number
from ..engine.backends.protocol import Backend
from ..engine.devices import HOST, Array, to_host
from ..engine.errors import InvalidValueError
from ..engine.grouping import groups_of, offsets_of, sorted_distinct
from ..engine.records import Walk
from ..engine.streams import word
from ..graphs.graph import Graph


@dataclass(frozen=True)
class SaintDraw:
    mode: str
    budget: int | tuple[tuple[Any, int], ...]  # over all types, or by type
    length: int

    @staticmethod
    def parse(mode: str, budget: Any) -> "SaintDraw":
        length = 0
        if one_of(mode, "mode", ("node", "edge", "walk")) == "walk":
            if not isinstance(budget, tuple | list) or len(budget) != 2:
                raise InvalidValueError(
                    f"mode='walk' takes budget=(roots, length), not {budget!r}."
                )
            budget, length = budget[0], whole_number(budget[1], "The walks' length", least=0)
        if isinstance(budget, Mapping):
            counts = {k: whole_number(v, f"The budget of {k!r}", 0) for k, v in budget.items()}
            total, budget = sum(counts.values()), tuple(counts.items())
        else:
            total = budget = whole_number(budget, "The budget", least=0)
        HOST.require(64 * total * (length + 1), f"A budget of {total:,}", "Use a smaller one.")
        return SaintDraw(mode, budget, length)

    def running_weights(self, graph: Graph) -> Array | None:
        """From 0, over global node or edge ids; None where all are equally likely."""
        if self.mode == "walk":
            return None
        topology = graph._topology
        if self.mode == "node":
            degrees = np.zeros(topology.num_nodes, np.int64)
            for t, source_type in enumerate(topology.schema.source_types):
                np.add.at(
                    degrees[topology.node_offsets[source_type] :], to_host(graph._ends(t)[0]), 1
                )
            return offsets_of(np.maximum(degrees, 1))
        weights = np.zeros(topology.num_edges)
        for t, own in enumerate(np.split(weights, topology.edge_offsets[1:-1])):
            for end in map(to_host, graph._ends(t) if len(own) else ()):
                own += (1 / np.maximum(np.bincount(end), 1))[end]
        sums = draws.cumulative_weights(weights, "The edges") if len(weights) else weights
        return np.append(0, sums).astype(np.int64, copy=False)

    def nodes(self, graph: Graph, steps: Backend, running: Array | None, key: int) -> Array:
        """The sorted global ids of one subgraph's nodes."""
        topology, schema = graph._topology, graph._schema
        if self.mode == "edge":
            edges = self._draw(topology.edge_offsets, schema.edge_type, running, key)
            types = groups_of(edges, topology.edge_offsets, np)
            with topology.device.activate():
                ends = [to_host(end[topology.device.put(edges)]) for end in topology.ends("out")]
            bases = [topology.node_offsets[of_end[types]] for of_end in schema.ends("out")]
            return sorted_distinct(np.concatenate(ends) + np.concatenate(bases))
        nodes = self._draw(topology.node_offsets, schema.node_type, running, key)
        if self.mode == "walk":
            any_type, never = np.full(self.length, -1), np.zeros(self.length, np.int64)
            visited = to_host(steps.walk(Walk(nodes, 0, any_type, never, word(key, 1)), False)[0])
            nodes = visited[visited >= 0]
        return sorted_distinct(nodes)

    def _draw(
        self, offsets: Array, index: Callable[[Any], int], running: Array | None, key: int
    ) -> Array:
        """Global ids, with replacement. A type that has none gives none."""
        if isinstance(self.budget, int):
            lows, highs, counts = offsets[:1], offsets[-1:], np.array([self.budget])
        else:
            by_type = sorted((index(name), count) for name, count in self.budget)
            types, counts = np.array(by_type, np.int64).reshape(-1, 2).T
            lows, highs = offsets[types], offsets[types + 1]
        if running is not None:
            lows, highs = running[lows], running[highs]
        lows, sizes = (np.repeat(part, counts * (highs > lows)) for part in (lows, highs - lows))
        drawn = lows + draws.integers(word(key, 0), len(lows), sizes)
        return drawn if running is None else np.searchsorted(running, np.sort(drawn), "right") - 1
