"""Messages, layers and graph calls beside the real DGL's. Run by `make test-peers`."""

import dgl
import dgl.function
import pytest
import torch
from hypothesis import given

import cugraph_sampling as cs
from tests.support.graphs import edges_of, graphs
from tests.support.messages import (
    TRIPLES,
    assert_same,
    awkward_graph,
    awkward_typed_graph,
    plain_cases,
    rows,
    tensors_in,
    typed_cases,
    with_gradients,
)

plain = pytest.mark.parametrize("g", plain_cases().values(), ids=plain_cases())
typed = pytest.mark.parametrize("g", typed_cases().values(), ids=typed_cases())
ANY = {"allow_zero_in_degree": True}
LAYERS = [
    *(
        ("SAGEConv", (*widths, kind), {"bias": bias})
        for kind in ("mean", "gcn", "pool", "lstm")
        for widths, bias in (((6, 3), True), ((3, 6), False))
    ),
    ("SAGEConv", ((4, 5), 3, "mean"), {"activation": torch.tanh, "norm": torch.sin}),
    *(("GraphConv", (6, 3, norm), ANY) for norm in ("none", "both", "right", "left")),
    ("GraphConv", (3, 6), {"bias": False, "activation": torch.tanh, **ANY}),
    ("GraphConv", (3, 3), {"weight": False, **ANY}),
    ("GATConv", (5, 3, 2), ANY),
    ("GATConv", (6, 3, 2), {"residual": True, "negative_slope": 0.1, **ANY}),
    ("GATConv", ((4, 5), 3, 2), {"residual": True, "activation": torch.tanh, **ANY}),
    ("GATConv", (5, 3, 1), {"bias": False, **ANY}),
]


def twins(make):
    torch.manual_seed(0)
    ours, theirs = make(cs.nn), make(dgl.nn)
    for parameter in theirs.parameters():  # or the biases would all be 0
        torch.nn.init.normal_(parameter, std=0.3)
    ours.load_state_dict(theirs.state_dict())
    return ours, theirs


def assert_outputs_agree(make, g, *inputs, **options):
    ours, theirs = twins(make)
    torch.testing.assert_close(ours(g, *inputs, **options), theirs(g.to_dgl(), *inputs, **options))


def assert_layers_agree(make, g, *inputs, **options):
    (ours, theirs), results = twins(make), []
    for layer, graph in (ours, g), (theirs, g and g.to_dgl()):
        given = [x for x in tensors_in([inputs, options]) if x.is_floating_point()]
        arguments = inputs if graph is None else (graph, *inputs)
        leaves = [given, dict(layer.named_parameters())]
        results.append(with_gradients(lambda: layer(*arguments, **options), leaves))  # noqa: B023
    torch.testing.assert_close(*results, atol=1e-5, rtol=1e-5)


@plain
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("name", "arguments", "options"), LAYERS)
def test_a_layer_equals_dgls(g, name, arguments, options, weighted):
    width, weights = arguments[0], {"edge_weight": rows(g.num_edges(), seed=1)} if weighted else {}
    if isinstance(width, tuple):
        x = rows(g.num_src_nodes(), width[0]), rows(g.num_dst_nodes(), width[1], seed=2)
    else:
        x = rows(g.num_src_nodes(), width)
    # With no edges at all, DGL's maximum sends its gradient to row 0, or fails.
    check = (
        assert_outputs_agree if "pool" in arguments and not g.num_edges() else assert_layers_agree
    )
    check(lambda nn: getattr(nn, name)(*arguments, **options), g, x, **weights)


@plain
def test_attention_equals_dgls(g):
    def make(nn):
        layer = nn.GATConv(4, 3, 2, **ANY)
        layer.forward = lambda *given, whole=layer.forward: whole(*given, get_attention=True)
        return layer

    assert_layers_agree(make, g, rows(g.num_src_nodes(), 4))


