import sys
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse

import cugraph_sampling as cs
from tests.support.graphs import edges_of, graph_g

nx = pytest.importorskip("networkx")


def test_from_scipy_keeps_the_values_and_the_size():
    g = cs.from_scipy(scipy.sparse.csr_array(([0.5, 2], ([0, 1], [1, 0])), shape=(3, 3)), "w")
    assert (edges_of(g), g.edata["w"].tolist(), g.num_nodes()) == ([(0, 1), (1, 0)], [0.5, 2], 3)
    with pytest.raises(ValueError, match=r"shape \(2, 3\)"):
        cs.from_scipy(scipy.sparse.csr_array((2, 3)))


def test_from_networkx_sorts_and_labels_the_nodes():
    source = nx.Graph([("b", "a", {"w": 2.0})])
    source.add_node("c")
    nx.set_node_attributes(source, {"a": [1, 2], "b": [3, 4], "c": [5, 6]}, "x")
    g = cs.from_networkx(source, ["x"], ["w"])
    assert (g.node_labels().tolist(), sorted(edges_of(g))) == (["a", "b", "c"], [(0, 1), (1, 0)])
    assert (g.ndata["x"][1].tolist(), g.edata["w"].tolist()) == ([3, 4], [2, 2])
    with pytest.raises(ValueError, match="'a' has no attribute 'y'"):
        cs.from_networkx(source, ["y"])


def test_from_networkx_keeps_parallel_edges_in_the_order_asked_for():
    source = nx.MultiDiGraph([(0, 1, {"id": 2}), (0, 1, {"id": 0}), (1, 0, {"id": 1})])
    assert edges_of(cs.from_networkx(source, edge_id_attr_name="id")) == [(0, 1), (1, 0), (0, 1)]
    assert cs.from_networkx(nx.grid_2d_graph(2, 2)).num_edges() == 8


def test_from_networkx_changes_no_attribute_and_explains_mistakes():
    source = nx.Graph([(0, 1)])
    nx.set_node_attributes(source, {0: {"tag": 7, "x": [1]}, 1: {"tag": "7", "x": [1, 2]}})
    assert cs.from_networkx(source, "tag").ndata["tag"].tolist() == [7, "7"]
    with pytest.raises(cs.SamplingError, match="'x' differ in shape"):
        cs.from_networkx(source, ["x"])
    with pytest.raises(cs.SamplingError, match="Expected a NetworkX graph"):
        cs.from_networkx(graph_g())


def test_to_dgl_leaves_no_feature_out(monkeypatch):
    nodes = SimpleNamespace(data={})
    made = SimpleNamespace(nodes={"_N": nodes}, edges={})
    monkeypatch.setitem(sys.modules, "dgl", SimpleNamespace(heterograph=lambda *_: made))
    g = cs.graph(([0], [1]))
    g.ndata["t"], g.ndata["x"] = np.array([1, 2], "M8[us]"), np.arange(2)[::-1]
    g.to_dgl()
    assert {name: x.tolist() for name, x in nodes.data.items()} == {"t": [1000, 2000], "x": [1, 0]}
    g.ndata["name"] = np.array(["ann", "bo"])
    with pytest.raises(cs.SamplingError, match="only tensors, but the node feature 'name'"):
        g.to_dgl()


def test_to_dgl_says_that_dgl_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "dgl", None)  # so that it is missing in every environment
    with pytest.raises(ImportError, match="needs DGL"):
        graph_g().to_dgl()
