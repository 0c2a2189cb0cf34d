import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import cugraph_sampling as cs
from tests.support.graphs import contents, edges_of, fits, graph_g, graphs, skewed_graph

negatives = cs.dataloading.negative_sampler
BUYS, BOUGHT = ("user", "buys", "item"), ("item", "bought_by", "user")
FULL = cs.MultiLayerFullNeighborSampler(1)


def shop():
    return cs.heterograph(
        {BUYS: ([0, 0, 1, 1], [0, 1, 0, 1]), BOUGHT: ([0, 1, 0, 1], [0, 0, 1, 1])}
    )


def pairs_of(ends):
    return list(zip(*(end.tolist() for end in ends), strict=True))


def original_pairs(pair_graph, t=None):
    t, (u, v) = pair_graph.to_canonical_etype(t), pair_graph.edges(etype=t)
    return pairs_of(
        (pair_graph.nodes[t[0]].data[cs.NID][u], pair_graph.nodes[t[2]].data[cs.NID][v])
    )


def seen(block, t=None):
    return sorted(block.edges[block.to_canonical_etype(t)].data[cs.EID].tolist())


@pytest.mark.parametrize(
    "mapping", [{"buys": "bought_by"}, {BOUGHT: BUYS}, {"buys": "bought_by", "bought_by": "buys"}]
)
def test_reverse_types_are_excluded_both_ways(backend, mapping):
    inner = cs.NeighborSampler([-1], backend=backend)
    sampler = cs.as_edge_prediction_sampler(inner, "reverse_types", reverse_etypes=mapping)
    _, pairs, (block,) = sampler.sample(shop(), {"buys": [0], "bought_by": [3]})
    assert seen(block, BUYS) == seen(block, BOUGHT) == [1, 2]
    assert (original_pairs(pairs, BUYS), original_pairs(pairs, BOUGHT)) == ([(0, 0)], [(1, 1)])


@pytest.mark.parametrize(
    ("options", "left"),
    [
        ({}, [3]),
        ({"exclude": None}, [0, 2, 3]),
        ({"exclude": "self"}, [2, 3]),
        ({"exclude": "reverse_id"}, [3]),
        ({"exclude": "reverse_id", "reverse_eids": torch.tensor([2, 3, 0, 1])}, [3]),
        ({"exclude": lambda ids: ids + 3}, [0, 2]),
        ({"exclude": torch.tensor([2])}, [0, 3]),
    ],
)
def test_every_form_of_exclude(options, left):
    g = cs.graph(([0, 1], [1, 2]), undirected=True)
    (batch,) = cs.DataLoader(g, [0], cs.as_edge_prediction_sampler(FULL, **options))
    assert seen(batch[2][0]) == left


def test_the_graphs_own_reverse_types_are_the_default():
    g = cs.heterograph({BUYS: ([0, 1], [0, 0])}, add_reverse=True)
    found = cs.find_exclude_eids(g, {"rev_buys": [1]}, "reverse_types")
    assert {t[1]: ids.tolist() for t, ids in found.items()} == {"rev_buys": [1], "buys": [1]}


