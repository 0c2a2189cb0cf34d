import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cugraph_sampling as cs
from tests.support import cudf_stand_in
from tests.support.graphs import edges_of

TYPED = {"edge_type": "type", "source_type": "from", "destination_type": "to"}


@pytest.fixture(params=["pandas", "polars", "arrow", "cudf"])
def frame(request, monkeypatch):
    if request.param == "cudf":
        request.getfixturevalue("emulated")
        return cudf_stand_in.install(monkeypatch).DataFrame
    if request.param == "polars":
        return pytest.importorskip("polars").DataFrame
    return {"pandas": pd.DataFrame, "arrow": pa.table}[request.param]


def records(table):
    return list(table.itertuples(index=False, name=None))


LABELS = st.sampled_from(
    [
        st.integers(-3, 3),
        st.sampled_from([-(2**63), 0, 5, 10**15, 2**63 - 1]),
        st.sampled_from(["007", "7", "NA", "", "é", "Z", "a b"]),
    ]
)
NAMES = st.sampled_from([st.sampled_from([2, 10, -1]), st.sampled_from(["b", "a", "C"])])
ROWS = st.tuples(LABELS, NAMES, NAMES).flatmap(
    lambda kinds: st.lists(st.tuples(kinds[0], kinds[0], *kinds[1:], kinds[2]), min_size=1)
)


@given(ROWS)
def test_a_table_comes_back_grouped_by_type_in_input_order(frame, rows):
    names = "source", "destination", "type", "from", "to"
    columns = {name: [row[at] for row in rows] for at, name in enumerate(names)}
    g = cs.from_edgelist(frame(columns), **TYPED)
    table = g.edgelist("pandas")
    expected = sorted(rows, key=lambda row: (row[3], row[2], row[4]))
    assert records(table.drop(columns="edge_id")) == [r[: table.shape[1] - 1] for r in expected]
    assert table["edge_id"].tolist() == [
        e for t in g.canonical_etypes for e in range(g.num_edges(t))
    ]
    for ntype in g.ntypes:
        labels = sorted({row[end] for row in rows for end in (0, 1) if row[3 + end] == ntype})
        assert g.node_labels(ntype).tolist() == labels
        assert g.node_ids(labels[::-1], ntype).tolist() == list(range(len(labels)))[::-1]


def test_text_labels_go_in_and_come_out(frame, backend):
    table = frame({"source": ["b", "a"], "destination": ["c", "b"], "w": [0.5, 2.0]})
    g = cs.from_edgelist(table, edge_attrs=["w"], add_reverse=True)
    sample = cs.uniform_neighbor_sample(g, ["b"], [-1], backend=backend)
    assert (sample.sources.tolist(), sample.destinations.tolist()) == (["b", "b"], ["c", "a"])
    assert sample.destination_positions.tolist() == [2, 0]
    assert records(sample.to_frame("pandas")) == [
        ("b", "c", "_E", 0, 0),
        ("b", "a", "rev__E", 1, 0),
    ]
    assert g.edges["rev__E"].data["w"].tolist() == [0.5, 2.0]
    assert "labels differ from positions" in repr(g)


def test_a_cudf_frame_stays_on_the_gpu(emulated, monkeypatch):
    cudf, rng = cudf_stand_in.install(monkeypatch), np.random.default_rng(0)
    columns = {
        "source": rng.choice(["a", "b", "c"], 500),
        "destination": rng.choice(["b", "d"], 500),
        "type": rng.choice([10**12, 3], 500),
    }
    g = cs.from_edgelist(cudf.DataFrame(columns), edge_type="type")
    tables = g.edgelist(), cs.uniform_neighbor_sample(g, ["a"], [3], random_state=0).to_frame()
    assert emulated.values_read < 100  # the distinct labels and some sizes, but no column
    assert all(isinstance(table, cudf.DataFrame) for table in tables)
    same = cs.from_edgelist(pd.DataFrame(columns), edge_type="type")
    expected = same.edgelist(), cs.uniform_neighbor_sample(same, ["a"], [3], random_state=0)
    assert records(tables[0].to_pandas()) == records(expected[0])
    assert records(tables[1].to_pandas()) == records(expected[1].to_frame())


@pytest.mark.parametrize(("library", "kind"), [("polars", "polars"), ("arrow", "pyarrow")])
def test_frames_come_in_the_library_asked_for(library, kind):
    pytest.importorskip(kind)
    table = cs.from_edgelist(pd.DataFrame({"source": ["a"], "destination": ["b"]})).edgelist(
        library
    )
    assert type(table).__module__.startswith(kind)
    assert records(table.to_pandas()) == [("a", "b", "_E", 0)]


def test_nodes_set_the_positions_and_add_isolated_nodes(frame):
    table = frame({"source": [5, 3], "destination": [3, 1]})
    assert edges_of(cs.from_edgelist(table, nodes=[3, 9, 5, 1])) == [(2, 0), (0, 3)]
    g = cs.from_edgelist(table, nodes=range(7))
    assert (edges_of(g), g.num_nodes()) == ([(5, 3), (3, 1)], 7)


