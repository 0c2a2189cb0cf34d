"""Blocks with every awkward case, and comparisons of outputs and gradients."""

import numpy as np
import torch

import cugraph_sampling as cs

TRIPLES = [("a", "loop", "a"), ("a", "none", "b"), ("a", "toward", "b"), ("b", "back", "a")]


def awkward_graph():
    """It has parallel edges, loops, and nodes 8 and 9 without in-edges."""
    u, v = np.random.default_rng(0).integers(0, [[10], [8]], (2, 40))
    return cs.graph((np.r_[u, u[:5], 3], np.r_[v, v[:5], 3]), num_nodes=10)


def awkward_typed_graph():
    """As `awkward_graph`, and the type "none" has no edges."""
    rng, counts = np.random.default_rng(1), {"a": 9, "b": 6}
    edges = {
        (u, name, v): rng.integers(0, [[counts[u]], [counts[v] - 1]], (2, 25 * (name != "none")))
        for u, name, v in TRIPLES
    }
    return cs.heterograph(edges, counts)


def block_of(g, seeds, fanout=4, **options):
    return cs.NeighborSampler([fanout], random_state=0, **options).sample(g, seeds)[2][0]


def plain_cases():
    g = awkward_graph()
    return {"graph": g, "block": block_of(g, [0, 9, 0, 3, 5]), "no edges": block_of(g, [8, 9])}


def typed_cases():
    g = awkward_typed_graph()
    return {
        "graph": g,
        "block": block_of(g, {"a": [0, 8, 0, 2], "b": [5, 1, 1]}),
        "one type of seeds": block_of(g, {"b": [0, 1]}),
    }


def rows(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


def tensors_in(value):
    if isinstance(value, dict):
        return [tensor for key in sorted(value) for tensor in tensors_in(value[key])]
    return (
        [t for part in value for t in tensors_in(part)]
        if isinstance(value, tuple | list)
        else [value]
    )


def with_gradients(function, inputs):
    """Return the outputs, and the gradient of a fixed mix of them for each of `inputs`."""
    inputs = [tensor.requires_grad_() for tensor in tensors_in(inputs)]
    outputs = tensors_in(function())
    loss = sum((out * rows(out.numel(), seed=7).view(out.shape).to(out)).sum() for out in outputs)
    found = (
        torch.autograd.grad(loss, inputs, allow_unused=True)
        if loss.requires_grad
        else [None] * len(inputs)
    )
    return outputs, [
        torch.zeros_like(x) if g is None else g for x, g in zip(inputs, found, strict=True)
    ]


def assert_same(one, other, inputs):
    torch.testing.assert_close(
        with_gradients(one, inputs), with_gradients(other, inputs), atol=1e-5, rtol=1e-5
    )
