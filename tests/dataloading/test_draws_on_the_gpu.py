"""A graph on the GPU draws there, with the host's bits, and reads back only sizes and flags."""

import numpy as np
import pytest
import torch

import cugraph_sampling as cs
from cugraph_sampling.api.graph import data_of
from cugraph_sampling.core import draws
from cugraph_sampling.core.devices import device_named, to_host
from cugraph_sampling.dataloading.edge_prediction import graph_of_pairs
from cugraph_sampling.dataloading.loader.uva import PinnedGraph
from cugraph_sampling.dataloading.negative_sampler import draw_negatives

pytestmark = pytest.mark.gpu
negative = cs.negative_sampler
NEGATIVES = {
    "uniform": lambda: negative.Uniform(3, random_state=1),
    "filtered": lambda: negative.Uniform(3, filter_true=True, corrupt="both", random_state=1),
    "by degree": lambda: negative.DegreeWeighted(3, filter_true=True, random_state=1),
    "global": lambda: negative.GlobalUniform(3, random_state=1),
    "global again": lambda: negative.GlobalUniform(3, replace=True, random_state=1),
}


def graph(nodes=500, edges=4000):
    u, v = torch.from_numpy(np.random.default_rng(0).integers(nodes, size=(2, edges)))
    g = cs.graph((u, v), num_nodes=nodes)
    g.ndata["t"] = torch.arange(nodes).flip(0)
    return g


def nearly_full():
    """Each node lacks one edge, to a node of low degree, so drawing again does not find it."""
    u, v = np.divmod(np.arange(30 * 30), 30)
    kept = (v != 29) | (u == 29)
    g = cs.graph((torch.from_numpy(u[kept]), torch.from_numpy(v[kept])))
    g.ndata["t"] = torch.arange(30).flip(0)
    return g


def in_time(sampler, g, times):
    return draw_negatives(sampler, data_of(g), {0: np.arange(len(times))}, "t", {0: times})


@pytest.mark.parametrize("bound", [1, 7, 2**31 + 1, 2**32, 2**32 + 1, 2**62 + 2**61])
def test_bounded_draws_equal_the_hosts(bound):
    xp, key = device_named("cuda").xp, 2**64 - 3
    for draw in (draws.integers, draws.distinct):
        assert draw(key, 99, bound, xp).tolist() == draw(key, 99, bound).tolist()


@pytest.mark.parametrize("name", NEGATIVES)
def test_warm_negatives_read_back_a_few_values(name, emulated):
    g, ids, sampler, on_host = graph(), np.arange(400), NEGATIVES[name](), NEGATIVES[name]()
    on_gpu = g.to("cuda")
    sampler(on_gpu, ids), on_host(g, ids)
    emulated.clear()
    pairs = graph_of_pairs(data_of(on_gpu), sampler(on_gpu, ids))
    assert emulated.values_read <= 8
    assert emulated.read_backs <= 16
    assert [end.tolist() for end in pairs.ends_of(0)] == [end.tolist() for end in on_host(g, ids)]


@pytest.mark.parametrize("name", NEGATIVES)
def test_warm_negatives_in_time_read_back_a_few_values(name, emulated):
    g, times, sampler, on_host = graph(), np.arange(100, 500), NEGATIVES[name](), NEGATIVES[name]()
    on_gpu = g.to("cuda")
    in_time(sampler, on_gpu, times), in_time(on_host, g, times)
    emulated.clear()
    drawn = in_time(sampler, on_gpu, times)
    assert emulated.values_read <= 8
    assert [x.tolist() for x in drawn] == [x.tolist() for x in in_time(on_host, g, times)]


@pytest.mark.parametrize("name", NEGATIVES)
def test_scarce_negatives_equal_the_hosts(name):
    g, times = nearly_full(), np.full(20, 28)
    if name == "filtered":  # a source cannot be replaced here
        with pytest.raises(ValueError, match=r"Node \d+ has an edge .* at time 28"):
            in_time(NEGATIVES[name](), g.to("cuda"), times)
        return
    found, expected = (in_time(NEGATIVES[name](), own, times) for own in (g.to("cuda"), g))
    assert [to_host(x).tolist() for x in found] == [x.tolist() for x in expected]


@pytest.mark.parametrize("name", NEGATIVES)
def test_negatives_under_uva_keep_their_tables_on_the_host(name, emulated):
    g, ids = graph(20_000, 40_000), np.arange(8)
    view = PinnedGraph(g, device_named("cuda"), True, None).current()
    emulated.clear()
    pairs = NEGATIVES[name]()(view, ids)
    assert emulated.device_bytes < 20_000
    assert [end.tolist() for end in pairs] == [end.tolist() for end in NEGATIVES[name]()(g, ids)]


SAINTS = [("node", 200), ("edge", 100), ("walk", (60, 3))]


def saint(mode, budget, **options):
    options = {"output_device": None, "normalize": True, "coverage": 1} | options
    return cs.SAINTSampler(mode, budget, random_state=1, **options)


def contents(subgraph):
    columns = [*subgraph.edges(), *subgraph.ndata.values(), *subgraph.edata.values()]
    return [column.tolist() for column in columns]


@pytest.mark.parametrize("cache", [True, False])
@pytest.mark.parametrize(("mode", "budget"), SAINTS)
def test_a_warm_saint_subgraph_reads_back_a_few_values(mode, budget, cache, emulated):
    g, sampler = graph(), saint(mode, budget, cache=cache)
    on_gpu, on_host = g.to("cuda"), saint(mode, budget, backend="numpy")
    sampler.sample(on_gpu), on_host.sample(g)
    emulated.clear()
    subgraph = sampler.sample(on_gpu)
    assert emulated.values_read <= 75 < subgraph.num_nodes()
    assert subgraph.ndata["node_norm"].is_cuda
    assert contents(subgraph) == contents(on_host.sample(g))


@pytest.mark.parametrize(("mode", "budget"), SAINTS)
def test_saint_gives_the_same_wherever_the_graph_and_the_backend_are(mode, budget):
    expected = contents(saint(mode, budget, backend="numpy").sample(graph()))
    for device, backend in ("cpu", "cuda"), ("cuda", "numpy"), ("cuda", None):
        sampler = saint(mode, budget, backend=backend, output_device="cpu")
        assert contents(sampler.sample(graph().to(device))) == expected


@pytest.mark.parametrize("mode", ["node", "edge"])
def test_saint_takes_a_budget_of_nothing(mode):
    for budget in 0, {}:
        assert saint(mode, budget).sample(graph().to("cuda")).num_nodes() == 0
