import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cugraph_sampling as cs
import cugraph_sampling.interop.cugraph as cugraph
from tests.support import cudf_stand_in
from tests.support.graphs import drug_frame, fits


def loaded(pairs, kind=cugraph.MultiGraph, directed=True, **properties):
    graph = kind(directed=directed)
    frame = pd.DataFrame(pairs, columns=["source", "destination"]).assign(**properties)
    graph.from_pandas_edgelist(frame, **{name: name for name in properties})
    return graph


def rows(frame, *columns):
    return list(frame[list(columns or ("majors", "minors"))].itertuples(index=False, name=None))


@pytest.mark.parametrize("library", ["pandas", "cudf"])
def test_the_22_10_call_per_type(library, request, monkeypatch):
    frame = drug_frame()
    if library == "cudf":
        request.getfixturevalue("emulated")
        frame = cudf_stand_in.install(monkeypatch).DataFrame(frame)
    G = cugraph.MultiGraph(directed=True)
    G.from_cudf_edgelist(frame, edge_attr="type")
    result = cugraph.uniform_neighbor_sample(
        G, pd.Series([0]), fanout_vals=[1], do_fanout_per_type=True, is_edge_ids=False
    ).rename(columns={"indices": "type"})
    assert type(result) is type(frame)
    result = result.to_pandas() if library == "cudf" else result
    assert rows(result, "type", "sources", "destinations") == [(0, 0, 3), (1, 0, 6)]
    assert len(cugraph.uniform_neighbor_sample(G, [0], [1], False, False)) == 1


def test_todays_columns_carry_the_edges_properties():
    G = loaded([("a", "b"), ("b", "c")], weight=[0.5, 2], edge_id=[70, 80], edge_type=[1, 0])
    assert cugraph.uniform_neighbor_sample(G, ["a"], [1, 1]).to_dict("list") == {
        "majors": ["a", "b"],
        "minors": ["b", "c"],
        "weight": [0.5, 2],
        "edge_id": [70, 80],
        "edge_type": [1, 0],
        "batch_id": [0, 0],
        "hop_id": [0, 1],
    }
    assert cugraph.uniform_neighbor_sample(loaded([(0, 1)]), 0, [1])["weight"].isna().all()
    assert cugraph.uniform_neighbor_sample(G, ["c"], [0, 1], renumber=True)[0].empty


@pytest.mark.parametrize(
    ("kind", "directed", "expected"),
    [
        (cugraph.Graph, True, [(0, 1), (1, 0), (1, 1)]),
        (cugraph.Graph, False, [(0, 1), (1, 0), (1, 1)]),
        (cugraph.MultiGraph, True, [(0, 1), (0, 1), (1, 0), (1, 1)]),
        (cugraph.MultiGraph, False, [(0, 1)] * 3 + [(1, 0)] * 3 + [(1, 1)]),
    ],
)
def test_only_a_multigraph_keeps_parallel_edges(kind, directed, expected):
    G = loaded([(0, 1), (0, 1), (1, 0), (1, 1)], kind, directed)
    assert sorted(rows(cugraph.uniform_neighbor_sample(G, [0, 1], [-1]))) == expected
    assert G.number_of_edges() == sum(directed or u <= v for u, v in expected)


@pytest.mark.parametrize(
    ("behavior", "deduplicate", "sources"),
    [
        (None, False, [0, 1, 1]),
        (None, True, [0, 1]),
        ("carryover", False, [0, 0, 1, 1]),
        ("carryover", True, [0, 1]),
        ("exclude", False, [1, 1]),
        ("exclude", True, [1]),
    ],
)
def test_the_next_hops_sources_are_chosen_within_each_batch(behavior, deduplicate, sources):
    G = loaded([(0, 0), (0, 1), (0, 1), (1, 2)])
    options = {"prior_sources_behavior": behavior, "deduplicate_sources": deduplicate}
    result = cugraph.homogeneous_neighbor_sample(G, [0, 0], [0, 1, 2], [-1, 1], **options)
    for batch in (0, 1):
        assert sorted(result.query(f"hop_id == 1 and batch_id == {batch}")["majors"]) == sources