@pytest.mark.parametrize("case", ["graph", "block"])
@pytest.mark.parametrize("regularizer", [None, "basis", "bdd"])
@pytest.mark.parametrize("options", [{}, {"layer_norm": True, "self_loop": False, "bias": False}])
def test_the_layer_of_numbered_relations_equals_dgls(case, regularizer, options):
    g = plain_cases()[case]
    types, norm = torch.arange(g.num_edges()) * 7 % 3 * 2, rows(g.num_edges(), 1, seed=1)
    for extra in (), (norm,):
        assert_layers_agree(
            lambda nn: nn.RelGraphConv(6, 8, 5, regularizer, 2, **options),
            *(g, rows(g.num_src_nodes(), 6), types, *extra),
        )


@typed
@pytest.mark.parametrize("aggregate", ["sum", "mean", "max", "min", "stack"])
@pytest.mark.parametrize(
    "layer", [("SAGEConv", 4, 3, "mean"), ("GraphConv", 4, 3), ("GATConv", 4, 3, 2)]
)
def test_a_layer_per_type_equals_dgls(g, aggregate, layer):
    def make(nn):
        layers = {name: getattr(nn, layer[0])(*layer[1:]) for _, name, _ in TRIPLES}
        return nn.HeteroGraphConv(layers, aggregate)

    assert_layers_agree(make, g, {t: rows(g.num_src_nodes(t), 4, seed=ord(t)) for t in "ab"})


def test_the_modules_per_node_type_equal_dgls():
    x, ids = {"a": rows(3, 2), "b": rows(4, 5)}, {"a": torch.tensor([1, 1, 0])}
    assert_layers_agree(lambda nn: nn.HeteroLinear({"a": 2, "b": 5}, 3), None, x)
    assert_layers_agree(lambda nn: nn.HeteroEmbedding({"a": 2, "b": 5}, 3), None, ids)


@pytest.mark.parametrize("case", ["graph", "block"])
@pytest.mark.parametrize("shapes", [((), ()), ((3,), (1,)), ((2, 3), (2, 1)), ((2, 3), (3,))])
@pytest.mark.parametrize("name", [name for name in cs.function.__all__ if "_" in name])
def test_every_built_in_message_and_reducer_equals_dgls(case, shapes, name):
    g = plain_cases()[case]
    sides, counts = name.split("_")[::2], {"u": g.num_src_nodes(), "v": g.num_dst_nodes()}
    sides = [name[-1]] if name.startswith("copy") else sides
    shapes = (shapes[0],) * 2 if "dot" in name else shapes
    if "dot" in name and not shapes[0]:
        return
    values = [
        2 + rows(counts.get(side, g.num_edges()), *shape, seed=n).tanh()
        for n, (side, shape) in enumerate(zip(sides, shapes, strict=False))
    ]

    def run(library, graph):
        data, out = {"u": graph.srcdata, "v": graph.dstdata, "e": graph.edata}, []
        for side, field, tensor in zip(sides, "xy", values, strict=False):
            data[side][field] = tensor
        message = getattr(library.function, name)(*"xy"[: len(sides)], "m")
        for reducer in "sum", "mean", "max", "min":
            graph.update_all(message, getattr(library.function, reducer)("m", "out"))
            out.append(graph.dstdata["out"])
        graph.apply_edges(message)
        # A node's equal messages tie for the extreme, and either may get the gradient.
        return *out[:2], *(x.detach() if sides == ["v"] else x for x in out[2:]), graph.edata["m"]

    theirs = g.to_dgl()
    assert_same(lambda: run(cs, g), lambda: run(dgl, theirs), values)