def test_a_batch_lines_its_graphs_up_with_its_blocks(compiled):
    g = skewed_graph(nodes=40, edges=300).to(compiled)
    t = g.canonical_etypes[1]
    g.edges[t].data["label"] = 2 * torch.arange(g.num_edges(t), device=g.device)

    def epoch(workers):
        sampler = cs.as_edge_prediction_sampler(
            cs.NeighborSampler([2]), "self", None, None, negatives.Uniform(3), {t: ["label"]}
        )
        options = {"batch_size": 4, "shuffle": True, "random_state": 0, "num_workers": workers}
        return list(cs.DataLoader(g, {t: range(8)}, sampler, **options))

    def summary(batches):
        return [
            (original_pairs(negative, t), contents(blocks)) for _, _, negative, blocks in batches
        ]

    for inputs, positive, negative, (block,) in epoch(0):
        ids = positive.edges[t].data[cs.EID]
        assert original_pairs(positive, t) == pairs_of(g.find_edges(ids, t))
        assert torch.equal(positive.edges[t].data["label"], 2 * ids)
        assert (
            negative.edges(etype=t)[0].tolist()
            == positive.edges(etype=t)[0].repeat_interleave(3).tolist()
        )
        assert not set(ids.tolist()) & set(seen(block, t))
        for n in g.ntypes:
            nodes = block.dstnodes[n].data[cs.NID].tolist()
            assert positive.ndata[cs.NID][n].tolist() == negative.ndata[cs.NID][n].tolist() == nodes
            assert torch.equal(inputs[n], block.srcnodes[n].data[cs.NID])
    assert summary(epoch(0)) == summary(epoch(2 if compiled == "cpu" else 1))


def test_temporal_links_see_only_what_came_before_their_edge(compiled):
    g = graph_g()
    g.edata["t"] = torch.tensor([1, 5, 9, 3, 4, 2])

    def batch(seed_time=None, **options):
        sampler = cs.as_edge_prediction_sampler(
            cs.NeighborSampler([-1], time="t", **options),
            exclude=None,
            negative_sampler=lambda g, ids: ([5, 5, 5, 5], [1, 5, 1, 0]),
        )
        _, positive, negative, (block,) = sampler.sample(
            g.to(compiled), [3, 2], seed_time=seed_time
        )
        assert original_pairs(positive) == [(4, 0), (3, 0)]
        return [block.in_degrees(graph.edges()[1]).tolist() for graph in (positive, negative)]

    assert batch() == [[1, 3], [1, 0, 2, 3]]
    assert batch(strict=False) == [[2, 4], [1, 0, 2, 4]]
    assert batch(seed_time=[0, 99]) == [[0, 4], [0, 0, 2, 4]]


@pytest.mark.parametrize("kind", [negatives.Uniform, negatives.DegreeWeighted])
@given(graphs(), st.sampled_from(["source", "destination", "both"]))
def test_filtered_negatives_are_k_per_edge_and_never_true(kind, g, corrupt):
    for t in g.canonical_etypes:
        real = edges_of(g, t)
        nodes = [range(g.num_nodes(t[end])) for end in (0, 2)]
        if kind is negatives.DegreeWeighted:
            nodes = [{ends[end] for ends in real} for end in (0, 1)]
        ids = [
            e
            for e, (u, v) in enumerate(real)
            if any((u, other) not in real for other in nodes[1])
            and any((other, v) not in real for other in nodes[0])
        ]
        drawn = pairs_of(kind(3, filter_true=True, corrupt=corrupt)(g, {t: ids})[t])
        for (u, v), e in zip(drawn, np.repeat(ids, 3).astype(int), strict=True):
            assert (u, v) not in real
            assert (u in nodes[0], v in nodes[1]) == (True, True)
            kept = {"source": [False, True], "destination": [True, False]}
            assert [u == real[e][0], v == real[e][1]] in [
                kept[n] for n in kept if corrupt in (n, "both")
            ]


@pytest.mark.parametrize(
    ("sampler", "shares"),
    [
        (negatives.Uniform(9000, random_state=0), [1, 1, 1, 1, 1]),
        (negatives.Uniform(9000, filter_true=True, random_state=0), [1, 0, 1, 1, 1]),
        (negatives.DegreeWeighted(9000, 0.5, random_state=0), [2, 20, 1, 0, 0]),
        (negatives.DegreeWeighted(9000, 1, filter_true=True, random_state=0), [4, 0, 1, 0, 0]),
    ],
)
def test_negatives_follow_their_distribution(sampler, shares):
    g = cs.heterograph({BUYS: ([0] * 400 + [1] * 5, [1] * 400 + [0] * 4 + [2])}, {"item": 5})
    counts, possible = sampler(g, [0])[1].bincount(minlength=5).numpy(), np.array(shares) > 0
    assert counts[possible].sum() == 9000
    assert fits(counts[possible], np.array(shares)[possible])


