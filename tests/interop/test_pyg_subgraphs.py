"""PyG's HGT, ShaDow, GraphSAINT and cluster loaders."""

import pickle
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch_geometric import loader as theirs
from torch_geometric.data import Data, HeteroData

import cugraph_sampling as cs
from cugraph_sampling.interop import pyg
from tests.support.graphs import fits, graph_h, graphs, skewed_graph, stars
from tests.support.pyg import data_g, fields, first_batch, hetero_data

T = torch.tensor
few = settings(max_examples=20)


def numbered(u, v, count):
    index = T(np.array([u, v], np.int64))
    return Data(edge_index=index, n_id=torch.arange(count), edge_id=torch.arange(len(u)))


def random_data(nodes=30, edges=150, seed=0):
    """It has hubs, loops and parallel edges."""
    return numbered(*(nodes * np.random.default_rng(seed).random((2, edges)) ** 2), nodes)


def assert_induced(data, batch, groups=None):
    """Every edge among each group's nodes is there once, sorted, with its own attributes."""
    groups = [0] * len(batch.n_id) if groups is None else groups.tolist()
    row_of = {key: row for row, key in enumerate(zip(groups, batch.n_id.tolist(), strict=True))}
    expected = [
        [row_of[group, u], row_of[group, v], edge]
        for group in set(groups)
        for edge, (u, v) in enumerate(data.edge_index.T.tolist())
        if (group, u) in row_of and (group, v) in row_of
    ]
    assert torch.cat([batch.edge_index, batch.edge_id[None]]).T.tolist() == sorted(expected)


LOADERS = {
    "hgt": lambda data, **more: pyg.HGTLoader(data, [3, 3], None, batch_size=4, **more),
    "shadow": lambda data, **more: pyg.ShaDowKHopSampler(data, 2, 2, batch_size=4, **more),
    "replace": lambda data, **more: pyg.ShaDowKHopSampler(
        data, 2, 3, None, True, batch_size=4, **more
    ),
    "node": lambda data, **more: pyg.GraphSAINTNodeSampler(data, 6, 4, 1, log=False, **more),
    "edge": lambda data, **more: pyg.GraphSAINTEdgeSampler(data, 4, 4, 1, log=False, **more),
    "walk": lambda data, **more: pyg.GraphSAINTRandomWalkSampler(
        data, 3, 2, 4, 1, None, False, **more
    ),
    "cluster": lambda data, **more: pyg.ClusterLoader(
        pyg.ClusterData(data, 6, log=False), batch_size=2, shuffle=True, **more
    ),
}


@few
@given(graphs())
def test_hgt_with_room_for_all_gives_the_induced_neighborhood(g):
    data, t = hetero_data(g), g.canonical_etypes[0][2]
    seeds = t, T([0])
    batch = first_batch(pyg.HGTLoader(data, [99, 99], seeds))
    whole = first_batch(pyg.NeighborLoader(data, [-1, -1], seeds, subgraph_type="induced"))
    assert (batch[t].n_id[0], batch[t].batch_size) == (0, 1)
    for name in g.ntypes:
        assert sorted(batch[name].n_id.tolist()) == sorted(whole[name].n_id.tolist())
        assert torch.equal(batch[name].x, data[name].x[batch[name].n_id])
    for triple in g.canonical_etypes:
        (u, v), ids = batch[triple].edge_index, batch[triple].e_id
        assert sorted(ids.tolist()) == sorted(whole[triple].e_id.tolist())
        ends = torch.stack([batch[triple[0]].n_id[u], batch[triple[2]].n_id[v]])
        assert torch.equal(ends, data[triple].edge_index[:, ids])


