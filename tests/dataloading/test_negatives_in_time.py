from collections import Counter

import numpy as np
import pytest
import torch

import cugraph_sampling as cs
from cugraph_sampling.dataloading.links import history
from cugraph_sampling.dataloading.negative_sampler import DegreeWeighted, GlobalUniform, Uniform
from tests.support.graphs import fits

BUYS = "user", "buys", "product"


def shop(users=(0, 0, 50), products=(100, 5, 0, 3, 7)):
    """The products' degrees are 1, 2, 1, 3 and 0, and user 0 has bought product 2."""
    g = cs.heterograph(
        {BUYS: ([0, 1, 1, 2, 1, 2, 2], [2, 3, 1, 3, 3, 1, 0])}, {"user": 3, "product": 5}
    )
    for ntype, times in (("user", users), ("product", products)):
        if times is not None:
            g.nodes[ntype].data["t"] = np.array(times)
    return g


def negatives(g, negative_sampler, edges, times):
    inner = cs.NeighborSampler([1], time="t", random_state=0)
    sampler = cs.as_edge_prediction_sampler(inner, negative_sampler=negative_sampler)
    pairs = sampler.sample(g, edges, seed_time=times)[2]
    ids = [pairs.nodes[ntype].data[cs.NID] for ntype in BUYS[::2]]
    u, v = (own[end].tolist() for own, end in zip(ids, pairs.edges(), strict=True))
    return list(zip(u, v, strict=True))


def follow(drawn, weights):
    counts = Counter(drawn)
    if set(counts) != set(weights):
        return False
    return len(weights) == 1 or fits([counts[x] for x in weights], [*weights.values()])


@pytest.mark.parametrize("kind", [Uniform, DegreeWeighted, GlobalUniform])
def test_a_product_born_later_is_no_negative(kind):
    g = cs.heterograph({BUYS: ([0, 1], [1, 0])})
    g.nodes["product"].data["t"] = torch.tensor([0, 100])
    assert {v for _, v in negatives(g, kind(50), [1], 5)} == {0}


@pytest.mark.parametrize(
    ("sampler", "early", "late"),
    [
        (Uniform(2000), {1: 1, 2: 1, 3: 1}, dict.fromkeys(range(5), 1)),
        (Uniform(2000, filter_true=True), {1: 1, 3: 1}, {0: 1, 1: 1, 3: 1, 4: 1}),
        (DegreeWeighted(2000, 1), {1: 1, 2: 1, 3: 2}, {0: 1, 1: 2, 2: 1, 3: 3}),
        (DegreeWeighted(2000, 1, filter_true=True), {1: 1, 3: 2}, {0: 1, 1: 2, 3: 3}),
    ],
)
def test_each_edge_draws_from_the_nodes_of_its_own_time(sampler, early, late):
    drawn = [v for _, v in negatives(shop(), sampler, [0, 0], [5, 100])]
    assert follow(drawn[:2000], early)
    assert follow(drawn[2000:], late)


def test_a_rare_free_node_is_found_and_a_future_one_is_not():
    sampler = DegreeWeighted(40, 10, filter_true=True)
    assert set(negatives(shop(), sampler, [1], 5)) == {(1, 2)}


def test_sources_exist_too_and_a_type_without_times_always_does():
    sampler = Uniform(600, corrupt="source")
    assert follow(negatives(shop(), sampler, [0], 5), {(0, 2): 1, (1, 2): 1})
    assert {u for u, _ in negatives(shop(users=None), sampler, [0], 5)} == {0, 1, 2}
    both = negatives(shop(), Uniform(1200, corrupt="both"), [0], 5.5)
    assert follow(both, {(0, 1): 2, (0, 2): 5, (0, 3): 2, (1, 2): 3})


