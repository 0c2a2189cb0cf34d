"""DGL's samplers, and GraphBolt, which ships with it."""

from collections.abc import Callable
from typing import Any

import dgl
import torch

from ..workloads import Workload, seed_times
from . import (
    Contender,
    as_tensors,
    block_edges,
    epochs_of,
    finished,
    link_batches,
    random_walks,
    saint_draws,
    training,
    with_edge_feature,
    with_node_features,
)


def build(work: Workload, idtype: Any, formats: str | None = "csc") -> Any:
    # With every format it keeps the edge list, and should not read that from a mapped file.
    edges = work.edges if formats else {t: (u.copy(), v.copy()) for t, (u, v) in work.edges.items()}
    g = dgl.heterograph(as_tensors(edges), work.counts, idtype=idtype)
    if formats:
        g = g.formats(formats)
    g.create_formats_()
    return g


def by_type(work: Workload, seeds: Any) -> Any:
    return {work.seed_type: seeds} if work.typed else seeds


def _neighbors(
    work: Workload, idtype: Any, fused: bool, prob: str | None = None, device: str = "cpu"
) -> Contender:
    g = with_edge_feature(build(work, idtype), "w", work.weights() if prob else {}).to(device)
    sampler = dgl.dataloading.NeighborSampler(work.fanouts[::-1], prob=prob, fused=fused)
    return Contender(
        lambda seeds: finished(sampler.sample(g, seeds)[2], device),
        block_edges,
        prepare=lambda seeds: by_type(work, seeds.to(device, idtype)),
    )


def neighbors(work: Workload, device: str = "cpu") -> Contender:
    return _neighbors(work, torch.int32, fused=False, device=device)


def use_fused_path() -> None:
    """DGL takes it only if it sees several threads, though it is the faster one on one too."""
    dgl.dataloading.neighbor_sampler.get_num_threads = lambda: 2


def fused(work: Workload) -> Contender:
    use_fused_path()
    return _neighbors(work, torch.int64, fused=True)  # with int32 it loses nodes


def weighted(work: Workload) -> Contender:
    return _neighbors(work, torch.int32, fused=False, prob="w")


def weighted_fused(work: Workload) -> Contender:
    use_fused_path()
    return _neighbors(work, torch.int64, fused=True, prob="w")


def link(work: Workload) -> Contender:
    return link_batches(dgl, build(work, torch.int32, None), work, fused=False)


def link_fused(work: Workload) -> Contender:
    use_fused_path()
    return link_batches(dgl, build(work, torch.int64, None), work)


def _gb() -> Any:
    """Imported on use, so that it does not count towards DGL's own time to get ready."""
    import dgl.graphbolt

    return dgl.graphbolt


def _graphbolt(work: Workload, hop: Callable[..., Any], values: Any = None) -> Contender:
    """`hop(g, nodes, times, fanouts)` gives the next nodes, the compacted edges and the times."""
    idtype = torch.int64 if work.typed else torch.int32  # its typed path refuses int32
    g = _gb().from_dglgraph(
        with_edge_feature(
            dgl.heterograph(as_tensors(work.edges), work.counts, idtype), "value", values or {}
        ),
        is_homogeneous=not work.typed,
        include_original_edge_id=True,
    )
    hops = [torch.full((len(work.edges),), fanout) for fanout in work.fanouts]

    def prepare(seeds: Any) -> tuple[Any, Any]:
        return by_type(work, seeds.to(idtype)), by_type(work, seed_times(seeds))

    def run(seeds: tuple[Any, Any]) -> list[Any]:
        (nodes, times), parts = seeds, list[Any]()
        for fanouts in hops:
            nodes, compact, times = hop(g, nodes, times, fanouts)
            parts += compact.values() if work.typed else [compact]
        return parts

    return Contender(run, lambda parts: sum(len(part.indices) for part in parts), prepare=prepare)


def graphbolt(work: Workload, weights: Any = None) -> Contender:
    def hop(g: Any, nodes: Any, times: Any, fanouts: Any) -> Any:
        sampled = g.sample_neighbors(nodes, fanouts, probs_name=weights and "value").sampled_csc
        return *_gb().unique_and_compact_csc_formats(sampled, nodes)[:2], None

    return _graphbolt(work, hop, weights)


def graphbolt_weighted(work: Workload) -> Contender:
    return graphbolt(work, work.weights())


def graphbolt_temporal(work: Workload) -> Contender:
    def hop(g: Any, nodes: Any, times: Any, fanouts: Any) -> Any:
        nobody = dict.fromkeys(
            work.counts, torch.empty(0, dtype=torch.int64)
        )  # it wants every type
        nodes, times = nobody | nodes, nobody | times
        sampled = g.temporal_sample_neighbors(
            nodes, times, fanouts, edge_timestamp_attr_name="value"
        )
        return _gb().compact_csc_format(sampled.sampled_csc, nodes, times)

    return _graphbolt(work, hop, work.times())


def loader(work: Workload, workers: bool = False) -> Contender:
    use_fused_path()
    return epochs_of(dgl, with_node_features(build(work, torch.int64), work), work, workers)


def loader_with_workers(work: Workload) -> Contender:
    return loader(work, workers=True)


def saint(work: Workload, mode: str) -> Contender:
    return saint_draws(dgl, build(work, torch.int64, None), mode)  # it draws int64 roots


def walks(work: Workload) -> Contender:
    return random_walks(dgl, build(work, torch.int32, "csr"))


def training_step(work: Workload) -> Contender:
    g, features, layers = build(work, torch.int32), training.features(work), training.matrices(work)
    sampler = dgl.dataloading.NeighborSampler(work.fanouts[::-1], fused=False)

    def forward(seeds: Any) -> tuple[Any, int]:
        blocks = sampler.sample(g, by_type(work, seeds.int()))[2]
        x = {
            t: own.index_select(0, blocks[0].srcnodes[t].data[dgl.NID])
            for t, own in features.items()
        }
        for weights, block in zip(layers, blocks, strict=True):
            filled = filter(block.num_edges, block.canonical_etypes)
            means = ((t, dgl.ops.copy_u_mean(block[t], x[t[0]])) for t in filled)
            x = training.layer(weights, x, block.num_dst_nodes, means)
        return x[work.seed_type], block_edges(blocks)

    return training.steps(forward, [w for weights in layers for w in weights.values()], work)
