"""Random graphs and option mixes: equal bits on all backends, and the stated rules."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cugraph_sampling as cs
from cugraph_sampling.api.graph import data_of
from tests.support.graphs import (
    contents,
    edges_of,
    fanouts_of,
    graphs,
    rows_of,
    seeds_of,
    skewed_graph,
    stars,
)

DIRECTIONS = st.sampled_from(["in", "out"])
OPTIONS = st.fixed_dictionaries(
    {
        "with_replacement": st.booleans(),
        "fanout_per_type": st.booleans(),
        "deduplicate_sources": st.booleans(),
        "edge_dir": DIRECTIONS,
        "random_state": st.integers(0, 2**70),
    }
)
CALLS = graphs().flatmap(lambda g: st.tuples(st.just(g), seeds_of(g), fanouts_of(g)))


def main_call(call, options, backend):
    sample = cs.uniform_neighbor_sample(*call, **options, backend=backend)
    return rows_of(sample), contents(cs.to_blocks(sample))


def sampler_call(call, backend, **options):
    g, seeds, fanouts = call
    sampler = cs.NeighborSampler(fanouts, random_state=5, backend=backend, **options)
    return contents(sampler.sample(g, seeds)[2])


@given(CALLS, OPTIONS)
def test_the_main_call_equals_the_reference(compiled, call, options):
    assert main_call(call, options, compiled) == main_call(call, options, "numpy")


@given(CALLS, DIRECTIONS, st.booleans())
def test_the_sampler_equals_the_reference(compiled, call, edge_dir, replace):
    options = {"edge_dir": edge_dir, "replace": replace}
    assert sampler_call(call, compiled, **options) == sampler_call(call, "numpy", **options)


@given(CALLS, OPTIONS)
def test_64_bit_storage_gives_the_same_bits(compiled, wide_ids, call, options):
    assert data_of(call[0]).snapshot.sources.itemsize == 8
    assert main_call(call, options, compiled) == main_call(call, options, "numpy")


@pytest.mark.parametrize("fanout", [5, 64, 65, 150])
def test_large_degrees_and_fanouts_equal_the_reference(compiled, fanout):
    call = stars(160, hubs=2), {"hub": [1, 0, 1]}, [fanout]
    assert sampler_call(call, compiled) == sampler_call(call, "numpy")


@pytest.mark.parametrize("count", [1, 2, 5])
def test_batches_of_many_chunks_equal_the_reference_at_any_thread_count(compiled, threads, count):
    threads(count)
    call = skewed_graph(), {"a": range(0, 600, 3), "b": [0, 7, 7]}, [3, -1]
    assert sampler_call(call, compiled) == sampler_call(call, "numpy")
    call, options = (*call[:2], [70, 2]), {"random_state": 1, "with_replacement": False}
    assert main_call(call, options, compiled) == main_call(call, options, "numpy")


@given(CALLS, OPTIONS)
def test_each_hop_takes_the_stated_number_of_real_edges(call, options):
    g, seeds, fanouts = call
    rows = rows_of(cs.uniform_neighbor_sample(*call, **options))
    triples, edges = g.canonical_etypes, [edges_of(g, t) for t in g.canonical_etypes]
    own, other = (0, 1) if options["edge_dir"] == "out" else (1, 0)
    assert all(edges[t][e] == (u, v) for u, v, t, e, _ in rows)

    frontier = Counter((ntype, node) for ntype, nodes in seeds.items() for node in nodes)
    for hop, fanout in enumerate(fanouts):
        pooled = isinstance(fanout, int) and not options["fanout_per_type"]

        def run_of(ends, t, pooled=pooled):
            return (triples[t][2 * own], ends[own]), None if pooled else t

        degrees = Counter(run_of(ends, t) for t in range(len(triples)) for ends in edges[t])
        expected = Counter()
        for (node, t), degree in degrees.items():
            k = fanout if isinstance(fanout, int) else fanout[triples[t]]
            take = degree if k < 0 else k if options["with_replacement"] else min(k, degree)
            expected[node, t] = take * frontier[node]
        drawn = [row for row in rows if row[4] == hop]
        assert Counter(run_of(row, row[2]) for row in drawn) == +expected
        if not options["with_replacement"]:
            assert all(n <= frontier[run_of(r, r[2])[0]] for r, n in Counter(drawn).items())
        reached = [(triples[row[2]][2 * other], row[other]) for row in drawn]
        frontier = Counter(set(reached) if options["deduplicate_sources"] else reached)


@given(CALLS, OPTIONS, st.booleans())
def test_blocks_chain_and_hold_real_edges(call, options, by_sampler):
    g, seeds, _ = call
    if by_sampler:
        blocks = sampler_call(call, "cpu", edge_dir=options["edge_dir"])
    else:
        blocks = main_call(call, options, "cpu")[1]
    assert blocks[-1][1] == {t: seeds[t] for t in g.ntypes}
    assert [block[1] for block in blocks[:-1]] == [block[0] for block in blocks[1:]]
    turn = -1 if options["edge_dir"] == "out" else 1
    for sources, destinations, edges in blocks:
        for t, nodes in sources.items():
            new = nodes[len(seeds[t]) :]
            assert nodes[: len(destinations[t])] == destinations[t]
            assert len(set(new) - set(seeds[t])) == len(new)
        for triple, (pairs, ids) in edges.items():
            real = edges_of(g, triple[::turn])
            named = [(sources[triple[0]][u], destinations[triple[2]][v]) for u, v in pairs]
            assert named == [real[e][::turn] for e in ids]


@given(CALLS, OPTIONS)
def test_with_every_edge_the_main_call_gives_the_samplers_blocks(call, options):
    call = *call[:2], [-1] * len(call[2])

    def unordered(blocks):
        return [
            (
                {t: sorted(nodes) for t, nodes in sources.items()},
                {t: sorted(ids) for t, (_, ids) in edges.items()},
            )
            for sources, _, edges in blocks
        ]

    expected = sampler_call(call, "cpu", edge_dir=options["edge_dir"])
    assert unordered(main_call(call, options, "cpu")[1]) == unordered(expected)
