"""Layers on `tensors()`: the same results, few operations, no waits, and second derivatives."""

import copy
import dataclasses
import pickle

import pytest
import torch
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

import cugraph_sampling as cs
import cugraph_sampling.function as fn
from tests.support.layers import ANY, CASES, batches_of, graph_of_types, with_features
from tests.support.messages import (
    assert_same,
    awkward_graph,
    awkward_typed_graph,
    block_of,
    rows,
    tensors_in,
)

every_layer = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


class Operations(TorchDispatchMode):
    """Lists the operations that are no views, and those whose result a GPU's host must wait for."""

    def __init__(self):
        super().__init__()
        self.all, self.waiting = [], []

    def __torch_dispatch__(self, operation, types, args=(), options=None):
        self.all += [operation] * (not operation.is_view)
        is_sized = (options or {}).get("output_size") is not None
        if operation is torch.ops.aten.index.Tensor:
            is_sized = all(index is None or index.dtype != torch.bool for index in args[1])
        tags = {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output}
        self.waiting += [operation] * bool(tags & set(operation.tags) and not is_sized)
        return operation(*args, **options or {})


@every_layer
def test_tensors_give_the_blocks_outputs_and_gradients(case):
    model = case.model(g := case.graph())
    for block in g, *batches_of(g):
        x = case.inputs(block)[1]
        assert_same(
            lambda block=block: model(*case.inputs(block)),
            lambda block=block: model(*case.inputs(block, as_tensors=False)),
            [x, list(model.parameters())],
        )


def test_the_record_is_a_frozen_pytree_of_tensors_with_one_structure_for_all_batches():
    g = with_features(awkward_typed_graph())
    conv, (block, *others) = cs.nn.RelationalConv(g, 4, 2), batches_of(g)
    tensors, x = block.tensors(["w"]), block.srcdata["x"]
    leaves, structure = pytree.tree_flatten(tensors)
    assert {type(leaf) for leaf in leaves} == {torch.Tensor}
    assert all(pytree.tree_structure(other.tensors(["w"])) == structure for other in others)
    with pytest.raises(dataclasses.FrozenInstanceError):
        tensors.ends = None
    expected = conv(block, x, "w")
    for same in pickle.loads(pickle.dumps(tensors)), copy.deepcopy(tensors), tensors.to("cpu"):
        torch.testing.assert_close(conv(same, x, "w"), expected)
    for leaf in leaves:
        leaf.zero_()
    torch.testing.assert_close(conv(block, x, "w"), expected)


def test_the_record_answers_as_the_block_does():
    block = batches_of(awkward_typed_graph())[0]
    for ours, theirs in (block.tensors(), block), (block.tensors()["toward"], block["toward"]):
        for count in "num_src_nodes", "num_dst_nodes", "num_edges":
            assert getattr(ours, count)() == getattr(theirs, count)()
        assert ours.canonical_etypes == theirs.canonical_etypes
        assert ours.num_dst_nodes("b") == theirs.num_dst_nodes("b")
        torch.testing.assert_close(ours.edges(etype="toward"), theirs.edges(etype="toward"))


def test_inference_on_tensors_normalizes_by_the_whole_graphs_degrees():
    g, conv = with_features(awkward_graph()), cs.nn.GraphConv(4, 2, **ANY)
    inferred = cs.nn.infer(g, [lambda block, x: conv(block.tensors(), x)], "x", batch_size=3)
    torch.testing.assert_close(inferred, conv(g, g.ndata["x"]))


@pytest.mark.parametrize(
    ("options", "most"),
    [
        ({}, 35),
        ({"aggregator": "max"}, 60),
        ({"num_bases": 4}, 60),
        ({"edge_feats": 2}, 60),
        ({"aggregator": "attention", "num_heads": 2}, 90),
    ],
    ids=str,
)
def test_a_layer_takes_as_few_operations_for_1317_edge_types_as_for_two(options, most):
    def count(types):
        g = graph_of_types(types)
        conv, block = cs.nn.RelationalConv(g, 8, 8, **options), block_of(g, range(50))
        x, weights = rows(block.num_src_nodes(), 8).requires_grad_(), rows(block.num_edges())
        features = rows(block.num_edges(), 2) if "edge_feats" in options else None
        with Operations() as making:
            tensors = block.tensors()
        with Operations() as training:
            conv(tensors, x, None if options else weights, features).sum().backward()
        return len(training.all), len(making.all)

    assert (few := count(2)) == count(1317)
    assert few[0] <= most


@pytest.mark.parametrize(
    "layer",
    [
        *(cs.nn.SAGEConv(4, 3, kind) for kind in ("mean", "gcn", "pool")),
        cs.nn.GraphConv(4, 3, **ANY),
        cs.nn.GATConv(4, 3, 2, **ANY),
        cs.nn.RelGraphConv(4, 3, 2),
        cs.nn.RelGraphConv(4, 3, 1317),
    ],
    ids=lambda layer: type(layer).__name__,
)
def test_a_layer_of_dgls_takes_at_most_60_operations(layer):
    block = batches_of(awkward_graph())[0]
    types = [torch.arange(block.num_edges()) % 2] * isinstance(layer, cs.nn.RelGraphConv)
    tensors, x = block.tensors(), rows(block.num_src_nodes(), 4)
    with Operations() as training:
        layer(tensors, x, *types).sum().backward()
    assert len(training.all) <= 60


