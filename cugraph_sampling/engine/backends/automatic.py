"""Spare small work the wait for the compiler, since the reference gives the same bits.

Each step takes the CPU's kernels if they need no compiling. Otherwise it takes the reference, until
the process has spent its budget. Costs are estimated from sizes, so the choice is repeatable.
"""

import os
import sys
from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TypeVar

import numpy as np

import cugraph_sampling_kernels

from ...core.devices import Array
from ...core.errors import StoreError
from ...core.grouping import groups_of, offsets_of, to_global
from ..batch import Nodes, Picks
from ..rules import Frontier, Hop, Walk
from ..snapshot import Snapshot
from .choice import choose_backend
from .protocol import Backend
from .reference.backend import ReferenceBackend

T = TypeVar("T")

ALWAYS_COMPILE = "CUGRAPH_SAMPLING_ALWAYS_COMPILE"
LARGEST_GRAPH = 1_000_000  # nodes and edges together
# What the reference takes, in rough microseconds.
_PER_STEP, _PER_NODE, _PER_RUN, _PER_PICK, _PER_NUMBER, _PER_SORTED = 200, 15, 10, 3, 1, 0.2
_PER_EDGE = {"uniform": 0.5, "last": 1, "weighted": 3, "labor": 10}
_PER_WALKED_EDGE = 10

# Microseconds left to this process. It is well below a compile's time, as that is paid only once.
budget = 3e6


def is_small(snapshot: Snapshot) -> bool:
    """Return whether work on this graph may start without compiling."""
    return (
        budget > 0
        and snapshot.num_nodes + snapshot.num_edges <= LARGEST_GRAPH
        and not snapshot.device.is_cuda
        and os.environ.get(ALWAYS_COMPILE, "") in ("", "0")
    )


class AutomaticBackend(Backend):
    """Hands each step to the CPU backend or to the reference."""

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot)
        self._reference = ReferenceBackend(snapshot)
        # For each step that the reference has taken, the kernels compiled by then, if known.
        self._missing: dict[str, int | None] = {}

    @cached_property
    def compiled(self) -> Backend:
        return choose_backend(self.snapshot)

    def needs_reference(self) -> bool:
        """Return whether any of the steps so far would take the reference again."""
        return budget > 0 and bool(self._missing)

    def pick(self, frontier: Frontier, hop: Hop) -> Picks:
        cost = partial(self._hop_cost, frontier, hop)
        return self._step("pick", cost, lambda steps: steps.pick(frontier, hop))

    def pick_and_number(self, frontier: Frontier, hop: Hop) -> tuple[Picks, Nodes]:
        cost = partial(self._hop_cost, frontier, hop)
        return self._step("hop", cost, lambda steps: steps.pick_and_number(frontier, hop))

    def number(self, known: Nodes, found: Nodes, found_types: Array) -> tuple[Nodes, Array]:
        cost = _PER_NUMBER * (len(known.ids) + len(found.ids))
        return self._step(
            "number", lambda: cost, lambda steps: steps.number(known, found, found_types)
        )

    def occurrences(self, nodes: Nodes) -> Array:
        cost = _PER_NUMBER * len(nodes.ids)
        return self._step("occurrences", lambda: cost, lambda steps: steps.occurrences(nodes))

    def induce(self, nodes: Nodes) -> Picks:
        def cost() -> float:
            edges = float(self._degrees_of(nodes, "in").sum())
            return _PER_NODE * len(nodes.ids) + _PER_RUN * edges

        return self._step("induce", cost, lambda steps: steps.induce(nodes))

    def fill_walks(self, walk: Walk, traces: Array, edge_ids: Array) -> None:
        def cost() -> float:
            # Every walker may reach the largest hub, and node2vec reads each neighbor's edges too.
            edges = float(self._degrees("out").max(initial=0)) ** (2 if walk.factors else 1)
            return len(traces) * len(walk.edge_types) * (_PER_NODE + _PER_WALKED_EDGE * edges)

        self._step("walk", cost, lambda steps: steps.fill_walks(walk, traces, edge_ids))

    def _step(self, name: str, cost: Callable[[], float], take: Callable[[Backend], T]) -> T:
        global budget
        kernels = None
        if budget > 0 and ("cugraph_sampling_kernels.caching" in sys.modules or _has_disk_cache()):
            from .compiling import NotCompiledError, listener

            if self._missing.get(name) != (kernels := listener.finished):
                try:
                    with listener.refusing():
                        result = take(self.compiled)
                except NotCompiledError:
                    budget -= 25 * _PER_STEP  # looking for a kernel takes time too
                else:
                    self._missing.pop(name, None)
                    return result
        # Only the kernels read a store's adjacency, so only they can report damage to it.
        if budget > 0 and self.snapshot.cache.get("sound", partial(_is_sound, self.snapshot)):
            spent = _PER_STEP + cost()
            budget -= spent
            if budget > 0:
                self._missing[name] = kernels
                return take(self._reference)
        return take(self.compiled)

    def _hop_cost(self, frontier: Frontier, hop: Hop) -> float:
        rule, fanout = hop.rule, hop.fanout
        degrees = self._degrees_of(frontier.nodes, rule.direction)
        edges, runs = float(degrees.sum()), float(np.minimum(degrees, len(fanout.counts)).sum())
        picks = edges if fanout.denominator else runs * max(fanout.most, 0)
        if not rule.replace:
            picks = min(picks, edges)
        if (fanout.counts == -1).any():
            picks += edges
        excluded = 0 if rule.excluded is None else len(rule.excluded)
        scanning = _PER_EDGE.get(rule.method, max(_PER_EDGE.values())) * (edges + excluded)
        return _PER_NODE * len(degrees) + _PER_RUN * runs + _PER_PICK * picks + scanning

    def _degrees_of(self, nodes: Nodes, direction: str) -> Array:
        ids = to_global(nodes.ids, nodes.offsets, self.snapshot.node_offsets, np)
        return self._degrees(direction)[ids]

    def _degrees(self, direction: str) -> Array:
        graph = self.snapshot

        def count() -> Array:
            global budget
            budget -= _PER_SORTED * graph.num_edges  # the reference sorts each graph once
            return np.bincount(graph.global_ends(direction)[0], minlength=graph.num_nodes)

        return graph.cache.get(("degrees by global id", direction), count)


@cache
def _has_disk_cache() -> bool:
    """Return whether Numba's folders may hold any CPU kernel, without importing Numba."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        places = [(chosen, "cpu_*/*.nbi")]
    else:
        home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        installed = cugraph_sampling_kernels.__path__[0]
        places = [(installed, "cpu/__pycache__/*.nbi"), (home, "numba/cpu_*/*.nbi")]
    try:
        return any(any(Path(folder).glob(pattern)) for folder, pattern in places)
    except OSError:
        return False


def _is_sound(graph: Snapshot) -> bool:
    """Return whether each saved adjacency is the one that the edge list gives."""
    for direction in ("in", "out"):
        if not (saved := graph.saved_adjacency(direction)):
            continue
        try:
            own, reached = graph.global_ends(direction)
        except StoreError:
            return False
        edges = np.argsort(own, kind="stable")
        nodes, types = own[edges], groups_of(edges, graph.edge_offsets, np)
        starts = np.flatnonzero(np.diff(nodes, prepend=-1) | np.diff(types, prepend=-1))
        right = (
            offsets_of(np.bincount(nodes[starts], minlength=graph.num_nodes)),
            np.column_stack([np.append(starts, len(edges)), np.append(types[starts], 0)]),
            np.column_stack([reached[edges], edges]),
        )
        if not all(map(np.array_equal, saved, right)):
            return False
    return True
