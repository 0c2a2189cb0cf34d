import pandas as pd

import cugraph_sampling as cs
from tests.support.stores import array_file, bytes_in, flip_a_bit


def test_nodes_are_removed_from_a_store_which_can_grow_again(shell):
    shell.write("e.csv", "source,target\n10,20\n20,30\n")
    shell.output("build e.csv g")
    assert "No such node: '40'" in shell.error("remove g 10 40")
    shell.output("remove g 10")
    assert (cs.load("g").node_labels().tolist(), cs.load("g").num_edges()) == ([20, 30], 1)
    shell.output("append g e.csv")
    assert cs.load("g").node_labels().tolist() == [20, 30, 10]


def test_the_table_and_its_dependents_are_asked_for(shell):
    users = pd.DataFrame({"name": ["secret", "bo"]})
    profiles = cs.Table(users, key="name", links={"name": "user"})
    cs.from_tables({"user": cs.Table(users, key="name"), "profile": profiles}).save("g")
    assert "--type with one of: 'profile', 'user'" in shell.error("remove g secret")
    assert "Did you mean 'user'" in shell.error("remove g secret --type users")
    assert "--dependents remove" in shell.error("remove g secret --type user")
    shell.output("remove g secret --type user --dependents remove")
    assert cs.load("g").num_nodes() == 2
    assert b"secret" not in bytes_in(shell.folder / "g")


def test_no_command_saves_damaged_data_again(shell, monkeypatch):
    monkeypatch.setattr("cugraph_sampling.io.store.arrays._SMALL", 0)
    shell.write("e.csv", "source,target,weight\n1,2,3\n")
    shell.output("build e.csv g")
    flip_a_bit(array_file(shell.folder / "g", "edata-0"))
    for command in "append g e.csv", "remove g 1", "partition g parts --parts 2":
        assert "edata-0.npy does not match" in shell.error(command)
