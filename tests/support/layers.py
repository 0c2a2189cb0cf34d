"""Every layer as a module of `(block or tensors, inputs)`, with graphs and batches for it."""

from typing import NamedTuple

import numpy as np
import torch

import cugraph_sampling as cs
from tests.support.messages import awkward_graph, awkward_typed_graph, block_of, rows

WIDTH = 4
ANY = {"allow_zero_in_degree": True}


def with_features(g):
    """Each edge has a weight and a kind, and those of the last type also a context."""
    for t in g.ntypes:
        g.nodes[t].data["x"] = rows(g.num_nodes(t), WIDTH, seed=ord(t[0]))
    for n, t in enumerate(g.canonical_etypes):
        g.edges[t].data["w"] = 0.5 + rows(g.num_edges(t), seed=n).abs()
        g.edges[t].data["kind"] = torch.arange(g.num_edges(t)) % 3
    g.edges[t].data["context"] = rows(g.num_edges(t), 3)
    return g


def graph_of_types(count, nodes=300, edges=4000):
    """One node type, and `count` edge types."""
    rng = np.random.default_rng(0)
    ends = {("n", f"r{t}", "n"): rng.integers(0, nodes, (2, edges // count)) for t in range(count)}
    return cs.heterograph(ends, {"n": nodes})


class Case(NamedTuple):
    is_typed: bool
    make: object  # of the graph
    by_edge: tuple = ()  # the edge features that the layer gets as rows, after the nodes' rows
    by_name: dict = {}  # noqa: RUF012

    def graph(self):
        return with_features(awkward_typed_graph() if self.is_typed else awkward_graph())

    def model(self, g):
        torch.manual_seed(0)
        model = Model(self.make(g), self.by_name)
        for parameter in model.parameters():  # or the biases would all be 0
            torch.nn.init.normal_(parameter, std=0.5)
        return model

    def inputs(self, block, as_tensors=True):
        x = block.srcdata["x"]
        given = [block.edata[name] for name in self.by_edge]
        edges = block.tensors([*self.by_name.values()]) if as_tensors else block
        return edges, dict(x) if self.is_typed else x, *given


class Model(torch.nn.Module):
    def __init__(self, layer, options):
        super().__init__()
        self.layer, self.options = layer, options

    def forward(self, *inputs):
        return self.layer(*inputs, **self.options)


def relational(aggregator, *, by_name=None, **options):
    def make(g):
        context = {g.canonical_etypes[-1]: 3} if "edge_feat" in (by_name or ()) else None
        return cs.nn.RelationalConv(g, WIDTH, 6, aggregator, edge_feats=context, **options)

    return Case(True, make, by_name=by_name or {})


def per_type(g):
    layers = cs.nn.SAGEConv(4, 3, "mean"), cs.nn.GraphConv(4, 3), cs.nn.SAGEConv(4, 3, "pool")
    return cs.nn.HeteroGraphConv({t: layers[n % 3] for n, t in enumerate(g.etypes)})


EDGES = {"edge_weight": "w", "edge_feat": "context"}
CASES = {
    "SAGEConv mean": Case(False, lambda g: cs.nn.SAGEConv(4, 3, "mean"), ("w",)),
    "SAGEConv gcn": Case(False, lambda g: cs.nn.SAGEConv(4, 3, "gcn")),
    "SAGEConv pool": Case(False, lambda g: cs.nn.SAGEConv(4, 3, "pool"), ("w",)),
    "SAGEConv lstm": Case(False, lambda g: cs.nn.SAGEConv(4, 3, "lstm")),
    "GraphConv": Case(False, lambda g: cs.nn.GraphConv(4, 3, **ANY)),
    "GATConv": Case(False, lambda g: cs.nn.GATConv(4, 3, 2, residual=True, **ANY), ("w",)),
    "RelGraphConv": Case(False, lambda g: cs.nn.RelGraphConv(4, 3, 3, "basis", 2), ("kind", "w")),
    "RelGraphConv bdd": Case(False, lambda g: cs.nn.RelGraphConv(4, 6, 3, "bdd", 2), ("kind",)),
    "HeteroGraphConv": Case(True, per_type),
    "RelationalConv mean": relational("mean", by_name=EDGES),
    "RelationalConv max": relational("max", num_bases=2),
    "RelationalConv attention": relational("attention", num_heads=2, by_name=EDGES),
}


def batches_of(g):
    """The first three have at least two nodes of each type, though some have no edges of a type.

    The others have one node or none of some type.
    """
    if len(g.ntypes) == 1:
        seeds = [0, 1, 2], [0, 9, 0, 3, 5, 6, 7], [8, 9], [8], [1]
    else:
        full = {"a": [0, 1, 2], "b": [1, 2]}, {"a": [0, 8, 0, 2, 4], "b": [5, 1, 1]}
        seeds = *full, {"a": [3, 4], "b": [5, 5]}, {"b": [0, 1]}, {"a": [8]}
    return [block_of(g, own) for own in seeds]
