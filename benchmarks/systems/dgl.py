"""DGL's samplers, and GraphBolt, which ships with it."""

from typing import Any

import dgl
import torch

from ..workloads import Workload
from . import Contender, as_tensors, block_edges, epochs_of, feature_loader


def build(work: Workload, idtype: Any, formats: str | None = "csc") -> Any:
    g = dgl.heterograph(as_tensors(work.edges), work.counts, idtype=idtype)
    if formats:
        g = g.formats(formats)
    g.create_formats_()
    return g


def by_type(work: Workload, seeds: Any) -> Any:
    return {work.seed_type: seeds} if work.typed else seeds


def _neighbors(work: Workload, idtype: Any, fused: bool) -> Contender:
    g = build(work, idtype)
    sampler = dgl.dataloading.NeighborSampler(work.fanouts[::-1], fused=fused)
    return Contender(
        lambda seeds: sampler.sample(g, by_type(work, seeds.to(idtype)))[2], block_edges
    )


def neighbors(work: Workload) -> Contender:
    return _neighbors(work, torch.int32, fused=False)


def use_fused_path() -> None:
    """DGL takes it only if it sees several threads, though it is the faster one on one too."""
    dgl.dataloading.neighbor_sampler.get_num_threads = lambda: 2


def fused(work: Workload) -> Contender:
    use_fused_path()
    return _neighbors(work, torch.int64, fused=True)  # with int32 it loses nodes


def graphbolt(work: Workload) -> Contender:
    import dgl.graphbolt as gb

    idtype = torch.int64 if work.typed else torch.int32  # its typed path refuses int32
    g = gb.from_dglgraph(
        dgl.heterograph(as_tensors(work.edges), work.counts, idtype=idtype),
        is_homogeneous=not work.typed,
        include_original_edge_id=True,
    )
    hops = [torch.full((len(work.edges),), fanout) for fanout in work.fanouts]

    def run(seeds: Any) -> list[Any]:
        nodes, parts = by_type(work, seeds.to(idtype)), list[Any]()
        for fanouts in hops:
            sampled = g.sample_neighbors(nodes, fanouts).sampled_csc
            nodes, compact = gb.unique_and_compact_csc_formats(sampled, nodes)[:2]
            parts += compact.values() if work.typed else [compact]
        return parts

    return Contender(run, lambda parts: sum(len(part.indices) for part in parts))


def loader(work: Workload, workers: int = 0) -> Contender:
    use_fused_path()
    return epochs_of(feature_loader(dgl, build(work, torch.int64), work, workers))


def loader_with_workers(work: Workload) -> Contender:
    return loader(work, torch.get_num_threads())
