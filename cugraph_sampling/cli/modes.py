"""Lists the modes of sampling, each as a public call on a small graph.

`doctor` compares their results with the reference's, and `warmup` runs them to compile their
kernels. A new sampling rule needs one more row in `MODES`.
"""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..api.block import Block
from ..api.build import heterograph
from ..api.files import load
from ..api.graph import Graph
from ..core.devices import Array
from ..core.draws import integers
from ..dataloading import DataLoader, LaborSampler, NeighborSampler, ShaDowKHopSampler
from ..graphs.features.sets import EID, NID, SEED
from ..graphs.features.tensors import Values, torch
from ..sampling import node2vec_random_walk, random_walk, sample_neighbors
from ..sampling.sample import Sample, to_blocks, uniform_neighbor_sample

Mode = Callable[[str], Iterable[Values]]  # from a backend's name to the arrays of its result

NODES = 600  # per type, which fills several thread blocks
_EDGES = 4 * NODES  # per type
_TRIPLES = ("a", "r", "a"), ("a", "s", "b"), ("b", "t", "a")
_RANDOM_STATE = 7


def small_graph(num_types: int = len(_TRIPLES), skew: int = 3) -> Graph:
    """A `skew` above 1 gives the first nodes most of the edges."""
    triples = _TRIPLES[:num_types]
    ends = integers(1, 2 * num_types * _EDGES, NODES) ** skew // NODES ** (skew - 1)
    edges = dict(zip(triples, ends.reshape(num_types, 2, _EDGES), strict=True))
    graph = heterograph(edges, {triple[2]: NODES for triple in triples})
    for key, triple in enumerate(triples):
        graph.edges[triple].data["value"] = integers(2 + key, _EDGES, 100)
    return graph


