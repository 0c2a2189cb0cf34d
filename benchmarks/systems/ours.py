"""cugraph-sampling."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import torch

import cugraph_sampling as cs
from cugraph_sampling.api.graph import data_of
from cugraph_sampling.core.devices import device_named
from cugraph_sampling.engine.backends.automatic import ALWAYS_COMPILE
from cugraph_sampling.engine.plan import exact_backend

from ..workloads import Workload, seed_times
from . import (
    Contender,
    block_edges,
    epochs_of,
    finished,
    latest_rows,
    link_batches,
    pyg_batches,
    random_walks,
    saint_draws,
    training,
    with_edge_feature,
    with_node_features,
)

os.environ[ALWAYS_COMPILE] = "1"  # a small workload would otherwise start on the reference


def touched(blocks: list[cs.Block], seed_type: str) -> list[cs.Block]:
    """Read one type's tensors, so that what is made on first access is timed too."""
    for block in blocks:
        etype = block.canonical_etypes[0]
        block.edges(etype=etype)
        block.edges[etype].data[cs.EID]
        block.srcnodes[seed_type].data[cs.NID]
    return blocks


def _blocks(work: Workload, g: cs.Graph, sampler: cs.NeighborSampler) -> Contender:
    ntype, device = work.seed_type, g.device.type
    return Contender(
        lambda seeds: finished(touched(sampler.sample(g, {ntype: seeds})[2], ntype), device),
        block_edges,
    )


def neighbors(work: Workload, device: str = "cpu") -> Contender:
    g = cs.heterograph(work.edges, work.counts, device=device)
    sampler = cs.NeighborSampler(work.fanouts[::-1])

    def bytes_per_edge() -> dict[str, float]:
        snapshot = data_of(g).snapshot
        adjacency = exact_backend(snapshot).table("in", None).adjacency  # type: ignore[attr-defined]
        return {
            "adjacency_bytes_per_edge": sum(a.nbytes for a in adjacency) / g.num_edges(),
            "edge_list_bytes_per_edge": 2 * snapshot.sources.itemsize,
        }

    return replace(_blocks(work, g, sampler), facts=bytes_per_edge)


def one_call_per_type(work: Workload, device: str = "cpu") -> Contender:
    """The usual workaround: a graph per edge type, a call for each, and renumbering by arrays."""
    xp = device_named(device).xp
    graphs = {
        triple: cs.heterograph(
            {triple: ends}, {t: work.counts[t] for t in triple[::2]}, device=device
        )
        for triple, ends in work.edges.items()
    }
    rows = {ntype: xp.full(count, -1) for ntype, count in work.counts.items()}

    def add(nodes: dict[str, Any], ntype: str, found: Any) -> None:
        fresh = found[rows[ntype][found] < 0]
        rows[ntype][fresh] = order = xp.arange(len(fresh))
        fresh = fresh[rows[ntype][fresh] == order]
        rows[ntype][fresh] = len(nodes[ntype]) + order[: len(fresh)]
        nodes[ntype] = xp.concatenate([nodes[ntype], fresh])

    def run(seeds: Any) -> Any:
        nodes, edges = {ntype: xp.empty(0, np.int64) for ntype in rows}, []
        add(nodes, work.seed_type, xp.asarray(seeds.numpy()))
        for fanout in work.fanouts:
            frontier = dict(nodes)
            for (source, _, destination), g in graphs.items():
                starts = {destination: frontier[destination]}
                sample = cs.uniform_neighbor_sample(g, starts, [fanout], False, edge_dir="in")
                add(nodes, source, sample.sources)
                ends = rows[source][sample.sources], rows[destination][sample.destinations]
                edges.append((*ends, sample.edge_id))
        for ntype, ids in nodes.items():
            rows[ntype][ids] = -1
        return finished(edges, device)

    return Contender(run, lambda edges: sum(len(part[0]) for part in edges))


def loader(work: Workload, device: str = "cpu", workers: bool = False) -> Contender:
    g = with_node_features(cs.heterograph(work.edges, work.counts, device=device), work)
    return epochs_of(cs, g, work, workers)


def loader_with_workers(work: Workload) -> Contender:
    return loader(work, workers=True)


def bare_loader(work: Workload, device: str = "cpu", workers: bool = False) -> Contender:
    """Blocks with edge ids, and no features."""
    g = cs.heterograph(work.edges, work.counts, device=device)
    return epochs_of(
        cs, g, work, workers, lambda blocks: touched(blocks, work.seed_type)[0].num_src_nodes()
    )


def bare_loader_with_workers(work: Workload) -> Contender:
    return bare_loader(work, workers=True)


def weighted(work: Workload) -> Contender:
    g = with_edge_feature(cs.heterograph(work.edges, work.counts), "w", work.weights())
    return _blocks(work, g, cs.NeighborSampler(work.fanouts[::-1], prob="w"))


def temporal(work: Workload) -> Contender:
    g = with_edge_feature(cs.heterograph(work.edges, work.counts), "t", work.times())
    sampler = cs.NeighborSampler(work.fanouts[::-1], time="t")

    def run(seeds: Any) -> list[cs.Block]:
        blocks = sampler.sample(g, {work.seed_type: seeds}, seed_time=seed_times(seeds))[2]
        return touched(blocks, work.seed_type)

    return Contender(run, block_edges)


def link(work: Workload) -> Contender:
    return link_batches(cs, cs.heterograph(work.edges, work.counts), work)


def nodes_reached(work: Workload, kind: type[cs.NeighborSampler] = cs.NeighborSampler) -> Contender:
    run = _blocks(work, cs.heterograph(work.edges, work.counts), kind(work.fanouts[::-1])).run
    return Contender(run, lambda blocks: blocks[0].num_src_nodes())


def nodes_reached_by_labor(work: Workload) -> Contender:
    return nodes_reached(work, cs.LaborSampler)


def saint(work: Workload, mode: str) -> Contender:
    return saint_draws(cs, cs.heterograph(work.edges, work.counts), mode)


def walks(work: Workload) -> Contender:
    return random_walks(cs, cs.heterograph(work.edges, work.counts))


def tables(work: Workload) -> Contender:
    from cugraph_sampling.interop.pyg import NeighborSampler

    return latest_rows(NeighborSampler, work)


def pyg_loader(work: Workload) -> Contender:
    from cugraph_sampling.interop.pyg import NeighborLoader

    return pyg_batches(NeighborLoader, work)


def training_step(work: Workload, device: str = "cpu") -> Contender:
    g, sampler = cs.heterograph(work.edges, work.counts), cs.NeighborSampler(work.fanouts[::-1])
    for ntype, rows in training.features(work).items():
        g.nodes[ntype].data["x"] = rows
    g = g.to(device)
    convs = [
        cs.nn.RelationalConv(g, *pair, bias=False).to(device) for pair in training.widths(work)
    ]

    def forward(seeds: Any) -> tuple[Any, int]:
        blocks, x = sampler.sample(g, {work.seed_type: seeds})[2], "x"
        for conv, block in zip(convs, blocks, strict=True):
            out = x = cs.apply_each(conv(block, x), torch.relu)
        return (out[work.seed_type] if len(work.counts) > 1 else out).cpu(), block_edges(blocks)

    contender = training.steps(forward, [p for conv in convs for p in conv.parameters()], work)
    return replace(contender, run=lambda seeds: finished(contender.run(seeds), device))