@pytest.mark.parametrize("case", ["graph", "block"])
def test_a_users_own_functions_get_what_dgl_gives_them(case):
    g = plain_cases()[case]
    x, y, w = rows(g.num_src_nodes(), 3), rows(g.num_dst_nodes(), 3, seed=1), rows(g.num_edges(), 1)

    def run(graph):
        graph.srcdata["x"], graph.dstdata["y"], graph.edata["w"] = x, y, w
        graph.update_all(
            lambda edges: {"m": edges.src["x"] * edges.data["w"] - edges.dst["y"]},
            lambda nodes: {"h": nodes.mailbox["m"].cumsum(1).sum(1) * nodes.data["y"]},
            lambda nodes: {"z": nodes.data["h"].sin() + nodes.data["y"]},
        )
        graph.apply_edges(lambda edges: {"w": edges.src["x"][:, :1]}, torch.tensor([2, 0]))
        assert "h" not in graph.dstdata
        return graph.dstdata["z"], graph.edata["w"]

    theirs = g.to_dgl()
    assert_same(lambda: run(g), lambda: run(theirs), [x, y, w])


@typed
@pytest.mark.parametrize(
    ("reducer", "across"),
    [
        ("mean", "sum"),
        ("sum", "stack"),
        ("max", "max"),
        ("mean", "min"),
        ("sum", "mean"),
        ("sum", None),
        ("max", None),
    ],
)
def test_messages_over_several_types_equal_dgls(g, reducer, across):
    x = {t: rows(g.num_src_nodes(t), 3, seed=ord(t)) for t in "ab"}
    types = TRIPLES[::-1]
    if (
        reducer == "max" or not across
    ):  # for a type with no edges, DGL takes 0 as a maximum or fails
        types = [triple for triple in types if g.num_edges(triple)]
        g = g if g.is_block else g.edge_type_subgraph(types)

    def run(fn, graph, across):
        graph.srcdata["x"], pair = x, (fn.copy_u("x", "m"), getattr(fn, reducer)("m", "h"))
        if across:
            graph.multi_update_all(dict.fromkeys(types, pair), across)
        else:
            graph.update_all(*pair)
        return {t: h for t, h in graph.dstdata["h"].items() if any(t == v for *_, v in types)}

    ours, theirs = g.local_var(), g.to_dgl()
    # On a block of several types, DGL's update_all writes to the source nodes.
    in_dgl = across or (reducer if g.is_block else None)
    expected = with_gradients(lambda: run(dgl.function, theirs, in_dgl), x)
    torch.testing.assert_close(with_gradients(lambda: run(cs.function, ours, across), x), expected)


@pytest.mark.parametrize("case", ["graph", "block"])
@pytest.mark.parametrize("norm_by", ["dst", "src"])
def test_the_softmax_equals_dgls(case, norm_by):
    g = plain_cases()[case]
    logits = 5 * rows(g.num_edges(), 2, 1)
    assert_same(
        lambda: cs.ops.edge_softmax(g, logits, norm_by=norm_by),
        lambda: dgl.ops.edge_softmax(g.to_dgl(), logits, norm_by=norm_by),
        logits,
    )


def test_the_softmax_over_several_types_equals_dgls():
    g = awkward_typed_graph().edge_type_subgraph(["loop", "toward", "back"])
    logits = {t: rows(g.num_edges(t), 1, seed=n) for n, t in enumerate(g.canonical_etypes)}
    torch.testing.assert_close(
        cs.ops.edge_softmax(g, logits), dgl.ops.edge_softmax(g.to_dgl(), logits)
    )


@pytest.mark.parametrize("case", ["graph", "block"])
@pytest.mark.parametrize(
    "name", [name for name in cs.ops.__all__ if name[:2] in ("u_", "v_", "e_", "co")]
)
def test_every_built_in_operator_equals_dgls(case, name):
    g = plain_cases()[case]
    counts = {"u": g.num_src_nodes(), "v": g.num_dst_nodes(), "e": g.num_edges()}
    sides = [part for part in name.split("_") if part in counts]
    values = [2 + rows(counts[side], 2, 3, seed=n).tanh() for n, side in enumerate(sides)]

    def theirs():
        out = getattr(dgl.ops, name)(g.to_dgl(), *values)
        return out.where(out.isfinite(), 0)  # as its manual says of a node without in-edges

    assert_same(lambda: getattr(cs.ops, name)(g, *values), theirs, values)


