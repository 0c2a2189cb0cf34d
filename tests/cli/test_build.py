from pathlib import Path

import pytest

import cugraph_sampling as cs
from cugraph_sampling import Graph
from cugraph_sampling.io.parts.reading import read_part

FLAGS = "--columns source,type,destination,weight,time --add-reverse"


@pytest.fixture(autouse=True)
def edges(shell):
    shell.write("one.csv", "a,r,b,1,5\na,s,c,2,6\n")
    shell.write("two.csv", "a,r,d,3,7\nb,r,c,4,8\n")


def test_a_store_answers_as_its_files_do(shell):
    result = shell.run(f"build one.csv two.csv g {FLAGS}")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "Reading 2 files" in result.stderr
    assert "Reading edges: 2" in result.stderr
    assert "4 nodes of 1 type, 8 edges of 4 types" in result.stderr
    draw = "sample --seeds a --fanout 2,2 --random-state 1"
    for command in ("info", "info --json", draw, f"{draw} --weighted --seed-time 7"):
        assert shell.output(f"{command} g") == shell.output(f"{command} one.csv two.csv {FLAGS}")


def test_a_failed_build_loses_nothing(shell):
    assert "two.csv exists and is not a store" in shell.error(f"build one.csv two.csv {FLAGS}")
    assert Path("two.csv").read_text().startswith("a,r,d")
    shell.output(f"build one.csv g {FLAGS}")
    shell.write("two.csv", "a,r,d,3,7\nb,r\n")
    assert "two.csv, line 2" in shell.error(f"build one.csv two.csv g {FLAGS}")
    assert cs.load("g", verify=True).num_edges() == 4


def test_a_store_is_not_mixed_with_files_or_their_options(shell):
    shell.output(f"build one.csv g {FLAGS}")
    assert "Give it alone" in shell.error("info g one.csv")
    assert "--undirected says how to read" in shell.error("info g --undirected")


@pytest.mark.parametrize(
    ("inputs", "direction"), [(f"one.csv two.csv p {FLAGS}", "in"), ("g p --direction out", "out")]
)
def test_parts_share_out_every_edge(shell, inputs, direction):
    shell.output(f"build one.csv two.csv g {FLAGS}")
    assert shell.output(f"partition {inputs} --parts 3") == ""
    parts = [read_part("p", index, verify=True) for index in range(3)]
    assert {(part.count, part.direction) for part in parts} == {(3, direction)}
    columns = ["edge_type", "source", "destination"]
    edges = [
        edge for part in parts for edge in Graph(part.graph).edgelist()[columns].values.tolist()
    ]
    assert sorted(edges) == sorted(cs.load("g").edgelist()[columns].values.tolist())
    assert "partitions with distributed.load" in shell.error("info p")
