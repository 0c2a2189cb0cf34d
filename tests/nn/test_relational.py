import copy
import pickle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.flop_counter import FlopCounterMode

import cugraph_sampling as cs
from cugraph_sampling.graphs.features import columns
from cugraph_sampling.messages import terms
from tests.support.graphs import graph_g, graph_h, graphs, seeds_of, stars
from tests.support.messages import assert_same, awkward_typed_graph, block_of, rows, typed_cases

REDUCERS = {"sum": torch.sum, "mean": torch.mean, "max": torch.amax}


def by_definition(conv, block, x):
    out = {t: x[t][: block.num_dst_nodes(t)] @ conv.weight_of(t) + conv.bias for t in block.ntypes}
    for triple in block.canonical_etypes:
        u, v = block.edges(etype=triple)
        for node in v.unique().tolist():
            reduced = REDUCERS[conv.aggregator](x[triple[0]][u[v == node]], 0)
            added = (reduced @ conv.weight_of(triple))[None]
            out[triple[2]] = out[triple[2]].index_add(0, torch.tensor([node]), added)
    return out


def featured(g, widths):
    for t in g.ntypes:
        g.nodes[t].data["x"] = rows(g.num_nodes(t), widths[t], seed=ord(t[0]))
    return g


@given(
    graphs().flatmap(lambda g: st.tuples(st.just(g), st.none() | seeds_of(g))),
    st.sampled_from(list(REDUCERS)),
    st.sampled_from([None, 2]),
    st.sampled_from(["numpy", "cpu"]),
    st.booleans(),
)
def test_the_layer_follows_its_definition(case, aggregator, bases, backend, by_name):
    widths = {t: 2 + (t == "b") for t in case[0].ntypes}
    g, seeds = featured(case[0], widths), case[1]
    conv = cs.nn.RelationalConv(g, widths, 4, aggregator, num_bases=bases)
    torch.nn.init.normal_(conv.bias)
    tables = {t: g.nodes[t].data["x"] for t in g.ntypes}

    def run(layer):
        block = g if seeds is None else block_of(g, seeds, 2, backend=backend)
        ids = {t: block.srcnodes[t].data.get(cs.NID, slice(None)) for t in g.ntypes}
        return layer(block, {t: tables[t][ids[t]] for t in g.ntypes})

    assert_same(
        lambda: run(lambda block, x: conv(block, "x" if by_name else x)),
        lambda: run(lambda block, x: by_definition(conv, block, x)),
        [tables, list(conv.parameters())],
    )


@pytest.mark.parametrize("most", [1, 3, 7])
@pytest.mark.parametrize("learns", [False, True])
def test_chunks_of_any_size_give_the_same(monkeypatch, most, learns):
    monkeypatch.setattr(terms, "ROWS_AT_ONCE", most)
    g, conv = (
        featured(awkward_typed_graph(), {"a": 3, "b": 3}),
        cs.nn.RelationalConv(awkward_typed_graph(), 3, 2),
    )
    x = {t: g.nodes[t].data["x"] for t in g.ntypes}
    leaves = [list(conv.parameters()), x if learns else []]
    assert_same(lambda: conv(g, x), lambda: by_definition(conv, g, x), leaves)


def test_blocks_whose_runs_are_empty_or_out_of_order_give_the_same():
    g = featured(awkward_typed_graph(), {"a": 3, "b": 3})
    for t in g.canonical_etypes:
        g.edges[t].data["t"] = torch.arange(g.num_edges(t))
    conv, seeds = cs.nn.RelationalConv(g, 3, 2, "max"), {"a": [0, 1, 2], "b": [0, 1]}
    timed = cs.NeighborSampler([2], time="t").sample(g, seeds, seed_time=3)[2][0]
    thinned = block_of(g, seeds)
    thinned.remove_edges([0, 1], "toward")
    sample = cs.uniform_neighbor_sample(g, seeds, [2, 2], edge_dir="in", random_state=0)
    for block in timed, thinned, cs.to_block(g), *cs.to_blocks(sample):
        torch.testing.assert_close(conv(block, "x"), by_definition(conv, block, block.srcdata["x"]))


def test_a_name_is_read_in_place_also_from_a_store(tmp_path, monkeypatch):
    featured(awkward_typed_graph(), {"a": 3, "b": 3}).save(tmp_path)
    g, seeds = cs.load(tmp_path), {"a": [0, 1]}
    conv = cs.nn.RelationalConv(g, 3, 2)
    expected = conv(block_of(g, seeds), block_of(g, seeds).srcdata["x"])
    monkeypatch.setattr(columns, "gather_rows", None)
    torch.testing.assert_close(conv(block_of(g, seeds), "x"), expected)


