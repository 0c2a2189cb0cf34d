"""LABOR with weights and with importance sampling."""

import pickle

import numpy as np
import pytest
import torch
from scipy import optimize, stats

import cugraph_sampling as cs
from tests.support.graphs import contents, skewed_graph, stars

# Three hubs share some of eight leaves.
LEAVES = np.array([0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 0, 4, 5, 6, 7])
HUBS = np.repeat([0, 1, 2], [8, 4, 5])
WEIGHTS = np.array([40.0, 1, 2, 3, 4, 5, 6, 7, 1, 9, 2, 2, 3, 1, 1, 8, 2])
MODES = [("w", 0), (None, 1), (None, 3), ("w", 1), ("w", 2)]


def copies(count):
    """Separate copies of the three hubs, so that one batch makes many independent draws."""
    copy = np.arange(count)[:, None]
    edges = (LEAVES + 8 * copy).ravel(), (HUBS + 3 * copy).ravel()
    g = cs.heterograph({("leaf", "to", "hub"): edges})
    g.edata["w"] = torch.tensor(np.tile(WEIGHTS, count))
    return g


def block_of(g, fanout, backend="numpy", random_state=0, **options):
    sampler = cs.LaborSampler([fanout], random_state=random_state, backend=backend, **options)
    return sampler.sample(g, {"hub": range(g.num_nodes("hub"))})[2][0].cpu()


def exact_chances(weights, k, rounds):
    """Solves the paper's equation for each hub with a root finder."""

    def solve(importances):
        scaled = np.empty(len(weights))
        for hub in range(3):
            a, pi = weights[hub == HUBS], importances[hub == HUBS]
            target = a.sum() ** 2 * (1 / k - 1 / len(a))

            def excess(c, a=a, pi=pi, target=target):
                return (a**2 * (1 / np.minimum(1, c * pi) - 1)).sum() - target

            scaled[hub == HUBS] = pi * optimize.brentq(excess, 1e-9, 1e9, xtol=1e-14)
        return scaled

    scaled = solve(weights)
    for _ in range(rounds):
        scaled = solve(np.array([scaled[leaf == LEAVES].max() for leaf in LEAVES]))
    return np.minimum(scaled, 1)


@pytest.mark.parametrize(("prob", "rounds"), MODES)
def test_edges_are_kept_with_the_exact_chances_by_one_number_per_neighbor(prob, rounds):
    count, weights = 1500, WEIGHTS if prob else np.ones(len(HUBS))
    block = block_of(copies(count), 2, prob=prob, importance_sampling=rounds)
    chances, ids = exact_chances(weights, 2, rounds), block.edata[cs.EID].numpy()
    kept = np.isin(np.arange(count * len(HUBS)), ids).reshape(count, -1)
    assert kept[:, chances == 1].all()
    for hub in range(3):  # one hub's edges are independent of each other
        own = (hub == HUBS) & (chances < 1)
        p, seen = chances[own], kept[:, own].sum(0)
        statistic = ((seen - count * p) ** 2 / (count * p * (1 - p))).sum()
        assert stats.chi2.sf(statistic, len(p)) > 1e-4
    likelier = (LEAVES[:, None] == LEAVES) & (chances[:, None] > chances)
    for more, less in np.argwhere(likelier):
        assert (kept[:, more] >= kept[:, less]).all()

    hubs, ratios = block.edges()[1].numpy(), (weights / chances)[ids % len(HUBS)]
    expected = ratios * np.bincount(hubs)[hubs] / np.bincount(hubs, ratios)[hubs]
    assert block.edata["edge_weights"].dtype == torch.float32
    np.testing.assert_allclose(block.edata["edge_weights"], expected, rtol=1e-6)


