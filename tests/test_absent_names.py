"""A name of DGL's that we lack fails as Python expects, and points to the page on moving."""

import importlib

import pytest

import cugraph_sampling as cs
from tests.support.processes import ROOT

PAGE = "docs/how-to/dgl.md"
ABSENT = [
    *("batch", "data", "graphbolt", "nn.GINConv", "nn.pytorch.conv", "nn.functional.absent"),
    *("ops.absent", "function.src_mul_edge", "sampling.sample_labors", "random.absent"),
    *("dataloading.GraphDataLoader", "dataloading.negative_sampler.absent", "utils.toindex"),
    *("distributed.DistGraph", "multiprocessing.shared_tensor", "transforms.DropEdge"),
]


@pytest.mark.parametrize("path", ABSENT)
def test_a_module_points_to_the_page_however_the_name_is_asked_for(path):
    owner, _, name = f"cugraph_sampling.{path}".rpartition(".")
    module = importlib.import_module(owner)
    assert not hasattr(module, name)
    with pytest.raises(AttributeError, match=f"{name} is not part of.*{PAGE}"):
        getattr(module, name)
    for statement in f"from {owner} import {name}", f"import {owner}.{name}.inner":
        with pytest.raises(ImportError, match=f"{name} is not part of.*{PAGE}"):
            exec(statement)


@pytest.mark.parametrize("make", [cs.Graph.clone, cs.to_block, lambda g: cs.to_block(g)["_E"]])
def test_a_graph_or_a_block_points_to_the_page(make):
    g = make(cs.graph(([0], [1])))
    assert (ROOT / PAGE).exists()
    assert not hasattr(g, "pin_memory_")
    with pytest.raises(AttributeError, match=rf"(Graph|Block)\.send_and_recv is not.*{PAGE}"):
        g.send_and_recv()


def test_a_property_that_fails_shows_its_own_error():
    class Own(cs.Graph):
        size = property(lambda _: (1).length)

    with pytest.raises(AttributeError, match="'int' object has no attribute 'length'"):
        _ = Own(None).size


def test_other_packages_modules_are_absent_as_usual():
    assert importlib.util.find_spec("json.absent") is None
