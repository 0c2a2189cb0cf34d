"""A GPU batch that replays an earlier one's launches equals the CPU's."""

import numpy as np
import pytest
import torch

import cugraph_sampling as cs
from tests.support.graphs import contents, skewed_graph

pytestmark = pytest.mark.gpu


def weighted_graph(types):
    g = skewed_graph(nodes=200, edges=3000, types=types)
    for triple in g.canonical_etypes:
        g.edges[triple].data["w"] = torch.arange(g.num_edges(triple)) % 5
    return g


def both(kind, fanouts, **options):
    return [kind(fanouts, random_state=0, backend=name, **options) for name in ("cuda", "cpu")]


@pytest.mark.parametrize("types", [1, 5])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (cs.NeighborSampler, {}),
        (cs.NeighborSampler, {"prob": "w", "replace": True}),
        (cs.LaborSampler, {"layer_dependency": True}),
    ],
    ids=["uniform", "weighted", "LABOR"],
)
def test_replayed_batches_wait_once_and_keep_their_own_results(work, types, kind, options):
    g, (on_gpu, on_cpu) = weighted_graph(types), both(kind, [2, 3], **options)
    batches, waits = [], []
    seeds = [{"a": np.arange(first, first + count)} for first, count in [(0, 32), (0, 30), (1, 29)]]
    for own in seeds:
        work.clear()
        batches.append(on_gpu.sample(g, own)[2])
        waits.append(work.read_backs)
    assert waits[-1] == 1
    assert list(map(contents, batches)) == [contents(on_cpu.sample(g, own)[2]) for own in seeds]


@pytest.mark.parametrize("fanouts", [[-1, -1], [-1, 1], [1, -1]], ids=str)
def test_a_batch_that_outgrows_the_recording_is_sampled_whole(fanouts):
    """Node 0 is a hub, node 1 its one-edge neighbor, and the other seeds have no edge."""
    g = cs.graph(([*range(10, 1000), 0], [0] * 990 + [1]))
    on_gpu, on_cpu = both(cs.NeighborSampler, fanouts)
    for seed in 5, 5, 1, 5, 0, 0, 1:
        assert contents(on_gpu.sample(g, [seed])[2]) == contents(on_cpu.sample(g, [seed])[2])


def test_a_recording_follows_a_change_of_weights():
    g, (on_gpu, on_cpu) = weighted_graph(2), both(cs.NeighborSampler, [2, 2], prob="w")
    for turn in range(5):
        g.edges["r0"].data["w"][turn::3] = turn % 2
        for _ in range(2):
            assert contents(on_gpu.sample(g, {"a": range(20)})[2]) == contents(
                on_cpu.sample(g, {"a": range(20)})[2]
            )
