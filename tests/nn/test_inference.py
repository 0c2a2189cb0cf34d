import importlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import cugraph_sampling as cs
from tests.support.graphs import graph_h, graphs
from tests.support.messages import awkward_graph, rows
from tests.support.processes import ROOT


def forward(g, layers, x):
    for layer in layers:
        x = layer(g, x)
    return x


@given(graphs(), st.integers(1, 7))
def test_inference_equals_the_forward_pass_on_the_whole_graph(g, size):
    x = {t: rows(g.num_nodes(t), 3) for t in g.ntypes}
    first = cs.nn.RelationalConv(g, 3, 4)
    # Its norm reads out-degrees, which a block alone would count too low.
    second = cs.nn.HeteroGraphConv({t: cs.nn.GraphConv(4, 2) for t in g.canonical_etypes})

    def between(block, h):
        return cs.apply_each(h if isinstance(h, dict) else {g.ntypes[0]: h}, torch.tanh)

    layers = [lambda block, h: between(block, first(block, h)), second]
    torch.testing.assert_close(cs.nn.infer(g, layers, x, size), forward(g, layers, x))


def test_inference_equals_the_forward_pass_on_acm(data_dir, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    g = importlib.import_module("public_data").acm(data_dir / "acm")
    widths = {"paper": 1902, "author": 0, "subject": 0}
    layers = [cs.nn.RelationalConv(g, widths, 16), cs.nn.RelationalConv(g, 16, 3, "max")]
    found = cs.nn.infer(g, layers, "words", batch_size=1000)
    torch.testing.assert_close(found, forward(g, layers, "words"))
    assert len(found["paper"]) == 4019


def test_dropout_is_off_and_no_gradient_is_kept_and_the_mode_comes_back():
    g, conv = awkward_graph(), cs.nn.SAGEConv(3, 2, "mean", feat_drop=0.5)
    g.ndata["x"] = rows(10, 3)
    found = cs.nn.infer(g, [conv], "x", batch_size=3)
    assert (conv.feat_drop.training, found.requires_grad) == (True, False)
    torch.testing.assert_close(found, conv.eval()(g, g.ndata["x"]))


def test_a_graph_on_the_host_feeds_layers_on_the_gpu(cuda):
    g, conv, x = awkward_graph(), cs.nn.GraphConv(3, 2, allow_zero_in_degree=True), rows(10, 3)
    expected = conv(g, x)
    found = cs.nn.infer(g, [conv.to(cuda)], x, batch_size=4, device=cuda)
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize(
    ("layers", "x", "message"),
    [
        ([], {}, "list of callables"),
        ([lambda block, x: x], "x", "Unknown node feature"),
        ([lambda block, x: x], {"user": torch.ones(2, 1)}, "each 'user' node: 3"),
        ([lambda block, x: x], {"user": torch.ones(3, 1)}, "each 'user' destination node: 0"),
        ([lambda block, x: torch.ones(1)], {}, "Return rows by type"),
    ],
)
def test_a_wrong_call_names_the_remedy(layers, x, message):
    with pytest.raises(cs.SamplingError, match=message):
        cs.nn.infer(graph_h(), layers, x, batch_size=1)


def test_modules_inside_a_function_are_evaluated_and_get_their_modes_back():
    g, x = awkward_graph(), rows(10, 3)
    conv, norm = cs.nn.SAGEConv(3, 2, "mean", feat_drop=0.5), torch.nn.BatchNorm1d(2)
    conv.fc_self.eval()
    found = cs.nn.infer(g, [lambda block, h: norm(conv(block, h))], x, batch_size=4)
    assert (conv.feat_drop.training, norm.training, conv.fc_self.training) == (True, True, False)
    assert norm.num_batches_tracked == 0
    torch.testing.assert_close(found, norm.eval()(conv.eval()(g, x)))


class Model(torch.nn.Module):
    def step(self, block, h):
        return torch.nn.functional.dropout(h[: block.num_dst_nodes()], 0.5, self.training)


def test_dropout_in_a_method_is_off_or_refused():
    g, x, model = awkward_graph(), rows(10, 3), Model()
    torch.testing.assert_close(cs.nn.infer(g, [model.step], x), x)
    with pytest.raises(cs.SamplingError, match="dropout with training=True"):
        cs.nn.infer(g, [lambda block, h: model.step(block, h)], x)
    assert model.training


def test_inference_on_two_threads_shares_a_module_and_leaves_others_training():
    g, x, shared, other = awkward_graph(), rows(10, 3), torch.nn.Dropout(), torch.nn.Dropout()
    inside, first_ended = threading.Event(), threading.Event()

    def second(block, h):
        shared(h)
        inside.set()
        assert first_ended.wait(60)
        return shared(h[: block.num_dst_nodes()])

    def first(block, h):
        shared(h)
        results.append(pool.submit(cs.nn.infer, g, [second], x))
        assert inside.wait(60)
        return h[: block.num_dst_nodes()]

    with ThreadPoolExecutor(1) as pool:
        results = []
        cs.nn.infer(g, [first], x)
        is_dropping = not other(torch.ones(100)).all()
        first_ended.set()
    torch.testing.assert_close(results[0].result(), x)
    assert is_dropping
    assert shared.training