def test_hgt_draws_by_the_square_of_the_budget():
    data = HeteroData(a={"num_nodes": 2}, b={"num_nodes": 2})
    data["a", "b"].edge_index = T([[0, 0, 1], [0, 1, 1]])  # they receive 3/2 and 1/2
    loader = pyg.HGTLoader(data, {"a": [1], "b": [0]}, ("b", T([0, 1] * 400)), batch_size=2)
    torch.manual_seed(0)
    assert fits(torch.cat([batch["a"].n_id for batch in loader]).bincount(), [9, 1])


def test_hgt_keeps_repeated_seeds_reads_50_edges_and_follows_its_attribute():
    loader = pyg.HGTLoader(hetero_data(graph_h()), [3], ("item", T([0, 0])), batch_size=2)
    batch = first_batch(loader)
    assert batch["item"].n_id.tolist() == [0, 0]
    assert batch["buys"].edge_index[1].tolist() == [0, 0, 0, 1, 1, 1]
    loader.node_sampler.num_samples = [1]
    assert len(first_batch(loader)["user"].n_id) == 1
    hub = first_batch(pyg.HGTLoader(stars(60), [60], "hub"))
    assert hub["leaf"].num_nodes == 50
    assert 40 <= hub.num_edges < 50


def test_shadow_gives_each_seed_its_own_sorted_subgraph():
    data = data_g(y=[10, 11, 12, 13, 14, 15, 16], edge_attr=[0, 1, 2, 3, 4, 5])
    batch = first_batch(pyg.ShaDowKHopSampler(data, 1, 9, T([1, 5, 1]), batch_size=3))
    assert fields(batch)[0][1] == {
        "batch": [0, 0, 0, 1, 2, 2, 2],
        "ptr": [0, 3, 4, 7],
        "root_n_id": [1, 3, 5],
        "x": [[0], [1], [2], [5], [0], [1], [2]],
        "y": [11, 15, 11],
        "edge_index": [[0, 1, 2, 2, 4, 5, 6, 6], [1, 0, 0, 1, 5, 4, 4, 5]],
        "edge_attr": [4, 0, 1, 5, 4, 0, 1, 5],
    }
    assert (len(batch), batch.num_nodes) == (3, 7)


@few
@given(st.integers(0, 99), st.integers(0, 3), st.sampled_from([2, 0, -1]), st.booleans())
def test_shadow_subgraphs_are_induced(seed, depth, fanout, replace):
    data = random_data(seed=seed)
    batch = first_batch(pyg.ShaDowKHopSampler(data, depth, fanout, replace=replace, batch_size=8))
    assert batch.n_id[batch.root_n_id].tolist() == list(range(8))
    assert_induced(data, batch, batch.batch)
    for root in range(8 * (fanout == -1)):
        reached = first_batch(pyg.NeighborLoader(data, [-1] * depth, T([root]))).n_id
        assert batch.n_id[batch.batch == root].tolist() == sorted(reached.tolist())


def egos(data, depth, fanout, replace):
    loader = pyg.ShaDowKHopSampler(data, depth, fanout, [0] * 3000, replace, batch_size=3000)
    batch = first_batch(loader)
    return Counter(tuple(part.tolist()) for part in batch.n_id.split(batch.ptr.diff().tolist()))


def test_shadow_draws_evenly_and_expands_every_pick():
    star = numbered([1, 2, 3], [0, 0, 0], 4)
    pairs = egos(star, 1, 2, False)
    assert fits([pairs[0, 1, 2], pairs[0, 1, 3], pairs[0, 2, 3]])
    assert len(pairs) == 3
    assert list(egos(star, 1, 3, True)) == [(0, 1, 2, 3)]
    drawn = egos(star, 1, 2, True)
    assert fits(list(drawn.values()), [len(nodes) - 1 for nodes in drawn])
    twice = egos(numbered([1, 1, 2, 3, 4], [0, 0, 1, 1, 1], 5), 2, 2, False)  # 1 draws twice
    assert fits(list(twice.values()), [6 if len(nodes) == 5 else 1 for nodes in twice])


