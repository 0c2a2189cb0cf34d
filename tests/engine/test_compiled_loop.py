"""The CPU's one call for all hops gives the reference's batch in every mode, on any threads."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import cugraph_sampling as cs
from cugraph_sampling.api.graph import data_of
from cugraph_sampling.core import devices, memory
from cugraph_sampling.core.errors import TooLargeError
from cugraph_sampling.engine.backends.cpu import hops, workspace
from cugraph_sampling.engine.plan import Plan, Settings
from cugraph_sampling.engine.rules import EdgeValues, NextFrontier
from cugraph_sampling.engine.seeds import parse_seeds
from tests.support.graphs import skewed_graph

SEEDS = {"a": [5, 0, 5, 1, 9, 5], "b": [3, 0, 3]}


def columns(batch):
    for layer in batch.layers:
        picks = layer.picks
        yield from (picks.offsets, picks.rows, picks.neighbors, picks.edge_ids, picks.owners)
        for nodes in filter(None, (layer.frontier, layer.reached)):
            yield from (nodes.ids, nodes.offsets, nodes.owners)
    if batch.layers[0].reached:
        yield from batch.merged()


def as_lists(batch):
    return [x.tolist() if isinstance(x, np.ndarray) else x for x in columns(batch)]


def sample(g, seeds, settings, times=None):
    graph = data_of(g).snapshot
    values = None if times is None else EdgeValues(len(g.etypes), times=times)
    plan, seeds = Plan(graph, settings, values), parse_seeds(graph, seeds)
    rule = plan.rule
    if values:
        rule = replace(rule, latest=np.arange(len(seeds.nodes.ids)) * 7 % 23 - 1)
    return as_lists(plan.run(seeds, 2**63 + 5, rule))


@pytest.mark.parametrize("next_frontier", NextFrontier)
@pytest.mark.parametrize("count", [1, 2, hops.CROWD])
def test_every_mode_equals_the_reference(threads, monkeypatch, next_frontier, count):
    threads(count)
    monkeypatch.setattr(hops.HopKernel, "run", counted := Counted(hops.HopKernel.run))
    g = skewed_graph(nodes=40, edges=900, types=5)
    merges = next_frontier >= NextFrontier.ALL_NODES
    modes = list(itertools.product(["shared", "private", "timed", "pooled"], [False, True]))
    for mode, redraws in modes:
        settings = Settings(
            (3, 2, 1),
            replace=redraws,
            next_frontier=next_frontier,
            per_type=mode != "pooled",
            disjoint=mode in ("private", "timed"),
            merges=merges,
        )
        times = np.arange(g.num_edges()) % 20 if mode == "timed" else None
        expected = sample(g, SEEDS, settings._replace(backend="numpy"), times)
        assert sample(g, SEEDS, settings._replace(backend="cpu"), times) == expected, mode
    assert counted.calls == len(modes)


class Counted:
    def __init__(self, method):
        self.method, self.calls = method, 0

    def __get__(self, instance, owner):
        self.calls += 1
        return self.method.__get__(instance, owner)


@pytest.mark.parametrize("disjoint", [False, True])
@pytest.mark.parametrize("next_frontier", NextFrontier)
def test_many_chunks_do_not_depend_on_the_threads(threads, monkeypatch, next_frontier, disjoint):
    """A hop here has several blocks of rows, chunks of picks and shares of seeds."""
    monkeypatch.setattr(memory, "IDS_PER_THREAD", 1000)
    g = skewed_graph(nodes=3000, edges=60_000, types=3)
    seeds = {"a": np.arange(700) % 650, "b": np.arange(600)}
    merges = next_frontier >= NextFrontier.ALL_NODES
    settings = Settings((6, 2), next_frontier=next_frontier, disjoint=disjoint, merges=merges)
    expected = sample(g, seeds, settings._replace(backend="numpy"))
    assert max(len(column) for column in expected if type(column) is list) > 8192
    for count in 1, 3, hops.CROWD + 1:
        threads(count)
        assert sample(g, seeds, settings._replace(backend="cpu")) == expected


@pytest.mark.parametrize("fanout", [70, 2000])
def test_a_large_pooled_fanout_equals_the_reference(fanout):
    g = skewed_graph(nodes=10, edges=3000, types=4)
    found, expected = (
        cs.uniform_neighbor_sample(g, SEEDS, [fanout], False, random_state=1, backend=name)
        for name in ("cpu", "numpy")
    )
    assert len(found) > 200
    assert found.to_frame().equals(expected.to_frame())


def test_a_private_subgraph_whose_hash_table_cannot_fit_is_refused(monkeypatch):
    edges = 17_000
    g = cs.graph((np.arange(edges), np.zeros(edges, np.int64)))
    shared, private = (cs.NeighborSampler([-1], disjoint=x, backend="cpu") for x in (False, True))
    shared.sample(g, [1])  # builds the adjacency
    monkeypatch.setattr(workspace, "idle", [])
    monkeypatch.setattr(devices, "ALWAYS_FITS", 0)
    monkeypatch.setattr(type(devices.HOST), "free_bytes", lambda host: 100 * edges)
    assert shared.sample(g, [0])[2][0].num_edges() == edges
    with pytest.raises(TooLargeError, match="fewer seeds"):
        private.sample(g, [0])


def test_the_edges_up_to_each_time_are_found_exactly():
    """Runs of every length up to 40, with ties, against every cut."""
    lengths = np.arange(1, 41)
    nodes = np.repeat(np.arange(40), lengths)
    g = cs.graph((nodes, nodes))
    g.edata["t"] = times = np.concatenate([np.arange(size) * 2 // 3 for size in lengths])
    seeds, cuts = np.repeat(np.arange(40), 29), np.tile(np.arange(-1, 28), 40)
    block = cs.NeighborSampler([-1], time="t").sample(g, seeds, seed_time=cuts)[2][0]
    pairs = zip(seeds, cuts, strict=True)
    assert block.in_degrees().tolist() == [(times[nodes == v] <= t).sum() for v, t in pairs]
