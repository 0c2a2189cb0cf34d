"""PyG's sampler, on pyg-lib."""

from typing import Any

import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.sampler import NeighborSampler, NodeSamplerInput

from ..workloads import Workload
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


def neighbors(work: Workload) -> Contender:
    sampler = NeighborSampler(build(work), work.fanouts)
    seed_type = work.seed_type if work.typed else None
    return Contender(
        lambda seeds: sampler.sample_from_nodes(NodeSamplerInput(None, seeds, None, seed_type)),
        sampled_edges,
    )