@pytest.mark.parametrize(("prob", "rounds"), [("w", 0), (None, -1), ("w", -1)])
def test_edge_weights_correct_the_mean(prob, rounds):
    """A small hub shares the first 30 of a large hub's 100 leaves, and makes those likelier."""
    count = 150
    copy, leaves = np.arange(count)[:, None], np.r_[0:100, 0:30]
    edges = (leaves + 100 * copy).ravel(), (np.repeat([0, 1], [100, 30]) + 2 * copy).ravel()
    g, weights = cs.heterograph({("leaf", "to", "hub"): edges}), 1.0 + (leaves >= 80) * 29
    g.edata["w"] = torch.tensor(np.tile(weights, count))
    block = block_of(g, 20, prob=prob, importance_sampling=rounds)
    x, hubs = leaves[block.edata[cs.EID].numpy() % 130], block.edges()[1].numpy()
    right = np.average(leaves[:100], weights=weights[:100] if prob else None)
    weighted, plain = (
        (np.bincount(hubs, x * factors) / np.bincount(hubs))[::2]
        for factors in (block.edata["edge_weights"].numpy(), 1)
    )
    error = 4 * weighted.std() / count**0.5
    assert abs(weighted.mean() - right) < error
    assert not rounds or abs(plain.mean() - right) > error


def test_more_rounds_reach_fewer_nodes():
    rng = np.random.default_rng(0)
    edges = rng.integers(0, 2000, 9000), (400 * rng.random(9000) ** 3).astype(int)
    g = cs.heterograph({("leaf", "to", "hub"): edges})
    g.edata["w"] = torch.ones(9000)
    none, one, converged = (
        block_of(g, 5, prob="w", importance_sampling=rounds).num_src_nodes("leaf")
        for rounds in (0, 1, -1)
    )
    assert converged < one < 0.9 * none


def featured_graph():
    g, rng = skewed_graph(nodes=60, edges=1500, types=3), np.random.default_rng(1)
    for t in g.canonical_etypes[:2]:  # the third type has none of the features
        g.edges[t].data["w"] = torch.tensor(rng.random(500) ** 4 * (rng.random(500) < 0.9))
        g.edges[t].data["m"] = torch.tensor(rng.random(500) < 0.7)
        g.edges[t].data["t"] = torch.tensor(rng.integers(0, 10, 500))
    g.edges["r1"].data["m"] = torch.ones(500)
    return g


def with_weights(blocks):
    weights = [
        [block.edges[t].data["edge_weights"].tolist() for t in block.canonical_etypes]
        for block in blocks
    ]
    return contents(blocks), weights


@pytest.mark.parametrize(
    ("options", "call"),
    [
        ({"prob": "w"}, {}),
        ({"importance_sampling": -1, "edge_dir": "out", "layer_dependency": True}, {}),
        ({"prob": "w", "mask": "m", "importance_sampling": 2}, {"exclude_eids": {"r0": range(99)}}),
        ({"prob": "w", "time": "t", "timeless": True, "importance_sampling": 1}, {"seed_time": 5}),
    ],
)
def test_every_backend_keeps_the_same_edges(compiled, threads, options, call):
    g, seeds = featured_graph(), {"a": [0, 3, 3, 20], "b": [1, 59]}
    fanouts = [cs.Fanout.fraction(0.2), {"r0": 2, "r1": 0, "r2": -1}, 3]

    def sample(backend):
        sampler = cs.LaborSampler(fanouts, random_state=4, backend=backend, **options)
        return with_weights(sampler.sample(g, seeds, **call)[2])

    expected = sample("numpy")
    assert all(any(weights) for weights in expected[1])
    for count in (1, 3):
        threads(count)
        assert sample(compiled) == expected


@pytest.mark.parametrize("rounds", [0, 2])
@pytest.mark.parametrize("powers", [(-50, -49), (-1, 0), (39, 40), (-50, 40)], ids=str)
def test_weights_that_no_float32_holds_give_the_same_bits(compiled, powers, rounds):
    g = copies(40)
    g.edata["w"] = 10.0 ** np.random.default_rng(0).uniform(*powers, g.num_edges())
    ours, right = (
        block_of(g, 2, backend, prob="w", importance_sampling=rounds)
        for backend in (compiled, "numpy")
    )
    assert right.num_edges() > g.num_nodes("hub") / 2
    assert with_weights([ours]) == with_weights([right])