def test_the_operators_on_segments_and_the_other_layers_equal_dgls():
    x, matrices, lengths = rows(7, 3), rows(4, 3, 2, seed=1), torch.tensor([2, 0, 4, 1])
    for call in (
        *(lambda ops, how=how: ops.segment_reduce(lengths, x, how) for how in ("sum", "mean")),
        lambda ops: ops.segment_reduce(lengths[lengths > 0], x, "max"),
        lambda ops: ops.segment_softmax(lengths[lengths > 0], x),
        lambda ops: ops.segment_mm(x, matrices, lengths),
        lambda ops: ops.gather_mm(x, matrices, idx_b=torch.tensor([3, 0, 3, 1, 1, 0, 3])),
    ):
        assert_same(lambda call=call: call(cs.ops), lambda call=call: call(dgl.ops), [x, matrices])
    assert_layers_agree(lambda nn: nn.WeightBasis((3, 2), 2, 5), None)
    assert cs.nn.edge_softmax is cs.ops.edge_softmax


def with_penalty(layer, graph, x, *rest):
    """Return the slope of a loss at `x`, and the gradients of a penalty on that slope."""

    def slope():
        return torch.autograd.grad(layer(graph, x, *rest).tanh().sum(), x, create_graph=True)

    return with_gradients(slope, [x, dict(layer.named_parameters())])


