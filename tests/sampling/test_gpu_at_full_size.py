"""The CUDA backend equals the CPU's, bit for bit, on real graphs and at the benchmarks' size."""

import numpy as np
import pytest
import torch

import cugraph_sampling as cs
from benchmarks import workloads
from tests.support.graphs import COLUMNS, host, skewed_graph

pytestmark = pytest.mark.gpu


def arrays_of(result):
    if isinstance(result, cs.Sample):
        return [host(getattr(result, name)) for name in COLUMNS] + arrays_of(cs.to_blocks(result))
    if isinstance(result, cs.Block | cs.Graph):
        edges = [result.edges(etype=triple) for triple in result.canonical_etypes]
        return arrays_of([edges, *map(dict, (result.srcdata, result.dstdata, result.edata))])
    if isinstance(result, dict | list | tuple):
        parts = result.values() if isinstance(result, dict) else result
        return [array for part in parts for array in arrays_of(part)]
    return [result.cpu().numpy()]


def assert_same(on_gpu, on_cpu, least=10_000):
    ours, expected = arrays_of(on_gpu), arrays_of(on_cpu)
    assert sum(array.size for array in expected) > least
    for one, other in zip(ours, expected, strict=True):
        assert one.dtype == other.dtype
        assert np.array_equal(one, other)


def main_call(g, seeds, fanouts, **options):
    options = {"with_replacement": False, "fanout_per_type": True, "edge_dir": "in"} | options
    return cs.uniform_neighbor_sample(g, seeds, fanouts, random_state=1, **options)


@pytest.mark.parametrize("name", ["mag", "products", "kg", "decagon"])
def test_a_benchmark_graph_gives_the_cpus_sample_and_blocks(name, request):
    data = [request.getfixturevalue("data_dir")] if name == "decagon" else []
    work = workloads.generate(name, *data)
    g, seeds = cs.heterograph(work.edges, work.counts), {work.seed_type: work.seeds[:1024]}
    fanouts = work.fanouts
    del work
    if name == "decagon":  # each drug has up to 1,317 runs
        seeds = {"drug": seeds["drug"][:2]}
    assert_same(main_call(g, seeds, fanouts, backend="cuda"), main_call(g, seeds, fanouts))


def test_fb15k237_gives_the_cpus_sample_and_blocks(data_dir):
    path, columns = data_dir / "fb15k237/train.txt.gz", ["source", "type", "destination"]
    g = cs.read_edgelist(path, columns=columns, add_reverse=True)
    on_gpu, on_cpu = (main_call(x, g.node_labels()[::14], [10, 5]) for x in (g.to("cuda"), g))
    assert on_gpu.to_frame().equals(on_cpu.to_frame())
    assert_same(cs.to_blocks(on_gpu), cs.to_blocks(on_cpu))


@pytest.fixture(scope="module")
def large():
    """Two million edges of six types, with hubs of tens of thousands."""
    g, rng = skewed_graph(nodes=100_000, edges=2_000_000, types=6), np.random.default_rng(0)
    for triple in g.canonical_etypes:
        count = g.num_edges(triple)
        weights = rng.random(count) ** 4 * (rng.random(count) > 0.1)
        g.edges[triple].data.update(w=weights, t=rng.integers(0, 1000, count))
    g.ndata["x"] = {t: torch.rand(100_000, 8) for t in g.ntypes}
    return g


SEEDS = {"a": np.arange(1024) ** 2 // 40, "b": np.arange(300)}  # hubs and repeats among them
TIMES = {t: np.arange(len(ids)) for t, ids in SEEDS.items()}


def blocks(sampler, fanouts=(5, 70), call=None, **options):
    return lambda g: sampler(fanouts, random_state=2, **options).sample(g, SEEDS, **call or {})


MODES = {
    "pooled": lambda g: main_call(g, SEEDS, [20, 5], fanout_per_type=False, edge_dir="out"),
    "distinct sources": lambda g: main_call(g, SEEDS, [5, 5, 2], deduplicate_sources=True),
    "replacement": blocks(cs.NeighborSampler, replace=True),
    "every edge": blocks(cs.NeighborSampler, [-1]),
    "weights": blocks(cs.NeighborSampler, prob="w"),
    "time": blocks(cs.NeighborSampler, [5, 5], {"seed_time": TIMES}, time="t", window=300),
    "latest": blocks(
        cs.NeighborSampler, [5, 5], {"seed_time": TIMES}, time="t", temporal_strategy="last"
    ),
    "exclusion": blocks(cs.NeighborSampler, call={"exclude_eids": {"r0": range(0, 300_000, 3)}}),
    "disjoint": blocks(cs.NeighborSampler, [5, 5], disjoint=True),
    "LABOR": blocks(cs.LaborSampler, [5, 10]),
    "walks": lambda g: cs.sampling.random_walk(
        g, SEEDS["a"], metapath=["r2", "r1"] * 10, prob="w", return_eids=True, random_state=3
    ),
    "subgraph": lambda g: cs.SAINTSampler("walk", (3000, 4), random_state=4).sample(g),
}


@pytest.mark.parametrize("mode", MODES.values(), ids=MODES)
def test_every_mode_gives_the_cpus_bits(large, mode):
    assert_same(mode(large.to("cuda")), mode(large))


def test_node2vec_gives_the_cpus_walks():
    g = cs.graph(tuple(np.random.default_rng(0).integers(0, 5000, (2, 200_000))), undirected=True)
    walk = cs.sampling.node2vec_random_walk
    assert_same(*(walk(x, range(5000), 0.3, 4, 12, random_state=5) for x in (g.to("cuda"), g)))


@pytest.mark.parametrize("place", ["groups of batches", "use_uva", "feature cache"])
def test_a_loader_gives_the_cpus_batches_and_features(large, place):
    def epoch(g, **options):
        sampler = cs.NeighborSampler([3, 5], prefetch_node_feats=["x"])
        ids = {"a": range(6 * 1024)}
        return list(cs.DataLoader(g, ids, sampler, batch_size=1024, random_state=6, **options))

    options = {
        "use_uva": {"use_uva": True, "num_workers": 2},
        "feature cache": {"device": "cuda", "gpu_cache": {"node": {"x": 5000}}},
    }.get(place)
    assert_same(epoch(large, **options) if options else epoch(large.to("cuda")), epoch(large))
