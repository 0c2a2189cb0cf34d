"""Size the first hop's arrays from the seeds, which lie on the host, without asking the GPU."""

from typing import NamedTuple

import numpy as np

from cugraph_sampling_kernels.records import RUN_START

from ..devices import Array, device_of, to_host
from ..grouping import spread
from ..records import Hop, Nodes
from .tables import Table


class Sizes(NamedTuple):
    runs: int
    picks: int  # exact, or an upper bound


class Directory(NamedTuple):
    """Each node's first run and first entry, on the host."""

    first_runs: Array
    first_entries: Array

    @staticmethod
    def of(table: Table) -> "Directory":
        def read() -> Directory:
            node_runs, runs = table.adjacency.node_runs, table.adjacency.runs
            with device_of(runs).building():
                return Directory(to_host(node_runs), to_host(runs[:, RUN_START][node_runs]))

        return table.cache.get("directory", read)

    def sizes(self, seeds: Nodes, node_offsets: Array, hop: Hop) -> Sizes:
        """The seeds' runs, and the most picks that their degrees allow."""
        bases = np.resize(node_offsets[:-1], len(seeds.offsets) - 1)  # repeated for each batch
        nodes = seeds.ids + spread(bases, seeds.offsets, len(seeds.ids), np)
        runs, degrees = ((firsts[nodes + 1] - firsts[nodes]).astype(np.int64) for firsts in self)
        if hop.fanout.pooled:
            runs = np.ones_like(runs)
        total_runs, edges, fanout = int(runs.sum()), int(degrees.sum()), hop.fanout
        takes_all = bool((fanout.counts < 0).any())
        if fanout.denominator:
            picks = edges * int(fanout.counts.max(initial=0)) // fanout.denominator + total_runs
        elif hop.rule.replace:
            picks = total_runs * max(fanout.most, 0) + edges * takes_all
        elif takes_all:
            picks = edges
        else:
            most = min(max(fanout.most, 0), int(degrees.max(initial=0)))
            picks = int(np.minimum(degrees, runs * most).sum())
        return Sizes(total_runs, picks)
