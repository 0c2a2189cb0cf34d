import pickle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.overrides import TorchFunctionMode

import cugraph_sampling as cs
import cugraph_sampling.function as fn
from tests.support.graphs import edges_of, graph_g, graph_h, graphs, seeds_of, stars
from tests.support.messages import assert_same, awkward_graph, block_of, rows, typed_cases

REDUCERS = {"sum": torch.sum, "mean": torch.mean, "max": torch.amax, "min": torch.amin}


def node_by_node(messages, destinations, count, reducer):
    zero = messages[:0].sum(0)
    parts = [messages[destinations == node] for node in range(count)]
    found = [REDUCERS[reducer](part, 0) if len(part) else zero for part in parts]
    return torch.stack(found) if found else messages[:0]


@given(
    graphs().flatmap(lambda g: st.tuples(st.just(g), st.none() | seeds_of(g))),
    st.sampled_from(list(REDUCERS)),
    st.sampled_from([((3,), None), ((), ()), ((3,), ()), ((2, 9), (2, 1)), ((2, 3), (3,))]),
)
def test_a_built_in_pair_equals_a_loop_over_the_nodes(case, reducer, shapes):
    whole = case[0] if case[1] is None else block_of(*case, fanout=2)
    g = whole[whole.canonical_etypes[-1]]
    (u, v), x, w = (
        g.edges(),
        rows(g.num_src_nodes(), *shapes[0]),
        rows(g.num_edges(), *shapes[1] or ()),
    )

    def ours():
        g.srcdata["x"], g.edata["w"] = x, w
        message = fn.copy_u("x", "m") if shapes[1] is None else fn.u_mul_e("x", "w", "m")
        g.update_all(message, getattr(fn, reducer)("m", "h"))
        return g.dstdata["h"]

    def plain():
        scales = w.view(len(w), *[1] * (x.ndim - w.ndim), *w.shape[1:])
        return node_by_node(
            x[u] * (1 if shapes[1] is None else scales), v, g.num_dst_nodes(), reducer
        )

    assert_same(ours, plain, [x, w])


class Largest(TorchFunctionMode):
    cells = 0

    def __torch_function__(self, function, types, args=(), options=None):
        result = function(*args, **options or {})
        self.cells = max(self.cells, result.numel() if isinstance(result, torch.Tensor) else 0)
        return result


@pytest.mark.parametrize("reducer", REDUCERS)
@pytest.mark.parametrize("name", ["copy_u", "u_mul_e", "e_mul_u", "u_div_e", "u_add_e"])
def test_a_pair_that_copies_or_scales_makes_no_row_per_edge(name, reducer):
    g = stars(50, hubs=40)
    g.srcdata["u"], g.edata["e"] = rows(50, 2, 32), rows(2000, 2, 1)
    with Largest() as seen:
        message = getattr(fn, name)(*[part for part in name.split("_") if len(part) == 1], "m")
        g.update_all(message, getattr(fn, reducer)("m", "h"))
    assert (seen.cells >= 2000 * 64) == (name == "u_add_e")


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_neither_overflows_nor_stalls_at_a_hub(dtype):
    g = stars(70_000)
    g.srcdata["x"], g.edata["w"] = (
        torch.full((70_000, 2), 3.0, dtype=dtype),
        torch.ones(70_000, dtype=dtype),
    )
    for message in fn.copy_u("x", "m"), fn.u_mul_e("x", "w", "m"), fn.u_add_e("x", "w", "m"):
        g.update_all(message, fn.mean("m", "h"))
        assert g.dstdata["h"].dtype == dtype
        assert g.dstdata["h"].tolist() == [[3.0 + (message.operation == "add")] * 2]
    assert float(cs.ops.edge_softmax(g, g.edata["w"]).float().sum()) == pytest.approx(1, abs=0.01)


