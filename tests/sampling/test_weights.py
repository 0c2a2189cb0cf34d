"""Weights, masks, exclusion, fractions and LABOR."""

from itertools import permutations

import numpy as np
import pytest
import torch

import cugraph_sampling as cs
from tests.support.graphs import contents, fits, graph_g, graph_h, skewed_graph, stars


def weighted_star(weights):
    g = stars(len(weights))
    g.edata["w"] = torch.tensor(weights, dtype=torch.float64)
    return g


def picks(g, fanout, backend, times=1, **options):
    seeds = {"hub": [0] * times} if "hub" in g.ntypes else [0] * times
    frontier = g.sample_neighbors(seeds, fanout, random_state=0, backend=backend, **options)
    return frontier.edata[cs.EID].cpu().numpy().reshape(times, -1)


def test_only_positive_weights_count(backend):
    g = graph_g()
    g.edata["w"], g.edata["none"] = torch.tensor([0, 0, 0, 1, 1, 1]), torch.zeros(6, 1)
    for fanout in (2, -1):
        assert picks(g, fanout, backend, prob="w").tolist() == [[3]]
        assert picks(g, fanout, backend, mask="w").tolist() == [[3]]
    assert picks(g, 2, backend, prob="w", replace=True).tolist() == [[3, 3]]
    assert picks(g, 2, backend, prob="none", replace=True).size == 0


def test_weights_6_3_1_give_the_known_inclusion_probabilities(compiled):
    drawn = picks(weighted_star([6, 3, 1]), 2, compiled, 100_000, prob="w")
    assert np.bincount(drawn.ravel()) / 100_000 == pytest.approx([0.924, 0.783, 0.293], abs=0.005)


@pytest.mark.parametrize("giants", [[], [1e12], [1e300, 1e150]])
@pytest.mark.parametrize("scale", [1, 1e-310])
def test_each_order_has_the_probability_of_successive_draws(compiled, giants, scale):
    small = [6, 3, 1, 2]
    g = weighted_star([scale * w for w in small] + giants)
    drawn = picks(g, 2 + len(giants), compiled, 30_000, prob="w")[:, len(giants) :]
    orders = list(permutations(range(4), 2))
    counts = [((drawn[:, 0] == a) & (drawn[:, 1] == b)).sum() for a, b in orders]
    assert sum(counts) == 30_000
    assert fits(counts, [small[a] * small[b] / (12 - small[a]) for a, b in orders])


@pytest.mark.parametrize("excluded", [[], list(range(0, 300, 2)), list(range(290))])
def test_draws_with_replacement_follow_the_weights_that_remain(compiled, excluded):
    weights = np.random.default_rng(0).lognormal(size=300)
    drawn = picks(
        weighted_star(weights), 50, compiled, 4000, prob="w", replace=True, exclude_edges=excluded
    )
    counts = np.bincount(drawn.ravel(), minlength=300)
    assert counts[excluded].sum() == 0
    assert fits(np.delete(counts, excluded), np.delete(weights, excluded))


@pytest.mark.parametrize("fanout", [3, 64, 65, 89])
@pytest.mark.parametrize("options", [{}, {"exclude_edges": [0, 5, 6, 99]}, {"replace": True}])
def test_skewed_hubs_equal_the_reference(compiled, fanout, options):
    g = weighted_star(np.random.default_rng(1).random(100) ** 6)
    drawn = picks(g, fanout, compiled, prob="w", **options)
    assert drawn.tolist() == picks(g, fanout, "numpy", prob="w", **options).tolist()
    assert len(set(drawn[0])) == fanout or "replace" in options


def test_edited_and_reassigned_weights_count(backend):
    g = weighted_star([1e12, 1, 1])
    assert picks(g, 2, backend, prob="w").shape == (1, 2)
    g.edata["w"][:2] = 0
    assert picks(g, 2, backend, prob="w").tolist() == [[2]]
    g.edata["w"] = np.array([0, 1, 0])
    assert picks(g, 2, backend, prob="w").tolist() == [[1]]
    g.edata["w"].fill_(1)
    assert picks(g, 3, backend, prob="w").tolist() == [[0, 1, 2]]


