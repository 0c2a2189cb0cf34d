"""The members of cuGraph's `Graph` that sampling scripts use, on the host and on the GPU."""

from collections import Counter
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import cugraph_sampling as cs
from cugraph_sampling.interop import cugraph
from tests.support import cudf_stand_in
from tests.support.graphs import fits

ROWS = {"u": [30, 10, 30, 20], "v": [10, 30, 10, 20], "w": [1.0, 2, 3, 4]}
TEXT = ROWS | {"u": ["c", "a", "c", "b"], "v": ["a", "c", "a", "b"]}


@pytest.fixture(params=["pandas", "cudf"])
def frame(request, monkeypatch):
    if request.param == "pandas":
        return pd.DataFrame
    request.getfixturevalue("emulated")
    return cudf_stand_in.install(monkeypatch).DataFrame


def loaded(table, kind=cugraph.Graph, directed=True, **options):
    G = kind(directed=directed)
    G.from_cudf_edgelist(table, "u", "v", **options)
    return G


def host(value):
    return value.to_pandas() if hasattr(value, "to_pandas") else value


def columns(table):
    return list(host(table).to_dict("list").items())


def test_a_directed_graph_of_integers_shows_the_rows_that_were_loaded(frame):
    table = frame({"t": [0, 1, 1, 0], "other": [0] * 4, "i": [5, 6, 7, 8]} | ROWS)
    G = loaded(table, edge_attr=["w", "i", "t"])
    assert type(G.view_edge_list()) is type(G.edgelist.edgelist_df) is type(table)
    assert columns(G.view_edge_list()) == columns(host(table)[["u", "v", "w", "i", "t"]])
    names = {"u": "src", "v": "dst", "i": "edge_id", "t": "edge_type", "w": "weights"}
    assert columns(G.edgelist.edgelist_df) == columns(host(table)[[*names]].rename(columns=names))
    assert (G.edgelist.weights, G.renumbered, G.number_of_edges()) == (True, False, 3)


@pytest.mark.parametrize(
    ("rows", "kind", "directed", "expected"),
    [
        (ROWS, cugraph.Graph, False, [(10, 30, 1), (20, 20, 4)]),
        (ROWS, cugraph.MultiGraph, False, [(10, 30, 1), (10, 30, 2), (10, 30, 3), (20, 20, 4)]),
        (TEXT, cugraph.Graph, False, [("a", "c", 1), ("b", "b", 4)]),
        (TEXT, cugraph.Graph, True, [("a", "c", 2), ("b", "b", 4), ("c", "a", 1)]),
    ],
)
def test_other_graphs_show_each_stored_edge_once(rows, kind, directed, expected, frame):
    G = loaded(frame(rows), kind, directed, weight="w")
    view = host(G.view_edge_list())
    assert list(view) == ["u", "v", "weight"]
    assert sorted(view.itertuples(index=False, name=None)) == expected
    assert (G.number_of_edges(), len(G.edgelist.edgelist_df)) == (len(expected), 4)


def test_text_is_renumbered_in_the_edgelist_and_converts_both_ways(frame):
    G = loaded(frame(TEXT))
    internal = G.edgelist.edgelist_df
    assert (G.renumbered, G.edgelist.weights) == (True, False)
    assert columns(internal) == [("src", [2, 0, 2, 1]), ("dst", [0, 2, 0, 1])]
    restored = G.unrenumber(G.unrenumber(internal, "src"), "dst", preserve_order=True)
    assert columns(restored) == [("src", TEXT["u"]), ("dst", TEXT["v"])]
    assert columns(G.unrenumber(restored, "src")) == columns(restored)
    assert host(G.edgelist.edgelist_df)["src"].tolist() == [2, 0, 2, 1]
    assert host(G.lookup_internal_vertex_id(restored, "dst")).tolist() == [0, 2, 0, 1]
    assert host(G.lookup_internal_vertex_id(["b", "c"])).tolist() == [1, 2]
    with pytest.raises(cs.SamplingError, match="internal id 3 in row 0"):
        G.unrenumber(frame({"id": [3]}), "id")


def test_internal_ids_and_column_names_come_when_asked_for(frame):
    G = loaded(frame(TEXT))
    internal = G.decompress_to_edgelist(return_unrenumbered_edgelist=False)
    labelled = host(G.decompress_to_edgelist())
    restored, name = G.unrenumber(internal, "src", get_column_names=True)
    assert host(internal)["dst"].tolist() == ["abc".index(label) for label in labelled["dst"]]
    assert host(restored)[name].tolist() == labelled["src"].tolist()


