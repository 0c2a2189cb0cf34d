"""Upper bounds on what the host asks of a GPU for a batch of two hops."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import cugraph_sampling as cs
from tests.support.graphs import skewed_graph

pytestmark = pytest.mark.gpu
FANOUTS, SEEDS = [4, 8], {"a": np.arange(64)}


class Cost(NamedTuple):
    calls: int  # our kernels, CuPy's operations and its copies on the device
    waits: int
    allocations: int


def assert_at_most(bound, log, batch):
    for _ in range(2):  # these build the tables, size the workspace and record the launches
        batch()
    log.clear()
    batch()
    calls = len(log.launches) + len(log.operations) + log.copies
    cost = Cost(calls, log.read_backs, log.allocations)
    assert all(np.less_equal(cost, bound)), (cost, log.operations)


def graph(types=4):
    g = skewed_graph(nodes=300, edges=4000, types=types)
    for triple in g.canonical_etypes:
        g.edges[triple].data["x"] = np.arange(g.num_edges(triple)) % 50 + 1
    return g.to("cuda")


@pytest.mark.parametrize(
    "options",
    [{}, {"prob": "x"}, {"time": "x"}, {"time": "x", "window": 9, "temporal_strategy": "last"}],
    ids=["uniform", "weighted", "in time", "last in a window"],
)
def test_a_neighbor_batch(work, options):
    g, sampler = graph(), cs.NeighborSampler(FANOUTS, **options)
    times = {"seed_time": {"a": np.arange(64)}} if "time" in options else {}
    assert_at_most(Cost(24, 2, 8), work, lambda: sampler.sample(g, SEEDS, **times))


@pytest.mark.parametrize("per_type", [False, True], ids=["pooled", "per type"])
@pytest.mark.parametrize("distinct", [False, True], ids=["every pick", "distinct picks"])
def test_the_main_call(work, per_type, distinct):
    g, options = graph(), {"fanout_per_type": per_type, "deduplicate_sources": distinct}
    assert_at_most(
        Cost(30, 2, 12), work, lambda: cs.uniform_neighbor_sample(g, SEEDS, FANOUTS, **options)
    )


def two_way_graph(types, nodes=300):
    u, v = np.random.default_rng(0).integers(nodes, size=(2, 4000))
    columns = {"source": u, "destination": v, "type": np.arange(4000) % types}
    return cs.from_edgelist(pd.DataFrame(columns), edge_type="type", add_reverse=True).to("cuda")


@pytest.mark.parametrize("exclude", ["pairs", "self", "reverse_id", "reverse_types"])
@pytest.mark.parametrize("nodes", [300, 9], ids=["sparse", "parallel edges"])
@pytest.mark.parametrize("types", [1, 40])
def test_a_link_batch_with_negatives_and_exclusion(work, types, nodes, exclude):
    g, negatives = two_way_graph(types, nodes), cs.negative_sampler.Uniform(5)
    sampler = cs.as_edge_prediction_sampler(
        cs.NeighborSampler(FANOUTS), exclude=exclude, negative_sampler=negatives
    )
    edges = {triple: np.arange(64) for triple in g.canonical_etypes[:types]}
    assert_at_most(Cost(45, 4, 20), work, lambda: sampler.sample(g, edges))


def test_a_link_batch_with_given_reverse_ids(work):
    g = cs.graph(tuple(np.random.default_rng(0).integers(30, size=(2, 2000))), undirected=True)
    sampler = cs.as_edge_prediction_sampler(
        cs.NeighborSampler(FANOUTS), "reverse_id", np.roll(np.arange(4000), 2000)
    )
    g = g.to("cuda")
    assert_at_most(Cost(45, 4, 20), work, lambda: sampler.sample(g, np.arange(64)))


@pytest.mark.parametrize(("mode", "budget"), [("node", 100), ("edge", 100), ("walk", (30, 3))])
def test_a_graphsaint_subgraph(work, mode, budget):
    g = cs.graph(tuple(np.random.default_rng(0).integers(300, size=(2, 4000))), device="cuda")
    sampler = cs.SAINTSampler(mode, budget, output_device=None, random_state=0)
    assert_at_most(Cost(30, 3, 20), work, lambda: sampler.sample(g))


@pytest.mark.parametrize("bounds", [77, np.arange(1, 1001)], ids=["one bound", "one each"])
def test_random_integers_take_one_kernel(work, bounds):
    import cupy

    from cugraph_sampling.core import draws

    assert_at_most(Cost(1, 0, 3), work, lambda: draws.integers(1, 1000, bounds, cupy))


def test_batches_do_not_ask_the_driver_for_memory_under_an_allocator_with_no_pool(work):
    """Importing cuDF installs such an allocator."""
    import cupy

    g, negatives = two_way_graph(2), cs.negative_sampler.Uniform(5, filter_true=True)
    links = cs.as_edge_prediction_sampler(
        cs.NeighborSampler(FANOUTS), "self", None, None, negatives
    )

    def batches():
        cs.to_blocks(cs.uniform_neighbor_sample(g, range(64), FANOUTS, random_state=0))
        links.sample(g, {g.canonical_etypes[0]: np.arange(64)})

    installed = cupy.cuda.get_allocator()
    cupy.cuda.set_allocator(None)
    try:
        for _ in range(3):
            work.clear()
            batches()
        assert work.mallocs <= 1 < work.allocations
        work.clear()
        cupy.empty(1)
        assert work.mallocs == 1  # the user's own arrays still come from the user's allocator
    finally:
        cupy.cuda.set_allocator(installed)
