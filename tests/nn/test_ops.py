"""`ops`, against the same arithmetic written out. The peers' tests compare all names with DGL."""

import pytest
import torch

import cugraph_sampling as cs
from tests.support.graphs import graph_g
from tests.support.messages import assert_same, plain_cases, rows


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("as_tensors", [False, True])
def test_messages_and_their_reductions_take_tensors(device, as_tensors):
    block = plain_cases()["block"]
    (u, v), count = block.edges(), block.num_dst_nodes()
    x, y, w = rows(block.num_src_nodes(), 3), rows(count, 3), 2 + rows(len(u), 1).tanh()
    g = block.to(device).tensors() if as_tensors else block.to(device)

    def ours():
        a, b, c = (values.to(device) for values in (x, y, w))
        found = cs.ops.u_dot_v(g, a, b), cs.ops.e_sub_v(g, c, b), cs.ops.copy_u(g, a)
        found += cs.ops.u_div_e_sum(g, a, c), cs.ops.u_add_e_max(g, a, c), cs.ops.copy_e_mean(g, c)
        return [out.cpu() for out in (*found, cs.nn.edge_softmax(g, c))]

    def reduced(messages, how):
        zeros, places = torch.zeros(count, messages.shape[1]), v[:, None].expand_as(messages)
        return zeros.scatter_reduce(0, places, messages, how, include_self=False)

    def plain():
        found = (x[u] * y[v]).sum(1, keepdim=True), w - y[v], x[u]
        found += reduced(x[u] / w, "sum"), reduced(x[u] + w, "amax"), reduced(w, "mean")
        return [*found, w.exp() / reduced(w.exp(), "sum")[v]]

    assert_same(ours, plain, [x, y, w])


def test_segments_and_products_by_type():
    x, matrices, lengths = rows(7, 3), rows(4, 3, 2), torch.tensor([2, 0, 4, 1])
    parts, types = x.split(lengths.tolist()), torch.tensor([3, 0, 3, 1, 1, 0, 3])
    sums, shares = cs.ops.segment_reduce(lengths, x), cs.ops.segment_softmax(lengths, x)
    torch.testing.assert_close(sums, torch.stack([part.sum(0) for part in parts]))
    torch.testing.assert_close(shares, torch.cat([part.softmax(0) for part in parts]))
    products = cs.ops.segment_mm(x, matrices, lengths), cs.ops.gather_mm(x, matrices, idx_b=types)
    torch.testing.assert_close(products[0], torch.cat(list(map(torch.mm, parts, matrices))))
    torch.testing.assert_close(products[1], (x[:, None] @ matrices[types])[:, 0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g, x: cs.ops.copy_u_sum(g, x[:2]), "each source node: 6"),
        (lambda g, x: cs.ops.u_add_v(g, x, torch.ones(6, 3)), "broadcast"),
        (lambda g, x: cs.ops.gspmm(g, "dot", "sum", x, x), "'dot' is not known"),
        (lambda g, x: cs.ops.segment_reduce(torch.tensor([2, 3]), x), "add up to 5, for 6 rows"),
        (lambda g, x: cs.ops.gather_mm(x, torch.ones(2, 2, 1), idx_b=torch.arange(6)), "0 to 1"),
    ],
)
def test_a_wrong_call_names_the_remedy(call, message):
    with pytest.raises(cs.SamplingError, match=message):
        call(graph_g(), torch.ones(6, 2))