def test_shadow_follows_its_attributes():
    loader = pyg.ShaDowKHopSampler(data_g(), 1, -1, np.arange(7) == 1)
    loader.depth, loader.data.x = 2, -torch.arange(7)
    assert first_batch(loader).x.tolist() == [0, -1, -2, -3, -4]


@pytest.mark.parametrize(
    ("kind", "more", "shares"),
    [
        (pyg.GraphSAINTNodeSampler, (), {(0,): 2, (1,): 1, (2,): 1}),
        (pyg.GraphSAINTEdgeSampler, (), {(0, 1): 1, (0, 2): 1, (1, 2): 2, (2, 3): 2}),
        (
            pyg.GraphSAINTRandomWalkSampler,
            (1,),
            {(0, 1): 1, (0, 2): 1, (1, 2): 2, (2, 3): 2, (3,): 2},
        ),
    ],
)
def test_saint_draws_as_pyg_does(kind, more, shares):
    loader = kind(numbered([0, 0, 1, 2], [1, 2, 2, 3], 4), 1, *more, num_steps=400)
    torch.manual_seed(0)
    drawn = Counter(tuple(batch.n_id.tolist()) for batch in loader)
    assert (set(drawn), drawn.total(), len(loader)) == (set(shares), 400, 400)
    assert fits([drawn[nodes] for nodes in shares], list(shares.values()))


@pytest.mark.parametrize("name", ["node", "edge", "walk", "cluster"])
def test_batches_are_induced(name):
    for batch in LOADERS[name](data := random_data()):
        assert_induced(data, batch)


def test_saint_norms_are_one_over_the_chance_given_the_destination():
    data = numbered([0, 0, 0, 0, 1], [1, 2, 2, 2, 0], 3)
    loader = pyg.GraphSAINTRandomWalkSampler(data, 1, 1, sample_coverage=900, log=False)
    # {0, 1} is drawn with chance 5/12, {0, 2} with 3/12, and {2} with 4/12.
    nodes, edges = T([12 / 8, 12 / 5, 12 / 7]) / 3, T([1, 7 / 3, 7 / 3, 7 / 3, 8 / 5])
    torch.testing.assert_close(loader.node_norm, nodes, rtol=0.1, atol=0)
    torch.testing.assert_close(loader.edge_norm, edges, rtol=0.1, atol=0)
    batch = first_batch(pyg.GraphSAINTNodeSampler(data, 9))
    assert "node_norm" not in batch
    batch = first_batch(loader := LOADERS["walk"](random_data()))
    assert torch.equal(batch.node_norm, loader.node_norm[batch.n_id])
    assert torch.equal(batch.edge_norm, loader.edge_norm[batch.edge_id])


@pytest.mark.parametrize("kind", [pyg.GraphSAINTNodeSampler, pyg.GraphSAINTEdgeSampler])
def test_saint_norms_are_unbiased_at_a_low_coverage(kind):
    torch.manual_seed(0)
    data = random_data()
    degrees, batches = (
        data.edge_index[1].bincount(minlength=30),
        list(kind(data, 3, 1500, 1, log=False)),
    )
    sums = sum(float(batch.edge_norm.sum()) for batch in batches)
    assert sums == pytest.approx(sum(int(degrees[batch.n_id].sum()) for batch in batches), rel=0.1)


def test_saved_norms_serve_only_the_same_graph_and_settings(tmp_path):
    def norms(data, size):
        return pyg.GraphSAINTNodeSampler(data, size, 1, 1, tmp_path / "new", False).node_norm

    norms(data := random_data(), 5)
    (path,) = (tmp_path / "new").iterdir()
    torch.save((torch.zeros(30), torch.zeros(150)), path)
    assert not norms(data, 5).any()
    assert norms(data, 6).all()
    assert norms(random_data(seed=1), 5).all()
    path.write_text("cut short")
    with pytest.raises(cs.SamplingError, match="does not hold the norms"):
        norms(data, 5)


