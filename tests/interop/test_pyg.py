import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Data
from torch_geometric.loader import LinkLoader, NodeLoader
from torch_geometric.nn import SAGEConv
from torch_geometric.utils import trim_to_layer

import cugraph_sampling as cs
from cugraph_sampling.interop.pyg import LinkNeighborLoader, NeighborLoader, NeighborSampler
from tests.support.graphs import edges_of, graph_h, graphs, skewed_graph
from tests.support.pyg import data_g, fields, hetero_data
from tests.support.pyg_layers import needs_pyg_layers


def first(kind, data, num_neighbors, seeds, **options):
    return next(iter(kind(data, num_neighbors, seeds, batch_size=9, **options)))


def test_a_batch_has_pygs_fields_and_expands_only_new_nodes():
    batch = first(NeighborLoader, data_g(), [-1, -1, -1], torch.tensor([1]))
    assert fields(batch)[0][1] == {
        "x": [[1], [0], [2], [3], [4]],
        "edge_index": [[1, 2, 0, 2, 3, 4], [0, 0, 1, 1, 1, 1]],
        "n_id": [1, 0, 2, 3, 4],
        "e_id": [4, 5, 0, 1, 2, 3],
        "num_sampled_nodes": [1, 2, 2, 0],
        "num_sampled_edges": [2, 4, 0],
        "input_id": [0],
        "batch_size": 1,
    }


def test_the_first_fanout_is_the_seeds_and_counts_each_type():
    assert first(NeighborLoader, data_g(), [3, 0], torch.tensor([0])).num_sampled_edges == [3, 0]
    assert first(NeighborLoader, data_g(), [], torch.tensor([0])).num_sampled_nodes == [1]
    data, (buys, views) = hetero_data(graph_h()), graph_h().canonical_etypes
    for fanouts, counts in (([2], [2, 2]), ({buys: [1], views: [-1]}, [1, 3])):
        batch = first(NeighborLoader, data, fanouts, "item")
        assert [batch[t].num_edges for t in (buys, views)] == counts
    assert first(NeighborLoader, data, [5], "item", replace=True).num_edges == 10


@needs_pyg_layers
def test_trimming_to_each_layer_keeps_the_seeds_outputs():
    g = skewed_graph(nodes=80, edges=400, types=1)
    data = data_g()
    data.x, data.edge_index = torch.randn(80, 3), g.edge_index()
    batch = first(NeighborLoader, data, [2, 2, 2], torch.arange(9))
    convs, outputs = [SAGEConv(3, 3) for _ in range(3)], []
    for trim in (False, True):
        x, index = batch.x, batch.edge_index
        for layer, conv in enumerate(convs):
            if trim:
                x, index, _ = trim_to_layer(
                    layer, batch.num_sampled_nodes, batch.num_sampled_edges, x, index
                )
            x = conv(x, index)
        outputs.append(x)
    assert len(outputs[1]) < len(outputs[0])
    torch.testing.assert_close(outputs[0][:9], outputs[1][:9])


@given(graphs(), st.sampled_from(["directional", "bidirectional", "induced"]), st.booleans())
@pytest.mark.filterwarnings("ignore:Cannot convert to bidirectional")
def test_our_loaders_equal_pygs_own_on_our_sampler(g, subgraph_type, links):
    data, t = hetero_data(g), g.canonical_etypes[0]
    sampler = NeighborSampler(data, [2, 1], subgraph_type)
    if links:
        options = {"edge_label_index": (t, torch.zeros(2, 1).long()), "neg_sampling": "binary"}
        loaders = (
            LinkLoader(data, sampler, **options),
            LinkNeighborLoader(data, [2, 1], subgraph_type=subgraph_type, **options),
        )
    else:
        loaders = (
            NodeLoader(data, sampler, t[2]),
            NeighborLoader(data, [2, 1], t[2], subgraph_type=subgraph_type),
        )
    theirs, ours = (torch.manual_seed(0) and next(iter(loader)) for loader in loaders)
    assert fields(ours) == fields(theirs)
    for triple in g.canonical_etypes if subgraph_type != "bidirectional" else ():
        u, v = ours[triple].edge_index
        ends = torch.stack([ours[triple[0]].n_id[u], ours[triple[2]].n_id[v]])
        assert torch.equal(ends, data[triple].edge_index[:, ours[triple].e_id])


@pytest.mark.parametrize("is_typed", [False, True])
def test_a_batchs_ids_hold_no_memory_but_their_own(is_typed):
    """Pickle writes a tensor's whole storage, and so does `torch.save`."""
    data, seeds = (skewed_graph(20, 200), "a") if is_typed else (data_g(), None)
    batch = next(iter(NeighborLoader(data, [2, 2], seeds, disjoint=True, batch_size=3)))
    names = "n_id", "e_id", "batch"
    columns = [store[name] for store in batch.stores for name in names if name in store]
    assert len(columns) == (9 if is_typed else 3)
    assert [ids.untyped_storage().nbytes() for ids in columns] == [ids.nbytes for ids in columns]


def test_subgraph_types():
    def edges(kind):
        batch = first(NeighborLoader, data_g(), [-1], torch.tensor([1]), subgraph_type=kind)
        return sorted(map(tuple, batch.n_id[batch.edge_index].T.tolist()))

    assert edges("directional") == [(0, 1), (2, 1)]
    assert edges("bidirectional") == [(0, 1), (1, 0), (1, 2), (2, 1)]
    assert edges("induced") == [(0, 1), (1, 0), (2, 0), (2, 1)]


