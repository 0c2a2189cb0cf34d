import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import cugraph_sampling as cs
from cugraph_sampling.api.graph import data_of
from cugraph_sampling.engine.backends.compiled import CompiledBackend
from tests.support.graphs import contents, edges_of, graph_g, graph_h, graphs
from tests.support.tables import built, in_every_mode, orders, random_edges, shop


def labels_of(g):
    return {t: g.node_labels(t) for t in g.ntypes}


def grown_and_built(seed, device, typed, add_reverse, steps=3):
    rng = np.random.default_rng(seed)
    parts = [random_edges(rng, 30 if n != 2 else 1, 6 + 4 * n, 2 + n) for n in range(steps + 1)]
    options = {"add_reverse": add_reverse, "device": device}
    if typed:  # later parts bring node types that sort before the old ones
        for n, part in enumerate(parts):
            part["st"], part["dt"] = rng.choice(list("dbca"[: n + 1]), (2, len(part)))
        options |= {"source_type": "st", "destination_type": "dt"}
    g = built(parts[0], **options)
    for part in parts[1:]:
        in_every_mode(g)  # so that there are tables to merge into
        g = g.append(part)
    return g, built(pd.concat(parts), nodes=labels_of(g), **options)


@settings(max_examples=15)
@given(st.integers(0, 999), st.booleans(), st.booleans())
def test_appends_sample_the_bits_of_one_build(seed, typed, add_reverse):
    g, whole = grown_and_built(seed, "cpu", typed, add_reverse)
    assert g.edgelist().equals(whole.edgelist())
    assert in_every_mode(g) == in_every_mode(whole, "numpy")


@pytest.mark.gpu
def test_appends_on_a_gpu_sample_the_bits_of_one_build():
    g, whole = grown_and_built(1, "cuda", True, True)
    assert in_every_mode(g) == in_every_mode(whole.cpu(), "numpy")


def test_threads_and_wide_ids_merge_alike(threads, wide_ids):
    threads(2)
    g, whole = grown_and_built(2, "cpu", True, False)
    assert in_every_mode(g) == in_every_mode(whole, "numpy")


def test_only_the_new_edges_are_sorted(monkeypatch):
    rng, sorted_edges, build = np.random.default_rng(0), [], CompiledBackend._build
    in_every_mode(g := built(random_edges(rng, 200, 20, 3)))

    def counted(backend, direction):
        sorted_edges.append(backend.snapshot.num_edges)
        return build(backend, direction)

    monkeypatch.setattr(CompiledBackend, "_build", counted)
    monkeypatch.setattr(CompiledBackend, "_blank_table", None)
    in_every_mode(g.append(random_edges(rng, 5, 30, 3)))
    assert sorted_edges == [5, 5]


@given(graphs(), graphs())
def test_arrays_append_as_they_build(g, more):
    def ends(graph, t):
        return (
            np.stack(graph.edges(etype=t)) if t in graph.canonical_etypes else np.empty((2, 0), int)
        )

    for way in "in", "out":
        g.sample_neighbors({}, 1, way)
    later = g.append({t: more.edges(etype=t) for t in more.canonical_etypes})
    edges = {t: tuple(np.hstack([ends(g, t), ends(more, t)])) for t in later.canonical_etypes}
    whole = cs.heterograph(edges, {t: later.num_nodes(t) for t in later.ntypes})
    for way in "in", "out":
        sampler, seeds = cs.NeighborSampler([-1], way), {t: whole.nodes(t) for t in whole.ntypes}
        assert contents(sampler.sample(later, seeds)[2]) == contents(
            sampler.sample(whole, seeds)[2]
        )


def test_old_nodes_keep_their_places_and_new_ones_follow_by_first_appearance():
    g = cs.from_edgelist(pd.DataFrame({"source": ["m", "k"], "destination": ["k", "z"]}))
    later = g.append(pd.DataFrame({"source": ["y", "b", "a"], "destination": ["c", "m", "y"]}))
    assert later.node_labels().tolist() == [*"kmz", *"ycba"]
    assert edges_of(later) == [*edges_of(g), (3, 4), (5, 1), (6, 3)]
    assert (g.num_nodes(), g.num_edges()) == (3, 2)
    assert edges_of(pickle.loads(pickle.dumps(later))) == edges_of(later)


