"""The columns of edge lists and node tables that have no role become features."""

import datetime as dt

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import cugraph_sampling as cs
from cugraph_sampling.io.parts import write_parts
from cugraph_sampling.io.parts.reading import read_part

EDGES = "source,target,relationship,created_at\na,b,likes,2020-01-01\na,b,blocks,2030-01-01\n"
NODES = "id,age,time\na,30,1\nb,40,2\n"


def lists(data):
    return {name: values.tolist() for name, values in data.items()}


def test_both_files_keep_their_columns_by_every_door(write, build, tmp_path):
    edges, nodes = write(EDGES), write(NODES, "nodes.csv")
    assert build([edges], "--nodes", str(nodes)).exit_code == 0
    write_parts(edges, tmp_path / "parts", 1, nodes=nodes)
    part = read_part(tmp_path / "parts", 0)
    graphs = cs.read_edgelist(edges, nodes=nodes), cs.load(tmp_path / "store")
    for g in (*graphs, cs.Graph(part.graph)):
        assert g.edata["relationship"].tolist() == ["likes", "blocks"]
        assert np.array_equal(g.edata["created_at"], np.array(["2020", "2030"], "M8[Y]"))
    for g in graphs:
        assert lists(g.ndata) == {"age": [30, 40], "time": [1, 2]}
    assert part.node_features.column("age", 0).load().tolist() == [30, 40]


def test_features_follow_their_edges_through_types_mirrors_and_chunks(read, spelled, chunks_of):
    rows = "a,b,Undirected,y,1\nb,c,Directed,x,2\nc,d,Undirected,x,3\nd,a,Directed,y,4"
    with chunks_of(1):
        g = read(f"Source,Target,Type,Kind,n\n{rows}")
    assert spelled(g) == ["b x c 2", "c x d 3", "d x c 3", "a y b 1", "d y a 4", "b y a 1"]


def test_a_column_without_a_name_or_with_a_taken_one_gets_its_own(read):
    g = read(",source,target,n,n,,n\n5,a,b,1,2,x,3")
    assert lists(g.edata) == {
        "Unnamed: 0": [5],
        "n": [1],
        "n_": [2],
        "Unnamed: 5": ["x"],
        "n_6": [3],
    }


def test_a_file_that_lacks_a_column_has_nulls_there(write):
    paths = [write("source,target\n1,2"), write("source,target,n\n2,3,7", "b.csv")]
    np.testing.assert_array_equal(cs.read_edgelist(paths).edata["n"], [np.nan, 7])
    grown = cs.read_edgelist(paths[0]).append(paths[1])
    np.testing.assert_array_equal(grown.edata["n"], [np.nan, 7])
    with pytest.raises(cs.SamplingError, match="Give it for the new rows too"):
        cs.read_edgelist(paths[1]).append(paths[0])


def test_columns_are_left_out_by_name(read, write):
    nodes = write(NODES, "nodes.csv")
    g = read(EDGES, nodes=nodes, skip=["created_at", "age"])
    assert (list(g.edata), list(g.ndata)) == (["relationship"], ["time"])
    assert list(g.append(write(EDGES)).edata) == ["relationship"]
    with pytest.raises(cs.SamplingError, match="skip names 'agee'"):
        read(EDGES, nodes=nodes, skip="agee")


@pytest.mark.parametrize("odd", [[["x"], ["y", "z"]], [{"a": 1}, {"a": 2}], [b"\xff", b""]])
def test_a_column_that_cannot_be_kept_is_refused_until_it_is_left_out(tmp_path, odd):
    pq.write_table(pa.table({"source": [1, 2], "target": [2, 1], "odd": odd}), tmp_path / "e")
    pq.write_table(pa.table({"id": [1, 2], "tags": odd}), tmp_path / "n")
    for skip, advised in ([], "odd"), (["odd"], "tags"):
        with pytest.raises(cs.SamplingError, match=f"--skip {advised}"):
            cs.read_edgelist(tmp_path / "e", nodes=tmp_path / "n", skip=skip)
    assert cs.read_edgelist(tmp_path / "e", nodes=tmp_path / "n", skip="odd,tags").num_edges() == 2


def test_a_frame_of_nodes_with_uneven_lists_is_refused():
    nodes = pd.DataFrame({"id": ["a", "b"], "tags": [["x"], ["y", "z"]]})
    with pytest.raises(cs.SamplingError, match=r"'tags'.*drop it"):
        cs.from_edgelist(pd.DataFrame({"source": ["a"], "destination": ["b"]}), nodes=nodes)


def test_hgbs_vectors_have_a_length_for_each_type(read, write):
    nodes = write("0\tA\t0\t0.5,1\n1\tB\t1\t1,2,3\n2\tC\t2\n3\tD\t0\t2,4", "node.dat")
    g = read("0,1", nodes=nodes)
    assert lists(g.nodes[0].data) == {"name": ["A", "D"], "features": [[0.5, 1], [2, 4]]}
    assert lists(g.nodes[1].data) == {"name": ["B"], "features": [[1, 2, 3]]}
    assert lists(g.nodes[2].data) == {"name": ["C"]}


def test_appended_text_stays_text(read, write):
    g = read("source,target,code\n1,2,x").append(write("source,target,code\n2,3,7"))
    assert g.edata["code"].tolist() == ["x", "7"]


def test_an_appended_node_table_may_repeat_old_nodes_but_not_change_them(read, write):
    g, more = read(EDGES, nodes=write(NODES, "n")), write(EDGES.replace("a,b", "a,c"))
    grown = g.append(more, nodes=write(NODES + "c,50,3", "n"))
    assert grown.ndata["age"].tolist() == [30, 40, 50]
    with pytest.raises(cs.SamplingError, match="other values of 'age'"):
        g.append(more, nodes=write(NODES.replace("30", "31") + "c,50,3", "n"))


def test_a_parquet_files_own_checksums_are_verified(tmp_path):
    table, path = pa.table({"source": range(999), "target": range(999)}), tmp_path / "e"
    pq.write_table(table, path, compression="none", use_dictionary=False, write_page_checksum=True)
    raw = bytearray(path.read_bytes())
    raw[raw.find((750).to_bytes(8, "little")) + 2] ^= 1
    path.write_bytes(raw)
    with pytest.raises(cs.SamplingError, match="checksum"):
        cs.read_edgelist(path)


@pytest.mark.parametrize(
    "time", [np.datetime64(dt.date(2920, 1, 1), "us"), np.datetime64(10**18 + 1, "ns")]
)
def test_int96_times_keep_their_year_and_their_digits(tmp_path, time):
    table = pa.table({"source": [0], "target": [1], "time": np.array([time])})
    pq.write_table(table, tmp_path / "e", use_deprecated_int96_timestamps=True)
    assert str(cs.read_edgelist(tmp_path / "e").edata["time"][0]) == str(time)
