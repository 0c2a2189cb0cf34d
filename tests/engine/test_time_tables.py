"""A table of times is the same whether or not the rows were in the order of time."""

import numpy as np
import pytest
import torch

import cugraph_sampling as cs
from cugraph_sampling.api.graph import data_of
from cugraph_sampling.engine.backends.cpu import build
from cugraph_sampling.engine.plan import compiled_backend
from cugraph_sampling.engine.rules import Names
from cugraph_sampling.planning.edge_values import edge_values
from cugraph_sampling_kernels.records import EDGE, NEIGHBOR, RUN_START

NODES, EDGES = 40, 400


def times_in_order(rng):
    return np.sort(rng.integers(-50, 50, EDGES))


def a_few_late_rows(rng):
    return times_in_order(rng) - 30 * (rng.random(EDGES) < 0.05)


def shuffled_times(rng):
    return rng.integers(-50, 50, EDGES)


def equal_times(_):
    return np.zeros(EDGES, np.int64)


@pytest.mark.parametrize("mask", [None, "kept"])
@pytest.mark.parametrize("first", [times_in_order, a_few_late_rows, shuffled_times])
@pytest.mark.parametrize("second", [times_in_order, equal_times])
def test_runs_are_in_the_order_of_time_and_id(threads, monkeypatch, first, second, mask):
    threads(2)
    monkeypatch.setattr(build, "RUNS_AT_ONCE", 2)
    rng = np.random.default_rng(0)
    sources, destinations = rng.integers(0, NODES, (2, EDGES))
    g = cs.graph((sources, destinations), NODES)
    for make_times, share in (first, 0.9), (second, 1):
        times, kept = make_times(rng), rng.random(EDGES) < (share if mask else 1)
        g.edata["t"], g.edata["kept"] = torch.from_numpy(times), torch.from_numpy(kept)
        values = edge_values(data_of(g), Names(mask=mask, time="t"), "in")[0]
        table = compiled_backend(data_of(g).snapshot).table("in", values)

        entries, starts = table.adjacency.entries, table.adjacency.runs[:, RUN_START]
        stops = table.adjacency.run_stops if mask else starts[1:]
        eligible = np.concatenate(list(map(np.arange, starts, stops)))
        expected = np.lexsort((times, destinations))
        expected = expected[kept[expected]]
        np.testing.assert_equal(entries[eligible, EDGE], expected)
        np.testing.assert_equal(entries[eligible, NEIGHBOR], sources[expected])
        np.testing.assert_equal(table.times[eligible], times[expected])
