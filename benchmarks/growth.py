"""Time an append beside a rebuild, and a serving process's first answer from a prepared store."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import cugraph_sampling as cs
from cugraph_sampling.api.graph import data_of
from cugraph_sampling.engine.backends.automatic import LARGEST_GRAPH
from cugraph_sampling.engine.plan import compiled_backend

from .fresh import measure
from .markdown import rounded, table
from .weights import milliseconds
from .workloads import SHAPES, generate

EDGES_PER_KEY, ROUNDS = 8, 5
SERVED = {  # the store, and whether the process has loaded the kernels
    ("plain", False): "in the disk cache",
    ("prepared", False): "in the disk cache, so Numba is imported",
    ("prepared", True): "loaded",
}


def append_and_rebuild(workload: str) -> list[float]:
    """Return the milliseconds to a first batch after an append of 1%, and after a rebuild.

    The third figure is that of a plain copy of the adjacency.
    """
    work = generate(workload)
    sampler, seeds = cs.NeighborSampler(work.fanouts[::-1]), {work.seed_type: work.batches[0]}
    cuts = {t: len(u) * 99 // 100 for t, (u, _) in work.edges.items()}
    old = {t: (u[: cuts[t]], v[: cuts[t]]) for t, (u, v) in work.edges.items()}
    new = {t: (u[cuts[t] :], v[cuts[t] :]) for t, (u, v) in work.edges.items()}
    sampler.sample(g := cs.heterograph(old, work.counts), seeds)
    steps = lambda: g.append(new), lambda: cs.heterograph(work.edges, work.counts)
    rounds = [
        [milliseconds(lambda step=step: sampler.sample(step(), seeds)) for step in steps]  # type: ignore[misc]
        for _ in range(ROUNDS)
    ]
    adjacency = compiled_backend(data_of(g).snapshot).built_adjacency("in")
    copied = milliseconds(lambda: [array.copy() for array in adjacency], ROUNDS)
    return [*map(statistics.median, zip(*rounds, strict=True)), copied]


def timed_graph(keys: int, edges: int) -> cs.Graph:
    rng, labels = np.random.default_rng(0), pd.Series(range(keys)).map("key-{}".format)
    u, v = (pd.Categorical.from_codes(ids, labels) for ids in rng.integers(0, keys, (2, edges)))
    frame = pd.DataFrame({"source": u, "destination": v, "t": rng.integers(0, 10**6, edges)})
    return cs.from_edgelist(frame, nodes=labels, edge_attrs="t")


def serving_sampler() -> cs.NeighborSampler:
    return cs.NeighborSampler([10, 10], time="t")


def first_answer(store: str, has_kernels: bool) -> dict[str, Any]:
    """Runs in a fresh process that has imported torch, and perhaps loaded the kernels."""

    def answer(path: Path) -> cs.Graph:
        g = cs.load(path)
        reached = serving_sampler().sample(g, g.node_ids(["key-7"]), seed_time=900_000)[0]
        assert len(g.node_labels(positions=reached)) > 1
        return g

    def private_bytes() -> int:
        return int(Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0]) * 1024

    if has_kernels:
        answer(Path(store).with_name("small"))
    before, start = private_bytes(), time.perf_counter()
    g = answer(Path(store))  # it must stay alive, or its memory would not count
    figures = {"seconds": time.perf_counter() - start, "added": private_bytes() - before}
    return figures | {"edges": g.num_edges()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workload", choices=SHAPES, default="mag", help="that is appended to")
    parser.add_argument("--keys", type=int, default=1_000_000, help="of the store that is served")
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="of processes that serve")
    options, rows = parser.parse_args(), []
    appended, rebuilt, copied = append_and_rebuild(options.workload)
    print(f"append 1%: {appended:.0f} ms, rebuild: {rebuilt:.0f} ms, copy: {copied:.0f} ms\n")
    with tempfile.TemporaryDirectory(prefix="cugraph-sampling-") as folder:
        small = timed_graph(100, LARGEST_GRAPH)  # a smaller one would be sampled without kernels
        small.save(Path(folder, "small"), prepare=[serving_sampler()])
        (g := timed_graph(options.keys, EDGES_PER_KEY * options.keys)).save(Path(folder, "plain"))
        g.save(Path(folder, "prepared"), prepare=[serving_sampler()])
        for (store, has_kernels), kernels in SERVED.items():
            arguments = Path(folder, store), has_kernels
            runs = [measure("growth.first_answer", *arguments) for _ in range(options.rounds)]
            seconds, added = (
                statistics.median(run[n] for run in runs) for n in ("seconds", "added")
            )
            rows.append([store.title(), kernels, rounded(seconds), f"{added / 1e6:,.1f} MB"])
    print(table(["Store", "Kernels", "Seconds", "Private memory added"], rows))


if __name__ == "__main__":
    main()
