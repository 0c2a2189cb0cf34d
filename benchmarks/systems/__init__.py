"""One module per library. A function there sets one system up for one task.

Peers run in their own interpreters, so a module imports nothing but its library and torch.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, repeat
from typing import Any

from ..workloads import user_times

EPOCH = 48  # batches


@dataclass(frozen=True)
class Contender:
    run: Callable[[Any], Any]  # seeds in, mini-batch out; this is what is timed
    count: Callable[[Any], int]  # the work in a mini-batch, usually its edges
    facts: Callable[[], dict[str, float]] = field(default=dict)
    prepare: Callable[[Any], Any] = lambda seeds: seeds  # into the form that `run` takes; untimed


def finished(result: Any, device: str) -> Any:
    """A GPU's work counts until it is done."""
    import torch

    if device != "cpu":
        torch.cuda.synchronize()
    return result


def as_tensors(edges: dict[Any, Any]) -> dict[Any, Any]:
    import torch

    return {triple: tuple(map(torch.from_numpy, ends)) for triple, ends in edges.items()}


def block_edges(blocks: Any) -> int:
    return sum(block.num_edges() for block in blocks)


def with_node_features(g: Any, work: Any) -> Any:
    import torch

    for ntype, count in work.counts.items():
        g.nodes[ntype].data["x"] = torch.ones(count, 128, device=g.device)
    return g


def shuffled_loader(library: Any, g: Any, work: Any, workers: int, batches: int = EPOCH) -> Any:
    """The same code for DGL and for us. It gathers whatever features the nodes have."""
    import torch

    features = {ntype: ["x"] for ntype in work.counts if "x" in g.nodes[ntype].data}
    sampler = library.dataloading.NeighborSampler(
        work.fanouts[::-1], prefetch_node_feats=features or None
    )
    size = work.batch_size
    seeds = {work.seed_type: torch.arange(batches * size) % work.counts[work.seed_type]}
    return library.dataloading.DataLoader(
        g, seeds, sampler, batch_size=size, shuffle=True, num_workers=workers
    )


def feature_rows(blocks: Any) -> int:
    return sum(len(blocks[0].srcnodes[ntype].data["x"]) for ntype in blocks[0].srctypes)


def epochs_of(
    library: Any, g: Any, work: Any, workers: bool, rows: Callable[[Any], int] = feature_rows
) -> Contender:
    """A run is one epoch, and its work is the input nodes. `workers` gives one per thread."""
    import torch

    loaders = cache(lambda count: shuffled_loader(library, g, work, count))
    return Contender(
        lambda loader: finished(sum(rows(blocks) for _, _, blocks in loader), g.device.type),
        int,
        prepare=lambda _: loaders(workers * torch.get_num_threads()),
    )


def with_edge_feature(g: Any, name: str, values: dict[Any, Any]) -> Any:
    import torch

    for triple, part in values.items():
        g.edges[triple].data[name] = torch.from_numpy(part)
    return g


def link_batches(library: Any, g: Any, work: Any, **options: Any) -> Contender:
    """The same code for DGL and for us: `cites` edges, their reverses excluded, 5 negatives."""
    loading = library.dataloading
    sampler = loading.as_edge_prediction_sampler(
        loading.NeighborSampler(work.fanouts[::-1], **options),
        exclude="reverse_types",
        reverse_etypes={"cites": "rev_cites", "rev_cites": "cites"},
        negative_sampler=loading.negative_sampler.Uniform(5),
    )
    return Contender(lambda ids: sampler.sample(g, {"cites": ids.to(g.idtype)})[-1], block_edges)


SAINT_BUDGETS = {"node": 8000, "edge": 4000, "walk": (3000, 2)}


def saint_draws(library: Any, g: Any, mode: str) -> Contender:
    sampler = library.dataloading.SAINTSampler(mode, SAINT_BUDGETS[mode])

    def run(_: Any) -> Any:
        subgraph = sampler.sample(g, None)
        subgraph.edges(), subgraph.ndata[library.NID], subgraph.edata[library.EID]
        return subgraph

    return Contender(run, lambda subgraph: int(subgraph.num_nodes() + subgraph.num_edges()))


def random_walks(library: Any, g: Any) -> Contender:
    """Ten walks of 40 steps from each seed."""
    return Contender(
        lambda seeds: library.sampling.random_walk(g, seeds.to(g.idtype).repeat(10), length=40)[0],
        lambda traces: int((traces >= 0).sum()),
    )


def pyg_data(work: Any, typed: bool = False) -> Any:
    import torch
    from torch_geometric.data import Data, HeteroData

    indices = {triple: torch.stack(ends) for triple, ends in as_tensors(work.edges).items()}
    if not (typed or work.typed):
        return Data(edge_index=indices.popitem()[1], num_nodes=work.counts[work.seed_type])
    data = HeteroData()
    for ntype, count in work.counts.items():
        data[ntype].num_nodes = count
    for triple, index in indices.items():
        data[triple].edge_index = index
    return data


def pyg_batches(loader_class: Any, work: Any) -> Contender:
    """The same code for PyG's `NeighborLoader` and for ours. A run is its next batch."""
    import torch

    seeds = work.seed_type, torch.from_numpy(work.batches.ravel())
    loader = loader_class(pyg_data(work), work.fanouts, seeds, batch_size=work.batch_size)
    batches = chain.from_iterable(repeat(loader))
    return Contender(lambda _: next(batches), lambda batch: int(batch.num_edges))


def latest_rows(sampler_class: Any, work: Any) -> Contender:
    """The same code for PyG's `NeighborSampler` and for ours. The work is the rows reached."""
    import torch
    from torch_geometric.sampler import NodeSamplerInput

    data = pyg_data(work)
    for table, times in work.row_times().items():
        data[table].time = torch.from_numpy(times)
    sampler = sampler_class(
        data, work.fanouts, disjoint=True, temporal_strategy="last", time_attr="time"
    )
    return Contender(
        lambda seeds: sampler.sample_from_nodes(NodeSamplerInput(None, *seeds, work.seed_type)),
        lambda out: sum(map(len, out.node.values())),
        prepare=lambda users: (users, user_times(users)),
    )
