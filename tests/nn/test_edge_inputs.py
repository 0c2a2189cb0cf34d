"""`RelationalConv` with edge weights, edge features and attention, against its definition."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import cugraph_sampling as cs
from cugraph_sampling.messages import terms
from tests.support.graphs import graph_h, graphs, seeds_of
from tests.support.layers import with_features
from tests.support.messages import assert_same, awkward_graph, awkward_typed_graph, block_of, rows

REDUCERS = {"sum": torch.sum, "mean": torch.mean, "max": torch.amax}


def by_definition(conv, block, x, weights, features):
    """One destination at a time. `x` lacks the types whose rows are not read."""

    def messages(triple, node):
        u, v = block.edges(etype=triple)
        own, parts, matrices = v == node, [torch.zeros(int((v == node).sum()), 0)], []
        if triple[0] in x:
            parts.append(x[triple[0]][u[own]]), matrices.append(conv.weight_of(triple))
        if triple in features:
            parts.append(features[triple][own]), matrices.append(conv.feature_weight_of(triple))
        scales = weights[triple][own, None] if triple in weights else 1
        return u[own], torch.cat(parts, 1) * scales, torch.cat([torch.zeros(0, 4), *matrices])

    def score(ntype, nodes, side):
        if ntype not in x:
            return torch.zeros(len(nodes), 2)
        return x[ntype][nodes] @ conv.attention[str(block.ntypes.index(ntype))].chunk(2, 1)[side]

    def row(ntype, node):
        total = conv.bias + (x[ntype][node] @ conv.weight_of(ntype) if ntype in x else 0)
        found = {t: messages(t, node) for t in block.canonical_etypes if t[2] == ntype}
        found = {t: parts for t, parts in found.items() if len(parts[0])}
        if conv.aggregator != "attention" or not found:
            return total + sum(REDUCERS[conv.aggregator](m, 0) @ w for _, m, w in found.values())
        logits = [
            score(t[0], u, 0) + score(ntype, [node], 1) + conv.type_terms[block.get_etype_id(t)]
            for t, (u, _, _) in found.items()
        ]
        shares = torch.nn.functional.leaky_relu(torch.cat(logits), 0.2).softmax(0)
        products = torch.cat([m @ w for _, m, w in found.values()])
        return total + (shares.repeat_interleave(2, 1) * products).sum(0)

    return {
        t: torch.cat([torch.zeros(0, 4), *(row(t, n)[None] for n in range(block.num_dst_nodes(t)))])
        for t in block.ntypes
    }


def assert_as_defined(g, block, aggregator, as_tensors, bases=None, learns_weights=True):
    widths = {t: 0 if t == "c" and len(g.ntypes) > 1 else 2 + (t == "b") for t in g.ntypes}
    triples = block.canonical_etypes
    edge_feats = {t: 1 + n % 3 for n, t in enumerate(triples) if n % 2 == 0}
    heads = 2 if aggregator == "attention" else 1
    conv = cs.nn.RelationalConv(
        block, widths, 4, aggregator, num_bases=bases, num_heads=heads, edge_feats=edge_feats
    )
    for seed, parameter in enumerate(conv.parameters()):
        parameter.data = 0.5 * rows(*parameter.shape, seed=seed)
    x = {t: rows(block.num_src_nodes(t), n, seed=ord(t)) for t, n in widths.items() if n}
    weights = {t: rows(block.num_edges(t), seed=n) for n, t in enumerate(triples) if n % 3 < 2}
    features = {t: rows(block.num_edges(t), n, seed=5) for t, n in edge_feats.items()}
    edges = block.tensors() if as_tensors else block
    leaves = [x, list(conv.parameters()), list(features.values())]
    assert_same(
        lambda: conv(edges, x, weights, features),
        lambda: by_definition(conv, block, x, weights, features),
        leaves + list(weights.values()) * learns_weights,
    )


@settings(max_examples=40)
@given(
    graphs().flatmap(lambda g: st.tuples(st.just(g), st.none() | seeds_of(g))),
    st.sampled_from([*REDUCERS, "attention"]),
    st.booleans(),
    st.sampled_from([None, 2]),
)
def test_the_layer_follows_its_definition(case, aggregator, as_tensors, bases):
    g, seeds = case
    assert_as_defined(
        g, g if seeds is None else block_of(g, seeds, 2), aggregator, as_tensors, bases
    )


@pytest.mark.parametrize("aggregator", [*REDUCERS, "attention"])
@pytest.mark.parametrize("as_tensors", [False, True])
def test_turned_edges_small_chunks_and_fixed_weights_give_the_same(
    monkeypatch, aggregator, as_tensors
):
    monkeypatch.setattr(terms, "ROWS_AT_ONCE", 3)
    g = awkward_typed_graph()
    block = block_of(g, {"a": [0, 8, 0, 2], "b": [5, 1]}, edge_dir="out")
    assert_as_defined(g, block, aggregator, as_tensors, learns_weights=False)


@pytest.mark.parametrize(
    "dtype", [torch.float32, torch.float64, torch.bfloat16, torch.int64, "numpy"]
)
def test_a_name_means_the_rows_by_type_and_a_type_without_weights_counts_in_full(dtype):
    g = with_features(awkward_typed_graph())
    stars = torch.arange(25) % 5
    g.edges["toward"].data["stars"] = stars.numpy() if dtype == "numpy" else stars.to(dtype)
    g.edges["loop"].data["context"] = torch.full((25, 7), torch.nan)  # which the layer omits
    conv = cs.nn.RelationalConv(g, 4, 2, edge_feats={"back": 3})
    block, read = (block_of(g, {"a": [0, 2], "b": [1, 3]}) for _ in range(2))
    weights = {t: torch.ones(read.num_edges(t)) for t in read.etypes}
    weights["toward"] = read.edges["toward"].data["stars"]
    x = read.srcdata["x"]
    expected = conv(read, x, weights, {"back": read.edges["back"].data["context"]})
    torch.testing.assert_close(conv(block, "x", "stars", "context"), expected)
    tensors = block.tensors(["stars", "context"])
    torch.testing.assert_close(conv(tensors, x, "stars", "context"), expected)


def test_a_learned_edge_feature_of_the_graph_gets_its_gradient_by_name():
    g = with_features(awkward_graph())
    weights = g.edata["w"] = torch.nn.Parameter(rows(g.num_edges()))
    conv = cs.nn.RelationalConv(g, 4, 2)

    def by_rows():
        block = block_of(g, [0, 3])
        return conv(block, "x", weights[block.edata[cs.EID]])

    assert_same(lambda: conv(block_of(g, [0, 3]), "x", "w"), by_rows, [weights])


def test_labors_weights_give_the_weighted_mean_where_every_edge_is_kept():
    g = cs.graph(([1, 2], [0, 0]))
    g.ndata["x"], g.edata["w"] = torch.tensor([0.0, 10, 20]), torch.tensor([1.0, 3])
    conv = cs.nn.RelationalConv(g, 1, 1, bias=False)
    block = cs.LaborSampler([2], prob="w", random_state=0).sample(g, [0])[2][0]
    torch.testing.assert_close(conv(block, "x", "edge_weights"), 17.5 * conv.weight_of("_E"))


def test_graphsaints_norms_make_a_nodes_sum_average_to_the_whole_graphs():
    g = cs.graph(np.nonzero(1 - np.eye(4)))
    g.ndata["x"] = torch.arange(1.0, 5)
    conv = cs.nn.RelationalConv(g, 1, 1, "sum", bias=False).requires_grad_(False)
    conv.weight_of("_E").fill_(1), conv.weight_of("_N").zero_()
    sampler, sums, seen = cs.SAINTSampler("node", 4, normalize=True), torch.zeros(4), torch.zeros(4)
    for subgraph in cs.DataLoader(g, range(400), sampler, random_state=0):
        sums[subgraph.ndata[cs.NID]] += conv(subgraph, "x", "edge_norm")[:, 0]
        seen[subgraph.ndata[cs.NID]] += 1
    torch.testing.assert_close(sums / seen, conv(g, "x")[:, 0], rtol=0.1, atol=0)


@pytest.mark.parametrize("seeds", [{"a": [8]}, {"b": [0]}])
@pytest.mark.parametrize("aggregator", ["mean", "attention"])
def test_every_parameter_gets_a_gradient_and_the_rows_may_be_written_to(seeds, aggregator):
    g = with_features(awkward_typed_graph())
    conv = cs.nn.RelationalConv(g, 4, 2, aggregator, bias=False, edge_feats={"back": 3})
    block = block_of(g, seeds)
    for edges in block, block.tensors(["context"]):
        conv.zero_grad()
        out = conv(edges, block.srcdata["x"], edge_feat="context")
        sum(own.relu_().sum() for own in out.values()).backward()
        assert [name for name, p in conv.named_parameters() if p.grad is None] == []


X = {"user": torch.ones(3, 2), "item": torch.ones(1, 2)}
BUYS = {"buys": torch.ones(3, 2)}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda conv, g: conv(g, X, "stars", BUYS), "Unknown edge feature 'stars'"),
        (lambda conv, g: conv(g, X, BUYS, BUYS), "2 values for each edge of .'user', 'buys'"),
        (lambda conv, g: conv(g, X, {"buys": torch.ones(2)}, BUYS), "each edge of 'buys': 3"),
        (lambda conv, g: conv(g, X, {"buy": torch.ones(3)}, BUYS), "Did you mean 'buys'"),
        (lambda conv, g: conv(g, X), "edge_feat has no values for each edge of .'user', 'buys'"),
        (lambda conv, g: conv(g.tensors(), X), "edge_feat has no values"),
        (lambda conv, g: conv(g, X, None, {"buys": torch.ones(3)}), "edge_feats says 2"),
        (lambda conv, g: conv(g, X, None, BUYS | {"views": torch.ones(3)}), "edge_feats omits"),
        (lambda conv, g: type(conv)(g, 2, 2)(g, X, None, BUYS), "Make it with edge_feats="),
        (lambda conv, g: conv(g.tensors(), X, "w", BUYS), r"tensors\(edata=\['w'\]\)"),
        (lambda conv, g: conv(g.tensors(), "x"), r"block.srcdata\['x'\]"),
        (lambda conv, g: conv(g.tensors()["buys"], X), r"block\[etype\].tensors"),
        (lambda conv, g: conv(g.reverse().tensors(), X), "no matrix for"),
        (lambda conv, g: g.tensors(["w"]), "Unknown edge feature 'w'"),
        (lambda conv, g: g.tensors("w"), "list of features' names"),
        (lambda conv, g: conv.feature_weight_of("views"), "edge_feats omits it"),
        (lambda conv, g: type(conv)(g, 2, 4, num_heads=2), "aggregator='attention'"),
        (lambda conv, g: type(conv)(g, 2, 5, "attention", num_heads=2), "multiple of 2"),
        (lambda conv, g: setattr(conv, "aggregator", "attention") or conv(g, X, None, BUYS), "new"),
    ],
)
def test_a_wrong_input_names_the_remedy(call, message):
    with pytest.raises(cs.SamplingError, match=message):
        call(cs.nn.RelationalConv(graph_h(), 2, 2, edge_feats={"buys": 2}), graph_h())