def test_global_negatives_are_uniform_over_the_missing_pairs():
    g = graph_g()
    missing = {(u, v) for u in range(6) for v in range(6) if u != v} - set(edges_of(g))
    assert sorted(pairs_of(negatives.GlobalUniform(99)(g, [0]))) == sorted(missing)
    assert len(pairs_of(negatives.GlobalUniform(99, False)(g, [0]))) == len(missing) + 6
    for replace in (False, True):
        sampler = negatives.GlobalUniform(5, replace=replace, random_state=0)
        batches = [pairs_of(sampler(g, [0, 1])) for _ in range(400)]
        assert all(len(set(batch)) == 10 for batch in batches) != replace
        assert fits([sum(batch.count(pair) for batch in batches) for pair in missing])


@pytest.mark.parametrize("layout", ["add_reverse", "undirected", "by hand", "one way"])
def test_a_split_leaves_no_trace_of_a_held_out_pair(layout):
    u, v = np.random.default_rng(0).integers(0, 40, (2, 200))
    edges = {("n", "r", "n"): (u, v), ("n", "other", "n"): (u[:50], v[:50])}
    if layout == "by hand":
        edges["n", "back", "n"] = v[::-1], u[::-1]
    g = cs.heterograph(
        edges, {"n": 45}, **{name: layout == name for name in ("add_reverse", "undirected")}
    )
    train, valid, test = cs.split_edges(g, "r", [0.8, 0.1, 0.1], random_state=0)
    held = set(pairs_of(valid) + pairs_of(test))
    assert len(held) == len(valid[0]) + len(test[0]) > 20
    turned = {pair[::-1] for pair in held}
    gone = {"r": held | turned if layout == "undirected" else held, "rev_r": turned, "back": turned}
    for name in g.etypes:
        assert edges_of(train, name) == [
            e for e in edges_of(g, name) if e not in gone.get(name, ())
        ]
    assert (train.num_nodes(), train.reverse_etypes) == (45, g.reverse_etypes)
    assert pairs_of(cs.split_edges(g, "r", [0.8, 0.1, 0.1], random_state=0)[1]) == pairs_of(valid)


def test_a_symmetric_type_with_a_reverse_type_loses_both_directions_in_both():
    ring = np.arange(10), (np.arange(10) + 1) % 10
    g = cs.graph((np.append(*ring), np.append(*ring[::-1])), add_reverse=True)
    train, test = cs.split_edges(g, "_E", [0.5, 0.5], 0)
    for name in g.etypes:
        assert len(edges_of(train, name)) == 10
        assert not set(pairs_of(test) + pairs_of(test[::-1])) & set(edges_of(train, name))


def test_a_directed_type_can_be_split_as_unordered():
    g = cs.graph(([0, 1, 1, 2, 0], [1, 0, 2, 3, 2]))
    train, test = cs.split_edges(g, None, [1, 3], reverse_etypes={"_E": "_E"})
    assert not set(pairs_of(test) + pairs_of(test[::-1])) & set(edges_of(train))


def test_a_reverse_type_shares_its_twins_times_and_mask():
    g = cs.heterograph({BUYS: ([0, 0, 1], [0, 1, 0])}, add_reverse=True)
    g.edges["buys"].data.update(t=torch.tensor([5, 1, 9]), m=torch.tensor([False, True, False]))
    for options in ({"time": "t"}, {"mask": "m"}):
        sampler = cs.as_edge_prediction_sampler(cs.NeighborSampler([-1], **options), exclude=None)
        for name in g.etypes:
            (block,) = sampler.sample(g, {name: [0]})[-1]
            assert (seen(block, "buys"), seen(block, "rev_buys")) == ([], [1])


