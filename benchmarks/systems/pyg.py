"""PyG's sampler, on pyg-lib."""

from typing import Any

import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.sampler import NeighborSampler, NodeSamplerInput

from ..workloads import Workload, seed_times
from . import Contender, as_tensors


def build(work: Workload) -> Any:
    indices = {triple: torch.stack(ends) for triple, ends in as_tensors(work.edges).items()}
    if not work.typed:
        return Data(edge_index=indices.popitem()[1], num_nodes=work.counts[work.seed_type])
    data = HeteroData()
    for ntype, count in work.counts.items():
        data[ntype].num_nodes = count
    for triple, index in indices.items():
        data[triple].edge_index = index
    return data


def sampled_edges(out: Any) -> int:
    return sum(map(len, out.row.values())) if isinstance(out.row, dict) else len(out.row)


def neighbors(work: Workload, values: Any = None, **options: str) -> Contender:
    data = build(work)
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