class TheirsByThirds(theirs.ClusterData):
    def _metis(self, edge_index, num_nodes):
        return torch.arange(num_nodes) % 3


class OursByThirds(pyg.ClusterData):
    _metis = TheirsByThirds._metis


@pytest.mark.parametrize("form", ["csr", "csc"])
@pytest.mark.parametrize("keep", [False, True])
def test_clusters_equal_pygs_for_the_same_parts(form, keep):
    data = numbered(*random_data(12, 60).edge_index.unique(dim=1).flip(1).numpy(), 12)
    data.num_nodes = 12
    options = {"log": False, "sparse_format": form, "keep_inter_cluster_edges": keep}
    ours, own = OursByThirds(data, 3, **options), TheirsByThirds(data, 3, **options)

    def seen(parts, loader):
        return [fields(item) for item in (*parts, *loader(parts, batch_size=2))]

    expected = seen(own, theirs.ClusterLoader)
    assert seen(ours, pyg.ClusterLoader) == seen(own, pyg.ClusterLoader) == expected
    assert (fields(ours.data), seen(ours, theirs.ClusterLoader)) == (fields(own.data), expected)
    ours.data.n_id = -ours.data.n_id
    assert ours[-1].n_id.tolist() == [-2, -5, -8, -11]


def test_other_attributes_are_cut_as_in_pyg():
    data = data_g(scale=2.0)
    data.names, data.rows, data.title = list("abcdefg"), np.arange(7), "G"
    part = OursByThirds(data, 3, log=False)[0]
    assert (part.names, part.rows.tolist()) == (["a", "d", "g"], [0, 3, 6])
    batch = first_batch(pyg.ShaDowKHopSampler(data, 1, 9, [1]))
    assert (batch.names, batch.rows.tolist()) == (data.names, [0, 1, 2])
    assert (part.title, part.scale, batch.title, batch.scale) == ("G", 2, "G", 2)


def test_the_partition_has_the_order_of_the_items():
    data = random_data()
    parts = pyg.ClusterData(data, 3, log=False, keep_inter_cluster_edges=True)
    order = parts.partition.node_perm
    assert torch.equal(order, torch.cat([part.n_id for part in parts]))
    for part in parts:
        ends = torch.stack([part.n_id[part.edge_index[0]], order[part.edge_index[1]]])
        assert torch.equal(ends, data.edge_index[:, part.edge_id])
    assert sum(part.num_edges for part in parts) == data.num_edges


def test_clusters_on_the_gpu_are_saved_and_keep_their_outer_edges(cuda, tmp_path):
    options = {"save_dir": tmp_path, "log": False, "keep_inter_cluster_edges": True}
    one, other = (pyg.ClusterData(random_data().to(x), 3, **options) for x in ("cpu", "cuda"))
    assert (fields(one[1]), fields(one.data)) == (fields(other[1]), fields(other.data))


@pytest.mark.parametrize("recursive", [False, True])
def test_metis_finds_the_cliques(recursive):
    u, v = np.nonzero(np.arange(40)[:, None] % 4 == np.arange(40) % 4)
    parts = pyg.ClusterData(numbered(u, v, 40), 4, recursive, log=False)
    assert sorted(part.n_id.tolist() for part in parts) == [list(range(i, 40, 4)) for i in range(4)]


def test_a_saved_partition_is_pygs_own_file(tmp_path, capsys):
    data = random_data()
    expected = TheirsByThirds(data, 3, save_dir=tmp_path, log=False)[1].n_id.tolist()
    assert pyg.ClusterData(data, 3, save_dir=tmp_path)[1].n_id.tolist() == expected
    assert not capsys.readouterr().err
    ours = pyg.ClusterData(data, 3, True, tmp_path, "mine.pt")
    assert "METIS" in capsys.readouterr().err
    assert torch.equal(TheirsByThirds(data, 3, True, tmp_path, "mine.pt")[1].n_id, ours[1].n_id)
    for other in (random_data(31), random_data(29), random_data(edges=9)):
        with pytest.raises(cs.SamplingError, match="does not hold 3 parts of this graph"):
            pyg.ClusterData(other, 3, save_dir=tmp_path)