@pytest.mark.parametrize("layout", [torch.Tensor.repeat, torch.Tensor.repeat_interleave])
def test_a_users_negatives_take_their_own_positives_time(layout):
    g = cs.graph(([0, 1, 2], [3, 4, 0]), 6)
    g.edata["t"] = torch.tensor([1, 9, 5])
    sampler = cs.as_edge_prediction_sampler(
        cs.NeighborSampler([-1], time="t"),
        exclude=None,
        negative_sampler=lambda g, ids: (layout(g.find_edges(ids)[0], 2), [5] * 4),
    )
    assert seen(sampler.sample(g, [0, 1])[-1][0]) == []  # node 0 at time 9 would see edge 2


def link(g, ids, **options):
    return cs.as_edge_prediction_sampler(FULL, **options).sample(g, ids)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: link(shop(), {BUYS: [0]}, reverse_etypes={BUYS: BUYS}), "not swapped"),
        (lambda: link(shop(), {BUYS: [0]}, exclude="reverse_id"), "no reverses within"),
        (lambda: link(shop(), {BUYS: [0]}, exclude="reverse_types"), "Pass reverse_etypes="),
        (lambda: link(graph_g(), [0], reverse_eids=[1] * 6), "not the reverse of edge 0"),
        (lambda: link(graph_g(), [0], exclude="reverse_id", reverse_eids=[1]), "each of the 6"),
        (lambda: link(graph_g(), [0], exclude="reverse"), "'self', 'reverse_id'"),
        (lambda: link(graph_g(), [6]), "edge 6 in row 0"),
        (lambda: link(graph_g(), [0], negative_sampler=negatives.Uniform), r"Uniform\(5\)"),
        (lambda: link(shop(), {BUYS: [0]}, exclude="reverse_types", reverse_etypes=[1]), "dict"),
        (lambda: cs.as_edge_prediction_sampler(cs.SAINTSampler("node", 1)), "exclude_eids"),
        (lambda: link(graph_g(), [0], negative_sampler=lambda *_: ([0], [6])), "destination 6"),
        (
            lambda: negatives.Uniform(1, filter_true=True)(shop(), {BUYS: [2]}),
            "Node 1 .*no negative",
        ),
        (lambda: negatives.DegreeWeighted(1, filter_true=True)(shop(), {BUYS: [2]}), "no negative"),
        (lambda: negatives.GlobalUniform(1)(shop(), {BUYS: [2]}), "no negative"),
        (lambda: negatives.Uniform(10**12)(shop(), {BUYS: [2]}), "smaller k"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(cs.SamplingError, match=message):
        call()


@pytest.mark.parametrize("exclude", ["self", torch.tensor([1]), lambda ids: ids + 1])
def test_excluded_ids_go_to_the_output_device(exclude):
    assert cs.find_exclude_eids(graph_g(), torch.tensor([0]), exclude, output_device="meta").is_meta


def test_the_power_of_the_degrees_may_be_a_numpy_number():
    samplers = (cs.negative_sampler.DegreeWeighted(9, p, random_state=0) for p in (2, np.int64(2)))
    plain, from_numpy = (sampler(graph_g(), [0])[1].tolist() for sampler in samplers)
    assert plain == from_numpy


def test_negatives_by_degree_are_even_where_no_candidate_has_an_edge(compiled):
    g = cs.graph(([0, 0, 1], [2, 3, 2]), num_nodes=5).to(compiled)
    sampler = negatives.DegreeWeighted(300, filter_true=True, random_state=0)
    of_first, of_last = sampler(g, [0, 2])[1].cpu().view(2, -1)
    assert of_first.bincount().tolist() == pytest.approx([100, 100, 0, 0, 100], rel=0.3)
    assert set(of_last.tolist()) == {3}
    empty = cs.graph(([], []), num_nodes=3).to(compiled)
    assert set(sampler(empty, ([0], [1]))[1].tolist()) == {0, 1, 2}
