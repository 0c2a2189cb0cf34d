"""What follows from a batch keeping its snapshot, and from a plan being made once."""

import gc
import pickle
import sys
import threading
import weakref

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import cugraph_sampling as cs
from cugraph_sampling.api.graph import data_of
from cugraph_sampling.engine.backends.cpu.backend import CpuBackend
from cugraph_sampling_kernels.records import RUN_TYPE
from tests.support.graphs import contents, graph_g, graphs, host, seeds_of, skewed_graph, stars


def drawn(g, backend, fanout=-1, **options):
    return g.sample_neighbors([0], fanout, backend=backend, **options).edata[cs.EID].tolist()


def test_blocks_keep_their_own_edge_features_after_edges_are_removed(backend):
    g = graph_g()
    g.edata["name"] = torch.arange(6) * 10
    sample = cs.uniform_neighbor_sample(g, [1], [-1], edge_dir="in", backend=backend)
    g.remove_edges([0, 1])
    assert cs.to_blocks(sample)[0].edata["name"].tolist() == [40, 50]
    assert g.edata["name"].tolist() == [20, 30, 40, 50]


def test_two_thousand_removals_keep_a_learnable_feature():
    g = cs.graph((np.arange(2010), np.zeros(2010, int)))
    g.edata["w"] = weights = torch.nn.Parameter(torch.arange(2010.0))
    for _ in range(2000):
        g.remove_edges([3])
    assert g.edata["w"].tolist() == [0, 1, 2, *range(2003, 2010)]
    g.edata["w"].sum().backward()
    assert weights.grad.nonzero().flatten().tolist() == [0, 1, 2, *range(2003, 2010)]


@pytest.mark.parametrize("kind", [torch.ones, lambda n: torch.nn.Parameter(torch.ones(n))])
@pytest.mark.parametrize("read_before", [False, True])
def test_a_subgraph_draws_by_the_weights_that_it_shows(backend, kind, read_before):
    g = graph_g()
    g.edata["w"] = kind(6)
    part = g.subgraph(range(5))
    assert drawn(part, backend, prob="w") == [0, 1, 2, 3]
    if read_before:
        assert part.edata["w"].sum() == 6
    with torch.no_grad():
        g.edata["w"][1] = 0
    edges = drawn(part, backend, prob="w")
    assert edges == part.edata["w"][:4].nonzero().flatten().tolist()
    assert read_before or edges == [0, 2, 3]


@pytest.mark.parametrize("option", ["prob", "mask", "time"])
def test_a_write_rebuilds_only_its_own_types_table(compiled, monkeypatch, option):
    kind, rebuilt = CpuBackend, []
    if compiled == "cuda":
        from cugraph_sampling.engine.backends.cuda.backend import CudaBackend as kind
    update = kind.update_runs

    def logged(backend, table, values, is_stale):
        rebuilt.append(set(host(table.adjacency.runs)[:-1][host(is_stale), RUN_TYPE].tolist()))
        update(backend, table, values, is_stale)

    monkeypatch.setattr(kind, "update_runs", logged)
    g, seeds = stars(5, hubs=2, types=4), {"hub": [0, 1]}
    g.edata["x"] = {triple: torch.arange(1, 11) for triple in g.canonical_etypes}
    call = {"seed_time": 7} if option == "time" else {}

    def check():
        ours, reference = (
            cs.NeighborSampler([3], random_state=0, backend=name, **{option: "x"})
            for name in (compiled, "numpy")
        )
        assert contents(ours.sample(g, seeds, **call)[2]) == contents(
            reference.sample(g, seeds, **call)[2]
        )

    check()
    g.edges[2].data["x"][3] = 0
    check()
    g.edges[1].data["x"] = torch.arange(10).flip(0)
    check()
    g.edges[3].data["x"] = g.edges[3].data["x"].clone()
    check()
    assert rebuilt == [{0, 1, 2, 3}, {2}, {1}]


