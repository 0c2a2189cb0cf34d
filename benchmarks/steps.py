"""Where a batch's time goes on one thread, and the share that more threads cannot shorten.

The kernel is made to return after every step, and each return is timed. The lead's own steps and
all of Python count as serial. Nodes are relabeled once as few threads do it, and once as many do.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable
from unittest import mock

import numpy as np

import cugraph_sampling as cs
from cugraph_sampling.engine.backends.cpu import hops
from cugraph_sampling_kernels.cpu.hop import job as cell

from .workloads import SHOPS, WORKLOADS, Workload, generate, user_times

Sample = Callable[[np.ndarray], object]
PARALLEL = {
    "Listing": (cell.LIST, cell.GROUP),
    "Drawing": (cell.DRAW,),
    "Relabeling, shared": (cell.FIND, cell.COUNT, cell.NUMBER, cell.FOLLOW),
    "Merging": (cell.MERGE,),
}
SERIAL = {
    "Relabeling, in order": (cell.RELABEL,),
    "Planning": tuple(step for step in range(cell.LIST) if step != cell.RELABEL),
}


def plain_sampler(work: Workload) -> Sample:
    """The engine's batch as blocks, without the copies that an access makes."""
    g, sampler = cs.heterograph(work.edges, work.counts), cs.NeighborSampler(work.fanouts[::-1])
    return lambda seeds: sampler.sample(g, {work.seed_type: seeds})


def table_sampler(work: Workload) -> Sample:
    import torch
    from torch_geometric.sampler import NodeSamplerInput

    from cugraph_sampling.interop.pyg import NeighborSampler

    g = cs.heterograph(work.edges, work.counts)
    for table, times in work.row_times().items():
        g.nodes[table].data["time"] = torch.from_numpy(times)
    sampler = NeighborSampler(g, work.fanouts, temporal_strategy="last", time_attr="time")

    def sample(seeds: np.ndarray) -> object:
        users = torch.from_numpy(seeds)
        return sampler.sample_from_nodes(NodeSamplerInput(None, users, user_times(users), "user"))

    return sample


def seconds_by_step(sample: Sample, seeds: np.ndarray, is_crowded: bool) -> dict[object, float]:
    """Return the seconds of each step by its number, and those outside the kernel as "Python"."""
    spent, lead = defaultdict[object, float](float), hops.MachineCode.lead

    def stepwise(code: hops.MachineCode, job: cell.Job, role: int) -> int:
        entered = time.perf_counter()
        job.state[cell.CROWDED], status = is_crowded, cell.PAUSED
        while status == cell.PAUSED:
            start = time.perf_counter()
            status = code.run(job, role, 1)
            spent[job.state.item(cell.STEP)] += time.perf_counter() - start
        spent["Python"] -= time.perf_counter() - entered
        return lead(code, job, role) if status == cell.UNCOMPILED else status

    with mock.patch.object(hops.MachineCode, "lead", stepwise):
        start = time.perf_counter()
        sample(seeds)
        spent["Python"] += time.perf_counter() - start
    return spent


def milliseconds(work: Workload, sample: Sample, is_crowded: bool) -> dict[str, float]:
    runs = [seconds_by_step(sample, seeds, is_crowded) for seeds in work.batches][4:]
    parts: dict[str, tuple[object, ...]] = {**PARALLEL, **SERIAL, "Python": ("Python",)}
    return {
        name: 1e3 * float(np.median([sum(run[step] for step in steps) for run in runs]))
        for name, steps in parts.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = ["mag", "products", "kg", "shop"]
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=default)
    options = parser.parse_args()
    cs.set_num_threads(1)
    heads = "Workload", "As on", *PARALLEL, *SERIAL, "Python", "Serial share"
    print(f"| {' | '.join(heads)} |\n|{'---|' * len(heads)}")
    for name in options.workloads:
        work = generate(name)
        sample = (table_sampler if name in SHOPS else plain_sampler)(work)
        ways = {"any": False} if name in SHOPS else {"few": False, "many": True}
        for way, is_crowded in ways.items():
            spent = milliseconds(work, sample, is_crowded)
            serial = 1 - sum(spent[part] for part in PARALLEL) / sum(spent.values())
            cells = " | ".join(f"{ms:.2f}" for ms in spent.values())
            print(f"| `{name}` | {way} | {cells} | {serial:.0%} |", flush=True)


if __name__ == "__main__":
    main()
