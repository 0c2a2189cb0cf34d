import shutil

import torch

import cugraph_sampling as cs
from tests.support.graphs import edges_of
from tests.support.processes import ROOT
from tests.support.tables import shop


def test_a_store_grows_by_files_that_are_read_as_the_first_were(shell):
    shell.write("a.txt", "x|likes|y\n")
    shell.write("b.txt", "a|knows|x\n")
    shell.output("build a.txt g --columns source,type,destination --delimiter | --add-reverse")
    shell.output("append g b.txt")
    g = cs.load("g", verify=True)
    assert (g.node_labels().tolist(), edges_of(g, "rev_knows")) == (["x", "y", "a"], [(0, 2)])
    shell.write("c.txt", "a|knows\n")
    assert "c.txt" in shell.error("append g b.txt c.txt")
    assert "no store" in shell.error("append absent b.txt")
    assert cs.load("g", verify=True).num_edges() == 4


def test_a_store_of_tables_takes_each_file_for_the_table_of_its_name(shell):
    shop().save("g", prepare=[cs.NeighborSampler([2], time="time")])
    shell.write("customer.csv", "name,age\ncy,19\n")
    shell.write(
        "today.csv", "id,buyer,at,total\n5,cy,2024-02-01T00:00Z,1\n6,di,2024-02-02T00:00Z,2\n"
    )
    assert "--table" in shell.error("append g today.csv")
    shell.output("append g customer.csv")
    assert "'di'" in shell.error("append g today.csv --table order")
    assert (
        "1 of order.buyer" in shell.run("append g today.csv --table order --dangling skip").stderr
    )
    assert edges_of(cs.load("g", verify=True), "buyer")[3:] == [(4, 3)]
    shell.write("customer.csv", "name,age\ndi,20\n")
    shell.output("append g customer.csv")
    assert edges_of(cs.load("g", verify=True), "buyer")[3:] == [(4, 3), (5, 4)]
    assert any(shell.folder.glob("g/data-*/prepared-0-times.npy"))


def test_a_version_1_store_grows(shell):
    shutil.copytree(ROOT / "tests" / "fixtures" / "store-1", "g")
    shell.write(
        "e.csv",
        "source,target,type,source_type,target_type,weight,time\nnew,5,binds,drug,gene,1,2020-02-01\n",
    )
    shell.output("append g e.csv")
    g = cs.load("g", verify=True)
    assert g.node_labels("drug").tolist() == ["007", "NA", "é", "new"]
    assert edges_of(g, "rev_binds")[3:] == [(0, 3)]


def test_the_labels_of_save_graphs_are_not_lost(shell):
    cs.save_graphs("g", [cs.graph(([0], [1]))], {"y": torch.ones(2)})
    shell.write("e.csv", "0,1\n")
    assert "load_graphs" in shell.error("append g e.csv")
    assert list(cs.load_graphs("g")[1]) == ["y"]