def test_a_feature_assigned_to_the_block_counts_in_place_of_the_graphs():
    g = featured(awkward_typed_graph(), {"a": 3, "b": 3})
    block, conv = block_of(g, {"b": [0]}), cs.nn.RelationalConv(g, 3, 2)
    block.srcdata["x"] = x = {t: 2 * own for t, own in block.srcdata["x"].items()}
    torch.testing.assert_close(conv(block, "x"), conv(block, x))


def test_the_work_follows_the_types_that_the_batch_has():
    def operations(types):
        g = cs.heterograph({("n", t, "n"): ([1], [0 if t in (1, 2) else 1]) for t in range(types)})
        conv, block, x = cs.nn.RelationalConv(g, 3, 2), block_of(g, [0]), rows(2, 3)
        with FlopCounterMode(display=False) as counter:
            conv(block, x)
        return counter.get_total_flops()

    assert 0 < operations(1000) <= operations(3)


def test_a_matrix_is_a_view_and_a_copy_of_the_layer_has_its_own():
    conv, g = cs.nn.RelationalConv(graph_h(), {"user": 2, "item": 0}, 1, bias=False), graph_h()
    for other in copy.deepcopy(conv), pickle.loads(pickle.dumps(conv)):
        with torch.no_grad():
            other.weight_of("buys").fill_(1), other.weight_of(("user", "views", "item")).fill_(10)
        assert other(g, {"user": torch.ones(3, 2)})["item"].tolist() == [[22]]
    assert conv.weight_of("buys").abs().max() != 1


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64, torch.int32])
def test_a_feature_of_another_type_is_averaged_rightly_at_a_hub(dtype):
    g = stars(70_000)
    g.nodes["leaf"].data["x"] = torch.full((70_000, 1), 3).to(dtype)
    conv = cs.nn.RelationalConv(g, {"leaf": 1, "hub": 0}, 1)
    out = conv(block_of(g, {"hub": [0]}, -1), "x")["hub"]
    torch.testing.assert_close(out, 3 * conv.weight_of(0), rtol=1e-2, atol=0)


def every_layer(g):
    by_type = {
        name: cs.nn.HeteroGraphConv({t: getattr(cs.nn, name)(4, 3, *rest) for t in g.etypes})
        for name, *rest in (("SAGEConv", "mean"), ("GraphConv",), ("GATConv", 2))
    }
    return by_type | {"RelationalConv": cs.nn.RelationalConv(g, 4, 3, num_bases=2)}


@pytest.mark.parametrize("name", every_layer(awkward_typed_graph()))
@pytest.mark.parametrize("how", ["autocast", "half"])
def test_a_layer_trains_in_half_precision(name, how):
    block = typed_cases()["block"]
    layer, x = every_layer(block)[name], {t: rows(block.num_src_nodes(t), 4) for t in "ab"}
    expected = layer(block, x)
    if how == "half":
        layer, x = layer.bfloat16(), {t: own.bfloat16() for t, own in x.items()}
    with torch.autocast("cpu", enabled=how == "autocast"):
        out = layer(block, x)
    torch.testing.assert_close(out, expected, atol=0.15, rtol=0.05, check_dtype=False)
    assert how == "autocast" or out["a"].dtype == torch.bfloat16
    (out["a"].sum() + out["b"].sum()).backward()
    assert all(parameter.grad.isfinite().all() for parameter in layer.parameters())


@pytest.mark.parametrize("name", every_layer(awkward_typed_graph()))
def test_a_layer_on_the_gpu_gives_the_cpus_outputs_and_gradients(cuda, name):
    g, results = featured(awkward_typed_graph(), {"a": 4, "b": 4}), []
    layer = every_layer(g)[name]
    for device in "cpu", cuda:
        own, graph = copy.deepcopy(layer).to(device), g.to(device)
        block = block_of(graph, {"a": [0, 8, 0], "b": [1]})
        out = own(block, "x" if name == "RelationalConv" else block.srcdata["x"])
        assert out["a"].device.type == device
        (out["a"].square().sum() + out["b"].sum()).backward()
        whole = cs.nn.infer(graph, [own], "x", batch_size=7)
        results.append([out, whole, [parameter.grad for parameter in own.parameters()]])
    torch.testing.assert_close(*results, check_device=False)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda conv, g: conv(g, torch.ones(3, 2)), "dict by node type"),
        (lambda conv, g: conv(g, {"user": torch.ones(3, 2)}), "no rows for the node type 'item'"),
        (lambda conv, g: conv(g, {"users": torch.ones(3, 2)}), "Did you mean 'user'"),
        (lambda conv, g: conv(g, {"item": torch.ones(2, 2)}), "each 'item' node: 1"),
        (lambda conv, g: conv(g, {"item": torch.ones(1, 5)}), "in_feats is 2"),
        (lambda conv, g: conv(g, {"item": np.ones((1, 2))}), "Expected a tensor"),
        (lambda conv, g: conv(g, "x"), "Unknown node feature 'x'"),
        (lambda conv, g: conv([g], "x"), "one block at a time"),
        (lambda conv, g: conv(g.reverse(), "x"), "no matrix for"),
        (lambda conv, g: conv.weight_of("sells"), "Unknown type 'sells'"),
        (lambda conv, g: type(conv)(g, {"user": 2}, 2), "omits 'item'"),
        (lambda conv, g: type(conv)(g, 2, 2, "min"), "'min' is not known"),
        (lambda conv, g: cs.nn.SAGEConv(2, 2, "mean")(g, torch.ones(3, 2)), "takes one edge type"),
        (
            lambda conv, g: cs.nn.GraphConv(2, 2)(cs.graph(([0], [1])), torch.ones(2, 2)),
            "Node 0 has no in-edges",
        ),
        (
            lambda conv, g: cs.nn.RelGraphConv(2, 2, 3)(
                cs.graph(([0], [1])), torch.ones(2, 2), torch.tensor([3])
            ),
            "Use 0 to 2",
        ),
        (
            lambda conv, g: cs.nn.RelGraphConv(2, 2, 3)(
                cs.graph(([0], [1])), torch.ones(2, 5), torch.tensor([0])
            ),
            "in_feat is 2",
        ),
    ],
)
def test_a_wrong_input_names_the_remedy(call, message):
    with pytest.raises(cs.SamplingError, match=message):
        call(cs.nn.RelationalConv(graph_h(), 2, 2), graph_h())