def test_a_users_functions_see_messages_in_the_order_of_edge_ids():
    g = graph_g()
    g.ndata["x"], seen = torch.arange(6.0), {}

    def reduce(nodes):
        seen[tuple(nodes.nodes().tolist())] = nodes.mailbox["m"].tolist()
        return {"h": nodes.mailbox["m"][:, -1] + nodes.data["x"]}

    g.update_all(
        lambda e: {"m": 10 * e.src["x"] + e.dst["x"]}, reduce, lambda n: {"y": -n.data["h"]}
    )
    assert seen == {(0,): [[10, 20, 30, 40]], (1,): [[1, 21]]}
    assert g.ndata["y"].tolist() == [-40, -22, 0, 0, 0, 0]
    assert "m" not in g.edata


def test_some_edges_or_nodes_are_written_and_the_rest_kept():
    g = graph_g()
    g.ndata["x"] = torch.arange(6.0)
    g.apply_edges(fn.u_add_v("x", "x", "s"), [4, 1])
    g.apply_edges(fn.u_sub_v("x", "x", "s"), ([4], [0]))
    g.apply_nodes(lambda nodes: {"x": nodes.data["x"] * 2}, [5])
    assert g.edata["s"].tolist() == [0, 2, 0, 4, 1, 0]
    assert g.ndata["x"].tolist() == [0, 1, 2, 3, 4, 10]


def test_over_several_types_no_type_reads_anothers_result_and_an_absent_one_never_wins():
    g = cs.heterograph({("n", "p", "n"): ([0], [1]), ("n", "q", "n"): ([1, 2], [2, 1])}, {"n": 4})
    for reducer, expected in (fn.sum, [0, -4, -2, 0]), (fn.max, [0, -1, -2, 0]):
        g.ndata["h"] = -torch.arange(1.0, 5)
        g.update_all(fn.copy_u("h", "m"), reducer("m", "h"))
        assert g.ndata["h"].tolist() == expected
    g.ndata["h"], pair = torch.arange(1.0, 5), (fn.copy_u("h", "m"), fn.max("m", "out"))
    g.multi_update_all({"q": pair, "p": pair}, "stack")
    assert g.ndata["out"].tolist() == [[0, 0], [1, 3], [0, 2], [0, 0]]


def test_a_slice_shares_features_both_ways_and_a_scope_restores_them():
    for whole in typed_cases()["graph"], typed_cases()["block"]:
        one = whole["toward"]
        assert (one.srctypes, one.dsttypes, edges_of(one)) == (
            ["a"],
            ["b"],
            edges_of(whole, "toward"),
        )
        whole.srcnodes["a"].data["x"] = torch.ones(one.num_src_nodes())
        with one.local_scope():
            one.update_all(fn.copy_u("x", "m"), fn.sum("m", "degree"))
            assert whole.dstnodes["b"].data["degree"].tolist() == one.in_degrees().tolist()
        assert "degree" not in whole.dstnodes["b"].data
        one.local_var().edata["w"] = one.edata["kept"] = torch.ones(one.num_edges())
        assert ["w" in whole.edges["toward"].data, "kept" in whole.edges["toward"].data] == [
            False,
            True,
        ]
        assert edges_of(pickle.loads(pickle.dumps(one))) == edges_of(one)


def test_tensors_made_in_inference_mode_do_not_stop_later_training():
    g, conv, x = awkward_graph(), cs.nn.SAGEConv(3, 2, "mean"), rows(10, 3).requires_grad_()
    with torch.inference_mode():
        conv(g, x)
    conv(g, x).sum().backward()
    assert x.grad.abs().sum() > 0


