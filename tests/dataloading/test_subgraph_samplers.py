import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import cugraph_sampling as cs
from tests.support.graphs import edges_of, fits, graph_g, graphs, seeds_of, skewed_graph, stars


def nodes_of(sub):
    return {t: sub.nodes[t].data[cs.NID].tolist() for t in sub.ntypes}


def summary(sub):
    types = sub.canonical_etypes
    return nodes_of(sub), [(edges_of(sub, t), sub.edges[t].data[cs.EID].tolist()) for t in types]


def assert_induced(sub, g, without=()):
    nodes = nodes_of(sub)
    for t, (pairs, ids) in zip(g.canonical_etypes, summary(sub)[1], strict=True):
        real = edges_of(g, t)
        inside = [e for e, (u, v) in enumerate(real) if u in nodes[t[0]] and v in nodes[t[2]]]
        assert sorted(ids) == [e for e in inside if (t, e) not in without]
        assert [(nodes[t[0]][u], nodes[t[2]][v]) for u, v in pairs] == [real[e] for e in ids]


SAINT = st.sampled_from([("node", 5), ("edge", 2), ("walk", (2, 3))])


@given(graphs(), SAINT)
def test_saint_gives_an_induced_subgraph_and_the_same_on_every_backend(compiled, g, arguments):
    one, other = (
        cs.SAINTSampler(*arguments, random_state=0, backend=b).sample(g, None)
        for b in (compiled, "numpy")
    )
    assert_induced(one, g)
    assert summary(one) == summary(other)


def test_a_large_subgraph_on_threads_equals_the_reference(compiled, threads):
    threads(3)
    g = skewed_graph()
    one, other = (
        cs.SAINTSampler("node", 40, random_state=0, backend=b).sample(g)
        for b in (compiled, "numpy")
    )
    assert one.num_edges() > 100
    assert summary(one) == summary(other)


def frequencies(sampler, g, outcomes, draws=2500):
    seen = [tuple(sampler.sample(g).ndata[cs.NID].tolist()) for _ in range(draws)]
    assert set(seen) == set(outcomes)
    return [seen.count(outcome) for outcome in outcomes]


def test_nodes_are_drawn_by_out_degree_at_least_one():
    g = cs.graph(([0, 0, 0, 1, 1], [1, 2, 3, 2, 2]))
    counts = frequencies(cs.SAINTSampler("node", 1, random_state=0), g, [(0,), (1,), (2,), (3,)])
    assert fits(counts, [3, 2, 1, 1])


def test_edges_are_drawn_by_their_ends_inverse_degrees():
    g = cs.graph(([0, 0, 0, 1, 4], [1, 2, 3, 2, 5]))
    counts = frequencies(cs.SAINTSampler("edge", 1, random_state=0), g, edges_of(g))
    assert fits(counts, [1 / 3 + 1, 1 / 3 + 1 / 2, 1 / 3 + 1, 1 + 1 / 2, 2])


def test_walks_start_anywhere_and_follow_out_edges():
    g = cs.graph(([0, 0, 1], [1, 2, 2]))
    counts = frequencies(
        cs.SAINTSampler("walk", (1, 1), random_state=0), g, [(0, 1), (0, 2), (1, 2), (2,)]
    )
    assert fits(counts, [1, 1, 2, 2])


def test_the_cache_is_never_used_for_another_graph():
    sampler = cs.SAINTSampler("edge", 5)
    for edge in ([0, 1], [2, 3]):
        assert sampler.sample(cs.graph((edge[:1], edge[1:]), 4)).ndata[cs.NID].tolist() == edge
    g = cs.graph(([0, 2], [1, 3]))
    sampler.sample(g)
    g.remove_edges([0])
    assert sampler.sample(g).ndata[cs.NID].tolist() == [2, 3]


@pytest.mark.parametrize(
    ("mode", "budget"),
    [
        ("edge", {"common": 3, "rare": 1}),
        ("node", {"n": 3, "a": 1, "b": 1}),
        ("walk", ({"a": 1}, 1)),
    ],
)
def test_a_budget_per_type_keeps_a_rare_relation(mode, budget):
    g = cs.heterograph(
        {("n", "common", "n"): (range(999), range(999)), ("a", "rare", "b"): ([0], [0])}
    )
    sampler = cs.SAINTSampler(mode, budget)
    assert [sampler.sample(g).num_edges("rare") for _ in range(9)] == [1] * 9


