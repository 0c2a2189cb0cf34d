"""Let a first try on a tiny graph do without the compiler, which takes many seconds.

The reference gives the same bits and starts at once, but it is slow. So it takes only a process's
first few steps, and only small ones. From the first step that it does not take, kernels take all.
"""

import os
from functools import cached_property

from ...core.devices import Array
from ..batch import Nodes, Picks
from ..rules import Frontier, Hop, Walk
from ..snapshot import Snapshot
from .choice import OnRanks, choose_backend
from .protocol import Backend
from .reference.backend import ReferenceBackend

ALWAYS_COMPILE = "CUGRAPH_SAMPLING_ALWAYS_COMPILE"
LARGEST_GRAPH = 20_000  # nodes and edges together
LARGEST_STEP = 50_000  # picks, nodes or steps of walks

steps_left = 50


def is_tiny(snapshot: Snapshot) -> bool:
    """Return whether work on this graph may still start on the reference."""
    return (
        steps_left > 0
        and snapshot.num_nodes + snapshot.num_edges <= LARGEST_GRAPH
        and not snapshot.device.is_cuda
        and not isinstance(snapshot.source, OnRanks)
        and os.environ.get(ALWAYS_COMPILE, "") in ("", "0")
    )


class AutomaticBackend(Backend):
    """Hands each step to the reference or to the CPU's kernels."""

    @cached_property
    def compiled(self) -> Backend:
        return choose_backend(self.snapshot)

    def pick(self, frontier: Frontier, hop: Hop) -> Picks:
        return self._taking(self._most_picks(frontier, hop)).pick(frontier, hop)

    def pick_and_relabel(self, frontier: Frontier, hop: Hop) -> tuple[Picks, Nodes]:
        return self._taking(self._most_picks(frontier, hop)).pick_and_relabel(frontier, hop)

    def relabel(self, known: Nodes, found: Nodes, found_types: Array) -> tuple[Nodes, Array]:
        return self._taking(len(found.ids)).relabel(known, found, found_types)

    def occurrences(self, nodes: Nodes) -> Array:
        return self._taking(len(nodes.ids)).occurrences(nodes)

    def induce(self, nodes: Nodes) -> Picks:
        return self._taking(len(nodes.ids)).induce(nodes)

    def fill_walks(self, walk: Walk, traces: Array, edge_ids: Array) -> None:
        self._taking(traces.size).fill_walks(walk, traces, edge_ids)

    def _most_picks(self, frontier: Frontier, hop: Hop) -> int:
        rows, edges, counts = len(frontier.nodes.ids), self.snapshot.num_edges, hop.fanout.counts
        takes_any_number = hop.fanout.denominator or (counts < 0).any()
        most = rows * (edges if takes_any_number else sum(counts.tolist()))
        draws_each_edge_once = not hop.rule.replace and frontier.salts is None
        return min(most, edges) if draws_each_edge_once else most

    def _taking(self, size: int) -> Backend:
        global steps_left
        if steps_left <= 0 or size > LARGEST_STEP:
            steps_left = 0
            return self.compiled
        steps_left -= 1
        return ReferenceBackend(self.snapshot)
