"""A Series or a frame is assigned by its index, or refused where that has two readings."""

import gc

import pandas as pd
import pytest
import torch

import cugraph_sampling as cs


def labeled(labels):
    edges = pd.DataFrame({"source": labels, "destination": labels})
    return cs.from_edgelist(edges, nodes=labels)


@pytest.mark.parametrize(
    ("labels", "index", "expected"),
    [
        (["a", "b", "c"], ["c", "a", "b"], [2, 3, 1]),
        ([10, 20, 30], [30, 10, 20], [2, 3, 1]),
        ([0, 1, 2], pd.Index([2, 0, 1], name="id"), [2, 3, 1]),
        ([2, 0, 1], pd.Index([0, 1, 2], name="id"), [3, 1, 2]),
        ([2, 0, 1], [2, 0, 1], [1, 2, 3]),
        (["c", "a", "b"], None, [1, 2, 3]),
        ([3, 2, 1], None, [1, 2, 3]),
        (["a", "b", "c"], [0, 4, 9], [1, 2, 3]),
        ([0, 1, 2], [0, 1, 0], [1, 2, 3]),
    ],
)
def test_an_index_of_labels_is_aligned_and_row_numbers_are_not(labels, index, expected):
    g, series = labeled(labels), pd.Series([1, 2, 3], index)
    g.ndata["x"], g["_E"].ndata["rows"] = series, series.to_frame()
    assert g.ndata["x"].tolist() == g.ndata["rows"][:, 0].tolist() == expected


@pytest.mark.parametrize(
    ("labels", "index"),
    [
        (["a", "b", "c"], ["a", "b", "z"]),
        (["a", "b", "c"], ["a", "b", "b"]),
        (["a", "b", "c"], [2, 0, 1]),
        ([10, 20, 30], [10, 30, 40]),
        ([0, 1, 2], [2, 0, 1]),
        ([2, 0, 1], None),
    ],
)
def test_an_index_with_no_reading_or_with_two_is_refused(labels, index):
    g = labeled(labels)
    with pytest.raises(cs.SamplingError, match="to_numpy"):
        g.ndata["x"] = pd.Series([1, 2, 3], index)
    assert "x" not in g.ndata


def test_edges_take_a_filtered_series_and_refuse_a_reordered_one():
    g = labeled([0, 1, 2])
    g.edata["w"] = pd.Series([3, 1, 2], [0, 4, 9])
    with pytest.raises(cs.SamplingError, match="sort_index"):
        g.edata["w"] = pd.Series([3, 1, 2]).sort_values()
    assert g.edata["w"].tolist() == [3, 1, 2]


@pytest.mark.parametrize(
    ("library", "kind", "values"),
    [("polars", "Series", [1, 2]), ("pyarrow", "chunked_array", [[1, 2]])],
)
def test_a_column_without_an_index_is_in_row_order(library, kind, values):
    g = labeled(["b", "a"])
    g.ndata["x"] = getattr(pytest.importorskip(library), kind)(values)
    assert g.ndata["x"].tolist() == [1, 2]


@pytest.mark.parametrize("tensors", [1, 2])
def test_assigning_to_every_type_leaves_the_collector_an_object_per_column(tensors):
    g = cs.heterograph({("n", n, "n"): ([0], [0]) for n in range(2000)})
    weights = [*torch.ones(tensors, 1)]
    types = g.canonical_etypes
    gc.collect()
    before = len(gc.get_objects())
    for etype in types:
        g.edges[etype].data["w"] = weights[etype[1] % tensors]
    assert len(gc.get_objects()) - before < 100 + (tensors - 1) * len(types)