def test_ineligible_edges_do_not_count(backend):
    g = stars(6)
    g.edata["w"], g.edata["m"] = torch.tensor([0.0, 5, 5, 1, 3, 5]), torch.arange(6) != 1
    g.edata["t"] = torch.arange(6)
    sampler = cs.LaborSampler([2], prob="w", mask="m", time="t", backend=backend)
    (block,) = sampler.sample(g, {"hub": [0]}, [2], seed_time=4)[2]
    assert block.edata[cs.EID].tolist() == [3, 4]
    assert block.edata["edge_weights"].tolist() == [0.5, 1.5]


def test_changed_weights_are_followed(backend):
    g = stars(2)
    g.edata["w"] = torch.tensor([1.0, 3])
    assert block_of(g, -1, backend, prob="w").edata["edge_weights"].tolist() == [0.5, 1.5]
    g.edata["w"][0] = 9
    assert block_of(g, -1, backend, prob="w").edata["edge_weights"].tolist() == [1.5, 0.5]


@pytest.mark.parametrize(
    ("fanout", "seeds"), [(0, {"hub": [0]}), (2, {"hub": []}), (2, {"leaf": [0]})]
)
def test_a_hop_may_be_empty(backend, fanout, seeds):
    sampler = cs.LaborSampler([fanout] * 2, importance_sampling=-1, backend=backend)
    blocks = sampler.sample(stars(5), seeds)[2]
    assert [block.edata["edge_weights"].tolist() for block in blocks] == [[], []]


@pytest.mark.parametrize("fanout", [2, 4, 2**62])
def test_extreme_weights_and_fanouts_overflow_nothing(fanout):
    g = copies(20)
    g.edata["w"] = torch.tensor(10.0 ** np.random.default_rng(0).integers(-320, 308, 20 * 17))
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        block = block_of(g, fanout, prob="w", importance_sampling=-1)
    assert block.edata["edge_weights"].mean() == pytest.approx(1)


def test_a_private_subgraph_does_not_depend_on_the_other_seeds():
    def first_seeds_edges(seeds):
        options = {"disjoint": True, "random_state": 0, "backend": "numpy"}
        sampler = cs.LaborSampler([2], prob="w", importance_sampling=1, **options)
        blocks = [sampler.sample(copies(1), {"hub": seeds})[2][0] for _ in range(20)]
        return [block.edata[cs.EID][block.edges()[1] == 0].tolist() for block in blocks]

    assert first_seeds_edges([0]) == first_seeds_edges([0, 1, 2])


def test_edge_weights_come_through_the_loader_and_a_pickle():
    sampler = cs.LaborSampler([2], prob="w", prefetch_edge_feats=["w"], backend="numpy")
    loader = cs.DataLoader(copies(9), {"hub": range(27)}, sampler, batch_size=27, random_state=0)
    ((_, _, (block,)),) = loader
    weights = pickle.loads(pickle.dumps(block)).edata["edge_weights"]
    assert torch.equal(weights, block.edata["edge_weights"])
    assert weights.sum() == pytest.approx(block.num_edges())


def test_plain_labor_has_no_edge_weights():
    assert "edge_weights" not in block_of(stars(5), 2).edata


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"importance_sampling": -2}, "at least -1"),
        ({"importance_sampling": 0.5}, "must be an integer"),
        ({"prob": "w", "replace": True}, "Leave out replace"),
        ({"importance_sampling": 1, "time": "t", "temporal_strategy": "last"}, "temporal_strategy"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(cs.SamplingError, match=message):
        cs.LaborSampler([1], **options)
