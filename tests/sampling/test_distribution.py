"""Draws against their exact probabilities."""

from itertools import combinations

import numpy as np
import pytest

import cugraph_sampling as cs
from tests.support.graphs import fits, host, stars

PAIRS = {2**a + 2**b: n for n, (a, b) in enumerate(combinations(range(5), 2))}


def draw(g, seeds, fanouts, backend, **options):
    defaults = {"with_replacement": False, "fanout_per_type": True, "random_state": 3}
    return cs.uniform_neighbor_sample(
        g, seeds, fanouts, edge_dir="in", backend=backend, **defaults | options
    )


def pairs_in(ranks):
    """Which of the ten pairs each two picks from five edges are."""
    return np.array([PAIRS[mask] for mask in (2 ** host(ranks)).reshape(-1, 2).sum(1)])


def jointly_uniform(first, second):
    return fits(np.bincount(10 * first + second, minlength=100))


def test_all_pairs_are_equally_likely_and_independent_across_types_nodes_and_batches(compiled):
    g, hubs = stars(5, hubs=8000, types=2), {"hub": range(8000)}
    one, other = pairs_in(draw(g, hubs, [2], compiled).sources).reshape(2, -1)
    later = pairs_in(draw(g, hubs, [2], compiled, random_state=4).sources)[:8000]
    assert jointly_uniform(one, other)
    assert jointly_uniform(one, later)
    assert jointly_uniform(one[::2], one[1::2])


def test_draws_are_independent_across_hops_and_calls_of_a_sampler(compiled):
    g, sampler = stars(5, hubs=6000), cs.NeighborSampler([2, 2], random_state=1, backend=compiled)
    calls = [sampler.sample(g, {"hub": range(6000)})[2] for _ in range(2)]
    (outer, inner), (again, _) = [[pairs_in(b.edata[cs.EID].cpu() % 5) for b in c] for c in calls]
    assert jointly_uniform(outer, inner)
    assert jointly_uniform(outer, again)


def test_a_repeated_node_draws_anew(compiled):
    pairs = pairs_in(draw(stars(5), {"hub": [0] * 12_000}, [2], compiled).sources)
    assert jointly_uniform(pairs[::2], pairs[1::2])


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize(
    ("degree", "fanout"), [(40_000, 10), (40_000, 3000), (64, 60), (65, 64), (70, 65), (200, 25)]
)
def test_every_edge_is_drawn_equally_often(compiled, degree, fanout, replace):
    seeds = {"hub": [0] * (400_000 // fanout)}
    picks = host(draw(stars(degree), seeds, [fanout], compiled, with_replacement=replace).sources)
    counts = np.bincount(picks, minlength=degree)
    assert fits(counts.reshape(4, -1).sum(1) if degree == 40_000 else counts)
    if not replace:
        assert (np.diff(np.sort(picks.reshape(-1, fanout)), axis=1) > 0).all()
        # Where nearly all edges are taken, a bias shows in those left out.
        assert fits(len(seeds["hub"]) - counts) or 2 * fanout < degree


def test_a_pooled_fanout_draws_types_by_their_share(compiled):
    g = cs.heterograph({("n", "rare", "n"): ([1], [0]), ("n", "common", "n"): ([2] * 9, [0] * 9)})
    drawn = draw(g, [0] * 20_000, [1], compiled, fanout_per_type=False)
    assert fits(np.bincount(host(drawn.edge_id + 9 * drawn.edge_type)))
    assert len(drawn) == 20_000