@pytest.mark.parametrize("name", LOADERS)
def test_our_graph_gives_the_batch_that_its_data_does(name):
    data = random_data()
    g = cs.heterograph({("user", "knows", "user"): tuple(data.edge_index)}, {"user": 30})
    g = cs.graph(tuple(data.edge_index), 30) if name == "hgt" else g
    data.x = g.ndata["x"] = torch.rand(30, 2)
    g.edata["edge_id"] = data.edge_id
    one, other = (fields(first_batch(LOADERS[name](x)))[0][1] for x in (data, g))
    assert other["e_id"] == one["edge_id"]
    assert {key: other[key] for key in one} == one


@pytest.mark.parametrize("name", LOADERS)
def test_the_gpu_gives_the_same_batch(cuda, name):
    data = random_data()
    one, other = (first_batch(LOADERS[name](x)) for x in (data, data.clone().to("cuda")))
    assert other.edge_index.is_cuda
    assert fields(one) == fields(other)


def test_typed_hgt_on_the_gpu(cuda):
    g = skewed_graph(nodes=9, edges=60)
    loaders = (pyg.HGTLoader(x, [2, 2], ("a", [1, 1, 2]), batch_size=3) for x in (g, g.to("cuda")))
    one, other = map(fields, map(first_batch, loaders))
    assert one == other


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("name", ["hgt", "shadow", "walk", "cluster"])
def test_workers_follow_torchs_seed_and_loaders_pickle(name):
    loader = LOADERS[name](random_data(), num_workers=2)

    def epoch(loader):
        torch.manual_seed(0)
        return [str(fields(batch)) for batch in loader]

    assert len(set(batches := epoch(loader))) == len(loader)
    assert epoch(pickle.loads(pickle.dumps(loader))) == batches


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pyg.HGTLoader(graph_h(), {"user": [1]}, "item"), "omits 'item'"),
        (lambda: pyg.HGTLoader(graph_h(), {"user": [1], "item": [1, 1]}, "item"), "1, 2 hops"),
        (lambda: pyg.HGTLoader(graph_h(), {"users": [1]}, "item"), "Did you mean 'user'"),
        (lambda: pyg.HGTLoader(graph_h(), 5, "item"), "takes a list"),
        (lambda: pyg.HGTLoader(graph_h(), [-1], "item"), "at least 0"),
        (lambda: pyg.ShaDowKHopSampler(graph_h(), 1, 1), r"cs.to_homogeneous\(g\)"),
        (lambda: pyg.ShaDowKHopSampler(data_g(), 10**9, 1), "at most 1,024"),
        (lambda: pyg.ShaDowKHopSampler(data_g(), 1, 1, T([7])), "node 7"),
        (lambda: pyg.GraphSAINTNodeSampler(hetero_data(graph_h()), 1), "data.to_homogeneous"),
        (lambda: pyg.GraphSAINTNodeSampler(data_g(), 10**14), "Use a smaller one"),
        (lambda: pyg.GraphSAINTEdgeSampler(numbered([], [], 3), 1), "has none"),
        (lambda: pyg.GraphSAINTEdgeSampler(data_g(node_norm=[1] * 7), 1, 1, 1), "'node_norm'"),
        (lambda: pyg.GraphSAINTRandomWalkSampler(data_g(), 1, -1), "walk_length"),
        (lambda: pyg.ClusterData(data_g(), 8), "exceeds the 7 nodes"),
        (lambda: pyg.ClusterData(data_g(), 2, filename="x.pt"), "needs save_dir"),
        (lambda: pyg.ClusterData(data_g(), 2, sparse_format="coo"), "'csr', 'csc'"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(cs.SamplingError, match=message):
        call()