def _seeds(distinct: bool = False) -> dict[str, Array]:
    seeds = {name: integers(ord(name), NODES // 2, NODES) for name in "ab"}
    return {name: np.unique(ids) for name, ids in seeds.items()} if distinct else seeds


def _main_call(backend: str, graph: Graph | None = None, **options: Any) -> Sample:
    options = {"with_replacement": False, "fanout_per_type": True, **options}
    graph = small_graph() if graph is None else graph
    return uniform_neighbor_sample(
        graph, _seeds(), [3, 2], random_state=_RANDOM_STATE, backend=backend, **options
    )


def _edges(backend: str, **options: Any) -> list[Array]:
    sample = _main_call(backend, **options)
    return [sample.sources, sample.destinations, sample.edge_type, sample.edge_id, sample.hop]


def _one_hop(backend: str, graph: Graph | None = None, **options: Any) -> list[Array]:
    graph = small_graph() if graph is None else graph
    drawn = sample_neighbors(
        graph, _seeds(), 2, random_state=_RANDOM_STATE, backend=backend, **options
    )
    frame = drawn.cpu().edgelist(library="pandas")
    return [frame[column].to_numpy() for column in frame]


def _timed(backend: str, **options: Any) -> list[Array]:
    times = {name: ids % 100 for name, ids in _seeds().items()}
    return _one_hop(backend, time="value", seed_time=times, **options)


def _excluding(backend: str) -> list[Array]:
    return _one_hop(backend, exclude_edges=dict.fromkeys(_TRIPLES, np.arange(0, _EDGES, 3)))


def _block_arrays(blocks: list[Block]) -> Iterator[Array]:
    for block in blocks:
        for triple in block.canonical_etypes:
            yield from block.edges(etype=triple)
            yield block.edges[triple].data[EID]
        for name in block.srctypes:
            data = block.srcnodes[name].data
            yield from (data[key] for key in (NID, SEED, "x") if key in data)


def _blocks(kind: type[NeighborSampler], backend: str, **options: Any) -> Iterator[Array]:
    """Distinct and repeated seeds may take different kernels."""
    sampler = kind([2, 3], random_state=_RANDOM_STATE, backend=backend, **options)
    batches = [sampler.sample_blocks(small_graph(), _seeds(distinct)) for distinct in (True, False)]
    for _, _, blocks in batches:
        yield from _block_arrays(blocks)


def _subgraph(backend: str) -> Iterator[Array]:
    sampler = ShaDowKHopSampler([2], random_state=_RANDOM_STATE, backend=backend)
    _, _, subgraph = sampler.sample(small_graph(), _seeds(distinct=True))
    for triple in subgraph.canonical_etypes:
        yield from subgraph.edges(etype=triple)


def _from_store(backend: str) -> list[Array]:
    with tempfile.TemporaryDirectory(prefix="cugraph-sampling-") as folder:
        path = Path(folder, "graph")
        small_graph().save(path)
        graph = load(path)
        # Weights make the engine check the whole store, which has a kernel of its own.
        return [*_edges(backend, graph=graph), *_one_hop(backend, graph, prob="value")]


def _walks(backend: str) -> Iterator[Values]:
    walk = partial(
        random_walk,
        small_graph(skew=1),
        np.arange(NODES),
        metapath=["r", "s", "t"],
        return_eids=True,
        random_state=_RANDOM_STATE,
        backend=backend,
    )
    yield from walk(restart_prob=0.1)
    yield from walk(prob="value")


def _node2vec(backend: str) -> Iterator[Values]:
    graph = small_graph(num_types=1, skew=1)  # the reference's node2vec is slow at hubs
    for prob in (None, "value"):
        yield from node2vec_random_walk(
            graph,
            np.arange(NODES),
            p=0.5,
            q=2,
            walk_length=3,
            prob=prob,
            return_eids=True,
            random_state=_RANDOM_STATE,
            backend=backend,
        )


def _epoch(backend: str, **options: Any) -> Iterator[Array]:
    """The reference's loader stays on the host, and so samples each batch alone."""
    graph, on_gpu = small_graph(), backend == "cuda"
    for name in graph.ntypes:
        rows = integers(ord(str(name)), 3 * NODES, 2**20).reshape(NODES, 3)
        graph.nodes[name].data["x"] = torch().from_numpy(rows.astype(np.float32))
    if on_gpu and not options:  # each option is for a graph that stays on the host
        graph = graph.to("cuda")
    options = {"device": "cuda", **options} if on_gpu else {}
    sampler = NeighborSampler([2, 3], backend=backend)
    loader = DataLoader(
        graph, _seeds(), sampler, batch_size=NODES // 4, random_state=_RANDOM_STATE, **options
    )
    for _, _, blocks in loader:
        yield from _block_arrays(blocks)


BASIC_MODES: dict[str, Mode] = {  # which `doctor` checks without `--verify`; none needs torch
    "per type": _edges,
    "pooled": partial(_edges, fanout_per_type=False, deduplicate_sources=True),
    "weights": partial(_one_hop, prob="value"),
    "time": partial(_timed, window=60),
}
MODES: dict[str, Mode] = {
    **BASIC_MODES,
    "replacement": partial(_edges, with_replacement=True),
    "last": partial(_timed, temporal_strategy="last"),
    "exclusion": _excluding,
    "stores": _from_store,
    "blocks": partial(_blocks, NeighborSampler),
    "weighted blocks": partial(_blocks, NeighborSampler, prob="value"),
    "disjoint": partial(_blocks, NeighborSampler, disjoint=True),
    "LABOR": partial(_blocks, LaborSampler),
    "subgraphs": _subgraph,
    "walks": _walks,
    "node2vec": _node2vec,
    "to_blocks": lambda backend: _block_arrays(to_blocks(_main_call(backend))),
}
GPU_MODES: dict[str, Mode] = {
    "groups of batches": _epoch,
    "use_uva": partial(_epoch, use_uva=True),
    "feature cache": partial(_epoch, gpu_cache={"node": {"x": 64}}),
}