def test_a_type_may_have_a_name_that_torch_refuses_for_a_module():
    names = ["to", "a.b", "a%2Eb", "", "training"]
    layer = cs.nn.HeteroLinear(dict.fromkeys(names, 2), 1)
    layer.load_state_dict(layer.state_dict())
    assert (
        len({rows.item() for rows in layer(dict.fromkeys(names, torch.ones(1, 2))).values()}) == 5
    )


def test_a_block_whose_sources_do_not_start_with_its_destinations_reads_their_own_rows():
    g, conv = featured(graph_g(), {"_N": 3}), cs.nn.RelationalConv(graph_g(), 3, 2)
    block = cs.to_block(g.in_subgraph([0]), [0], include_dst_in_src=False).to("cpu")
    torch.testing.assert_close(conv(block, "x"), conv(g, "x")[:1])
    with pytest.raises(cs.SamplingError, match="pair"):
        conv(block, block.srcdata["x"])


def test_a_state_loads_only_for_its_own_types():
    def layer(names):
        return cs.nn.RelationalConv(
            cs.heterograph({("n", t, "n"): ([0], [0]) for t in names}), 1, 1
        )

    layer("rs").load_state_dict(layer("rs").state_dict())
    with pytest.raises(cs.SamplingError, match="other types"):
        layer("st").load_state_dict(layer("rs").state_dict())


def test_every_parameter_gets_a_gradient_and_a_new_type_that_the_batch_lacks_does_no_harm():
    g = featured(graph_h(), widths := {"user": 2, "item": 3})
    conv = cs.nn.RelationalConv(g, widths, 1, num_bases=2)
    g = cs.add_edges(g, [0], [0], etype=("shop", "sells", "item"))
    conv(block_of(g, {"user": [0]}), "x")["user"].sum().backward()
    assert [bool(p.grad.any()) for p in conv.parameters()].count(True) == 2  # its own, and the bias


def test_float64_edge_weights_suit_a_float32_layer_and_a_bare_activation_is_refused():
    g, conv, x = graph_g(), cs.nn.SAGEConv(2, 2, "mean"), rows(6, 2)
    torch.testing.assert_close(conv(g, x, torch.ones(6).double()), conv(g, x))
    with pytest.raises(cs.SamplingError, match="activation"):
        cs.nn.infer(g, [conv, torch.nn.ReLU()], x)


def test_own_rows_are_the_destinations_where_those_are_not_the_first_sources():
    g = cs.graph(([2, 3], [0, 1]))
    g.ndata["x"] = x = torch.arange(4.0)[:, None]
    block, conv = cs.to_block(g, [0, 1], include_dst_in_src=False), cs.nn.RelationalConv(g, 1, 1)
    torch.testing.assert_close(conv(block["_E"], "x"), conv(g, "x")[:2])
    sage = cs.nn.SAGEConv(1, 1, "mean")
    by_type = cs.nn.HeteroGraphConv({"_E": sage})
    for layer, sources in (conv, x[2:]), (sage, x[2:]), (by_type, {"_N": x[2:]}):
        with pytest.raises(cs.SamplingError, match="source rows, destination rows"):
            layer(block["_E"], sources)
    listed = cs.to_block(g, [0, 1], src_nodes=[0, 1, 2, 3])
    torch.testing.assert_close(sage(listed, x), sage(g, x)[:2])
