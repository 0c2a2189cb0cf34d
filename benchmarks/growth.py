"""Time an append beside a rebuild, and a serving process's first answer from a prepared store."""

import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import cugraph_sampling as cs

from .fresh import measure
from .weights import milliseconds
from .workloads import generate

KEYS, EDGES = 1_000_000, 8_000_000
ROUNDS = 5


def append_and_rebuild() -> tuple[float, float]:
    """Return the milliseconds to a first batch of `mag`, whose last 1% of edges are new."""
    work = generate("mag")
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
    appended, rebuilt = map(statistics.median, zip(*rounds, strict=True))
    return appended, rebuilt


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
    appended, rebuilt = append_and_rebuild()
    print(f"mag: append 1% {appended:.0f} ms, rebuild {rebuilt:.0f} ms, {rebuilt / appended:.1f}x")
    with tempfile.TemporaryDirectory(prefix="cugraph-sampling-") as folder:
        timed_graph(10, 100).save(Path(folder, "small"), prepare=[serving_sampler()])
        (g := timed_graph(KEYS, EDGES)).save(Path(folder, "plain"))
        g.save(Path(folder, "prepared"), prepare=[serving_sampler()])
        for store, has_kernels in ("plain", False), ("prepared", False), ("prepared", True):
            path = Path(folder, store)
            runs = [measure("growth.first_answer", path, has_kernels) for _ in range(ROUNDS)]
            seconds, added = (
                statistics.median(run[n] for run in runs) for n in ("seconds", "added")
            )
            kernels = "loaded" if has_kernels else "on disk"
            print(
                f"{store} store, kernels {kernels}: {seconds:.3f} s, {added / 1e6:.1f} MB private"
            )


if __name__ == "__main__":
    main()
