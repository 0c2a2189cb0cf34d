"""PyG's sampler, on pyg-lib."""

from typing import Any

import torch
from torch_geometric.loader import NeighborLoader
from torch_geometric.sampler import NeighborSampler, NodeSamplerInput

from ..workloads import Workload, seed_times
from . import Contender, pyg_batches, pyg_data


def sampled_edges(out: Any) -> int:
    return sum(map(len, out.row.values())) if isinstance(out.row, dict) else len(out.row)


def neighbors(work: Workload, values: Any = None, **options: str) -> Contender:
    data = pyg_data(work)
    for triple, part in (values or {}).items():
        (data[triple] if work.typed else data).value = torch.from_numpy(part)
    sampler = NeighborSampler(data, work.fanouts, **options)
    seed_type = work.seed_type if work.typed else None

    def run(seeds: Any) -> Any:
        times = seed_times(seeds) if "time_attr" in options else None
        return sampler.sample_from_nodes(NodeSamplerInput(None, seeds, times, seed_type))

    return Contender(run, sampled_edges)


def weighted(work: Workload) -> Contender:
    return neighbors(work, work.weights(), weight_attr="value")


def temporal(work: Workload) -> Contender:
    return neighbors(work, work.times(), time_attr="value")


def loader(work: Workload) -> Contender:
    return pyg_batches(NeighborLoader, work)