def test_a_type_without_the_weights_is_uniform(compiled):
    g = graph_h()
    g.edges["buys"].data["w"] = torch.tensor([0, 1.0, 0], dtype=torch.bfloat16)
    frontier = g.sample_neighbors(
        {"item": [0] * 3000}, 1, prob="w", random_state=0, backend=compiled
    )
    assert set(frontier.edges["buys"].data[cs.EID].tolist()) == {1}
    assert fits(frontier.edges["views"].data[cs.EID].bincount().cpu())


@pytest.mark.parametrize("bad", [float("nan"), float("inf"), -1.0])
def test_a_bad_weight_is_named_with_its_edge(bad):
    with pytest.raises(ValueError, match=f"Edge 1 of .*'hub'.* has {bad}"):
        picks(weighted_star([1, bad]), 1, "cpu", prob="w")


@pytest.mark.parametrize("fanout", [2, 3, -1])
def test_a_node_gets_its_full_fanout_from_the_edges_not_excluded(backend, fanout):
    drawn = picks(graph_g(), fanout, backend, 20, exclude_edges=torch.tensor([1, 0, 1]))
    assert np.sort(drawn).tolist() == [[2, 3]] * 20


def test_the_edges_not_excluded_are_equally_likely(compiled):
    excluded = [0, 1, 7, 8, 9, 50, 99]
    counts = np.bincount(
        picks(stars(100), 5, compiled, 9000, exclude_edges=excluded).ravel(), minlength=100
    )
    assert counts[excluded].sum() == 0
    assert fits(np.delete(counts, excluded))


@pytest.mark.parametrize(
    ("p", "degree", "count"),
    [(0.5, 5, 3), (0.1, 30, 3), (0.07, 100, 7), (1 / 3, 9, 3), (1e-20, 4, 1), (1, 4, 4), (0, 4, 0)],
)
def test_a_fraction_takes_the_ceiling_of_the_written_share(backend, p, degree, count):
    assert len(set(picks(stars(degree), cs.Fanout.fraction(p), backend)[0])) == count


def test_labor_is_uniform_per_node_and_shared_between_nodes(compiled):
    g, sampler = stars(5, hubs=2), cs.LaborSampler([2], random_state=0, backend=compiled)
    masks = []
    for _ in range(1500):
        block = sampler.sample(g, {"hub": [0, 1]})[2][0]
        assert (block.num_edges(), block.num_src_nodes("leaf")) == (4, 2)
        masks.append(int((2 ** block.srcnodes["leaf"].data[cs.NID]).sum()))
    counts = np.unique(masks, return_counts=True)[1]
    assert len(counts) == 10
    assert fits(counts)


def test_labor_reaches_fewer_nodes_at_equal_fanout():
    g, seeds = skewed_graph(), {"a": range(200)}
    plain, labor = (
        kind([5], random_state=0).sample(g, seeds)[2][0]
        for kind in (cs.NeighborSampler, cs.LaborSampler)
    )
    assert labor.num_edges() == plain.num_edges()
    assert labor.num_src_nodes() < 0.95 * plain.num_src_nodes()


def test_layer_dependency_repeats_a_nodes_picks():
    for dependent in (True, False):
        sampler = cs.LaborSampler([5, 5], layer_dependency=dependent, random_state=0)
        outer, inner = contents(sampler.sample(stars(99), {"hub": [0]})[2])
        assert (outer[2] == inner[2]) == dependent


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: picks(weighted_star([1]), 1, "cpu", prob="v"), "'v'.*'w'"),
        (lambda: picks(weighted_star([[1, 2]]), 1, "cpu", prob="w"), "one value per row"),
        (lambda: picks(stars(1), 1, "cpu", prob=torch.ones(1)), "feature's name"),
        (lambda: picks(stars(1), 1, "cpu", exclude_edges=[1]), "edge 1 in row 0"),
        (lambda: cs.Fanout.fraction(1.5), "between 0 and 1"),
        (lambda: cs.LaborSampler([1], batch_dependency=2), "Leave out"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(cs.SamplingError, match=message):
        call()