def test_global_pairs_are_uniform_over_the_free_ones_that_exist():
    free = {(0, 1): 1, (0, 3): 1, (1, 2): 1}
    assert follow(negatives(shop(), GlobalUniform(3000, replace=True), [0], 5), free)
    assert sorted(negatives(shop(), GlobalUniform(9), [0, 1], 5)) == list(free)
    drawn = negatives(shop(), GlobalUniform(4), [0, 1], [0, 100])
    assert (drawn[0], len(drawn), len(set(drawn[1:]))) == ((1, 2), 5, 4)


def test_too_few_global_pairs_keep_their_own_edges_times():
    inner = cs.NeighborSampler([-1], time="t", random_state=0)
    sampler = cs.as_edge_prediction_sampler(inner, negative_sampler=GlobalUniform(9))
    _, positive, negative, _ = sampler.sample(shop(), [0, 6], seed_time=[0, 100])
    u, v = negative.edges()
    early_row = positive.edges()[1][0]
    assert (len(u), (v == early_row).nonzero().tolist()) == (10, [[0]])


@pytest.mark.parametrize(
    ("sampler", "time"),
    [
        (Uniform(1), -1),
        (DegreeWeighted(1), -1),
        (GlobalUniform(1), -1),
        (Uniform(1, filter_true=True), 0),
        (DegreeWeighted(1, filter_true=True), 0),
        (GlobalUniform(1), 0),
    ],
)
def test_no_candidate_is_an_error_that_names_the_time(sampler, time):
    with pytest.raises(cs.SamplingError, match=f"at time {time}"):
        negatives(shop(users=(0, 9, 9)), sampler, [0], time)


def test_negatives_follow_an_edit_to_the_times_and_take_dates():
    g = shop()
    assert set(negatives(g, Uniform(50), [0], 0)) == {(0, 2)}
    g.nodes["product"].data["t"][4] = 0
    assert set(negatives(g, Uniform(50), [0], 0)) == {(0, 2), (0, 4)}
    dated = shop(None, np.array([100, 5, 0, 3, 7], "datetime64[D]"))
    assert set(negatives(dated, Uniform(50), [0], np.datetime64(3, "D"))) == {(0, 2), (0, 3)}


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (Uniform, "k", 3),
        (Uniform, "corrupt", "source"),
        (Uniform, "filter_true", True),
        (DegreeWeighted, "power", 5),
        (GlobalUniform, "replace", True),
        (GlobalUniform, "exclude_self_loops", False),
    ],
)
def test_an_assigned_attribute_counts_as_the_argument_does(kind, name, value):
    g = cs.graph(([0, 1, 2, 3], [1, 2, 1, 0]))
    plain, assigned = kind(20, random_state=0), kind(20, random_state=0)
    setattr(assigned, name, value)
    given = kind(**{"k": 20, name: value}, random_state=0)
    drawn = [torch.stack(one(g, [0, 1])).tolist() for one in (plain, assigned, given)]
    assert drawn[0] != drawn[1] == drawn[2]


@pytest.mark.parametrize(("name", "value"), [("k", -1), ("corrupt", "dst"), ("power", -1)])
def test_a_bad_assignment_is_refused(name, value):
    with pytest.raises(cs.SamplingError, match=name):
        setattr(DegreeWeighted(1), name, value)


def test_an_assigned_negative_sampler_brings_its_random_state():
    def drawn():
        sampler = cs.as_edge_prediction_sampler(cs.NeighborSampler([1]))
        sampler.negative_sampler = Uniform(50, random_state=1)
        pairs = sampler.sample(shop(), [0])[2]
        return pairs.nodes["product"].data[cs.NID][pairs.edges()[1]].tolist()

    assert drawn() == drawn()


def test_a_graph_on_the_gpu_gives_the_same_negatives(cuda):
    for sampler in (Uniform(5), DegreeWeighted(5, filter_true=True), GlobalUniform(2)):
        assert negatives(shop().to("cuda"), sampler, [0], 5) == negatives(shop(), sampler, [0], 5)