@pytest.mark.filterwarnings("error")
def test_integer_labels_turn_into_text_when_text_arrives():
    g = cs.from_edgelist(pd.DataFrame({"source": [10], "destination": [9]}))
    assert g.append(
        pd.DataFrame({"source": ["9"], "destination": ["2"]})
    ).node_labels().tolist() == [9, 10, 2]
    later = g.append(pd.DataFrame({"source": ["9"], "destination": ["x"]}))
    assert later.node_labels().tolist() == ["9", "10", "x"]


@pytest.mark.parametrize("stored", [False, True])
def test_tables_gain_rows_that_link_to_old_and_new_rows(stored, tmp_path):
    g = shop()
    if stored:
        g.save(tmp_path)
        g = cs.load(tmp_path)
    more = orders()[:2].assign(id=[5, 6], buyer=["cy", "bo"])
    later = g.append({"order": more, "customer": pd.DataFrame({"name": ["cy"], "age": [19]})})
    assert later.node_labels("order").tolist() == [70, 10, 30, 20, 5, 6]
    assert edges_of(later, "rev_buyer") == [*edges_of(g, "rev_buyer"), (3, 4), (2, 5)]
    assert later.nodes["customer"].data["age"].tolist() == [30, 41, 27, 19]
    notes = cs.Table(pd.DataFrame({"about": [6]}), links={"about": "order"})
    assert edges_of(later.append({"note": notes}), "about") == [(0, 5)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"order": orders()[1:2]}, "key 10 of row 0 is that of the graph's row 1"),
        ({"order": orders().assign(id=range(4), buyer="cy")}, "'cy'"),
        ({"order": orders().assign(id=range(4)).drop(columns="total")}, "lack 'total'"),
        ({"order": orders().assign(id=range(4), total="x")}, "Convert"),
        ({"order": cs.Table(orders(), key="total")}, "another key"),
        ({"orders": orders()}, "'orders'"),
        (orders(), "dict by table"),
    ],
)
def test_bad_rows_are_refused_and_the_graph_stays_whole(rows, message):
    with pytest.raises(cs.SamplingError, match=message):
        (g := shop()).append(rows)
    assert (g.num_nodes(), g.num_edges()) == (7, 6)


def test_a_feature_that_new_rows_lack_is_missing():
    g = graph_g()
    g.ndata["x"] = torch.ones(6, 2)
    x = g.append(([0], [6])).ndata["x"]
    assert x.isnan().tolist() == [[False] * 2] * 6 + [[True] * 2]


def test_files_are_read_with_the_options_of_the_build(tmp_path):
    (tmp_path / "a").write_text("G::1|binds|D::1|2,5\n")
    (tmp_path / "b").write_text("G::2|blocks|D::1|0,5\nG::1|binds|D::3|1\n")
    options = {"delimiter": "|", "decimal": ",", "type_separator": "::", "add_reverse": True}
    cs.read_edgelist(tmp_path / "a", "source,type,destination,weight", **options).save(
        tmp_path / "s"
    )
    g = cs.load(tmp_path / "s").append(tmp_path / "b")
    assert g.node_labels("D").tolist() == ["D::1", "D::3"]
    assert edges_of(g, "rev_blocks") == [(0, 1)]
    assert g.edges["rev_binds"].data["weight"].tolist() == [2.5, 1]


def test_the_reverses_of_undirected_appends_are_excluded():
    g = cs.graph(([0, 1], [1, 2]), undirected=True).append(([2], [3]))
    assert edges_of(g) == [(0, 1), (1, 2), (1, 0), (2, 1), (2, 3), (3, 2)]
    assert cs.dataloading.find_exclude_eids(g, [1, 5], "reverse_id").tolist() == [1, 3, 4, 5]


