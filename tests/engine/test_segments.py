"""Every backend's batch has its picks in CSR form."""

import numpy as np
import pytest
import torch

import cugraph_sampling as cs
from cugraph_sampling.api.block import block_data
from tests.support.graphs import host, skewed_graph

SEEDS = {"a": [5, 0, 5, 1, 9], "b": [3, 0]}


def graph():
    g = skewed_graph(nodes=40, edges=600, types=5)
    for number, triple in enumerate(g.canonical_etypes):
        # Type 1 lies wholly in the future, so all its segments are empty.
        g.edges[triple].data["x"] = torch.arange(g.num_edges(triple)) % 9 + 1 + 99 * (number == 1)
    return g


def assert_segments_give_the_rows(block):
    picks = block_data(block).picks
    offsets, rows, indptr = map(host, picks.segments)
    assert np.repeat(rows, np.diff(indptr)).tolist() == host(picks.rows).tolist() != []
    assert indptr[offsets].tolist() == picks.offsets.tolist()
    assert all((np.diff(own) > 0).all() for own in np.split(rows, offsets[1:-1]))


def sampled(kind, call=None, **options):
    return lambda g, backend: kind([3, 2], backend=backend, **options).sample(
        g, SEEDS, **call or {}
    )[2]


MODES = {
    "uniform": sampled(cs.NeighborSampler),
    "in time": sampled(cs.NeighborSampler, {"seed_time": 4}, time="x"),
    "LABOR by chance": sampled(cs.LaborSampler, prob="x"),
    "the main call": lambda g, backend: cs.to_blocks(
        cs.uniform_neighbor_sample(g, SEEDS, [4, 3], edge_dir="in", backend=backend)
    ),
}


@pytest.mark.parametrize("mode", MODES)
def test_segments_describe_the_picks(backend, mode):
    blocks = MODES[mode](graph(), backend)
    # The main call's outer blocks join several hops, whose rows are in no order.
    for block in blocks[-1:] if mode == "the main call" else blocks:
        assert_segments_give_the_rows(block)


@pytest.mark.gpu
def test_batches_that_share_their_launches_have_segments_of_their_own():
    sampler = cs.NeighborSampler([2, {"r0": 0, "r1": 1, "r2": 2, "r3": 0, "r4": 3}])
    for *_, blocks in cs.DataLoader(graph().to("cuda"), {"a": range(20)}, sampler, batch_size=5):
        for block in blocks:
            assert block_data(block).picks.written_segments
            assert_segments_give_the_rows(block)


@pytest.mark.parametrize("aggregator", ["mean", "max"])
def test_a_layer_passes_over_a_type_whose_segments_are_all_empty(backend, aggregator):
    """That type's rows lie past the end of the rows of the type before it."""
    edges = {("a", "r0", "a"): ([0], [0]), ("a", "r1", "b"): ([0] * 9, range(9))}
    g, seeds = cs.heterograph(edges), {"a": [0], "b": range(9)}
    g.edata["t"] = {"r0": torch.tensor([1]), "r1": torch.full((9,), 99)}
    g.ndata["x"] = {name: torch.rand(g.num_nodes(name), 4) for name in g.ntypes}
    conv = cs.nn.RelationalConv(g, 4, 2, aggregator=aggregator)
    found, expected = (
        cs.NeighborSampler([2], time="t", backend=name).sample(g, seeds, seed_time=5)[2][0]
        for name in (backend, "numpy")
    )
    expected = conv(expected, "x")
    for name, rows in conv.to(found.device)(found, "x").items():
        torch.testing.assert_close(rows.cpu(), expected[name])
