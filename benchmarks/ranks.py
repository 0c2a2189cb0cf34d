"""Two ranks on a partitioned graph against two ranks that each hold all of it, taking turns."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import torch.distributed as dist

import cugraph_sampling as cs
from cugraph_sampling.api.graph import data_of
from cugraph_sampling.distributed import channel
from cugraph_sampling.io.parts import write_parts

from .workloads import SHAPES, generate

TURNS, TURN = 8, 12  # batches


def launch(workload: str, ranks: int) -> None:
    work = generate(workload)
    with tempfile.TemporaryDirectory() as folder:
        cs.heterograph(work.edges, work.counts).save(Path(folder, "whole"))
        write_parts(Path(folder, "whole"), Path(folder, "parts"), ranks)
        launcher = "-m", "torch.distributed.run", "--standalone", f"--nproc-per-node={ranks}"
        job = "-m", "benchmarks.ranks", "--workload", workload, "--folder", folder
        one_thread = {"NUMBA_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        subprocess.run([sys.executable, *launcher, *job], env=os.environ | one_thread, check=True)


def count_traffic() -> Counter[str]:
    sent, encode = Counter[str](), vars(channel)["_encode"]

    def counted(messages: Any) -> Any:
        data, sizes = encode(messages)
        sent["questions" if any(m and "ask" in m for m in messages) else "answers"] += len(data)
        return data, sizes

    vars(channel)["_encode"] = counted
    return sent


def measure(workload: str, folder: Path) -> None:
    dist.init_process_group("gloo")
    shape, sent = SHAPES[workload], count_traffic()
    graphs: dict[str, Any] = {"whole": cs.load(folder / "whole")}
    work = generate(workload)
    graphs["private"] = cs.heterograph(work.edges, work.counts)
    graphs["partitioned"] = cs.distributed.load(folder / "parts")
    count = TURN * shape.batch_size * dist.get_world_size()
    seeds = {
        shape.seed_type: np.random.default_rng(0).permutation(shape.counts[shape.seed_type])[:count]
    }
    options: Any = {
        "batch_size": shape.batch_size,
        "shuffle": True,
        "use_ddp": True,
        "random_state": 0,
    }
    loaders = {
        name: cs.DataLoader(g, seeds, cs.NeighborSampler(shape.fanouts[::-1]), **options)
        for name, g in graphs.items()
    }
    seconds: dict[str, list[float]] = {name: [] for name in loaders}
    edges, rows = Counter[str](), Counter[str]()
    for _ in range(TURNS):
        for name, loader in loaders.items():
            dist.barrier()
            start = time.perf_counter()
            for _, _, blocks in loader:
                edges[name] += sum(block.num_edges() for block in blocks)
                rows[name] += sum(block.num_dst_nodes() for block in blocks)
            dist.barrier()
            seconds[name].append((time.perf_counter() - start) / TURN)
    assert edges["whole"] == edges["partitioned"]
    part, batches = vars(data_of(graphs["partitioned"]))["part"], TURNS * TURN
    share = part.graph.snapshot.num_edges / graphs["whole"].num_edges()
    print(f"rank {part.index} holds {share:.1%} of the edges")
    if part.index == 0:
        whole, private, parts = (statistics.median(turns[1:]) for turns in seconds.values())
        print(f"partitioned: {1e3 * parts:.1f} ms per batch")
        for name, own in (("one shared store", whole), ("a private copy each", private)):
            print(f"{name}: {1e3 * own:.1f} ms; partitioned is {own / parts:.2f} times as fast")
        print(
            f"per batch: {edges['whole'] // batches:,} edges from {rows['whole'] // batches:,} rows"
        )
        if remote := 1 - 1 / part.count:
            print(f"bytes per remote row: {sent['questions'] / rows['whole'] / remote:.1f}")
            print(f"bytes per remote edge: {sent['answers'] / edges['whole'] / remote:.1f}")
    dist.destroy_process_group()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workload", choices=SHAPES, default="mag")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.folder:
        measure(given.workload, given.folder)
    else:
        launch(given.workload, given.ranks)