def test_stored_integer_and_read_only_features_are_passed_too():
    g, values = graph_g(), np.arange(6)
    values.flags.writeable = False
    g.ndata["x"] = values
    g.update_all(fn.copy_u("x", "m"), fn.sum("m", "h"))
    assert (g.ndata["h"].tolist(), g.ndata["h"].dtype) == ([10, 2, 0, 0, 0, 0], torch.int64)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g: g.update_all(fn.copy_u("y", "m"), fn.sum("m", "h")), "Unknown node feature 'y'"),
        (lambda g: g.update_all(fn.copy_u("x", "m"), fn.sum("n", "h")), "Unknown message 'n'"),
        (lambda g: g.update_all(fn.copy_u("x", "m"), fn.mean("m", "h")), "multi_update_all"),
        (lambda g: g.update_all(fn.sum("m", "h"), fn.sum("m", "h"), etype="buys"), "comes first"),
        (lambda g: g.apply_edges(lambda e: e.src["x"], etype="buys"), "Return a dict"),
        (lambda g: g.apply_edges(lambda e: {"m": torch.ones(2)}, etype="buys"), "each edge: 3"),
        (lambda g: g.apply_edges(fn.u_add_v("x", "z", "m"), etype="buys"), "broadcast"),
        (lambda g: g.multi_update_all({}, "median"), "'median' is not known"),
        (lambda g: g["user", :, "shop"], "No edge type fits"),
        (lambda g: cs.ops.edge_softmax(g, torch.ones(3)), "name one of"),
    ],
)
def test_a_wrong_call_names_the_remedy_and_writes_nothing(call, message):
    g = graph_h()
    g.nodes["user"].data["x"], g.nodes["item"].data["z"] = torch.ones(3, 2), torch.ones(1, 3)
    with pytest.raises(cs.SamplingError, match=message):
        call(g)
    assert (list(g.ndata), list(g.edata)) == (["x", "z"], [])


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_integers_and_truth_values_are_reduced_exactly(device):
    g, large = cs.graph(([1, 2], [0, 0])), 2**60
    g.ndata["n"], g.ndata["b"] = torch.tensor([0, large + 1, large + 3]), torch.ones(3, 1).bool()
    g = g.to(device)
    for reducer, first in (fn.max, large + 3), (fn.min, large + 1), (fn.sum, 2 * large + 4):
        g.update_all(fn.copy_u("n", "m"), reducer("m", "h"))
        assert g.ndata["h"].tolist() == [first, 0, 0]
    g.update_all(fn.copy_u("b", "m"), fn.sum("m", "h"))
    assert g.ndata["h"].tolist() == [[2], [0], [0]]


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.int64, torch.float16])
@pytest.mark.parametrize("reducer", [fn.max, fn.min])
def test_extremes_over_several_types_keep_the_type_of_the_rows(reducer, dtype):
    g = cs.heterograph({("a", "r", "a"): ([0], [1]), ("a", "s", "a"): ([1], [0])}, {"a": 3})
    g.ndata["x"] = torch.tensor([1, 0, 1], dtype=dtype)
    g.update_all(fn.copy_u("x", "m"), reducer("m", "h"))
    assert (g.ndata["h"].dtype, g.ndata["h"].tolist()) == (dtype, [0, 1, 0])


@pytest.mark.parametrize("dtype", [torch.int64, torch.float32])
def test_narrower_divisors_cost_the_rows_no_precision(dtype):
    g = cs.graph(([0], [1]))
    g.ndata["x"], g.edata["w"] = torch.ones(2, 1).double(), torch.tensor([3], dtype=dtype)
    g.update_all(fn.u_div_e("x", "w", "m"), fn.sum("m", "h"))
    assert g.ndata["h"].tolist() == [[0], [1 / 3]]


@pytest.mark.parametrize(
    ("message", "reducer", "expected"),
    [
        (fn.copy_u("x", "m"), fn.sum, 300),
        (fn.u_mul_e("x", "w", "m"), fn.sum, 600),
        (fn.u_add_v("x", "x", "m"), fn.max, 400),
        (fn.v_sub_u("x", "x", "m"), fn.sum, 100),
        (fn.e_sub_u("w", "x", "m"), fn.min, -198),
    ],
)
def test_narrow_integers_do_not_wrap_round(message, reducer, expected):
    g = cs.graph(([1, 2], [0, 0]))
    g.ndata["x"], g.edata["w"] = torch.tensor([200, 200, 100]).byte(), torch.tensor([2, 2]).byte()
    g.update_all(message, reducer("m", "h"))
    assert g.ndata["h"][0].item() == expected


@pytest.mark.parametrize(("across", "expected"), [("sum", 400), ("mean", 200)])
def test_narrow_integers_do_not_wrap_round_across_types(across, expected):
    g = cs.heterograph({("n", name, "n"): ([0], [0]) for name in "ab"})
    g.ndata["x"] = torch.tensor([200]).byte()
    g.multi_update_all(dict.fromkeys("ab", (fn.copy_u("x", "m"), fn.max("m", "h"))), across)
    assert g.ndata["h"].tolist() == [expected]
