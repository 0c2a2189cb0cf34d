"""What a batch cannot avoid: reading its picked edges, and writing its outputs.

The picks are those of real batches, found beforehand. Nothing is counted, drawn or renumbered.
"""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numba
import numpy as np
import torch

import cugraph_sampling as cs
from cugraph_sampling_kernels.cpu.intrinsics import prefetch

from ..workloads import Workload
from . import Contender

DISTANCES = 16, 32, 64, 128, 256, 512  # picks between a prefetch and its read
TRIALS = 3  # per distance
u64 = np.uint64  # an unsigned index is not checked for wrapping round


class Batch(NamedTuple):
    positions: np.ndarray  # in the adjacency, in output order
    nodes: int


@numba.njit  # type: ignore[untyped-decorator]
def _place(u: Any, v: Any, cursors: Any, entries: Any, positions: Any) -> None:
    for edge in range(len(u)):
        positions[edge] = cursors[v[edge]]
        cursors[v[edge]] += 1
    for edge in range(len(u)):
        entries[positions[edge], 0], entries[positions[edge], 1] = u[edge], edge


@numba.njit(nogil=True)  # type: ignore[untyped-decorator]
def _move(entries: Any, positions: Any, ahead: int, outputs: tuple[Any, ...]) -> None:
    rows, neighbors, edge_ids, node_ids = outputs
    last = len(positions) - 1
    for e in range(len(positions)):
        prefetch(entries, positions[u64(min(e + ahead, last))])
        position = u64(positions[u64(e)])
        neighbors[u64(e)], edge_ids[u64(e)] = entries[position, 0], entries[position, 1]
        rows[u64(e)] = e
    for node in range(len(node_ids)):
        node_ids[u64(node)] = node


class Floor:
    """Has its own adjacency: a 32-bit neighbor beside its edge id, by (node, type, edge id)."""

    def __init__(self, work: Workload) -> None:
        self._seed_type, self._graph = work.seed_type, cs.heterograph(work.edges, work.counts)
        self._sampler = cs.NeighborSampler(work.fanouts[::-1], random_state=0)
        self._entries = np.empty((self._graph.num_edges(), 2), np.int32)
        self._positions = {t: np.empty(len(u), np.int32) for t, (u, _) in work.edges.items()}
        start = 0
        for ntype, count in work.counts.items():
            inward = {triple: ends for triple, ends in work.edges.items() if triple[2] == ntype}
            degrees = np.zeros(count, np.int64)
            for _, v in inward.values():
                degrees += np.bincount(v, minlength=count)
            cursors = (start + degrees.cumsum() - degrees).astype(np.int32)
            start += degrees.sum()
            for triple, (u, v) in inward.items():
                _place(u, v, cursors, self._entries, self._positions[triple])
        self.outputs = [np.empty(0, np.int64)] * 4
        self._helpers, self._ahead = ThreadPoolExecutor(), dict[int, int]()
        self._trial_seeds = work.batches

    def picks_of(self, seeds: Any) -> Batch:
        blocks = self._sampler.sample(self._graph, {self._seed_type: seeds})[2]
        parts = [
            positions[block.edges[triple].data[cs.EID].numpy()]
            for block in blocks[::-1]
            for triple, positions in self._positions.items()
        ]
        batch = Batch(np.concatenate(parts), blocks[0].num_src_nodes())
        if (most := max(len(batch.positions), batch.nodes)) > len(self.outputs[0]):
            self.outputs = [np.ones(most + most // 4, np.int64) for _ in self.outputs]
        return batch

    def move(self, batch: Batch, ahead: int, threads: int) -> int:
        def share(part: int) -> None:
            edges, nodes = (
                slice(size * part // threads, size * (part + 1) // threads)
                for size in (len(batch.positions), batch.nodes)
            )
            outputs = *(column[edges] for column in self.outputs[:3]), self.outputs[3][nodes]
            _move(self._entries, batch.positions[edges], ahead, outputs)

        others = [self._helpers.submit(share, part) for part in range(1, threads)]
        share(0)
        for other in others:
            other.result()
        return len(batch.positions)

    def best_distance(self, threads: int) -> int:
        """Each trial has a batch of its own, so that none finds its entries in the cache."""
        if threads not in self._ahead:
            batches = [self.picks_of(s) for s in self._trial_seeds[: TRIALS * len(DISTANCES)]]
            costs: dict[int, list[float]] = {ahead: [] for ahead in DISTANCES}
            for batch, ahead in zip(batches, DISTANCES * TRIALS, strict=True):
                start = time.perf_counter()
                edges = self.move(batch, ahead, threads)
                costs[ahead].append((time.perf_counter() - start) / edges)
            self._ahead[threads] = min(costs, key=lambda ahead: statistics.median(costs[ahead]))
        return self._ahead[threads]


def floor(work: Workload) -> Contender:
    least, turns_begun = Floor(work), False

    def prepare(seeds: Any) -> tuple[Batch, int, int]:
        nonlocal turns_begun
        threads = torch.get_num_threads()
        # The first batch comes while other systems are being built, which would mislead the tuning.
        ahead = least.best_distance(threads) if turns_begun else DISTANCES[0]
        turns_begun = True
        return least.picks_of(seeds), ahead, threads

    return Contender(lambda job: least.move(*job), int, prepare=prepare)