def test_typed_nodes_give_the_ends_their_types(frame):
    table = frame({"source": ["aspirin", "TP53"], "destination": ["pain", "pain"]})
    by_type = {"drug": ["ibuprofen", "aspirin"], "gene": ["TP53"], "disease": ["pain"]}
    pairs = [(label, ntype) for ntype, labels in by_type.items() for label in labels]
    as_frame = frame({"id": [p[0] for p in pairs], "type": [p[1] for p in pairs]})
    for nodes in (by_type, as_frame):
        g = cs.from_edgelist(table, nodes=nodes)
        assert g.canonical_etypes == [("drug", "_E", "disease"), ("gene", "_E", "disease")]
        assert edges_of(g, ("drug", "_E", "disease")) == [(1, 0)]


def test_one_node_type_may_have_integers_and_another_text():
    columns = {"source": [10, 9], "destination": ["pen", "ink"], "from": "user", "to": "item"}
    g = cs.from_edgelist(pd.DataFrame(columns | {"type": "buys"}), **TYPED, add_reverse=True)
    assert g.node_labels("user").tolist() == [9, 10]
    table = g.edgelist()
    assert table["source"].tolist() == ["pen", "ink", 10, 9]
    again = cs.from_edgelist(
        table, edge_type="edge_type", source_type="source_type", destination_type="destination_type"
    )
    assert again.edgelist().equals(table)


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([7, 3], dtype="int8"),
        pd.Series([7, 3], dtype="Int64"),
        pd.Series([7, 3], dtype="uint64[pyarrow]"),
        pd.Series([7.0, 3.0]),
        pd.Series([7, 3], dtype=object),
        pd.Series(pd.Categorical([7, 3], categories=[7, 5, 3])),
    ],
    ids=lambda column: str(column.dtype),
)
def test_integer_labels_come_in_any_dtype(column):
    table = pd.DataFrame({"source": column, "destination": [3, 3]}).set_axis([8, 2])
    for given_as in (table, pa.Table.from_pandas(table)):
        g = cs.from_edgelist(given_as)
        assert (g.node_labels().tolist(), edges_of(g)) == ([3, 7], [(1, 0), (0, 0)])


def test_labels_past_int64_are_kept():
    g = cs.from_edgelist(pd.DataFrame({"source": [2**64 - 1, 1], "destination": [1, 2]}))
    assert cs.uniform_neighbor_sample(g, [2**64 - 1, 1], [1]).sources.tolist() == [2**64 - 1, 1]
    with pytest.raises(ValueError, match="Unknown node -1"):
        g.node_ids([-1])


def test_an_empty_table_gives_an_empty_graph(frame):
    g = cs.from_edgelist(frame({"source": [], "destination": []}), nodes=["a"])
    assert (g.num_nodes(), g.num_edges()) == (1, 0)
    assert len(cs.uniform_neighbor_sample(g, ["a"], [1]).to_frame()) == 0


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ([1, None], {}, "'source' has .* in row 1"),
        (["a", None], {}, "'source' has no value in row 1"),
        ([1.0, 1.5], {}, "1.5 in row 1"),
        ([1.0, 1e17], {}, "1e.17 in row 1"),
        ([1, 2], {"edge_type": "typ"}, "Unknown column 'typ'.*'source', 'destination'"),
        ([1, 2], {"nodes": [0, 1]}, "node 2 in row 1 is not in nodes="),
        ([1, 2], {"nodes": [0, 1, 2, 1]}, "lists 1 twice"),
        ([1, 2], {"nodes": {"a": [0, 1], "b": [1, 2]}}, "lists 1 twice.*source_type="),
        ([1, 2], {"source_type": "source"}, "both"),
    ],
)
def test_a_bad_table_is_refused_with_the_row(frame, source, options, message):
    with pytest.raises(cs.SamplingError, match=message):
        cs.from_edgelist(frame({"source": source, "destination": [0, 0]}), **options)


@pytest.mark.parametrize("label", [6, 0.5, float("nan"), "5", 2**70])
def test_an_unknown_label_is_named_with_the_kind_of_the_labels(label):
    g = cs.from_edgelist(pd.DataFrame({"source": [5], "destination": [9]}))
    with pytest.raises(ValueError, match=f"{label!r} in row 1.*integer labels"):
        cs.uniform_neighbor_sample(g, [5, label], [1])


def test_two_names_give_every_row_its_node_types(frame):
    g = cs.from_edgelist(frame({"source": [1, 2], "destination": [1, 1]}), node_types=("u", "v"))
    assert g.canonical_etypes == [("u", "_E", "v")]
    assert (g.num_nodes("u"), g.num_nodes("v"), g.num_edges()) == (2, 1, 2)
