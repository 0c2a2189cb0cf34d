"""Arrays that torch cannot view, and tensors that NumPy and CuPy cannot, keep their values."""

import numpy as np
import pytest
import torch

import cugraph_sampling as cs
import cugraph_sampling.function as fn
from cugraph_sampling.core.devices import device_named, to_host
from cugraph_sampling.core.ids import as_array
from cugraph_sampling.graphs.features.tensors import to_tensor

VALUES = np.arange(6, dtype=np.float32).reshape(3, 2)


def field_of_records(put):
    records = np.zeros(3, [("flag", "i1"), ("x", "f4", 2)])
    records["x"] = VALUES
    return records["x"]


LAYOUTS = {
    "reversed rows": lambda put: put(VALUES[::-1].copy())[::-1],
    "reversed columns": lambda put: put(VALUES[:, ::-1].copy())[:, ::-1],
    "a field of records": field_of_records,
    "big-endian": lambda put: VALUES.astype(">f4"),
}


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture(params=LAYOUTS)
def g(request, device):
    ring = cs.graph(([0, 1, 2], [1, 2, 0])).to(device)
    ring.ndata["x"] = LAYOUTS[request.param](device_named(device).put)
    return ring


def test_the_feature_comes_back_as_the_array_that_it_is(g):
    assert not isinstance(g.ndata["x"], torch.Tensor)
    assert to_host(g.ndata["x"]).tolist() == VALUES.tolist()


def test_the_feature_moves_to_the_host(g):
    moved = g.to("cpu").ndata["x"]
    assert np.asarray(moved).tolist() == VALUES.tolist()


def test_messages_read_the_feature(g):
    g.update_all(fn.copy_u("x", "m"), fn.sum("m", "out"))
    assert g.ndata["out"].tolist() == VALUES[[2, 0, 1]].tolist()


def test_a_block_and_a_layer_read_the_feature(g, device):
    (block,) = cs.NeighborSampler([-1]).sample(g, [1])[2]
    layer = cs.nn.RelationalConv(g, 2, 2).to(device)
    by_name = layer(block, "x")
    assert block.srcdata["x"].tolist() == VALUES[[1, 0]].tolist()
    torch.testing.assert_close(by_name, layer(block, torch.tensor(VALUES[[1, 0]], device=device)))


def test_the_feature_grows_by_a_tensor(g, device):
    grown = cs.add_nodes(g, 1, {"x": torch.ones(1, 2, device=device)})
    assert grown.ndata["x"].tolist() == [*VALUES.tolist(), [1, 1]]


def test_pyg_gets_the_feature(g):
    pytest.importorskip("torch_geometric")
    from cugraph_sampling.interop.pyg import NeighborLoader

    (batch,) = NeighborLoader(g, [-1], input_nodes=torch.tensor([1]))
    assert batch.x.tolist() == VALUES[[1, 0]].tolist()


def test_reversed_walks_are_packed(device):
    put = device_named(device).put
    traces, types = put(np.array([[-1, 4, 3]]))[:, ::-1], put(np.array([2, 1, 0]))[::-1]
    nodes, own_types, _, _ = cs.sampling.pack_traces(traces, types)
    assert (nodes.tolist(), own_types.tolist()) == ([3, 4], [0, 1])


def test_no_reversed_device_array_reaches_dlpack(cuda):
    assert to_tensor(device_named(cuda).put(np.arange(3))[::-1]).tolist() == [2, 1, 0]


def test_a_tensor_with_a_pending_sign_is_read_with_it(device):
    negated = torch.tensor([-1j, -2j], device=device).conj().imag
    assert negated.is_neg()
    assert to_host(as_array(negated)).tolist() == [1, 2]


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float8_e4m3fn], ids=str)
def test_a_float_that_numpy_lacks_is_widened(device, dtype):
    narrow = torch.tensor([0.5, 3], device=device).to(dtype)
    assert to_host(as_array(narrow)).tolist() == [0.5, 3]
