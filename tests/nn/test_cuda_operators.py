"""Messages and layers avoid what torch lacks on CUDA, for a type or in deterministic mode."""

import pytest
import torch
from torch.nn.functional import embedding_bag

import cugraph_sampling as cs
import cugraph_sampling.function as fn
from tests.support.messages import awkward_graph, block_of, rows, with_gradients

TYPES = [torch.float32, torch.float16, torch.bfloat16]
MESSAGES = {
    "copy_u": fn.copy_u("x", "m"),
    "copy_e": fn.copy_e("w", "m"),
    "u_mul_e": fn.u_mul_e("x", "w", "m"),
    "u_add_v": fn.u_add_v("x", "x", "m"),
}
LAYERS = {
    **{
        f"SAGEConv {kind}": lambda g, kind=kind: cs.nn.SAGEConv(4, 3, kind)
        for kind in ("mean", "gcn", "pool", "lstm")
    },
    **{
        f"RelationalConv {kind}": lambda g, kind=kind: cs.nn.RelationalConv(
            g, 4, 3, aggregator=kind
        )
        for kind in ("mean", "sum", "max")
    },
    "GraphConv": lambda g: cs.nn.GraphConv(4, 3, allow_zero_in_degree=True),
    "GATConv": lambda g: cs.nn.GATConv(4, 3, 2, allow_zero_in_degree=True),
    "RelGraphConv": lambda g: cs.nn.RelGraphConv(4, 3, 2, "basis", 2),
}


@pytest.fixture
def deterministic(monkeypatch):
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # older releases of torch ask for it
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


def assert_as_on_the_cpu(run, cuda, dtype):
    slack = 16 * torch.finfo(dtype).eps  # the two devices may add in different orders
    torch.testing.assert_close(run(cuda), run("cpu"), check_device=False, rtol=slack, atol=slack)


@pytest.mark.parametrize("dtype", TYPES, ids=str)
@pytest.mark.parametrize("reducer", ["sum", "mean", "max", "min"])
@pytest.mark.parametrize("message", MESSAGES)
def test_messages_train_in_deterministic_mode(cuda, deterministic, message, reducer, dtype):
    def run(device):
        g = awkward_graph().to(device)
        x = g.ndata["x"] = rows(g.num_nodes(), 4).to(device, dtype)
        w = g.edata["w"] = rows(g.num_edges(), 1).to(device, dtype)

        def reduced():
            g.update_all(MESSAGES[message], getattr(fn, reducer)("m", "out"))
            return g.ndata["out"]

        return with_gradients(reduced, [x, w])

    assert_as_on_the_cpu(run, cuda, dtype)


@pytest.mark.parametrize("dtype", TYPES, ids=str)
@pytest.mark.parametrize("name", LAYERS)
def test_layers_train_in_deterministic_mode(cuda, deterministic, name, dtype):
    def run(device):
        g = awkward_graph().to(device)
        torch.manual_seed(0)
        layer = LAYERS[name](g).to(device, dtype)
        x = rows(g.num_nodes(), 4).to(device, dtype)
        types = [torch.arange(g.num_edges(), device=device) % 2] if name == "RelGraphConv" else []
        return with_gradients(lambda: layer(g, x, *types), [x, *layer.parameters()])

    assert_as_on_the_cpu(run, cuda, dtype)


def test_the_maximum_of_a_learnable_bfloat16_feature_has_its_exact_gradient(backend):
    """Node 0 wins 1,024 times, and a sum of ones in bfloat16 would stall at 256."""
    device, targets = "cuda" if backend == "cuda" else "cpu", torch.arange(2, 1026)
    g = cs.graph((torch.arange(2).repeat(1024), targets.repeat_interleave(2))).to(device)
    x = torch.zeros(1026, 1, dtype=torch.bfloat16)
    x[0] = 1
    x = g.ndata["x"] = x.to(device).requires_grad_()
    layer = cs.nn.RelationalConv(g, 1, 1, aggregator="max").to(device, torch.bfloat16)
    for parameter in layer.parameters():
        torch.nn.init.ones_(parameter)

    layer(block_of(g, targets, backend=backend), "x").sum().backward()

    assert x.grad[:2].tolist() == [[1024], [0]]


def gradient_of_torchs_maximum(dtype):
    table = torch.ones(2, 2, dtype=dtype, device="cuda", requires_grad=True)
    members = torch.tensor([[0, 1]], device="cuda")
    embedding_bag(members, table, mode="max").sum().backward()


def test_the_emulator_refuses_the_types_that_cuda_lacks(emulated):
    gradient_of_torchs_maximum(torch.float16)
    with pytest.raises(NotImplementedError, match="bfloat16"):
        gradient_of_torchs_maximum(torch.bfloat16)
    integers = torch.zeros(2, 2, dtype=torch.int64, device="cuda")
    with pytest.raises(NotImplementedError, match="int64"):
        integers @ integers
    with pytest.raises(NotImplementedError, match="bool"):
        integers.bool().scatter_reduce_(0, integers, integers.bool(), "amax")


def test_the_emulator_refuses_what_is_not_deterministic_on_cuda(emulated, deterministic):
    with pytest.raises(RuntimeError, match="deterministic"):
        gradient_of_torchs_maximum(torch.float32)
    with pytest.raises(RuntimeError, match="deterministic"):
        torch.ones(2, device="cuda").cumsum(0)
