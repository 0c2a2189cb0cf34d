"""No link batch holds a pair that it asks about, and no training graph a held-out one."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.loader import LinkLoader
from torch_geometric.sampler import BaseSampler
from torch_geometric.transforms import ToUndirected

import cugraph_sampling as cs
from cugraph_sampling.engine import pairs as search
from cugraph_sampling.interop import pyg
from tests.support.graphs import edges_of
from tests.support.processes import ROOT
from tests.support.pyg import first_batch, hetero_data

BUYS, BOUGHT = ("user", "buys", "item"), ("item", "bought_by", "user")
VIEWS, VIEWED = ("user", "views", "item"), ("item", "viewed_by", "user")


def seen(part):
    return {t[1]: sorted(part.edges[t].data[cs.EID].tolist()) for t in part.canonical_etypes}


def link(g, seeds, inner=None, **options):
    sampler = cs.as_edge_prediction_sampler(inner or cs.NeighborSampler([-1]), **options)
    sampled = sampler.sample(g, seeds)[-1]
    return seen(sampled[0] if isinstance(sampled, list) else sampled)


def triangle():
    return cs.graph(([0, 1, 2], [1, 2, 0]))


def twice():
    """User 0 bought item 0 twice, and item 1 once."""
    return cs.heterograph({BUYS: ([0, 0, 0], [0, 0, 1])}, add_reverse=True)


def test_the_default_hides_the_seed_edge_and_none_hides_nothing(backend):
    inner = cs.NeighborSampler([5], backend=backend)
    assert link(triangle(), [0], inner) == {"_E": [2]}
    assert link(triangle(), [0], inner, exclude=None) == {"_E": [0, 2]}


@pytest.mark.parametrize(("holder", "times", "at"), [("ndata", [1, 2, 3], 2), ("edata", [1, 2], 9)])
def test_a_time_that_admits_the_seed_edge_does_not_show_it(holder, times, at):
    g = cs.graph(([0, 1], [1, 2]))
    getattr(g, holder)["t"] = torch.tensor(times)
    for options, left in ({}, []), ({"exclude": None}, [0]):
        inner = cs.NeighborSampler([5], time="t", strict=False)
        sampler = cs.as_edge_prediction_sampler(inner, **options)
        ((_, _, (block,)),) = cs.DataLoader(g, [0], sampler, seed_time=[at])
        assert seen(block) == {"_E": left}


@pytest.mark.parametrize("seeds", [{"buys": [0]}, {"rev_buys": [1, 1]}, {"buys": ([0], [0])}])
@pytest.mark.parametrize("options", [{}, {"exclude": "reverse_types"}])
def test_parallel_edges_and_their_mirrors_are_hidden(compiled, seeds, options):
    assert link(twice().to(compiled), seeds, **options) == {"buys": [], "rev_buys": [2]}


@pytest.mark.parametrize(
    ("exclude", "left"), [("self", [2, 3, 4]), ("reverse_id", [4]), ("pairs", [4])]
)
def test_the_modes_go_by_pair_within_a_type(compiled, exclude, left):
    g = cs.graph(([0, 0, 1, 1, 2], [1, 1, 0, 0, 0])).to(compiled)
    assert link(g, [0], exclude=exclude) == {"_E": left}


def test_a_reverse_type_made_by_hand_is_found_in_any_order_and_with_gaps():
    u, v = np.zeros(9, int), np.arange(9)
    g = cs.heterograph({BUYS: (u, v), BOUGHT: (v[:1:-1], u[:1:-1])})
    assert link(g, {BUYS: [8]}) == {"buys": [], "bought_by": [1, 2, 3, 4, 5, 6]}
    assert link(g, {BOUGHT: [0]}) == link(g, {BUYS: [8]})


def test_a_named_reverse_type_need_not_resemble_its_type():
    g = cs.heterograph({BUYS: ([0, 1, 2], [0, 1, 2]), BOUGHT: ([0, 1, 2], [0, 2, 1])})
    assert link(g, {BUYS: [0]})["bought_by"] == [0]
    assert link(g, {BUYS: [0]}, reverse_etypes={BUYS: BOUGHT})["bought_by"] == []


def test_another_relation_between_the_pair_stays_in_sight():
    views = np.arange(5), np.arange(5)
    edges = {BUYS: ([0], [0]), BOUGHT: ([0], [0]), VIEWS: views, VIEWED: views}
    left = {"buys": [], "bought_by": [], "views": [0], "viewed_by": [0]}
    assert link(cs.heterograph(edges), {BUYS: [0]}) == left


def test_a_negative_that_is_an_edge_is_hidden_as_a_positive_is(compiled):
    def negatives(g, ids):
        return {"buys": ([0], [1])}

    g = twice().to(compiled)
    assert link(g, {"buys": [0]}, negative_sampler=negatives) == {"buys": [], "rev_buys": []}
    named = link(g, {"buys": [0]}, negative_sampler=negatives, exclude="reverse_types")
    assert named == {"buys": [2], "rev_buys": [2]}


@pytest.mark.gpu
@pytest.mark.parametrize("negatives", [None, cs.negative_sampler.Uniform(20, random_state=0)])
def test_a_graph_in_pinned_memory_hides_its_pairs(negatives):
    sampler = cs.as_edge_prediction_sampler(cs.NeighborSampler([-1]), negative_sampler=negatives)
    (batch,) = cs.DataLoader(twice(), {"buys": [0]}, sampler, use_uva=True)
    assert seen(batch[-1][0]) == {"buys": [], "rev_buys": [] if negatives else [2]}


def test_a_prepared_store_hides_its_pairs_and_builds_no_index(tmp_path, monkeypatch):
    twice().save(tmp_path, prepare=[cs.as_edge_prediction_sampler(cs.NeighborSampler([-1]))])
    monkeypatch.setattr(search, "sorted_by_pair", None)
    assert link(cs.load(tmp_path), {"buys": [1]}) == {"buys": [], "rev_buys": [2]}


def test_a_released_stores_index_finds_the_pairs(monkeypatch):
    """It was prepared for link batches. Neither type's edges are in the order of their pairs."""
    g = cs.load(ROOT / "tests/fixtures/store-3-pairs", verify=True)
    monkeypatch.setattr(search, "sorted_by_pair", None)
    assert edges_of(g, "buys") == [(1, 2), (0, 1), (1, 0), (0, 1), (0, 0)]
    assert edges_of(g, "views") == [(1, 1), (0, 2), (1, 1), (1, 0)]
    for name in "buys", "views":
        pairs = edges_of(g, name)
        for edge, (u, v) in enumerate(pairs):
            left = link(g, {name: [edge]})
            others = [(n, pair) for n, pair in enumerate(pairs) if pair != (u, v)]
            assert left[name] == [n for n, pair in others if pair[1] == v]
            assert left[f"rev_{name}"] == [n for n, pair in others if pair[0] == u]


