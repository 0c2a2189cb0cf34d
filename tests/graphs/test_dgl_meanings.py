"""Borrowed names give what DGL 2.3 gives."""

import warnings

import pytest
import torch

import cugraph_sampling as cs

T = torch.tensor


def star():
    return cs.graph(([1, 2, 3], [0, 0, 0]))


def test_a_block_counts_the_side_that_is_named():
    block = cs.to_block(star())
    assert [block.num_nodes(name) for name in (None, "_N", "SRC/_N", "DST/_N")] == [5, 4, 4, 1]
    with pytest.raises(cs.SamplingError, match="Unknown node type 'x'"):
        block.num_nodes("DST/x")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("others", [{}, {"A": []}])
def test_to_block_drops_edges_into_types_without_destinations(others, device):
    edges = {("A", "aa", "A"): ([0], [1]), ("A", "ab", "B"): ([2, 1], [0, 0])}
    h = cs.heterograph(edges, device=device)
    h.edges["ab"].data["x"] = T([5, 6])
    block = cs.to_block(h, {"B": T([0]), **others})
    assert (block.num_edges("aa"), block.num_nodes("DST/A")) == (0, 0)
    assert block.srcnodes["A"].data[cs.NID].tolist() == [2, 1]
    assert block.edges["ab"].data[cs.EID].tolist() == [0, 1]
    assert block.edges["ab"].data["x"].tolist() == [5, 6]


@pytest.mark.parametrize(
    "convert", [lambda g: g.int(), lambda g: g.to("cpu"), lambda g: g.formats("csc")]
)
def test_a_converted_graph_is_edited_alone(convert):
    g = star()
    g.ndata["x"] = x = torch.arange(4)
    convert(g).remove_edges([0])
    convert(g).ndata["y"] = x
    assert (g.num_edges(), list(g.ndata)) == (3, ["x"])
    assert convert(g).ndata["x"] is x


@pytest.mark.parametrize("convert", [lambda b: b.int(), lambda b: b.to("cpu")])
def test_a_converted_block_is_edited_alone(convert):
    block = cs.to_block(star())
    convert(block).srcdata["h"] = torch.zeros(4)
    assert "h" not in block.srcdata
    assert convert(block).srcdata[cs.NID].tolist() == [0, 1, 2, 3]


def test_long_and_cpu_give_the_object_itself():
    for one in (star(), cs.to_block(star())):
        assert one.long() is one.cpu() is one


@pytest.mark.parametrize("row", [list, T])
def test_a_list_that_could_be_two_edges_is_refused(row):
    with pytest.raises(cs.SamplingError, match="as in DGL, two edges"):
        cs.graph([row([0, 1]), row([2, 3])])
    with pytest.raises(cs.SamplingError, match="as in DGL, two edges"):
        cs.heterograph({("a", "r", "b"): [row([0, 1]), row([2, 3])]})


@pytest.mark.parametrize("edges", [([0, 1], [2, 3]), T([[0, 1], [2, 3]]), [[0, 1, 1], [2, 3, 3]]])
def test_edges_with_one_reading_do_not_warn(edges):
    with warnings.catch_warnings(action="error"):
        assert cs.graph(edges).num_nodes() == 4