def test_a_flat_fanout_goes_by_hop_and_type():
    G = loaded([(0, 0)] * 6, edge_type=[0, 0, 0, 2, 2, 2])
    options = {"num_edge_types": 3, "with_replacement": False, "deduplicate_sources": True}
    result = cugraph.heterogeneous_neighbor_sample(G, [0], None, [1, 9, 2, -1, 9, 0], **options)
    assert rows(result, "hop_id", "edge_type") == [(0, 0), (0, 2), (0, 2), (1, 0), (1, 0), (1, 0)]


def test_biases_are_the_weights_and_batches_draw_apart():
    G = loaded([(0, 1), (0, 2), (0, 3), (0, 4)], weight=[6.0, 3, 1, 0], edge_type=[0, 1, 0, 1])
    call = G, [0] * 5000, range(5001), [1]
    result = cugraph.homogeneous_neighbor_sample(*call, with_biases=True, random_state=0)
    assert fits(np.bincount(result["minors"])[1:], [6, 3, 1])
    assert result.equals(
        cugraph.homogeneous_neighbor_sample(*call, with_biases=True, random_state=0)
    )


def test_batches_are_labelled_renumbered_and_delimited():
    G = loaded([(30, 10), (10, 20), (20, 40)])
    starts = pd.DataFrame({"start": [30, 20, 40], "batch": [7, 3, 7]})
    options = {"with_batch_ids": True, "renumber": True}
    edges, mapping = cugraph.uniform_neighbor_sample(G, starts, [1, 1], **options)
    assert rows(edges, "batch_id", "majors", "minors") == [(3, 0, 1), (7, 0, 1), (7, 1, 2)]
    assert rows(mapping, "batch_id", "renumber_map") == [
        (3, 20),
        (3, 40),
        (7, 30),
        (7, 10),
        (7, 20),
    ]
    options |= {"return_offsets": True, "retain_seeds": True}
    edges, offsets, mapping = cugraph.uniform_neighbor_sample(G, starts, [1, 1], **options)
    assert mapping["renumber_map"].tolist() == [20, 40, 30, 40, 10, 20]
    assert offsets["offsets"].tolist() == [0, 1, 1, 2, 3]
    assert offsets["renumber_map_offsets"].tolist() == [0, 2, 6, pd.NA, pd.NA]
    assert (offsets["batch_id"].tolist()[:2], "batch_id" in edges) == ([3, 7], False)


@pytest.mark.parametrize("library", ["pandas", "cudf"])
@pytest.mark.parametrize(
    ("labels", "nullable"),
    [
        (np.array([3, 7], np.int32), "Int32"),
        (np.array([2**60 + 1, 2**60 + 2]), "Int64"),  # as floats they would be one label
        (np.array([0, 2**64 - 1], np.uint64), "UInt64"),
        (np.array([False, True]), "boolean"),
    ],
)
def test_batch_ids_beside_the_offsets_end_in_a_null_and_stay_exact(
    library, labels, nullable, request, monkeypatch
):
    frame = pd.DataFrame
    if library == "cudf":
        request.getfixturevalue("emulated")
        frame = cudf_stand_in.install(monkeypatch).DataFrame
    G = cugraph.MultiGraph(directed=True)
    G.from_cudf_edgelist(frame({"source": [0, 1], "destination": [1, 2]}))
    options = {"with_batch_ids": True, "return_offsets": True, "renumber": True}
    starts = frame({"start": [0, 1], "batch": labels})
    offsets = cugraph.uniform_neighbor_sample(G, starts, [1], **options)[1]
    batch_ids = offsets["batch_id"]
    assert batch_ids.dtype == (labels.dtype if library == "cudf" else nullable)
    values = batch_ids.to_arrow() if library == "cudf" else pa.array(batch_ids)
    assert values.to_pylist() == [*labels.tolist(), None]
    assert offsets["offsets"].dtype == offsets["renumber_map_offsets"].dtype == np.int64