def dated_edges():
    """By time 2, the products' degrees are 1, 3, 2, 0 and 0, and user 0 has bought product 0."""
    u, v = [0, 1, 2, 2, 1, 2, 0, 0, 1, 2], [0, 1, 1, 1, 2, 2, 1, 4, 4, 4]
    g = cs.heterograph({BUYS: (u, v)}, {"user": 3, "product": 5})
    g.edata["t"] = torch.tensor([2, 1, 1, 1, 0, 2, 9, 9, 9, 9])
    return g


@pytest.mark.parametrize(
    ("sampler", "early", "late"),
    [
        (DegreeWeighted(2000, 2), {0: 1, 1: 9, 2: 4}, {0: 1, 1: 16, 2: 4, 4: 9}),
        (DegreeWeighted(2000, 0), dict.fromkeys(range(5), 1), dict.fromkeys(range(5), 1)),
        (DegreeWeighted(2000, 1, filter_true=True), {1: 3, 2: 2}, {2: 1}),
        (Uniform(2000, filter_true=True), dict.fromkeys(range(1, 5), 1), {2: 1, 3: 1}),
    ],
)
def test_degrees_and_true_edges_are_those_of_each_edges_time(sampler, early, late):
    drawn = [v for _, v in negatives(dated_edges(), sampler, [0, 7], None)]
    assert follow(drawn[:2000], early)
    assert follow(drawn[2000:], late)


def test_a_global_pair_may_be_an_edge_of_the_future():
    past = {(0, 0), (1, 1), (2, 1), (1, 2), (2, 2)}
    free = {(u, v): 1 for u in range(3) for v in range(5) if (u, v) not in past}
    assert follow(negatives(dated_edges(), GlobalUniform(3000, replace=True), [0], None), free)
    assert sorted(negatives(dated_edges(), GlobalUniform(20), [0], None)) == list(free)


@pytest.mark.parametrize("sampler", [Uniform(200, filter_true=True), GlobalUniform(200)])
def test_an_edge_that_is_asked_about_early_is_not_its_own_negative(sampler):
    assert (0, 4) not in negatives(dated_edges(), sampler, [7], 1)


@pytest.mark.parametrize("time", [0, -1])
def test_the_first_edge_draws_evenly_where_no_free_node_has_a_degree(time):
    drawn = negatives(dated_edges(), DegreeWeighted(800, filter_true=True), [4], time)
    assert follow([v for _, v in drawn], {0: 1, 1: 1, 3: 1, 4: 1})


def test_a_later_hub_does_not_round_the_early_degrees_away():
    v = [0, 1, 1] + [2] * 5000
    g = cs.heterograph({BUYS: ([0] * len(v), v)})
    g.edata["t"] = torch.tensor(v) // 2
    assert follow(negatives(g, DegreeWeighted(20_000, 10), [0], None), {(0, 0): 1, (0, 1): 1024})


def test_edges_are_sorted_once_and_again_after_an_edit(monkeypatch):
    built, build = [], history.edge_ticks
    monkeypatch.setattr(history, "edge_ticks", lambda *args: built.append(1) or build(*args))
    g = dated_edges()
    for edge in 0, 1, 5:
        assert 4 not in {v for _, v in negatives(g, DegreeWeighted(99), [edge], None)}
    g.edata["t"][9] = 0
    assert 4 in {v for _, v in negatives(g, DegreeWeighted(99), [0], None)}
    assert len(built) == 2


def test_dated_edges_on_the_gpu_give_the_same_negatives(cuda):
    g, edges, times = dated_edges(), [0, 4, 7, 4], [2, 0, 9, -1]
    for sampler in (
        Uniform(5, filter_true=True),
        DegreeWeighted(5, filter_true=True),
        GlobalUniform(9),
    ):
        assert negatives(g.to("cuda"), sampler, edges, times) == negatives(g, sampler, edges, times)
