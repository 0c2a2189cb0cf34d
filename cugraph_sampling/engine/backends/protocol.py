"""The steps that a backend supplies."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np

from ..devices import Array, to_host
from ..fanout import resolve_fanout
from ..grouping import spread
from ..records import Frontier, Hop, Layer, Nodes, Picks, Rule
from ..topology import Topology

_BYTES_PER_PICK = 64  # its columns, the node that it may add, and working memory


class Backend(ABC):
    def __init__(self, topology: Topology) -> None:
        self.topology = topology

    @abstractmethod
    def pick(self, frontier: Frontier, hop: Hop) -> Picks:
        """Draw one hop's edges."""

    @abstractmethod
    def number(self, known: Nodes, found: Nodes, found_types: Array) -> tuple[Nodes, Array]:
        """Append the new nodes of `found` to `known`, and give the first row of each found one.

        `found` may have any groups; `found_types`, on the host, has the node type of each.
        Where both have owners, a node is new once per owner.
        """

    @abstractmethod
    def occurrences(self, nodes: Nodes) -> Array:
        """For each row, the number of earlier rows that hold the same node."""

    def pick_and_number(self, frontier: Frontier, hop: Hop) -> tuple[Picks, Nodes]:
        picks = self.pick(frontier, hop)
        types = self.topology.schema.ends(hop.rule.direction)[1]
        found = Nodes(picks.neighbors, picks.offsets, picks.owners)
        reached, rows = self.number(frontier.nodes, found, types)
        return replace(picks, neighbors=rows), reached

    def induce(self, nodes: Nodes) -> Picks:
        """The in-edges among distinct `nodes`, as rows. All offsets lie on the host."""
        device, schema, xp = self.topology.device, self.topology.schema, self.topology.device.xp
        hop = Hop(Rule("in", replace=False), resolve_fanout(-1, schema, True, False), key=0)
        with device.activate():
            frontier = Frontier(Nodes(nodes.ids, device.put(nodes.offsets)))
            picks = self.pick_and_number(frontier, hop)[0]
            sizes = np.diff(nodes.offsets)[schema.source_types]
            kept = xp.flatnonzero(
                picks.neighbors < spread(sizes, picks.offsets, len(picks.rows), xp)
            )
            offsets = to_host(xp.searchsorted(kept, picks.offsets))
            return Picks(offsets, picks.rows[kept], picks.neighbors[kept], picks.edge_ids[kept])

    def settle(self, layers: list[Layer]) -> list[Layer]:
        """Bring the offsets to the host and drop any padding."""
        return layers

    def require_room(self, picks: int) -> None:
        self.topology.device.require(
            picks * _BYTES_PER_PICK,
            f"A hop of {picks:,} edges",
            "Use fewer seeds, a smaller fanout or fewer hops.",
        )
