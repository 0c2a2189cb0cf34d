"""Time the rare paths of weights and times: a skewed hub, a first table, and one write."""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import cugraph_sampling as cs

from .workloads import SHAPES, generate


def milliseconds(call: Callable[[], Any], runs: int = 1) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def skewed_hub() -> float:
    """One edge holds nearly all the weight, so the other 999 picks need a scan."""
    g = cs.graph((np.arange(500_000), np.zeros(500_000, np.int64)))
    g.edata["w"] = np.append(1, np.full(499_999, 1e-12))
    sampler = cs.NeighborSampler([1000], prob="w", backend="cpu")
    sampler.sample(g, [0])
    return milliseconds(lambda: sampler.sample(g, [0]), runs=21)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workload", choices=SHAPES, default="mag")
    options = parser.parse_args()
    print(f"a hub of 500,000 skewed edges, fanout 1,000: {skewed_hub():.0f} ms")
    work = generate(options.workload)
    g, seeds = cs.heterograph(work.edges, work.counts), {work.seed_type: work.seeds[:1]}
    g.edata["w"] = {triple: torch.from_numpy(x) for triple, x in work.weights().items()}
    g.edata["t"] = {triple: torch.from_numpy(x) for triple, x in work.times().items()}
    timed, weighted = cs.NeighborSampler([5], time="t"), cs.NeighborSampler([5], prob="w")
    small = cs.graph(([0], [0]))
    small.edata["t"] = np.zeros(1, np.int64)
    cs.NeighborSampler([5], time="t", backend="cpu").sample(small, [0], seed_time=0)  # to compile
    print(f"first by time: {milliseconds(lambda: timed.sample(g, seeds, seed_time=0)):.0f} ms")
    print(f"first by weight: {milliseconds(lambda: weighted.sample(g, seeds)):.0f} ms")
    by_size = sorted(g.canonical_etypes, key=g.num_edges)
    for triple in (by_size[0], by_size[-1]):
        g.edges[triple].data["w"][0] += 1
        taken = milliseconds(lambda: weighted.sample(g, seeds))
        print(f"after a write to a type of {g.num_edges(triple):,} edges: {taken:.0f} ms")


if __name__ == "__main__":
    main()