@pytest.mark.parametrize("name", [name for name in CASES if "lstm" not in name])
@pytest.mark.parametrize("sampled_on", ["cuda", "cpu"])
def test_a_step_on_the_gpu_never_waits_and_gives_the_cpus_gradients(emulated, name, sampled_on):
    case = CASES[name]
    on_host = case.model(g := case.graph())
    model = copy.deepcopy(on_host).to("cuda")
    optimizer = torch.optim.SGD(model.parameters(), lr=0)
    blocks = batches_of(g)[0], batches_of(g.to(sampled_on))[0].to("cuda")
    sum(out.square().sum() for out in tensors_in(on_host(*case.inputs(blocks[0])))).backward()
    if sampled_on == "cpu":  # these copies wait
        case.inputs(blocks[1], as_tensors=False), dict(blocks[1].edata)

    for as_tensors in (True,) if "RelGraphConv" in name else (True, False):
        optimizer.zero_grad()
        emulated.clear()
        with Operations() as step:
            out = model(*case.inputs(blocks[1], as_tensors))
            sum(own.square().sum() for own in tensors_in(out)).backward()
            optimizer.step()
        assert (emulated.read_backs, step.waiting) == (0, [])
        found, expected = ([p.grad for p in own.parameters()] for own in (model, on_host))
        torch.testing.assert_close(found, expected, check_device=False, atol=1e-4, rtol=1e-4)


def test_a_node_without_in_edges_and_an_unknown_type_are_refused_on_tensors_too():
    g, x = cs.graph(([0], [1])), torch.ones(2, 2)
    with pytest.raises(cs.SamplingError, match="Node 0 has no in-edges"):
        cs.nn.GraphConv(2, 2)(g.tensors(), x)
    with pytest.raises(cs.SamplingError, match="Use 0 to 2"):
        cs.nn.RelGraphConv(2, 2, 3)(g.tensors(), x, torch.tensor([-1]))


@pytest.mark.parametrize("name", [name for name in CASES if "lstm" not in name])
@pytest.mark.parametrize("as_tensors", [False, True])
def test_second_derivatives_agree_with_finite_differences(name, as_tensors):
    case = CASES[name]
    model, block = case.model(g := case.graph()).double(), batches_of(g)[0]
    edges, x, *by_edge = case.inputs(block, as_tensors)
    by_edge = [values.double() if values.is_floating_point() else values for values in by_edge]
    leaves, structure = pytree.tree_flatten(
        (dict(model.named_parameters()), pytree.tree_map(torch.Tensor.double, x), by_edge)
    )

    def run(*leaves):
        parameters, x, by_edge = pytree.tree_unflatten(leaves, structure)
        out = torch.func.functional_call(model, parameters, (edges, x, *by_edge))
        return torch.cat(tensors_in(out)).tanh()

    leaves = [leaf.detach().requires_grad_(leaf.is_floating_point()) for leaf in leaves]
    slopes = [
        torch.autograd.grad(run(*leaves).sum(), leaves[0], create_graph=flag)
        for flag in (False, True)
    ]
    torch.testing.assert_close(*slopes)
    assert torch.autograd.gradgradcheck(run, leaves, fast_mode=True)


@pytest.mark.parametrize("reducer", ["sum", "mean", "max", "min"])
@pytest.mark.parametrize("message", [fn.copy_u("x", "m"), fn.u_mul_e("x", "w", "m")], ids=str)
def test_messages_have_second_derivatives_also_with_weights_made_from_the_rows(message, reducer):
    g = awkward_graph()

    def run(x):
        g.ndata["x"], g.edata["w"] = x, x[g.edges()[0], :1].sin() + rows(g.num_edges(), 1)
        g.update_all(message, getattr(fn, reducer)("m", "h"))
        return g.ndata["h"].mul_(2).tanh()

    x = rows(10, 3).double().requires_grad_()
    slopes = [torch.autograd.grad(run(x).sum(), x, create_graph=flag) for flag in (False, True)]
    torch.testing.assert_close(*slopes)
    assert torch.autograd.gradgradcheck(run, x, fast_mode=True)


def test_a_feature_that_is_read_in_place_has_a_second_derivative_for_the_matrices():
    g = with_features(awkward_graph())
    conv, block = cs.nn.RelationalConv(g, 4, 2), block_of(g, [0, 3] * 150)

    def slopes(edges, x):
        loss = conv(edges, x).tanh().mean()
        return torch.autograd.grad(loss, list(conv.parameters()), create_graph=True)

    x = block_of(g, [0, 3] * 150).srcdata["x"]
    assert_same(
        lambda: slopes(block, "x"), lambda: slopes(block.tensors(), x), [*conv.parameters()]
    )