def test_weights_time_and_disjoint():
    data, seeds = (
        data_g(edge_weight=[0.0, 0, 0, 1, 1, 1], edge_time=[1, 5, 9, 3, 4, 2]),
        torch.tensor([0, 0]),
    )
    assert first(NeighborLoader, data, [2], seeds[:1], weight_attr="edge_weight").e_id.tolist() == [
        3
    ]
    timed = {"time_attr": "edge_time", "input_time": torch.tensor([2, 6])}
    batch = first(NeighborLoader, data, [-1], seeds, **timed)
    assert (batch.e_id.tolist(), batch.batch.tolist()) == ([0, 0, 3, 1], [0, 1, 0, 1, 1, 1])
    assert first(
        NeighborLoader, data, [1], seeds, temporal_strategy="last", **timed
    ).e_id.tolist() == [0, 1]
    assert first(NeighborLoader, data, [-1], seeds, disjoint=True).num_nodes == 10
    by_node = first(
        NeighborLoader, data_g(time=[5, 1, 9, 5, 7, 0, 0]), [-1], seeds[:1], time_attr="time"
    )
    assert by_node.n_id.tolist() == [0, 1, 3]


@pytest.mark.parametrize("disjoint", [False, True])
def test_binary_and_triplet_negatives(disjoint):
    data, t = hetero_data(graph_h()), ("user", "buys", "item")
    pairs = t, torch.tensor([[2, 0], [0, 0]])
    binary = first(LinkNeighborLoader, data, [1], pairs, neg_sampling_ratio=2, disjoint=disjoint)
    assert binary[t].edge_label.tolist() == [1, 1, 0, 0, 0, 0]
    assert binary["user"].n_id[binary[t].edge_label_index[0, :2]].tolist() == [2, 0]
    triplet = {"mode": "triplet", "amount": 3}
    batch = first(LinkNeighborLoader, data, [1], pairs, neg_sampling=triplet, disjoint=disjoint)
    assert batch["user"].n_id[batch["user"].src_index].tolist() == [2, 0]
    assert batch["item"].dst_neg_index.shape == (2, 3)
    if disjoint:
        assert batch["item"].batch[batch["item"].dst_neg_index].tolist() == [[0] * 3, [1] * 3]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("workers", [0, 2])
def test_batches_follow_torchs_seed_and_differ_by_epoch_and_worker(workers):
    data = hetero_data(skewed_graph())
    loader = NeighborLoader(data, [3], ("a", torch.zeros(2).long()), num_workers=workers)

    def run():
        torch.manual_seed(0)
        return [str(batch["a"].n_id) for _ in range(2) for batch in loader]

    assert len(set(run())) == 4
    assert run() == run()


def test_a_graph_on_the_gpu_gives_the_same_batch(cuda):
    data = hetero_data(skewed_graph(nodes=9, edges=60), time_on="edges")
    device = cs.graph(([0], [0]), device="cuda").device
    options = {"time_attr": "time", "input_time": torch.tensor([3, 5])}
    on_host = NeighborLoader(data, [2, 2], ("a", torch.arange(2)), batch_size=2, **options)
    on_gpu = NeighborLoader(
        data.clone().to(device), [2, 2], ("a", torch.arange(2)), batch_size=2, **options
    )
    one, other = (torch.manual_seed(0) and next(iter(loader)) for loader in (on_host, on_gpu))
    assert fields(one) == fields(other)


def test_weights_where_nodes_and_edges_are_as_many():
    data = Data(edge_index=torch.tensor([[1, 2, 0], [0, 0, 1]]), num_nodes=3)
    data.weight = torch.tensor([0.0, 1, 1])
    batch = first(NeighborLoader, data, [2], torch.tensor([0]), weight_attr="weight")
    assert batch.e_id.tolist() == [1]


def test_from_pyg_keeps_a_feature_with_index_in_its_name():
    pairs = torch.tensor([[0, 1], [1, 2]])
    data = Data(edge_index=pairs, edge_label_index=pairs, num_nodes=3)
    data.h_index, data.time_index = torch.ones(3), torch.arange(2)
    g = cs.from_pyg(data)
    assert (list(g.ndata), list(g.edata)) == (["h_index"], ["time_index"])


def test_from_pyg_shares_the_features():
    data = data_g(edge_attr=[1, 2, 3, 4, 5, 6])
    g = cs.from_pyg(data)
    assert (g.num_nodes(), edges_of(g)[0]) == (7, (1, 0))
    assert (g.ndata["x"] is data.x, list(g.edata)) == (True, ["edge_attr"])
    typed = cs.from_pyg(hetero_data(graph_h()))
    assert typed.edges["views"].data["edge_attr"].tolist() == [0.5, 1.5, 2.5]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: NeighborLoader((None, None), [1]), "not supported"),
        (lambda: NeighborLoader(data_g(), [1], weight_attr="w"), "Unknown edge feature 'w'"),
        (lambda: NeighborLoader(data_g(), [1], subgraph_type="induced", disjoint=True), "cannot"),
        (lambda: NeighborLoader(data_g(), [1], input_time=torch.ones(7)), "needs time_attr"),
        (lambda: NeighborLoader(hetero_data(graph_h()), {("user", "buys", "item"): [1]}), "views"),
        (lambda: first(NeighborLoader, data_g(), [1], torch.tensor([7])), "node 7"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(cs.SamplingError, match=message):
        call()
