import subprocess
import sys
from datetime import date, datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cugraph_sampling.api.files import read_edgelist
from cugraph_sampling.core.errors import SamplingError
from cugraph_sampling.io import FileFormatError

TYPED = "source,type,target\nDrug::a,binds,Gene::7\nDrug::b,binds,Gene::7\n"
BINDS = [("Drug", "binds", "Gene")]


@pytest.fixture
def parquet(tmp_path):
    def write_parquet(**columns):
        pq.write_table(pa.table(columns), tmp_path / "edges.pq")
        return tmp_path / "edges.pq"

    return write_parquet


def test_node_types_come_from_a_prefix(read):
    graph = read(TYPED, type_separator="::")
    assert graph.canonical_etypes == BINDS
    assert graph.node_labels("Gene").tolist() == ["Gene::7"]
    with pytest.raises(FileFormatError, match="line 4: the source 'c' does not start with"):
        read(TYPED + "c,binds,Gene::7\n", type_separator="::")


def test_node_types_come_from_columns_and_each_has_its_own_kind_of_label(read):
    graph = read("Source,Source Type,Type,Target,Target Type\n007,Drug,binds,7,Gene\n")
    assert graph.canonical_etypes == BINDS
    assert [graph.node_labels(t).tolist() for t in ("Drug", "Gene")] == [["007"], [7]]


@pytest.mark.parametrize(
    ("table", "options"),
    [
        ("id\tname\tkind\nDrug::z\t\tDrug\nDrug::b\tB\tDrug\nGene::7\t\tGene\nDrug::a\t\tDrug", {}),
        ("ID\nDrug::z\nDrug::b\nGene::7\nDrug::a\nSide Effect::1\n", {"type_separator": "::"}),
    ],
)
def test_a_node_table_gives_types_order_and_isolated_nodes(read, write, table, options):
    graph = read(TYPED, nodes=write(table, "nodes.tsv"), **options)
    assert graph.canonical_etypes == BINDS
    assert graph.node_labels("Drug").tolist() == ["Drug::z", "Drug::b", "Drug::a"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("id\nDrug::a\nGene::7\n", r"edges\.csv, line 3: the source 'Drug::b' is not in the node"),
        ("Drug::a,Drug\nGene::7,Gene\n", r"nodes\.csv, line 1: .* needs a header"),
    ],
)
def test_a_wrong_node_table_is_refused(read, write, table, message):
    with pytest.raises(FileFormatError, match=message):
        read(TYPED, nodes=write(table, "nodes.csv"))


def test_nodes_may_be_labels(read):
    assert read("0,2\n", nodes=range(4)).node_labels("_N").tolist() == [0, 1, 2, 3]


def test_a_file_can_be_read_onto_a_gpu(read, pairs, cuda):
    graph = read("source,target,weight\n5,9,0.5\n", device="cuda")
    assert graph.device.type == "cuda"
    assert (pairs(graph), graph.edata["weight"].tolist()) == ([(5, 9)], [0.5])


def test_edges_can_be_reversed(read, pairs):
    assert pairs(read("1,2\n", undirected=True)) == [(1, 2), (2, 1)]
    graph = read(TYPED, type_separator="::", add_reverse=True)
    assert graph.canonical_etypes == [*BINDS, ("Gene", "rev_binds", "Drug")]


def test_files_of_any_format_join_in_order(write, parquet, pairs):
    files = [
        write("weight;to;from\n0,5;2;1\n"),
        write("source,target,weight\n", "empty.csv"),
        parquet(src=[3], dst=[1], weight=[2]),
    ]
    graph = read_edgelist(files)
    assert pairs(graph) == [(1, 2), (3, 1)]
    assert graph.edata["weight"].tolist() == [0.5, 2]


@pytest.mark.parametrize(
    ("other", "message"),
    [("source,target\n1,2\n", "same columns"), ("source,target,time\n1,2,3\n", "the same way")],
)
def test_files_that_disagree_are_refused(write, other, message):
    with pytest.raises(FileFormatError, match=message):
        read_edgelist([write("source,target,time\n1,2,2024-01-01\n"), write(other, "b.csv")])


def test_parquet_keeps_its_types(parquet, pairs):
    path = parquet(
        Head=pa.array([5], pa.int16()),
        Tail=[6.0],
        Relation=pa.array(["likes"]).dictionary_encode(),
        Date=[date(2024, 1, 31)],
    )
    graph = read_edgelist(path)
    assert graph.canonical_etypes == [("_N", "likes", "_N")]
    assert pairs(graph) == [(5, 6)]
    assert graph.edata["time"].tolist() == [datetime(2024, 1, 31)]


def test_parquet_columns_by_position_leave_out_the_pandas_index(tmp_path, pairs):
    pd.DataFrame({"a": ["x"], "b": ["y"]}, index=["i"]).to_parquet(tmp_path / "e.parquet")
    assert pairs(read_edgelist(tmp_path / "e.parquet", "destination,source")) == [("y", "x")]


@pytest.mark.parametrize("sources", [[1, None], [1.0, 0.5], ["a", ""]])
def test_a_bad_parquet_label_is_an_error_with_its_row(parquet, sources):
    with pytest.raises(FileFormatError, match="row 2: the source"):
        read_edgelist(parquet(source=sources, target=[1, 2]))


def test_a_cut_parquet_file_is_refused(parquet, read):
    with pytest.raises(FileFormatError, match="cannot be read as Parquet"):
        read(parquet(source=[1], target=[2]).read_bytes()[:-20])


def test_a_path_is_no_pattern(write, pairs):
    write("3,4\n", "e1.csv")
    assert pairs(read_edgelist(str(write("1,2\n", "e[1].csv")))) == [(1, 2)]


def test_bad_paths_raise_the_fitting_built_in(tmp_path):
    cases = [(tmp_path / "x", FileNotFoundError), (tmp_path, OSError), ([], ValueError)]
    for paths, kind in [*cases, (3, TypeError)]:
        with pytest.raises(kind) as raised:
            read_edgelist(paths)
        assert isinstance(raised.value, SamplingError)


def test_importing_loads_no_table_library():
    code = "import sys, cugraph_sampling.io; print({'pandas', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