@given(st.data())
def test_tables_that_follow_writes_equal_the_reference(compiled, data):
    g, rng = data.draw(graphs()), np.random.default_rng(data.draw(st.integers(0, 99)))
    seeds, options = data.draw(seeds_of(g)), {"prob": "w", "mask": "m", "time": "t"}
    options = {role: name for role, name in options.items() if data.draw(st.booleans())}
    call = {"seed_time": 2} if "time" in options else {}
    for triple in g.canonical_etypes:
        g.edges[triple].data.update({name: torch.ones(g.num_edges(triple)) for name in "wmt"})
    for _ in range(4):
        ours, reference = (
            cs.NeighborSampler([2, 2], random_state=0, backend=name, **options).sample(
                g, seeds, **call
            )
            for name in (compiled, "numpy")
        )
        assert contents(ours[2]) == contents(reference[2])
        values = g.edges[data.draw(st.sampled_from(g.canonical_etypes))].data[
            "wmt"[rng.integers(3)]
        ]
        values[:] = torch.from_numpy(rng.integers(0, 4, len(values)))


def test_a_batch_never_sees_half_a_change_of_weights():
    """Either set of weights allows half of the edges, and a mix of the two allows others."""
    g, halves = stars(4000), [torch.arange(4000) % 2 == odd for odd in (0, 1)]
    g.edata["w"], seen = halves[0].float(), set()

    def sample():
        for _ in range(150):
            ids = g.sample_neighbors({"hub": [0]}, 1500, prob="w").edata[cs.EID]
            seen.add((len(ids.unique()), len((ids % 2).unique())))

    threads = [threading.Thread(target=sample) for _ in range(3)]
    for thread in threads:
        thread.start()
    for turn in range(300):
        g.edata["w"] = halves[turn % 2].float()
        g.sample_neighbors({"hub": [0]}, 1, prob="w")
    for thread in threads:
        thread.join()
    assert seen == {(1500, 1)}


def test_a_pickled_batch_holds_its_own_rows_only():
    names = [f"node number {n}" for n in range(20_000)]
    g = cs.from_edgelist(pd.DataFrame({"source": names[1:], "destination": names[:-1]}))
    g.ndata["x"], g.edata["y"] = torch.rand(20_000, 8), torch.rand(19_999, 8)
    sampler = cs.as_edge_prediction_sampler(
        cs.NeighborSampler([2]), negative_sampler=cs.negative_sampler.Uniform(1)
    )
    for batch in (sampler.sample(g, [5, 9]), cs.ShaDowKHopSampler([2]).sample(g, [7])):
        pickled = pickle.dumps(batch)
        assert len(pickled) < 20_000
        own, copy = (
            next(x for x in b if isinstance(x, cs.Graph)) for b in (batch, pickle.loads(pickled))
        )
        assert copy.node_labels().tolist() == g.node_labels()[own.ndata[cs.NID]].tolist()
        assert copy.ndata["x"].equal(g.ndata["x"][own.ndata[cs.NID]])


@pytest.mark.parametrize("types", [1, 8, 300])
def test_one_seed_and_two_hops_take_at_most_60_python_calls(types):
    g, sampler = skewed_graph(nodes=50, edges=3000, types=types), cs.NeighborSampler([2, 2])
    g.ndata["x"] = {ntype: torch.ones(50) for ntype in g.ntypes}
    seeds, calls = {"a": torch.tensor([40])}, []
    for _ in range(2):
        sampler.sample(g, seeds)
    gc.disable()
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
    try:
        blocks = sampler.sample(g, seeds)[2]
    finally:
        sys.setprofile(None)
        gc.enable()
    assert blocks[0].num_edges()
    assert len(calls) <= 60, calls


def test_a_sampler_keeps_no_graph_alive_and_a_graph_needs_no_collector():
    g, sampler = graph_g(), cs.NeighborSampler([1], prob="w")
    g.edata["w"] = torch.ones(6)
    sampler.sample(g, [0])
    snapshot = weakref.ref(data_of(g).snapshot)
    gc.disable()
    try:
        del g
        assert snapshot() is None
    finally:
        gc.enable()
