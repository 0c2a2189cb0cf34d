"""The steps that a backend supplies."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import numpy as np

from ...core import memory
from ...core.devices import ALWAYS_FITS, Array
from ...core.grouping import spread
from ..fanout import resolve_fanout
from ..records import Frontier, Hop, Layer, Nodes, Picks, Rule, Walk
from ..snapshot import Snapshot

_BYTES_PER_PICK = 64  # its columns, the node that it may add, and working memory


class Backend(ABC):
    def __init__(self, topology: Snapshot) -> None:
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

    @abstractmethod
    def fill_walks(self, walk: Walk, traces: Array, edge_ids: Array) -> None:
        """Write each step that is taken. `edge_ids` has no columns if it is not wanted."""

    def active(self) -> AbstractContextManager[Any]:
        """The context of a batch's steps."""
        return self.topology.device.activate()

    def prepared(self, rule: Rule) -> Rule:
        """`rule`, with the work done that its hops share."""
        return rule

    def pick_and_number(self, frontier: Frontier, hop: Hop) -> tuple[Picks, Nodes]:
        picks = self.pick(frontier, hop)
        types = self.topology.schema.ends(hop.rule.direction)[1]
        found = Nodes(picks.neighbors, picks.offsets, picks.owners)
        reached, rows = self.number(frontier.nodes, found, types)
        return replace(picks, neighbors=rows), reached

    def induce(self, nodes: Nodes) -> Picks:
        """The in-edges among distinct `nodes`, as rows. All offsets lie on the host."""
        device, xp = self.topology.device, self.topology.device.xp
        with self.active():
            frontier = Frontier(nodes.on(device))
            picks = self.pick_and_number(frontier, self.every_in_edge())[0]
            sizes = np.diff(nodes.offsets)[self.topology.schema.source_types]
            inside = picks.neighbors < spread(sizes, picks.offsets, len(picks.rows), xp)
            return picks.only(xp.flatnonzero(inside), device)

    def every_in_edge(self) -> Hop:
        return Hop(Rule("in", False), resolve_fanout(-1, self.topology.schema, True, False), key=0)

    def walk(self, walk: Walk, with_edge_ids: bool) -> tuple[Array, Array]:
        """The traces and the edge ids, padded with -1."""
        device, walkers, steps = self.topology.device, len(walk.starts), len(walk.edge_types)
        what = f"{walkers:,} walks of {steps:,} steps"
        device.require(16 * walkers * (steps + 1), what, "Use fewer or shorter walks.")
        with device.activate():
            traces, edge_ids = (
                self.empty((walkers, n)) for n in (steps + 1, steps * with_edge_ids)
            )
            traces[:], edge_ids[:] = -1, -1
            traces[:, 0] = device.put(walk.starts - walk.base)
            self.fill_walks(walk, traces, edge_ids)
        return traces, edge_ids

    def empty(self, shape: int | tuple[int, ...]) -> Array:
        """int64 memory for a result."""
        xp = self.topology.device.xp
        return (memory.empty if xp is np else xp.empty)(shape, np.int64)

    def settle(self, layers: list[Layer]) -> list[Layer]:
        """Bring the offsets to the host and drop any padding."""
        return layers

    def require_room(self, picks: int) -> None:
        if (size := picks * _BYTES_PER_PICK) > ALWAYS_FITS:
            remedy = "Use fewer seeds, a smaller fanout or fewer hops."
            self.topology.device.require(size, f"A hop of {picks:,} edges", remedy)
