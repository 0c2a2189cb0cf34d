"""PyG's sampler, on pyg-lib."""

from collections.abc import Iterator
from typing import Any

import torch
from torch_geometric.loader import NeighborLoader
from torch_geometric.sampler import NeighborSampler, NodeSamplerInput
from torch_geometric.utils import scatter

from ..workloads import Workload, seed_times
from . import Contender, latest_rows, pyg_batches, pyg_data, training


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


def tables(work: Workload) -> Contender:
    return latest_rows(NeighborSampler, work)


def loader(work: Workload) -> Contender:
    return pyg_batches(NeighborLoader, work)


def training_step(work: Workload) -> Contender:
    sampler = NeighborSampler(pyg_data(work, typed=True), work.fanouts)
    features, layers = training.features(work), training.matrices(work)

    def means(out: Any, x: Any, hops: int, rows: dict[str, int]) -> Iterator[tuple[Any, Any]]:
        for t, sizes in out.num_sampled_edges.items():
            if kept := sum(sizes[:hops]):  # as trim_to_layer does
                messages = x[t[0]].index_select(0, out.row[t][:kept])
                yield t, scatter(messages, out.col[t][:kept], 0, rows[t[2]], "mean")

    def forward(seeds: Any) -> tuple[Any, int]:
        out = sampler.sample_from_nodes(NodeSamplerInput(None, seeds, input_type=work.seed_type))
        x = {t: own.index_select(0, out.node[t]) for t, own in features.items()}
        for hops, weights in zip(range(len(layers), 0, -1), layers, strict=True):
            rows = {t: sum(sizes[:hops]) for t, sizes in out.num_sampled_nodes.items()}
            x = training.layer(weights, x, rows.__getitem__, means(out, x, hops, rows))
        return x[work.seed_type], sampled_edges(out)

    return training.steps(forward, [w for weights in layers for w in weights.values()], work)
