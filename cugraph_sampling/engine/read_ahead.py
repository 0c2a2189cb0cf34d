"""Ask for the pages of a stored adjacency that a large batch will read, before it reads them.

A kernel waits for one missing page at a time, and a disk is far quicker with many at once.
"""

import numpy as np

from ..core import paging
from ..core.devices import Array
from ..core.grouping import spread, to_global
from ..core.paging import Pages
from .batch import Batch, Layer, Nodes
from .hops import Follow
from .plan import Plan, Settings, compiled_backend
from .rules import EdgeValues, Rule
from .seeds import Seeds
from .snapshot import Snapshot
from .tables import EntryTable

MANY_SEEDS = 16
_MOST_HOPS = 8  # that are read ahead; the cost of finding their frontiers grows with the square
_MOST_ENTRIES = 1 << 15  # of a node; of more, a few picks are quicker to read one by one


def new_plan(snapshot: Snapshot, settings: Settings, values: EdgeValues | None) -> Plan:
    """Return a plan, which reads ahead if the CPU's kernels will read a store."""
    stored = snapshot.source.prebuilt(settings.direction)
    reads_ahead = stored and Pages.of(stored.entries) and settings.backend in (None, "cpu")
    return (StoredPlan if reads_ahead else Plan)(snapshot, settings, values)


class StoredPlan(Plan):
    """Reads ahead for a large batch if the last one read from disk.

    A hop's frontier is found by drawing the hops before it, which the same key draws alike.
    """

    _is_cold: bool | None = None  # None before the first large batch

    def run(
        self, seeds: Seeds, key: int, rule: Rule | None = None, follow: Follow | None = None
    ) -> Batch:
        count = len(seeds.nodes.ids)
        if count < MANY_SEEDS:
            return super().run(seeds, key, rule, follow)
        if self._is_cold is None:
            self._is_cold = _is_on_disk(self._table(rule or self.rule).adjacency.entries)
        before = paging.pages_read()
        if self._is_cold:
            follow = self._read_ahead(seeds, key, rule or self.rule, follow)
        batch = super().run(seeds, key, rule, follow)
        self._is_cold = paging.pages_read() - before > count // 4
        return batch

    def _table(self, rule: Rule) -> EntryTable:
        with self.backend.reading(rule.values):
            return compiled_backend(self.snapshot).stored_table(rule)

    def _read_ahead(
        self, seeds: Seeds, key: int, rule: Rule, follow: Follow | None
    ) -> Follow | None:
        """Return what stands in for `follow`, whose frontiers only it can find."""
        graph, settings, table = self.snapshot, self.settings, self._table(rule)
        reads_whole_runs = rule.method == "labor" or any(
            fanout.denominator or (fanout.counts < 0).any() for fanout in self.fanouts
        )
        most = graph.num_edges if reads_whole_runs else _MOST_ENTRIES

        def fetched(nodes: Nodes) -> Nodes:
            _fetch_runs(table, to_global(nodes.ids, nodes.offsets, graph.node_offsets, np), most)
            return nodes

        fetched(seeds.nodes)
        if follow is not None:
            return lambda layer: fetched(follow(layer))
        for hops in range(1, min(len(self.fanouts), _MOST_HOPS)):
            shorter = Plan(graph, settings._replace(fanouts=settings.fanouts[:hops]), rule.values)
            last = shorter.run(seeds, key, rule).layers[-1]
            if last.reached is None:
                _fetch_runs(table, _picked_nodes(graph, rule.direction, last), most)
            else:
                fetched(last.reached)
        return None


def _is_on_disk(entries: Array) -> bool:
    pages = Pages.of(entries)
    with paging.reading_at_random(entries):
        return pages is not None and pages.are_on_disk(np.arange(1, 32) * len(entries) // 32)


def _picked_nodes(graph: Snapshot, direction: str, layer: Layer) -> Array:
    picks, bases = layer.picks, graph.node_offsets[graph.schema.ends(direction)[1]]
    return picks.neighbors + spread(bases, picks.offsets, len(picks.neighbors), np)


def _fetch_runs(table: EntryTable, nodes: Array, most_entries: int) -> None:
    """Ask for these nodes' runs and entries. Nothing has checked the offsets that lead there."""
    from cugraph_sampling_kernels.records import RUN_START

    def fetch(array: Array | None, firsts: Array, stops: Array) -> None:
        if pages := Pages.of(array):
            pages.fetch(firsts, stops)

    adjacency = table.adjacency
    node_runs, runs = map(paging.for_random_reads, (adjacency.node_runs, adjacency.runs))
    fetch(adjacency.node_runs, nodes, nodes + 2)
    first_runs, stop_runs = (np.clip(node_runs[x], 0, len(runs) - 1) for x in (nodes, nodes + 1))
    fetch(adjacency.runs, first_runs, stop_runs + 1)
    fetch(adjacency.run_stops, first_runs, stop_runs)
    firsts, stops = runs[first_runs, RUN_START], runs[stop_runs, RUN_START]
    is_short = stops - firsts <= most_entries
    for array in adjacency.entries, *table.columns:
        fetch(array, firsts[is_short], stops[is_short])
