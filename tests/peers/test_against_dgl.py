"""Run by `make test-peers`, beside the real DGL."""

import dgl
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import cugraph_sampling as cs
from tests.support.graphs import edges_of, graphs, seeds_of, skewed_graph

CASES = graphs().flatmap(lambda g: st.tuples(st.just(g), seeds_of(g)))


def tensors(seeds):
    return {t: torch.tensor(sorted(set(ids)), dtype=torch.int64) for t, ids in seeds.items()}


def unordered(block):
    """Works on either library's blocks and subgraphs."""
    sources = {t: block.srcnodes[t].data[dgl.NID] for t in block.srctypes}
    targets = {t: block.dstnodes[t].data[dgl.NID] for t in block.dsttypes}
    edges = {}
    for t in block.canonical_etypes:
        u, v = block.edges(etype=t)
        columns = sources[t[0]][u], targets[t[2]][v], block.edges[t].data[dgl.EID]
        edges[t] = sorted(torch.stack(columns, 1).tolist())
    return [
        {t: sorted(ids.tolist()) for t, ids in side.items()} for side in (sources, targets)
    ], edges


@given(CASES, st.integers(1, 3))
def test_full_blocks_equal_dgls(case, hops):
    g, seeds = case[0], tensors(case[1])
    ours = cs.MultiLayerFullNeighborSampler(hops).sample(g, seeds)[2]
    theirs = dgl.dataloading.NeighborSampler([-1] * hops, fused=False).sample(g.to_dgl(), seeds)[2]
    assert list(map(unordered, ours)) == list(map(unordered, theirs))
    assert [unordered(block.to_dgl()) for block in ours] == list(map(unordered, theirs))


@given(CASES, st.sampled_from(["in", "out"]))
def test_frontiers_and_subgraphs_equal_dgls(case, edge_dir):
    g, seeds = case[0], tensors(case[1])
    ours, theirs = (one.sample_neighbors(seeds, -1, edge_dir) for one in (g, g.to_dgl()))
    for t in g.canonical_etypes:
        assert sorted(edges_of(ours, t)) == sorted(edges_of(theirs, t))
    assert unordered(g.subgraph(seeds)) == unordered(g.to_dgl().subgraph(seeds))


def test_link_batches_equal_dgls():
    rng = np.random.default_rng(0)
    g = cs.heterograph({("a", "r", "b"): rng.integers(0, 30, (2, 90))}, add_reverse=True)
    options = {"exclude": "reverse_types", "reverse_etypes": {"r": "rev_r", "rev_r": "r"}}
    ours, theirs = (
        library.dataloading.as_edge_prediction_sampler(
            library.dataloading.NeighborSampler([-1, -1], fused=False), **options
        ).sample(graph, {"r": torch.arange(8)})
        for library, graph in ((cs, g), (dgl, g.to_dgl()))
    )
    assert unordered(ours[1]) == unordered(theirs[1])
    assert list(map(unordered, ours[2])) == list(map(unordered, theirs[2]))


def test_node2vec_calls_the_same_nodes_near():
    g = cs.graph(([0, 1, 1, 2, 0, 3], [1, 2, 3, 0, 3, 3]))  # 2 has an edge to 0; 0 has one to 3
    for library, graph in ((cs, g), (dgl, g.to_dgl())):
        traces = library.sampling.node2vec_random_walk(graph, torch.zeros(400).long(), 1, 1000, 2)
        assert (traces[traces[:, 1] == 1, 2] == 2).float().mean() > 0.9


@given(graphs())
def test_a_graph_comes_back_from_dgl(g):
    g.nodes[g.ntypes[0]].data["x"] = x = torch.arange(g.num_nodes(g.ntypes[0]))
    back = cs.from_dgl(g.to_dgl())
    assert back.edgelist().equals(g.edgelist())
    assert torch.equal(back.nodes[g.ntypes[0]].data["x"], x)


@pytest.mark.parametrize("types", [1, 4])
def test_dgl_layers_train_on_our_blocks(types):
    torch.manual_seed(0)
    g = skewed_graph(nodes=200, edges=2000, types=types)
    g.ndata["x"] = {t: torch.randn(200, 8) for t in g.ntypes}
    labels = (g.ndata["x"]["a"][:, 0] > 0).long()
    layers = torch.nn.ModuleList(
        dgl.nn.HeteroGraphConv({e: dgl.nn.SAGEConv(8, width, "mean") for e in g.etypes})
        for width in (8, 2)
    )
    optimizer, losses = torch.optim.Adam(layers.parameters(), lr=0.02), []
    loader = cs.DataLoader(
        g, {"a": range(200)}, cs.NeighborSampler([3, 3]), batch_size=50, random_state=0
    )
    for _, seeds, blocks in (batch for _ in range(15) for batch in loader):
        x = blocks[0].to_dgl().srcdata["x"]
        for layer, block in zip(layers, blocks, strict=True):
            x = layer(block.to_dgl(), x)
        losses.append(torch.nn.functional.cross_entropy(x["a"], labels[seeds["a"]]))
        optimizer.zero_grad()
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < 0.3 * losses[0]
