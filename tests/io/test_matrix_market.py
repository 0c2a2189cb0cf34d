import gzip
import io

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import cugraph_sampling as cs
from cugraph_sampling.io import FileFormatError
from cugraph_sampling.io.parts import write_parts
from cugraph_sampling.io.parts.reading import read_part


def matrix(kind, *lines):
    return "\n".join([f"%%MatrixMarket matrix {kind}", "% a comment", *lines, ""])


GENERAL = matrix("coordinate real general", "4 4 3", "3 1 0.5", "1 2 0", "3 1 2e3")
WIDE = matrix("coordinate integer general", "2 3 2", "1 3 7", "1 1 8")
SYMMETRIC = matrix("coordinate pattern symmetric", "3 3 2", "2 1", "3 3")


@pytest.mark.parametrize(
    "content",
    [
        GENERAL,
        gzip.compress(GENERAL.encode(), mtime=0),
        "\ufeff" + GENERAL.replace("\n", "\r\n").strip(),
    ],
)
def test_entries_are_edges_in_order_and_every_row_is_a_node(read, pairs, chunks_of, content):
    with chunks_of(2):
        g = read(content)
    assert pairs(g) == [(3, 1), (1, 2), (3, 1)]
    assert g.node_labels().tolist() == [1, 2, 3, 4]
    assert g.edata["weight"].tolist() == [0.5, 0, 2000]


def test_symmetric_is_both_directions_with_the_diagonal_once(read, pairs):
    g = read(SYMMETRIC)
    assert (pairs(g), list(g.edata)) == ([(2, 1), (3, 3), (1, 2)], [])
    skew = read(matrix("coordinate integer skew-symmetric", "2 2 1", "2 1 5"))
    assert (pairs(skew), skew.edata["weight"].tolist()) == ([(2, 1), (1, 2)], [5, -5])
    with pytest.raises(cs.SamplingError, match=r"symmetric.*Leave out undirected"):
        read(SYMMETRIC, undirected=True)


def test_a_rectangular_matrix_has_two_node_types(read, write, pairs, tmp_path):
    g = read(WIDE)
    assert (g.canonical_etypes, pairs(g)) == ([("row", "_E", "column")], [(1, 3), (1, 1)])
    assert (g.num_nodes("row"), g.num_nodes("column")) == (2, 3)
    turned = read(WIDE, "destination,source,time")
    assert (turned.canonical_etypes, pairs(turned)) == ([("column", "_E", "row")], [(3, 1), (1, 1)])
    assert turned.edata["time"].tolist() == [7, 8]
    write_parts(write(WIDE), tmp_path / "parts", 2)
    assert read_part(tmp_path / "parts", 1).graph.snapshot.num_nodes == 5


def test_a_matrix_without_entries_keeps_its_nodes(read):
    g = read(matrix("coordinate real general", "3 3 0"))
    assert (g.num_nodes(), g.num_edges()) == (3, 0)


@pytest.mark.parametrize("container", [np.array, scipy.sparse.coo_array])
def test_positions_are_the_indices_of_what_scipy_wrote(read, container):
    values, file = np.array([[0, 1.5, 0], [0, 0, 0], [2, 0, 3]]), io.BytesIO()
    scipy.io.mmwrite(file, container(values))
    g, again = read(file.getvalue()), np.zeros((3, 3))
    again[tuple(g.edges())] = g.edata["weight"]
    assert (again.tolist(), g.num_edges()) == (values.tolist(), 3)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["coordinate real general", "2 2 2", "1 1 1", "3 1 1"], "Line 5: Row index out of"),
        (["coordinate real general", "2 2 2", "1 1 1"], "Truncated"),
        (["coordinate real general", "2 2 1", "1 1 1", "2 2 1"], "Too many lines"),
        (["coordinate real general", "2 2 1", "1 x 1"], "line 4"),
        (["coordinate real general", "2 2 1", "1 1 nan"], "line 4"),
        (["coordinate real general", "2 2 1", "1 1 0,5"], "line 4"),
        (["coordinate integer general", "2 2 1", "1 1 0.5"], "line 4"),
        (["coordinate pattern general", "2 2 1", "1 1 7"], "line 4"),
        (["coordinate complex general", "2 2 1", "1 1 1 1"], "Complex"),
        (["coordinate real symmetric", "2 3 1", "1 3 1"], "square"),
        (["coordinate real general"], "Matrix Market"),
    ],
)
def test_a_bad_matrix_is_an_error(read, lines, message):
    with pytest.raises(FileFormatError, match=message):
        read(matrix(*lines))


@pytest.mark.parametrize("size", [f"{10**15} {10**15} 1", f"2 2 {10**15}"])
def test_a_size_past_memory_is_refused(read, size):
    with pytest.raises(MemoryError, match="size line"):
        read(matrix("coordinate pattern general", size, "1 1"))