def test_add_nodes_and_add_edges_are_dgls():
    g = graph_h()
    g.nodes["user"].data["x"] = torch.ones(3, 2)
    more = cs.add_edges(g, [4, 0], 1, {"w": torch.tensor([2.0, 3.0])}, "buys")
    assert (more.num_nodes("user"), more.num_nodes("item"), g.num_nodes("user")) == (5, 2, 3)
    assert more.nodes["user"].data["x"][:, 0].tolist() == [1, 1, 1, 0, 0]
    assert more.edges["buys"].data["w"].nan_to_num(-1).tolist() == [-1, -1, -1, 2, 3]
    g.add_nodes(1, {"x": torch.tensor([[7.0, 7.0]])}, "user")
    g.add_edges(3, 0, etype="views")
    assert g.nodes["user"].data["x"][:, 0].tolist() == [1, 1, 1, 7]
    assert edges_of(g, "views")[-1] == (3, 0)
    with pytest.raises(cs.SamplingError, match="needs a label"):
        cs.add_nodes(shop(), 1, ntype="customer")


ONE_EDGE = pd.DataFrame({"source": ["a"], "destination": ["b"], "type": "x", "t": [5]})


def test_a_reverse_type_goes_on_sharing_its_twins_times():
    g = cs.from_edgelist(ONE_EDGE, edge_type="type", add_reverse=True)
    g.edges["x"].data["t"] = torch.tensor([5])
    later = g.append(ONE_EDGE.assign(t=7))
    counts = [later.sample_neighbors([0], -1, time="t", seed_time=t).num_edges() for t in (1, 5, 7)]
    assert counts == [0, 1, 2]


def test_a_graph_without_a_recipe_is_not_guessed_to_be_undirected():
    g = cs.graph(([0, 1], [1, 0])).reverse()
    with pytest.raises(cs.SamplingError, match="undirected=False"):
        g.append(([1], [2]))
    assert [g.append(([1], [2]), undirected=both).num_edges() for both in (False, True)] == [3, 4]
    assert graph_g().reverse().append(([1], [2])).num_edges() == 7


@pytest.mark.parametrize(
    ("text", "role"), [("source,target,type\na,b,y", "time"), ("source,target,time\na,b,1", "type")]
)
def test_a_file_that_lacks_a_column_of_the_build_is_refused(tmp_path, text, role):
    (tmp_path / "a").write_text("source,target,type,time\na,b,x,5")
    (tmp_path / "b").write_text(text)
    with pytest.raises(cs.SamplingError, match=f"have '{role}'"):
        cs.read_edgelist(tmp_path / "a").append(tmp_path / "b")


def test_arrays_bring_features_and_a_prepared_time_must_be_among_them(tmp_path):
    g = cs.graph(([0], [1]), undirected=True)
    g.edata["t"] = torch.tensor([5, 5])
    g.save(tmp_path, prepare=[cs.NeighborSampler([1], time="t")])
    g = cs.load(tmp_path)
    assert g.append(([1], [0], {"t": torch.tensor([9])})).edata["t"].tolist() == [5, 5, 9, 9]
    with pytest.raises(cs.SamplingError, match="holds times"):
        cs.add_edges(g, [1], [0])
    del g.edata["t"]
    g.save(tmp_path)
    assert not cs.load(tmp_path).edata


@pytest.mark.parametrize("was_read", [False, True])
def test_old_rows_are_never_rounded_and_a_matrix_keeps_its_type(was_read):
    rows = pd.DataFrame({"n": [2**60 + 1], "x": [np.ones(2, np.float32)]})
    g = cs.from_tables({"t": cs.Table(rows)})
    if was_read:
        dict(g.ndata)
    assert g.append({"t": rows.assign(x=[np.ones(2)])}).ndata["x"].dtype == torch.float32
    for value in 0.5, None:
        with pytest.raises(cs.SamplingError, match=f"cannot hold {2**60 + 1}"):
            g.append({"t": rows.assign(n=value)})


def test_many_small_appends_leave_few_pieces_of_the_edge_list(compiled):
    g = cs.heterograph({("a", "r", "a"): ([0], [0]), ("a", "s", "a"): ([0], [0])}, device=compiled)
    for node in range(1, 200):
        g = g.append({"r": ([node], [node - 1])})
    pieces = list(map(len, data_of(g).snapshot.source.by_type))
    assert pieces[0] <= 8
    assert pieces[1] == 1
    assert edges_of(g, "r") == [(node, max(node - 1, 0)) for node in range(200)]