@pytest.mark.parametrize("make", [lambda: cs.ShaDowKHopSampler([-1]), lambda: cs.HGTSampler([5])])
def test_a_subgraph_round_the_seeds_lacks_the_pair(compiled, make):
    assert link(twice().to(compiled), {"buys": [0]}, make()) == {"buys": [2], "rev_buys": [2]}


class Obedient(cs.dataloading.BlockSampler):
    def sample_blocks(self, g, seed_nodes, exclude_eids=None):
        frontier = g.sample_neighbors(seed_nodes, -1, exclude_edges=exclude_eids)
        block = cs.to_block(frontier, seed_nodes)
        return block.srcdata[cs.NID], seed_nodes, [block]


class Careless(Obedient):
    def sample_blocks(self, g, seed_nodes, exclude_eids=None):
        return super().sample_blocks(g, seed_nodes)


class Unable(Obedient):
    def sample_blocks(self, g, seed_nodes):
        return super().sample_blocks(g, seed_nodes)


def test_a_users_sampler_is_told_what_to_hide():
    (block,) = cs.as_edge_prediction_sampler(Obedient()).sample(twice(), {"buys": [0]})[-1]
    assert (block.num_edges("buys"), block.num_edges("rev_buys")) == (0, 1)


@pytest.mark.parametrize("kind", [Careless, Unable])
def test_a_users_sampler_that_does_not_hide_is_refused_with_the_remedy(kind):
    with pytest.raises(cs.SamplingError, match=r"exclude_eids.*exclude=None"):
        link(triangle(), [0], kind())
    assert len(link(triangle(), [0], kind(), exclude=None)["_E"]) == 2


