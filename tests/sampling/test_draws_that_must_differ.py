"""Rules that once favored some edges, or took time without bound."""

from itertools import combinations, permutations

import numpy as np
import pytest
import torch
from numba.core.caching import FunctionCache
from torch_geometric.data import Data

import cugraph_sampling as cs
from cugraph_sampling.interop.pyg import NeighborLoader
from cugraph_sampling_kernels.cpu import compiler
from tests.support.graphs import contents, fits, stars


def picks(g, seeds, sampler, etype=None, **call):
    return sampler.sample(g, seeds, **call)[2][0].edges[etype].data[cs.EID].cpu().numpy()


def test_the_latest_edges_of_a_type_without_times_are_drawn_uniformly(backend):
    g = stars(5, types=2)
    g.edges[0].data["t"] = torch.tensor([3, 9, 1, 2, 0])
    options = {"time": "t", "temporal_strategy": "last", "random_state": 0, "backend": backend}
    timed, timeless = (
        picks(
            g, {"hub": [0] * 500}, cs.NeighborSampler([1], timeless=[1], **options), t, seed_time=5
        )
        for t in (0, 1)
    )
    assert set(timed) == {0}
    assert fits(np.bincount(timeless, minlength=5))


@pytest.mark.parametrize("options", [{}, {"time": "t", "window": 5}, {"mask": "t"}], ids=str)
def test_labor_draws_parallel_edges_as_often_as_others(backend, options):
    """Each hub has neighbors of its own, so their numbers are independent."""
    hubs = np.repeat(np.arange(600), 5)
    g = cs.graph((600 + 2 * hubs + np.tile([0, 0, 0, 1, 0], 600), hubs))
    g.edata["t"] = torch.tensor([0, 8, 7, 9, 9]).repeat(600)
    call = {"seed_time": 10} if "time" in options else {}
    ours, reference = (
        picks(g, range(600), cs.LaborSampler([1], random_state=0, backend=name, **options), **call)
        for name in (backend, "numpy")
    )
    assert ours.tolist() == reference.tolist()
    counts = np.bincount(ours % 5, minlength=5)
    assert fits(counts[bool(options) :])
    assert counts[: bool(options)].sum() == 0


def skewed_star(weights):
    g = cs.graph((np.arange(len(weights)) + 1, np.zeros(len(weights), int)))
    g.edata["w"] = np.array(weights, float)
    return g


def test_picks_that_share_a_scan_are_successive_draws(compiled):
    small = [5, 3, 1, 1]
    sampler = cs.NeighborSampler([3], prob="w", random_state=0, backend=compiled)
    drawn = np.sort(picks(skewed_star([*small, 1e15]), [0] * 20_000, sampler).reshape(-1, 3))
    pairs = list(combinations(range(4), 2))
    chances = [
        sum(small[a] / 10 * small[b] / (10 - small[a]) for a, b in permutations(pair))
        for pair in pairs
    ]
    assert (drawn[:, 2] == 4).all()
    assert fits([(drawn[:, :2] == pair).all(1).sum() for pair in pairs], chances)


@pytest.mark.parametrize("fanout", [2, 9, 100])
@pytest.mark.parametrize("replace", [False, True])
def test_a_shared_scan_equals_the_reference(compiled, fanout, replace):
    g = skewed_star([1, *(1e-12 * 0.9 ** np.arange(150))])
    ours, reference = (
        cs.NeighborSampler(
            [fanout], prob="w", replace=replace, random_state=0, backend=name
        ).sample(g, [0, 0, 0], [0, 7] if replace else [7])
        for name in (compiled, "numpy")
    )
    assert contents(ours[2]) == contents(reference[2])


def test_a_skewed_hub_gives_distinct_edges_from_all_over(compiled):
    sampler = cs.NeighborSampler([1000], prob="w", random_state=0, backend=compiled)
    drawn = picks(skewed_star([1] + [1e-12] * 499_999), [0], sampler)
    assert len(set(drawn)) == 1000
    assert 0 in drawn
    assert fits(np.bincount(drawn // 50_000))


@pytest.mark.parametrize("seeds", [[0], [0, 0]])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_thousand_hops_take_a_whole_component(device, seeds):
    ring = torch.stack([torch.arange(40), torch.arange(40).roll(1)])
    data = Data(edge_index=ring.to(device), num_nodes=50)
    (batch,) = NeighborLoader(data, [-1] * 1024, torch.tensor(seeds), batch_size=2)
    assert batch.n_id.tolist() == [*seeds, *range(1, 40)]
    assert batch.num_sampled_edges == [len(seeds)] + [1] * 39 + [0] * 984


def test_kernels_run_on_a_numba_without_the_private_names_of_its_cache(monkeypatch):
    monkeypatch.setattr(compiler, "_PRIVATE_NAMES", ("_a_name_that_is_gone",))

    def double(value):
        return 2 * value

    kernel = compiler.kernel(double)
    assert (kernel(21), type(kernel._cache)) == (42, FunctionCache)
