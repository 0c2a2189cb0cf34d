"""The systems that are written here do the work that they are timed for."""

from collections import Counter

import numpy as np
import torch
from scipy.stats import chisquare

import cugraph_sampling as cs
from benchmarks.systems import plain_torch
from benchmarks.systems.floor import Floor
from benchmarks.workloads import generate


def test_plain_torch_draws_every_subset_equally_often():
    torch.manual_seed(0)
    places = plain_torch.distinct_picks(torch.full((5000,), 5), 3)[1].reshape(-1, 3)
    counts = Counter(map(frozenset, places.tolist()))
    assert [len(subset) for subset in counts] == [3] * 10
    assert chisquare(list(counts.values())).pvalue > 1e-3


def test_plain_torch_gives_renumbered_blocks_of_distinct_true_edges():
    work = generate("tiny")
    sampler = plain_torch.Sampler(work, "cpu")
    for seeds in torch.from_numpy(work.batches[:2]):
        before = {"author": seeds[:0], "paper": seeds}
        for (nodes, edges), fanout in zip(sampler.sample(seeds), work.fanouts, strict=True):
            for ntype, ids in nodes.items():
                assert len(ids.unique()) == len(ids)
                assert ids[: len(before[ntype])].equal(before[ntype])
            for triple, (u, v) in work.edges.items():
                sources, rows, ids = edges.get(triple, [seeds[:0]] * 3)
                frontier = before[triple[2]].numpy()
                assert len(ids.unique()) == len(ids)
                np.testing.assert_array_equal(nodes[triple[0]][sources], u[ids.numpy()])
                np.testing.assert_array_equal(frontier[rows.numpy()], v[ids.numpy()])
                wanted = np.bincount(v, minlength=10_000)[frontier].clip(max=fanout)
                np.testing.assert_array_equal(rows.bincount(minlength=len(frontier)), wanted)
            before = nodes


def test_the_floor_reads_the_edges_of_a_real_batch():
    work = generate("tiny")
    floor, seeds = Floor(work), work.batches[0]
    edges = floor.move(floor.picks_of(seeds), ahead=16, threads=2)
    sampler = cs.NeighborSampler(work.fanouts[::-1], random_state=0)
    blocks = sampler.sample(cs.heterograph(work.edges, work.counts), {"paper": seeds})[2]
    picked = [(t, b.edges[t].data[cs.EID].numpy()) for b in blocks[::-1] for t in work.edges]
    neighbors = np.concatenate([work.edges[triple][0][ids] for triple, ids in picked])
    np.testing.assert_array_equal(floor.outputs[1][:edges], neighbors)
    np.testing.assert_array_equal(floor.outputs[2][:edges], np.concatenate([p[1] for p in picked]))