def test_a_repeated_pair_lists_its_parallel_edges_once(compiled):
    g = cs.graph(([0] * 300, [1] * 300)).to(compiled)
    snapshot, ends = g._data.snapshot, [g._data.device.put(np.full(50, end)) for end in (0, 1)]
    searches = search.Searches(np.array([0, 1]), *np.zeros((3, 1), np.int64))
    with search.finding_edges(snapshot, searches, [search.Pairs(*ends, np.array([0, 50]))]) as find:
        assert sorted(find().tolist()) == list(range(300))


def test_the_index_covers_the_first_batchs_types_and_then_all():
    g = cs.heterograph({("n", name, "m"): ([0, 1], [1, 0]) for name in "abc"}, add_reverse=True)
    sizes = []
    for name in "a", "rev_a", "b", "c":
        link(g, {name: [0]})
        sizes.append(len(g._data.snapshot.indexes.by_pair.get(None).keys))
    assert sizes == [2, 2, 6, 6]


@pytest.mark.parametrize("kind", ["directional", "bidirectional", "induced"])
def test_pygs_loader_hides_the_seed_edge_unless_told_not_to(kind):
    def joins_the_pair(**options):
        batch = first_batch(pyg.LinkNeighborLoader(triangle(), [5], subgraph_type=kind, **options))
        return [0, 1] in batch.n_id[batch.edge_index].T.tolist()

    assert (joins_the_pair(), joins_the_pair(exclude=None)) == (False, True)


def test_pygs_loader_hides_the_reverses_that_pyg_made():
    data = ToUndirected()(hetero_data(cs.heterograph({BUYS: ([0, 0, 0], [0, 0, 1])})))
    own = LinkLoader(data, pyg.NeighborSampler(data, [-1]), BUYS)
    for loader in pyg.LinkNeighborLoader(data, [-1], BUYS), own:
        batch = first_batch(loader)
        assert (batch["buys"].e_id.tolist(), batch["rev_buys"].e_id.tolist()) == ([], [2])


class Foreign(BaseSampler):
    sample_from_nodes = sample_from_edges = None


def test_pygs_loader_refuses_a_sampler_that_would_not_hide_as_asked():
    g = triangle()
    with pytest.raises(cs.SamplingError, match="exclude=None"):
        pyg.LinkNeighborLoader(g, [1], neighbor_sampler=Foreign())
    with pytest.raises(cs.SamplingError, match="differs"):
        pyg.LinkNeighborLoader(g, [1], neighbor_sampler=pyg.NeighborSampler(g, [1]), exclude=None)


def test_a_split_drops_the_reverses_in_a_mostly_symmetric_type():
    a = np.arange(100)
    g = cs.graph((np.r_[a, a + 1, 0], np.r_[a + 1, a, 50]))
    train, (u, v) = cs.split_edges(g, None, [0.8, 0.2], random_state=0)
    held = {frozenset(pair) for pair in zip(u.tolist(), v.tolist(), strict=True)}
    assert len(held) == len(u) == 20
    assert edges_of(train) == [e for e in edges_of(g) if frozenset(e) not in held]


@pytest.mark.parametrize(("mirrored", "others"), [(9000, 500), (2000, 0), (10_000, 30_000)])
def test_a_split_drops_the_reverses_in_a_type_that_mostly_mirrors_it(mirrored, others):
    u, v = np.divmod(np.random.default_rng(0).permutation(10**6)[:40_000], 1000)
    back = np.r_[:mirrored, 10_000 : 10_000 + others]
    g = cs.heterograph({BUYS: (u[:10_000], v[:10_000]), BOUGHT: (v[back], u[back])})
    train, test = cs.split_edges(g, BUYS, [0.8, 0.2], random_state=0)
    held = set(zip(test[1].tolist(), test[0].tolist(), strict=True))
    assert edges_of(train, BOUGHT) == [e for e in edges_of(g, BOUGHT) if e not in held]


def test_a_split_of_a_directed_type_keeps_the_few_edges_back():
    g = cs.graph((np.r_[:20, 1, :30], np.r_[1:21, 0, :30]))  # loops do not make it symmetric
    train, test = cs.split_edges(g, None, [0.5, 0.5], random_state=0)
    assert train.num_edges() + len(test[0]) == 51