@pytest.mark.parametrize(("mode", "budget"), [("node", 8), ("edge", 4), ("walk", (3, 2))])
def test_normalized_sums_average_to_the_full_graphs_and_plain_ones_do_not(mode, budget, capsys):
    g, rng = skewed_graph(nodes=5, edges=36, types=3), np.random.default_rng(0)
    g.ndata["x"] = {t: torch.tensor(1 + rng.random(5)) for t in g.ntypes}

    def aggregate(graph, normalized):
        sums = {t: np.zeros(graph.num_nodes(t)) for t in graph.ntypes}
        for t in graph.canonical_etypes:
            u, v = (ends.numpy() for ends in graph.edges(etype=t))
            norms = graph.edges[t].data["edge_norm"].numpy() if normalized else 1
            np.add.at(sums[t[2]], v, graph.nodes[t[0]].data["x"].numpy()[u] * norms)
        return sums

    sampler = cs.SAINTSampler(mode, budget, normalize=True, coverage=1500, random_state=0)
    totals, held, losses = np.zeros((2, 2, 5)), np.zeros((2, 5)), []
    for _ in range(4):  # short epochs, which must not bias the estimate
        for sub in cs.DataLoader(g, range(600), sampler):
            sums = aggregate(sub, True), aggregate(sub, False)
            for n, (t, ids) in enumerate(nodes_of(sub).items()):
                totals[:, n, ids] += [part[t] for part in sums]
                held[n, ids] += 1
            losses.append(float((sub.ndata["x"]["a"] * sub.ndata["node_norm"]["a"]).sum()))
    full = np.stack(list(aggregate(g, False).values()))
    normalized, plain = totals / np.maximum(held, 1)  # "edge" never draws an isolated node
    assert normalized == pytest.approx(full, rel=0.12)
    assert plain != pytest.approx(full, rel=0.12)
    assert np.mean(losses) == pytest.approx(float(g.ndata["x"]["a"].mean()), rel=0.04)
    assert ("presampling" in capsys.readouterr().err) == (mode != "node")


@pytest.mark.parametrize(("mode", "budget"), [("node", 4), ("edge", 4), ("walk", (4, 1))])
def test_edge_norms_are_unbiased_where_few_subgraphs_hold_an_edge(mode, budget):
    g = cs.graph(tuple(np.random.default_rng(0).integers(100, size=(2, 2000))), num_nodes=100)
    sampler = cs.SAINTSampler(mode, budget, normalize=True, coverage=5, random_state=0)
    parts = [sampler.sample(g) for _ in range(1500)]
    sums = sum(float(part.edata["edge_norm"].sum()) for part in parts)
    degrees = sum(int(g.in_degrees()[part.ndata[cs.NID]].sum()) for part in parts)
    assert sums == pytest.approx(degrees, rel=0.1)


def test_the_norms_of_node_draws_are_exact():
    g = cs.heterograph({("a", "r", "a"): ([0, 0, 1], [1, 0, 0]), ("b", "s", "a"): ([0], [1])})
    chances = {("a", 0): 2 / 4, ("a", 1): 1 / 4, ("b", 0): 1 / 4}

    def held(*nodes):
        draws = itertools.product(chances, repeat=4)
        return sum(np.prod([chances[x] for x in draw]) for draw in draws if set(nodes) <= set(draw))

    sampler = cs.SAINTSampler("node", 4, normalize=True, random_state=0)
    whole = next(sub for _ in range(99) if (sub := sampler.sample(g)).num_nodes() == 3)
    for t in g.ntypes:
        expected = [1 / held((t, x)) / g.num_nodes(t) for x in whole.ndata[cs.NID][t].tolist()]
        assert whole.ndata["node_norm"][t].tolist() == pytest.approx(expected)
    for t in g.canonical_etypes:
        pairs = g.edge_index(t).T[whole.edata[cs.EID][t]].tolist()
        expected = [held(("a", v)) / held((t[0], u), ("a", v)) for u, v in pairs]
        assert whole.edata["edge_norm"][t].tolist() == pytest.approx(expected)


def test_norms_are_refused_if_no_subgraph_can_hold_an_edge():
    with pytest.raises(cs.SamplingError, match="edge_norm would be too low"):
        cs.SAINTSampler("walk", (1, 0), normalize=True).sample(cs.graph(([0], [1])))


def test_saint_in_a_loader_does_not_depend_on_the_workers():
    def epoch(workers):
        g = graph_g()
        g.ndata["x"] = torch.arange(6)
        sampler = cs.SAINTSampler("edge", 2, False, ["x"], normalize=True)
        subgraphs = cs.DataLoader(g, range(9), sampler, num_workers=workers, random_state=0)
        return [(sub.ndata["x"].tolist(), sub.edata["edge_norm"].tolist()) for sub in subgraphs]

    assert epoch(0) == epoch(2)


@given(graphs().flatmap(lambda g: st.tuples(st.just(g), seeds_of(g))), st.booleans())
def test_shadow_and_hgt_induce_a_subgraph_that_starts_with_the_seeds(compiled, case, hgt):
    g, seeds = case[0], {t: list(dict.fromkeys(ids)) for t, ids in case[1].items()}
    t = g.canonical_etypes[0]
    excluded = {t: range(0, g.num_edges(t), 2)}
    kind = cs.HGTSampler if hgt else cs.ShaDowKHopSampler
    (_, outputs, sub), (_, _, expected) = (
        kind([1, 2], random_state=0, backend=b).sample(g, seeds, excluded)
        for b in (compiled, "numpy")
    )
    assert summary(sub) == summary(expected)
    assert_induced(sub, g, [(t, e) for e in excluded[t]])
    assert {n: ids.tolist() for n, ids in outputs.items()} == seeds
    assert all(ids[: len(seeds[n])] == seeds[n] for n, ids in nodes_of(sub).items())
    if hgt:
        assert all(
            len(set(ids)) == len(ids) <= len(seeds[n]) + 3 for n, ids in nodes_of(sub).items()
        )
    else:
        block = cs.NeighborSampler([1, 2], random_state=0).sample(g, seeds, excluded)[2][0]
        assert nodes_of(sub) == {n: block.srcnodes[n].data[cs.NID].tolist() for n in g.ntypes}


