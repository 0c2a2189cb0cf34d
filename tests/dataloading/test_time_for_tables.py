import numpy as np
import pytest
import torch

import cugraph_sampling as cs
from tests.support.graphs import contents, edges_of, graph_g, graph_h, skewed_graph
from tests.support.tables import shop


def drawn(block, etype=None):
    return block.edges[etype].data[cs.EID].tolist()


def timed_h():
    g = graph_h()
    g.edata["t"] = {"buys": torch.tensor([1, 5, 9]), "views": torch.tensor([1, 5, 9])}
    return g


def test_an_edge_counts_once_it_and_its_node_both_exist(backend):
    g = graph_g()
    g.edata["t"], g.ndata["t"] = (
        torch.tensor([1, 9, 1, 5, 0, 0]),
        torch.tensor([5, 0, 0, 9, 5.0, 0]).long(),
    )
    assert drawn(cs.NeighborSampler([-1], time="t", backend=backend).sample(g, [0])[2][0]) == [0, 3]


@pytest.mark.parametrize(
    ("window", "buys", "views"),
    [
        ({"buys": 4}, [1, 2], [0, 1, 2]),
        ({"buys": 0, ("user", "views", "item"): 4}, [2], [1, 2]),
        ({"user": 4, "views": None}, [1, 2], [0, 1, 2]),
        ({}, [0, 1, 2], [0, 1, 2]),
    ],
)
def test_windows_are_by_edge_or_node_type(backend, window, buys, views):
    sampler = cs.NeighborSampler([-1], time="t", window=window, backend=backend)
    (block,) = sampler.sample(timed_h(), {"item": [0, 0]}, seed_time=[0, 9])[2]
    assert (drawn(block, "buys"), drawn(block, "views")) == (buys, views)


def test_an_edit_of_the_windows_counts_and_a_useless_one_is_refused():
    g, sampler = timed_h(), cs.NeighborSampler([-1], time="t", window={"buys": 0})
    sampler.window["buys"] = 4
    assert drawn(sampler.sample(g, {"item": [0]}, seed_time=9)[2][0], "buys") == [1, 2]
    for window, message in ({"bys": 1}, "'bys'"), ({"item": 1}, "no edge"), ({"buys": -1}, "-1"):
        sampler.window = window
        with pytest.raises(cs.SamplingError, match=message):
            sampler.sample(g, {"item": [0]}, seed_time=9)


def with_times(g):
    rng = np.random.default_rng(0)
    for t in g.canonical_etypes:
        g.edges[t].data["t"] = rng.integers(0, 100, g.num_edges(t))
    return g


def test_one_cutoff_shares_the_subgraph(backend):
    g, seeds = with_times(skewed_graph(60, 1500)), {"a": [0, 1, 2], "b": [0]}
    g.edata["past"] = {t: (times <= 50) & (times >= 20) for t, times in g.edata["t"].items()}
    shared = cs.NeighborSampler([-1, -1], time="t", window=30, disjoint=False, backend=backend)
    found, masked = (
        shared.sample(g, seeds, seed_time=50)[2],
        cs.NeighborSampler([-1, -1], mask="past"),
    )
    for ours, theirs in zip(found, masked.sample(g, seeds)[2], strict=True):
        assert ours.num_src_nodes() == theirs.num_src_nodes()
        assert all(sorted(drawn(ours, t)) == sorted(drawn(theirs, t)) for t in g.canonical_etypes)
    assert cs.SEED not in found[0].srcdata
    with pytest.warns(UserWarning, match="private"):
        assert cs.SEED in shared.sample(g, {"a": [0, 1]}, seed_time=[5, 6])[2][0].srcdata


