"""Nullable and Arrow dtypes are read like NumPy's, from pandas and from cuDF."""

import numpy as np
import pandas as pd
import pytest

import cugraph_sampling as cs
from cugraph_sampling.core.devices import is_cupy, to_host
from cugraph_sampling.core.ids import as_array
from cugraph_sampling.graphs.build.columns import FrameReader
from tests.support import cudf_stand_in
from tests.support.graphs import edges_of

WHOLE = ["Int64", "UInt8", "int32[pyarrow]", "Float64", "double[pyarrow]"]


@pytest.fixture(params=["pandas", "cudf"])
def library(request, monkeypatch):
    if request.param == "pandas":
        return pd
    request.getfixturevalue("emulated")
    return cudf_stand_in.install(monkeypatch)


@pytest.mark.parametrize("dtype", WHOLE)
def test_labels_types_and_seeds_come_in_any_dtype(library, dtype):
    table = pd.DataFrame({"source": [7, 3], "destination": [3, 3], "type": [1, 1]}, dtype=dtype)
    g = cs.from_edgelist(library.DataFrame(table), edge_type="type")
    assert (g.node_labels().tolist(), edges_of(g, 1)) == ([3, 7], [(1, 0), (0, 0)])
    sample = cs.uniform_neighbor_sample(g, library.Series([7], dtype=dtype), [1])
    assert (sample.sources.tolist(), sample.destinations.tolist()) == ([7], [3])


@pytest.mark.parametrize("dtype", [*WHOLE, "Float32", "boolean", "bool[pyarrow]"])
def test_numbers_keep_their_width_and_their_device(library, dtype):
    column = pd.Series([True, False]).astype(dtype)
    attribute = FrameReader(library.DataFrame({"x": column})).attribute("x")
    for array in (attribute, as_array(library.Series(column))):
        assert (array.dtype, array.tolist()) == (column.dtype.numpy_dtype, [1, 0])
        assert is_cupy(array) == (library is not pd)


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float[pyarrow]"])
def test_a_missing_float_becomes_nan(library, dtype):
    table = FrameReader(library.DataFrame({"x": pd.Series([0.5, None], dtype=dtype)}))
    expected = np.array([0.5, np.nan], np.float32)
    np.testing.assert_array_equal(to_host(table.attribute("x")), expected, strict=True)


@pytest.mark.parametrize("dtype", ["Int64", "int64[pyarrow]"])
def test_a_missing_integer_is_refused_with_its_row(library, dtype):
    column = pd.Series([0, None], dtype=dtype)
    with pytest.raises(cs.SamplingError, match="no value in row 1"):
        FrameReader(library.DataFrame({"x": column})).attribute("x")
    with pytest.raises(cs.SamplingError, match="in row 1"):
        cs.graph((library.Series(column), [0, 0]))


def test_a_whole_frame_in_place_of_a_column_is_refused(library):
    with pytest.raises(cs.SamplingError, match=r"one-dimensional.*\(1, 2\)"):
        cs.uniform_neighbor_sample(
            cs.graph(([0], [1])), library.DataFrame({"a": [0], "b": [1]}), [1]
        )