def test_hgt_draws_by_squared_score_within_each_types_budget():
    g = cs.graph(([2, 3, 3], [0, 0, 1]))  # node 2 receives 1/2, and node 3 receives 1/2 + 1
    sampler = cs.HGTSampler([1], random_state=0)
    assert fits(np.bincount([sampler.sample(g, [0, 1])[0][2] for _ in range(1500)])[2:], [1, 9])
    sub = cs.HGTSampler([{"leaf": 7}, 2]).sample(stars(40), {"hub": [0]})[2]
    assert (sub.num_nodes("leaf"), sub.num_edges()) == (9, 9)


def test_clusters_are_whole_parts_of_a_given_partition(backend):
    g = skewed_graph(nodes=6, edges=40)
    parts = {"a": [0, 1, 2, 0, 1, 2], "b": [2, 2, 2, 1, 1, 0]}
    sampler = cs.ClusterGCNSampler(g, 3, partition=parts, backend=backend)
    first, second = cs.DataLoader(g, [2, 0, 1], sampler, batch_size=2)
    assert nodes_of(first) == {"a": [0, 2, 3, 5], "b": [0, 1, 2, 5]}
    assert nodes_of(second) == {"a": [1, 4], "b": [3, 4]}
    assert_induced(first, g)


def test_metis_finds_the_cliques_and_its_file_serves_only_that_graph(tmp_path):
    pytest.importorskip("pymetis")
    u, v = np.nonzero(np.arange(24)[:, None] % 3 == np.arange(24) % 3)
    g, path = cs.graph((np.append(u, 0), np.append(v, 1))), tmp_path / "parts"
    for options in ({}, {"balance_edges": True, "mode": "recursive"}, *[{"cache_path": path}] * 2):
        sampler = cs.ClusterGCNSampler(g, 3, **options)
        parts = sorted(sampler.sample(g, [part]).ndata[cs.NID].tolist() for part in range(3))
        assert parts == [list(range(first, 24, 3)) for first in range(3)]
    saved = path.read_bytes()
    with pytest.raises(ValueError, match="not a partition of this graph"):
        cs.ClusterGCNSampler(cs.graph((u, v)), 3, path)
    assert path.read_bytes() == saved


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cs.SAINTSampler("nodes", 1), "'node', 'edge', 'walk'"),
        (lambda: cs.SAINTSampler("walk", 5), "roots, length"),
        (lambda: cs.SAINTSampler("node", 10**13), "smaller"),
        (lambda: cs.SAINTSampler("node", {"x": 1}).sample(graph_g()), "Unknown node type 'x'"),
        (lambda: cs.ShaDowKHopSampler([1]).sample(graph_g(), [0, 0]), "distinct"),
        (lambda: cs.ClusterGCNSampler(graph_g(), 2, partition=[0, 1]), "one per node"),
        (lambda: cs.ClusterGCNSampler(graph_g(), 2, partition=[2] * 6), "part 2 in row 0"),
        (
            lambda: cs.ClusterGCNSampler(graph_g(), 1, partition=[0] * 6).sample(stars(2), [0]),
            "another graph",
        ),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(cs.SamplingError, match=message):
        call()


def test_ranks_may_cut_into_one_file_at_once(tmp_path, monkeypatch):
    pymetis = pytest.importorskip("pymetis")
    cut = pymetis.part_graph

    def while_another_rank_finishes(*args, **options):
        monkeypatch.setattr(pymetis, "part_graph", cut)
        cs.ClusterGCNSampler(graph_g(), 2, tmp_path / "parts")
        return cut(*args, **options)

    monkeypatch.setattr(pymetis, "part_graph", while_another_rank_finishes)
    cs.ClusterGCNSampler(graph_g(), 2, tmp_path / "parts")
    assert [path.name for path in tmp_path.iterdir()] == ["parts"]


def test_a_cut_that_cannot_be_written_whole_leaves_no_file(tmp_path, monkeypatch):
    pytest.importorskip("pymetis")

    def fill_the_disk(file, **arrays):
        file.write(b"PK")
        raise OSError("No space left on device")

    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        cs.ClusterGCNSampler(graph_g(), 2, tmp_path / "parts")
    assert list(tmp_path.iterdir()) == []


def test_a_cache_path_may_start_at_home_and_is_no_folder(tmp_path, monkeypatch):
    pytest.importorskip("pymetis")
    monkeypatch.setenv("HOME", str(tmp_path))
    cs.ClusterGCNSampler(graph_g(), 2, "~/parts")
    assert (tmp_path / "parts").is_file()
    with pytest.raises(cs.SamplingError, match="name another"):
        cs.ClusterGCNSampler(graph_g(), 2, tmp_path)