@pytest.mark.parametrize(("starts", "bounds"), [([0, 0], [0, 1, 2]), ([], [0])])
def test_numbered_batches_stay_integers_beside_the_offsets(starts, bounds):
    G = loaded([(0, 1)])
    offsets = cugraph.homogeneous_neighbor_sample(G, starts, bounds, [1], return_offsets=True)[1]
    assert offsets["batch_id"].dtype == "Int32"
    assert offsets["batch_id"].tolist() == [*range(len(starts)), pd.NA]


def test_only_the_uniform_call_has_an_offset_per_batch_and_hop():
    G, options = loaded([(0, 1), (0, 2), (1, 2)]), {"return_offsets": True}
    starts = pd.DataFrame({"start": [0, 1], "batch": [0, 1]})
    uniform = cugraph.uniform_neighbor_sample(G, starts, [-1, -1], with_batch_ids=True, **options)
    newer = cugraph.homogeneous_neighbor_sample(G, [0, 1], [0, 1, 2], [-1, -1], **options)
    assert uniform[1]["offsets"].tolist() == [0, 2, 3, 4, 4]
    assert newer[1]["offsets"].tolist() == [0, 3, 4]


@pytest.mark.parametrize(
    ("given", "vertices", "dtype"),
    [(np.int32, None, np.int32), (np.int64, None, np.int64), (np.int32, [2**40], np.int64)],
)
def test_vertices_come_back_as_wide_as_they_came(given, vertices, dtype):
    G, frame = cugraph.Graph(), pd.DataFrame({"source": [5], "destination": [7]}, dtype=given)
    G.from_pandas_edgelist(frame, vertices=vertices)
    plain = cugraph.homogeneous_neighbor_sample(G, [5], None, [1])
    old = cugraph.uniform_neighbor_sample(G, [5], [1], is_edge_ids=False)
    edges, mapping = cugraph.uniform_neighbor_sample(G, [5], [1], renumber=True)
    columns = plain["majors"], plain["minors"], old["sources"], edges["minors"], G.nodes()
    columns += mapping["renumber_map"], G.decompress_to_edgelist()["dst"]
    assert {column.dtype for column in columns} == {np.dtype(dtype)}


def test_label_offsets_cut_the_starts_into_batches():
    G, starts = loaded([(0, 1), (1, 2)]), pd.DataFrame({"start": [0, 1, 1]})
    call = G, starts, pd.Series([1])
    assert cugraph.uniform_neighbor_sample(*call, label_offsets=[0, 3])["batch_id"].max() == 0
    result = cugraph.uniform_neighbor_sample(*call, label_offsets=[0, 2, 2, 3])
    assert rows(result, "batch_id", "majors") == [(0, 0), (0, 1), (2, 1)]
    with pytest.raises(cs.SamplingError, match=r"label_offsets is \[0, 2\].* from 0 to 3"):
        cugraph.uniform_neighbor_sample(*call, label_offsets=[0, 2])
    with pytest.raises(cs.SamplingError, match="have no batches"):
        cugraph.uniform_neighbor_sample(*call, is_edge_ids=False, label_offsets=[0, 1, 3])


def test_label_offsets_must_agree_with_the_batch_column():
    G, starts = loaded([(0, 1), (2, 3)]), pd.DataFrame({"v": [3, 2, 1, 0], "batch": [7, 7, 7, 3]})
    options = {"with_batch_ids": True, "renumber": True, "retain_seeds": True}
    for offsets in [0, 3, 4], [0, 1, 4], [0, 3, 3, 4]:
        result = cugraph.uniform_neighbor_sample(G, starts, [1], label_offsets=offsets, **options)
        assert rows(result[1], "batch_id", "renumber_map") == [
            (3, 0),
            (3, 1),
            (7, 1),
            (7, 2),
            (7, 3),
        ]
    with pytest.raises(cs.SamplingError, match=r"is \[0, 2, 4\], but .* give \[0, 3, 4\]"):
        cugraph.uniform_neighbor_sample(G, starts, [1], label_offsets=[0, 2, 4], **options)