@st.composite
def grown_graphs(draw):
    """A graph with mirrors and parallel edges, and each type's mirror if that is another type."""
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    layout = draw(st.sampled_from(["add_reverse", "undirected", "by hand", "one way"]))
    ends = st.sampled_from("a" if layout == "undirected" else "ab")
    triples = draw(st.lists(st.tuples(ends, st.sampled_from("xy"), ends), min_size=1, max_size=3))
    mirrors = {
        t: (t[2], f"rev_{t[1]}", t[0]) for t in triples if layout in ("add_reverse", "by hand")
    }

    def edges():
        made = {t: tuple(rng.integers(0, 5, (2, rng.integers(3, 12)))) for t in triples}
        by_hand = {
            mirrors[t]: (v[::-1], u[::-1]) for t, (u, v) in made.items() if layout == "by hand"
        }
        return made | by_hand

    flags = {name: layout == name for name in ("add_reverse", "undirected")}
    g = cs.heterograph(edges(), {n: 5 for t in triples for n in t[::2]}, **flags)
    for step in draw(st.lists(st.sampled_from(["append", "remove"]), max_size=2)):
        g = g.append(edges()) if step == "append" else cs.remove_edges(g, [0], triples[0])
        if step == "remove" and layout == "by hand":  # its reverse, so that they stay mirrors
            back = mirrors[triples[0]]
            g = cs.remove_edges(g, [g.num_edges(back) - 1], back)
    return g, mirrors | {back: t for t, back in mirrors.items()}


def forbidden(t, pairs, mirrors):
    """Every (type, source, destination) that would give one of the pairs away."""
    pairs = {*pairs, *((v, u) for u, v in pairs if t[0] == t[2])}
    return {(t, u, v) for u, v in pairs} | {(mirrors.get(t), v, u) for u, v in pairs}


def joined(sources, destinations, rows):
    return list(zip(sources[rows[0]].tolist(), destinations[rows[1]].tolist(), strict=True))


def pairs_in(sources, destinations, part, t):
    return joined(sources[t[0]].data[cs.NID], destinations[t[2]].data[cs.NID], part.edges(etype=t))


@given(grown_graphs(), st.booleans())
def test_no_batch_of_our_loader_holds_a_pair_that_it_asks_about(compiled, made, as_pairs):
    g, mirrors = made
    types = [t for t in g.canonical_etypes if g.num_edges(t)]
    seeds = {t: g.edges(etype=t) if as_pairs else g.edges("eid", etype=t) for t in types}
    negatives = cs.negative_sampler.Uniform(1)
    sampler = cs.as_edge_prediction_sampler(
        cs.NeighborSampler([-1, -1]), negative_sampler=negatives
    )
    options = {"batch_size": 3, "shuffle": True, "random_state": 0, "use_prefetch_thread": False}
    _, *asked, blocks = next(iter(cs.DataLoader(g.to(compiled), seeds, sampler, **options)))
    hidden = set()
    for part in asked:
        for t in types:
            hidden |= forbidden(t, pairs_in(part.nodes, part.nodes, part, t), mirrors)
    joined_at_all = {frozenset(edge[1:]) for edge in hidden}
    for block in blocks:
        for t in types:
            shown = pairs_in(block.srcnodes, block.dstnodes, block, t)
            assert not hidden & {(t, *pair) for pair in shown}
            reached = block.dstnodes[t[2]].data[cs.NID].tolist()
            others = {e for e in edges_of(g, t) if e[1] in reached and {*e} not in joined_at_all}
            assert others <= set(shown)


@given(grown_graphs(), st.sampled_from(["binary", "triplet"]), st.booleans(), st.booleans())
def test_no_batch_of_pygs_loader_holds_a_pair_that_it_asks_about(made, mode, disjoint, exported):
    g, mirrors = made
    t = max(g.canonical_etypes, key=g.num_edges)
    options = {"neg_sampling": {"mode": mode, "amount": 2}, "disjoint": disjoint, "batch_size": 2}
    data = hetero_data(g) if exported or len(g.etypes) == 1 else g
    batch = first_batch(pyg.LinkNeighborLoader(data, [-1, -1], t, **options))
    u, v = batch[t[0]], batch[t[2]]
    if mode == "binary":
        rows = batch[t].edge_label_index
    else:
        ends = torch.column_stack([v.dst_pos_index, v.dst_neg_index])
        rows = u.src_index.repeat_interleave(3), ends.flatten()
    hidden = forbidden(t, joined(u.n_id, v.n_id, rows), mirrors)
    for own in g.canonical_etypes:
        shown = joined(batch[own[0]].n_id, batch[own[2]].n_id, batch[own].edge_index)
        assert not hidden & {(own, *pair) for pair in shown}