@pytest.mark.filterwarnings("ignore:disjoint=False")
@pytest.mark.parametrize("times", [np.arange(40) // 4 * 10, np.arange(40) // 6 * 10])
def test_batches_that_share_launches_keep_their_own_cutoffs(cuda, times):
    g = with_times(skewed_graph(60, 1500))

    def epoch(backend):
        sampler = cs.NeighborSampler(
            [2, 2], time="t", window={"r0": 9, "r2": 30}, disjoint=False, backend=backend
        )
        loader = cs.DataLoader(
            g, {"a": range(40)}, sampler, batch_size=4, seed_time=times, random_state=1
        )
        return [
            (
                contents(blocks),
                blocks[-1].input_ids["a"].tolist(),
                blocks[-1].seed_times["a"].tolist(),
            )
            for *_, blocks in loader
        ]

    assert epoch(cuda) == epoch("numpy")


def test_a_shuffled_batch_says_which_ids_and_times_it_holds():
    ids, times = torch.tensor([4, 0, 0, 1, 5]), torch.tensor([10, 20, 30, 40, 50])
    g, seen = with_times(graph_g()), []
    sampler = cs.NeighborSampler([1, 1], time="t")
    for _, seeds, blocks in cs.DataLoader(
        g, ids, sampler, batch_size=2, shuffle=True, seed_time=times
    ):
        last = blocks[-1].to("cpu")
        assert torch.equal(ids[last.input_ids], seeds)
        assert torch.equal(times[last.input_ids], last.seed_times)
        assert blocks[0].input_ids is None
        seen += last.input_ids.tolist()
    assert sorted(seen) == list(range(5))


def test_input_ids_count_within_each_type_and_seeds_may_bring_their_own_times():
    g, ids = shop(), {"order": torch.tensor([3, 1]), "customer": torch.tensor([2, 0])}
    ((_, seeds, (block,)),) = cs.DataLoader(
        g, ids, cs.NeighborSampler([1]), batch_size=4, shuffle=True
    )
    assert all(torch.equal(ids[t][block.input_ids[t]], seeds[t]) for t in ids)
    assert block.seed_times is None
    (block,) = cs.NeighborSampler([1], time="time").sample(g, {"order": [3, 1]})[2]
    assert (block.seed_times["order"] == g.nodes["order"].data["time"][[3, 1]]).all()


def original(pairs, etype=None):
    u, v = pairs.edges(etype=etype)
    source, _, target = pairs.to_canonical_etype(etype)
    ids = (pairs.nodes[t].data[cs.NID] for t in (source, target))
    return list(zip(next(ids)[u].tolist(), next(ids)[v].tolist(), strict=True))


@pytest.mark.parametrize(
    "form", [lambda p: tuple(p.T), torch.from_numpy, lambda p: p.T, np.ndarray.tolist]
)
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_links_are_sampled_round_pairs_that_are_not_edges(form, device):
    pairs, times = np.array([[5, 0], [0, 1], [3, 1], [1, 5], [4, 4]]), np.array([2, 6, 9, 1, 3])
    g = graph_g()
    g.edata["t"] = torch.tensor([1, 5, 9, 3, 0, 8])
    sampler = cs.as_edge_prediction_sampler(
        cs.NeighborSampler([-1], time="t"),
        "self",
        negative_sampler=cs.negative_sampler.Uniform(2, filter_true=True),
    )
    loader = cs.DataLoader(
        g.to(device),
        form(pairs),
        sampler,
        batch_size=2,
        shuffle=True,
        seed_time=times,
        use_prefetch_thread=False,
    )
    for _, positive, negative, (block,) in loader:
        rows = block.input_ids.tolist()
        assert original(positive) == list(map(tuple, pairs[rows].tolist()))
        assert [u for u, _ in original(negative)] == pairs[rows, 0].repeat(2).tolist()
        assert not set(original(negative)) & set(edges_of(g))
        assert block.seed_times.tolist() == times[rows].tolist()
        assert all(time < times[rows].max() for time in block.edata["t"].tolist())
        assert 1 not in rows or 4 not in drawn(block)


def test_a_pair_that_is_an_edge_is_excluded_with_its_twins_and_reverses():
    g = cs.heterograph({("u", "r", "v"): ([0, 0, 1], [0, 0, 0])}, add_reverse=True)
    sampler = cs.as_edge_prediction_sampler(cs.NeighborSampler([-1]), "reverse_types")
    (block,) = sampler.sample(g, {"r": ([0], [0])})[2]
    assert (drawn(block, "r"), drawn(block, "rev_r")) == ([2], [])
    found = cs.dataloading.find_exclude_eids(graph_g(), ([1], [0]), "reverse_id")
    assert found.tolist() == [0, 4]


def test_links_with_one_cutoff_share_their_nodes():
    g = with_times(graph_g())
    sampler = cs.as_edge_prediction_sampler(cs.NeighborSampler([1], time="t", disjoint=False))
    assert sampler.sample(g, ([0, 0, 0], [1, 2, 1]), seed_time=50)[1].num_nodes() == 3


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        (np.zeros((2, 2), int), "two ways"),
        (np.zeros((2, 1), int), "two ways"),
        (([0], [6]), "destination 6"),
        (([0], [1]), "seed_time"),
    ],
)
def test_bad_pairs_are_refused(pairs, message):
    sampler = cs.as_edge_prediction_sampler(cs.NeighborSampler([1], time="t"))
    with pytest.raises(cs.SamplingError, match=message):
        sampler.sample(with_times(graph_g()), pairs)
