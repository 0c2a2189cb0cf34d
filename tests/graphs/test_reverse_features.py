"""A type that `add_reverse` made follows the mask, times and weights of its forward type."""

import pickle

import pandas as pd
import pytest
import torch

import cugraph_sampling as cs

T = torch.tensor
OLD = {"m": [True, True], "t": [1, 1], "w": [1.0, 1.0]}
NEW = {"m": [True, False], "t": [1, 9], "w": [1.0, 0.0]}
OPTIONS = {"m": {"mask": "m"}, "t": {"time": "t", "seed_time": 5}, "w": {"prob": "w"}}


def built():
    frame = pd.DataFrame({"source": [0, 0], "destination": [1, 2], "kind": "e", **OLD})
    return cs.from_edgelist(frame, edge_type="kind", edge_attrs=list(OLD), add_reverse=True)


def drawn(g, name, etype="rev_e"):
    frontier = g.sample_neighbors([0, 1, 2], -1, **OPTIONS[name])
    return sorted(frontier.edges[etype].data[cs.EID].tolist())


def stored(g, path):
    g.save(path / "store")
    return cs.load(path / "store")


def assign(g, name):
    g.edges["e"].data[name] = T(NEW[name])


def assign_by_dict(g, name):
    g.edata[name] = {"e": T(NEW[name])}


def write(g, name):
    g.edges["e"].data[name][1] = NEW[name][1]


@pytest.mark.parametrize("change", [assign, assign_by_dict, write])
@pytest.mark.parametrize("name", OLD)
@pytest.mark.parametrize(
    "derive",
    [
        pytest.param(lambda g, _: g, id="itself"),
        pytest.param(stored, id="stored"),
        pytest.param(lambda g, _: pickle.loads(pickle.dumps(g)), id="pickled"),
        pytest.param(lambda g, _: g.subgraph([0, 1, 2]), id="subgraph"),
        pytest.param(lambda g, _: g.int(), id="int"),
        pytest.param(lambda g, _: g.to("cuda"), id="moved", marks=pytest.mark.gpu),
    ],
)
def test_a_change_to_the_forward_type_reaches_the_reverse(change, name, derive, tmp_path):
    g = derive(built(), tmp_path)
    assert drawn(g, name) == [0, 1]
    change(g, name)
    assert drawn(g, name) == drawn(g, name, "e") == [0]
    change(earlier := built(), name)
    assert drawn(derive(earlier, tmp_path), name) == [0]


def test_values_given_to_the_reverse_type_stay_its_own():
    g = built()
    g.edges["rev_e"].data["m"] = T(OLD["m"])
    assign(g, "m")
    assert (drawn(g, "m", "e"), drawn(g, "m")) == ([0], [0, 1])


def test_a_write_to_the_reverse_type_makes_it_its_own():
    g = built()
    masks = g.edata["m"]
    assert drawn(g, "m") == [0, 1]
    masks["_N", "rev_e", "_N"][0] = False
    assert (drawn(g, "m", "e"), drawn(g, "m")) == ([0, 1], [1])


def test_a_loop_over_the_types_transforms_each_once():
    g = built()
    g.edges["e"].data["t"] += 3
    with pytest.warns(UserWarning, match="original copy of 't'"):
        g.edges["rev_e"].data["t"] += 3
    assert [times.tolist() for times in g.edata["t"].values()] == [[4, 4], [4, 4]]


def test_a_block_carries_the_values_that_were_sampled_by():
    assign(g := built(), "t")
    assert cs.to_block(g).edges["rev_e"].data["t"].tolist() == NEW["t"]