@pytest.mark.parametrize("case", ["graph", "block"])
@pytest.mark.parametrize(
    ("name", "arguments", "options"),
    [
        *(("SAGEConv", (4, 3, kind), {}) for kind in ("mean", "gcn")),
        *(("GraphConv", (4, 3, norm), ANY) for norm in ("both", "right")),
        ("RelGraphConv", (4, 3, 3, "basis", 2), {}),
    ],
)
def test_second_derivatives_equal_dgls(case, name, arguments, options):
    g = plain_cases()[case]
    ours, theirs = twins(lambda nn: getattr(nn, name)(*arguments, **options))
    inputs = [rows(g.num_src_nodes(), 4), torch.arange(g.num_edges()) % 3][: 1 + ("Rel" in name)]
    expected = with_penalty(theirs, g.to_dgl(), *inputs)
    torch.testing.assert_close(with_penalty(ours, g, *inputs), expected, atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("case", ["graph", "block"])
@pytest.mark.parametrize(
    "layer", [("GATConv", 4, 3, 2, 0, 0, 0.2, False, None, True), ("SAGEConv", 4, 3, "pool")]
)
def test_second_derivatives_equal_the_differences_of_dgls_first(case, layer):
    g = plain_cases()[case]
    ours, theirs = (own.double() for own in twins(lambda nn: getattr(nn, layer[0])(*layer[1:])))
    x, step = (rows(g.num_src_nodes(), 4, seed=seed).double() for seed in (0, 1))

    def slope(layer, graph, x, **options):
        x.requires_grad_()
        return torch.autograd.grad(layer(graph, x).tanh().sum(), x, **options)[0]

    ahead, behind = (slope(theirs, g.to_dgl(), x + size * step) for size in (1e-6, -1e-6))
    (found,) = torch.autograd.grad(slope(ours, g, x, create_graph=True), x, step)
    torch.testing.assert_close(found, (ahead - behind) / 2e-6, atol=1e-6, rtol=1e-6)


def whole(g):
    """Works on either library's graphs."""
    nodes = {
        t: (g.num_nodes(t), {k: v.tolist() for k, v in g.nodes[t].data.items()}) for t in g.ntypes
    }
    edges = {
        t: (edges_of(g, t), {k: v.tolist() for k, v in g.edges[t].data.items()})
        for t in g.canonical_etypes
    }
    return nodes, edges


def with_features(g):
    for t in g.ntypes:
        g.nodes[t].data["x"] = torch.arange(g.num_nodes(t)) * 2.0
    for t in g.canonical_etypes:
        g.edges[t].data["w"] = torch.arange(g.num_edges(t)) * 5 % 17 + 0.5
    return g


@given(graphs())
def test_conversions_equal_dgls(g):
    theirs = with_features(g).to_dgl()
    for call in (
        lambda lib, x: lib.reverse(x, copy_edata=True),
        lambda lib, x: lib.to_homogeneous(x, ["x"], ["w"] * bool(x.num_edges())),
        lambda lib, x: x.edge_type_subgraph(x.canonical_etypes[-1:]),
        lambda lib, x: x[x.canonical_etypes[0]],
        lambda lib, x: lib.to_simple(x),
    ):
        assert whole(call(cs, g)) == whole(call(dgl, theirs))
    assert sorted(g.metagraph().edges) == sorted(theirs.metagraph().edges)
    assert list(map(g.get_ntype_id, g.ntypes)) == list(map(theirs.get_ntype_id, g.ntypes))
    for t in g.canonical_etypes:
        assert g.get_etype_id(t) == theirs.get_etype_id(t)
        assert cs.norm_by_dst(g, t).tolist() == dgl.norm_by_dst(theirs, t).tolist()


@given(graphs())
def test_the_top_edges_equal_dgls(g):
    theirs = with_features(g).to_dgl()
    for options in {}, {"edge_dir": "out", "ascending": True}:
        found = [
            lib.sampling.select_topk(x, 2, "w", **options) for lib, x in ((cs, g), (dgl, theirs))
        ]
        for t in g.canonical_etypes:
            ours, expected = (sorted(x.edges[t].data[cs.EID].tolist()) for x in found)
            assert ours == expected


def test_questions_about_edges_equal_dgls():
    g = with_features(awkward_graph())
    (u, v), nodes = g.edges(), torch.tensor([3, 9, 0])

    def as_sets(columns):
        return sorted(zip(*(column.tolist() for column in columns), strict=True))

    for ask in (
        lambda x: as_sets(x.in_edges(nodes, "all")),
        lambda x: as_sets(x.out_edges(nodes, "all")),
        lambda x: (sorted(x.successors(3).tolist()), sorted(x.predecessors(3).tolist())),
        lambda x: (x.has_edges_between(v, u).tolist(), x.has_edges_between(3, 3)),
        lambda x: as_sets(x.edge_ids(u[:3], v[:3], return_uv=True)),
        lambda x: as_sets(x.find_edges(x.edge_ids(u, v))),
        lambda x: sorted(x.in_subgraph(nodes, relabel_nodes=True).ndata["x"].tolist()),
    ):
        assert ask(g) == ask(g.to_dgl())
    assert whole(cs.to_bidirected(g, True)) == whole(dgl.to_bidirected(g.to_dgl(), True))
    merged = [
        lib.to_simple(x, "n", True, copy_edata=True, aggregator="mean")
        for lib, x in ((cs, g), (dgl, g.to_dgl()))
    ]
    assert merged[0][1].tolist() == merged[1][1].tolist()
    torch.testing.assert_close(merged[0][0].edata["w"], merged[1][0].edata["w"])
    for form in "csr", "csc":
        arrays = g.adj_tensors(form)
        assert whole(cs.graph((form, arrays))) == whole(dgl.graph((form, arrays)))


def test_a_blocks_graph_calls_equal_dgls():
    ours = typed_cases()["block"]
    theirs = ours.to_dgl()
    for block in ours, theirs:
        block.remove_edges(torch.tensor([0, 2]), "toward")
    assert whole(cs.block_to_graph(ours)) == whole(dgl.block_to_graph(theirs))
    torch.testing.assert_close(dict(ours.ndata[cs.NID]), dict(theirs.ndata[cs.NID]))
    assert ours.number_of_nodes() == theirs.number_of_nodes()
    for ask in "srctypes", "dsttypes", "canonical_etypes", "is_block":
        assert getattr(ours["toward"], ask) == getattr(theirs["toward"], ask)