def test_from_pandas_edgelist_takes_vertices_in_cugraphs_position():
    G = cugraph.Graph()
    G.from_pandas_edgelist(pd.DataFrame(ROWS), "u", "v", None, None, None, None, True, [40])
    assert G.nodes().tolist() == [10, 20, 30, 40]


def test_integers_are_their_own_internal_ids():
    G = loaded(pd.DataFrame(ROWS).astype({"u": np.int32, "v": np.int32}))
    internal = G.edgelist.edgelist_df
    assert internal.dtypes.tolist() == [np.int32] * 2
    assert G.unrenumber(internal, "src").equals(internal)
    assert G.lookup_internal_vertex_id(internal["src"]).tolist() == ROWS["u"]


def test_a_graph_without_edges_has_no_edgelist():
    assert (cugraph.Graph().edgelist, cugraph.Graph().renumbered) == (None, False)
    G = loaded(pd.DataFrame(ROWS)[:0], directed=False, weight="w")
    assert G.view_edge_list().shape == G.edgelist.edgelist_df.shape == (0, 3)
    assert G.select_random_vertices().empty


def test_editing_the_frames_leaves_the_graph_as_it_was():
    table = pd.DataFrame(ROWS)
    G = loaded(table, cugraph.MultiGraph, weight="w")
    for edited in table, G.view_edge_list(), G.edgelist.edgelist_df:
        edited.iloc[:, :] = 0
    assert columns(G.view_edge_list()) == list(ROWS.items())
    assert cugraph.uniform_neighbor_sample(G, [30], [-1])["weight"].tolist() == [1, 3]


@pytest.mark.parametrize("rows", [ROWS, TEXT])
def test_random_vertices_are_distinct_and_follow_their_state(rows, frame):
    G, on_host = loaded(frame(rows)), loaded(pd.DataFrame(rows))
    assert sorted(host(G.select_random_vertices())) == sorted(set(rows["u"]))
    for count in 0, 1, 2:
        chosen = G.select_random_vertices(7, count)
        assert len(set(host(chosen))) == count
        assert host(chosen).tolist() == on_host.select_random_vertices(7, count).tolist()
    assert set(host(cugraph.uniform_neighbor_sample(G, chosen, [1]))["majors"]) == set(host(chosen))
    for count, message in (4, "at most 3"), (-1, "at least 0"):
        with pytest.raises(cs.SamplingError, match=message):
            G.select_random_vertices(num_vertices=count)


def test_every_choice_of_vertices_is_equally_likely_isolated_ones_too():
    G = loaded(pd.DataFrame(ROWS), vertices=[1, 2])
    seen = Counter(tuple(G.select_random_vertices(state, 2)) for state in range(1000))
    assert fits([seen[pair] for pair in permutations([1, 2, 10, 20, 30], 2)], [1] * 20)


def test_degrees_count_the_stored_edges(frame):
    G = loaded(frame(ROWS), cugraph.MultiGraph, vertices=[5])
    assert columns(G.out_degree()) == [("degree", [0, 1, 1, 2]), ("vertex", [5, 10, 20, 30])]
    assert columns(G.in_degree([30, 10])) == [("degree", [1, 2]), ("vertex", [30, 10])]
    assert host(loaded(frame(TEXT), directed=False).out_degree())["degree"].tolist() == [1, 1, 1]
    with pytest.raises(cs.SamplingError, match="Unknown vertex 6"):
        G.out_degree([6])


@pytest.mark.parametrize("kind", [cugraph.Graph, cugraph.MultiGraph])
def test_rows_that_are_symmetric_already_keep_their_own_ids(kind, frame):
    rows = {"u": [0, 1, 1], "v": [1, 0, 1], "i": [5, 6, 7]}
    G = loaded(frame(rows), kind, False, edge_id="i", symmetrize=False)
    assert [values for _, values in columns(G.decompress_to_edgelist())] == list(rows.values())
    assert G.number_of_edges() == 2
    with pytest.warns(UserWarning, match="reverses are added") as caught:
        G = loaded(frame({"u": [0], "v": [1]}), kind, False, symmetrize=False)
    assert (G.number_of_edges(directed_edges=True), caught[0].filename) == (2, __file__)