def random_frame():
    rng = np.random.default_rng(0)
    source, destination = 10 * rng.integers(0, 12, (2, 60))
    properties = {"w": rng.random(60), "i": 500 + rng.permutation(60), "t": rng.integers(0, 3, 60)}
    return pd.DataFrame({"s": source, "d": destination} | properties)


def test_full_hops_equal_joins_of_the_edge_list():
    frame, G = random_frame(), cugraph.MultiGraph(directed=True)
    G.from_pandas_edgelist(frame, "s", "d", edge_attr=["w", "i", "t"])
    starts = [[0, 10, 10], [20]]
    result = cugraph.homogeneous_neighbor_sample(G, starts[0] + starts[1], [0, 3, 4], [-1, -1])
    for batch, sources in enumerate(starts):
        for hop in (0, 1):
            joined = pd.DataFrame({"s": sources}).merge(frame)
            drawn = result.query(f"batch_id == {batch} and hop_id == {hop}")
            found = rows(drawn, "majors", "minors", "weight", "edge_id", "edge_type")
            assert sorted(found) == sorted(rows(joined, *frame.columns)) != []
            sources = joined["d"].to_numpy()


@pytest.mark.parametrize("directed", [True, False])
def test_a_converted_graph_samples_the_loaded_edges_and_keeps_isolated_vertices(directed):
    frame, G = random_frame().query("s != d"), cugraph.MultiGraph(directed=directed)
    G.from_cudf_edgelist(frame, "s", "d", edge_attr=["w", "i", "t"], vertices=[7])
    g = cs.from_cugraph(G)
    assert g.node_labels().tolist() == sorted({7, *frame["s"], *frame["d"]})
    expected = rows(frame, "s", "d", "t", "w", "i")
    expected += [] if directed else rows(frame, "d", "s", "t", "w", "i")
    drawn = cs.uniform_neighbor_sample(g, g.node_labels(), [-1]).to_frame()
    found = [
        (u, v, t, *(g.edges[t].data[name][edge].item() for name in ("weight", "edge_ids")))
        for u, v, t, edge in rows(drawn, "source", "destination", "edge_type", "edge_id")
    ]
    assert sorted(found) == sorted(expected)


ONE = loaded([(0, 1)], edge_type=[1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cugraph.uniform_neighbor_sample(ONE, [2], [1]), "vertex 2 in row 0"),
        (lambda: cugraph.uniform_neighbor_sample(ONE, [0], [1], compression="BSR"), "'BSR'"),
        (
            lambda: cugraph.uniform_neighbor_sample(ONE, [0], [1], disjoint_sampling=True),
            "not supported",
        ),
        (lambda: cugraph.uniform_neighbor_sample(ONE, [0], [1], with_biases=True), "needs weights"),
        (lambda: cugraph.uniform_neighbor_sample(cugraph.Graph(), [0], [1]), "no edges yet"),
        (lambda: cugraph.homogeneous_neighbor_sample(ONE, [0], [0, 2], [1]), "from 0 to 1"),
        (lambda: cugraph.heterogeneous_neighbor_sample(ONE, [0], None, [1]), "num_edge_types=1"),
        (
            lambda: cugraph.heterogeneous_neighbor_sample(ONE, [0], None, [1], num_edge_types=2),
            "Give 2",
        ),
        (lambda: ONE.from_pandas_edgelist(drug_frame()), "already has edges"),
        (lambda: cugraph.Graph().from_pandas_edgelist(drug_frame(), ["a", "b"]), "several columns"),
    ],
)
def test_what_we_lack_and_bad_input_are_explained(call, message):
    with pytest.raises(cs.SamplingError, match=message):
        call()
