"""Time, and bytes read from disk, for work on a store of which no page is in memory.

Each figure counts from `load`, in a process that has loaded its kernels. It needs Linux.
"""

import argparse
import gc
import importlib
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .fresh import measure
from .markdown import table
from .workloads import SHAPES, generate

FANOUTS, FEATURES = [10, 10], 128


def batch_of(size: int) -> Callable[[Any, Any, int], object]:
    def sample(cs: Any, g: Any, number: int) -> object:
        seeds = np.random.default_rng(number).choice(g.num_nodes(), size, replace=False)
        sampler = cs.NeighborSampler(FANOUTS, random_state=number, backend="cpu")
        return sampler.sample(g, seeds)[2][0].srcdata["x"]

    return sample


WORK: dict[str, Callable[[Any, Any, int], object]] = {
    "One seed, with its features": batch_of(1),
    "32 seeds": batch_of(32),
    "1,024 seeds": batch_of(1024),
    "The sum of all features": lambda _, g, __: g.ndata["x"].sum(),
}


def package_of(checkout: str | None) -> Any:
    sys.path[:0] = [checkout, f"{checkout}/kernels"] if checkout else []
    cs = importlib.import_module("cugraph_sampling")
    assert str(cs.__file__).startswith(checkout or "")
    return cs


def save(checkout: str | None, workload: str, store: str) -> dict[str, int]:
    work = generate(workload)
    [ends], [nodes] = work.edges.values(), work.counts.values()
    g = package_of(checkout).graph(ends, nodes)
    g.ndata["x"] = np.random.default_rng(0).random((nodes, FEATURES), np.float32)
    g.save(store)
    return {"bytes": sum(path.stat().st_size for path in Path(store).rglob("*.npy"))}


def evict(store: Path) -> None:
    """Drop a store from the page cache. A page that some process has mapped would stay."""
    gc.collect()
    for path in store.rglob("*.npy"):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def bytes_read() -> int:
    return int(Path("/proc/self/io").read_text().split("read_bytes:")[1].split()[0])


def one_round(checkout: str | None, store: str, number: int) -> dict[str, tuple[float, int]]:
    cs, figures = package_of(checkout), {}
    batch_of(1024)(cs, cs.load(store), number)  # to load the kernels
    for name, work in WORK.items():
        evict(Path(store))
        before, start = bytes_read(), time.perf_counter()
        work(cs, cs.load(store), number)
        figures[name] = time.perf_counter() - start, bytes_read() - before
    return figures


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    one_type = [name for name in SHAPES if name.startswith("products")]
    parser.add_argument("--workload", choices=one_type, default="products-third")
    parser.add_argument("--folder", type=Path, help="on the disk to measure; default: the system's")
    parser.add_argument("--against", type=Path, help="another checkout, which takes turns")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args(arguments)
    checkouts = [None, options.against.resolve()] if options.against else [None]
    with tempfile.TemporaryDirectory(dir=options.folder, prefix="cugraph-sampling-") as folder:
        store = Path(folder, "store").resolve()
        size = measure("cold_store.save", checkouts[-1], options.workload, store)["bytes"]
        rounds = [
            [measure("cold_store.one_round", checkout, store, number) for checkout in checkouts]
            for number in range(options.rounds)
        ]
    rows = []
    for name in WORK:
        rows.append([name])
        for turns in zip(*rounds, strict=True):
            seconds, read = (statistics.median(turn[name][n] for turn in turns) for n in (0, 1))
            if not read:
                raise SystemExit("Nothing was read from a disk. Name a --folder that lies on one.")
            rows[-1] += [f"{1e3 * seconds:,.0f}", f"{read / 1e6:,.1f}"]
    heads = ["Work", "ms", "MB read", "Other checkout, ms", "Its MB read"][: len(rows[0])]
    print(f"The store of `{options.workload}` holds {size / 1e6:,.0f} MB.\n\n{table(heads, rows)}")


if __name__ == "__main__":
    main()
