"""Run by `make test-peers`, beside the real DGL."""

import dgl
import networkx as nx
import numpy as np
import pytest
import scipy.sparse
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


def featured_graph():
    g = cs.graph(np.random.default_rng(0).integers(0, 30, (2, 120)), 30)
    g.ndata["x"], g.edata["w"] = torch.arange(30) * 0.5, torch.arange(120) * 2.0
    return g


def epochs(g, ids, make_sampler, **options):
    """One epoch of our loader and one of DGL's, from the same lines of a user's script."""
    return [
        list(library.dataloading.DataLoader(graph, ids, make_sampler(library), **options))
        for library, graph in ((cs, g), (dgl, g.to_dgl()))
    ]


@pytest.mark.parametrize("drop_last", [False, True])
def test_a_loaders_batches_and_features_equal_dgls(drop_last):
    def sampler(library):
        prefetch = {"prefetch_node_feats": ["x"], "prefetch_edge_feats": ["w"]}
        return library.dataloading.NeighborSampler([-1, -1], fused=False, **prefetch)

    def plain(inputs, seeds, blocks):
        nodes = zip(inputs.tolist(), blocks[0].srcdata["x"].tolist(), strict=True)
        weights = [sorted(block.edata["w"].tolist()) for block in blocks]
        return sorted(nodes), seeds.tolist(), weights, list(map(unordered, blocks))

    ids = torch.arange(25, 3, -2)
    ours, theirs = epochs(featured_graph(), ids, sampler, batch_size=4, drop_last=drop_last)
    assert len(ours) == 3 - drop_last
    assert [plain(*batch) for batch in ours] == [plain(*batch) for batch in theirs]


def test_seeds_of_several_types_are_batched_as_by_dgl():
    rng = np.random.default_rng(0)
    g = cs.heterograph({("a", "r", "b"): rng.integers(0, 9, (2, 40))}, add_reverse=True)
    ours, theirs = epochs(
        g,
        {"b": torch.tensor([5, 6, 7]), "a": torch.tensor([1, 2])},
        lambda library: library.dataloading.NeighborSampler([-1], fused=False),
        batch_size=2,
    )
    assert len(ours) == 3
    assert [unordered(b[2][0]) for b in ours] == [unordered(b[2][0]) for b in theirs]


def test_a_block_sampler_written_for_dgl_gives_dgls_blocks():
    def sampler(library):
        class Own(library.dataloading.BlockSampler):
            def sample_blocks(self, g, seed_nodes, exclude_eids=None):
                outputs, blocks = seed_nodes, []
                for _ in range(2):
                    frontier = g.sample_neighbors(seed_nodes, -1)
                    blocks.insert(0, library.to_block(frontier, seed_nodes))
                    own_ids = blocks[0].edata[library.EID]
                    blocks[0].edata[library.EID] = frontier.edata[library.EID][own_ids]
                    seed_nodes = blocks[0].srcdata[library.NID]
                return seed_nodes, outputs, blocks

        return Own()

    ours, theirs = epochs(featured_graph(), torch.arange(6), sampler, batch_size=4)
    assert len(ours) == 2
    for one, other in zip(ours, theirs, strict=True):
        assert list(map(unordered, one[2])) == list(map(unordered, other[2]))


def whole(g):
    features = [{name: v.tolist() for name, v in data.items()} for data in (g.ndata, g.edata)]
    return g.num_nodes(), edges_of(g), features


@pytest.mark.parametrize("layout", ["coo", "csr", "csc"])
def test_from_scipy_equals_dgls(layout):
    cells = [0.5, 2, 3, 4], ([2, 0, 1, 0], [0, 2, 1, 1])
    matrix = scipy.sparse.coo_matrix(cells, shape=(5, 5)).asformat(layout)
    assert whole(cs.from_scipy(matrix, "w")) == whole(dgl.from_scipy(matrix, "w"))


@pytest.mark.parametrize("kind", [nx.DiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize("order", [None, "id"])
def test_from_networkx_equals_dgls(kind, order):
    source = kind()
    source.add_nodes_from((node, {"x": torch.tensor([node, 1.0])}) for node in (7, 2, 9, 4))
    pairs = [(7, 2), (2, 9), (9, 9), (2, 7)] + [(7, 2)] * source.is_multigraph()
    for number, (u, v) in enumerate(reversed(pairs)):
        source.add_edge(u, v, id=number, w=torch.tensor(number + 0.5))
    ours, theirs = (library.from_networkx(source, ["x"], ["w"], order) for library in (cs, dgl))
    assert whole(ours) == whole(theirs)


def test_an_undirected_networkx_graph_has_dgls_edges():
    source = nx.grid_2d_graph(2, 3)
    ours, theirs = (edges_of(library.from_networkx(source)) for library in (cs, dgl))
    assert sorted(ours) == sorted(theirs)  # the two number one node's edges differently


def test_link_batches_equal_dgls():
    rng = np.random.default_rng(0)
    pairs = np.divmod(rng.permutation(900)[:90], 30)  # DGL would leave a parallel edge in sight
    g = cs.heterograph({("a", "r", "b"): pairs}, add_reverse=True)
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


@pytest.mark.parametrize(("prob", "rounds"), [("w", 0), (None, 1), (None, -1), ("w", 1), ("w", -1)])
def test_labor_keeps_as_many_edges_and_nodes_as_dgls(prob, rounds):
    rng = np.random.default_rng(0)
    g = cs.graph((rng.integers(0, 1500, 4000), (200 * rng.random(4000) ** 2).astype(int)), 1500)
    g.edata["w"] = torch.tensor(0.05 + rng.random(4000) ** 2, dtype=torch.float32)
    dgl.seed(0)
    options, means = {"prob": prob, "importance_sampling": rounds}, []
    for sampler, graph in (
        (cs.LaborSampler([5], random_state=0, backend="numpy", **options), g),
        (dgl.dataloading.LaborSampler([5], **options), g.to_dgl()),
    ):
        blocks = [sampler.sample(graph, torch.arange(200))[2][0] for _ in range(200)]
        weights = torch.cat([block.edata["edge_weights"] for block in blocks])
        sizes = np.mean([(block.num_edges(), block.num_src_nodes()) for block in blocks], axis=0)
        means.append([*sizes, weights.mean().item(), (weights - 1).abs().mean().item()])
    assert means[0] == pytest.approx(means[1], rel=0.02, abs=0.003)
