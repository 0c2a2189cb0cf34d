"""Sparse matrices, and feature and graph stores, as the input of PyG's loaders."""

import pytest
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import GraphConv
from torch_geometric.testing import MyFeatureStore, MyGraphStore
from torch_geometric.transforms import ToSparseTensor

import cugraph_sampling as cs
from cugraph_sampling.interop import pyg
from tests.support.graphs import edges_of
from tests.support.pyg import fields, first_batch, named_fields
from tests.support.pyg_layers import needs_pyg_layers

pytestmark = pytest.mark.filterwarnings("ignore:Sparse (CS. tensor support|invariant)")
T = torch.tensor
BUYS = "user", "buys", "item"
LAYOUTS = torch.sparse_csr, torch.sparse_csc, torch.sparse_coo
LOADERS = {
    "node": lambda data: pyg.NeighborLoader(data, [-1, -1], batch_size=2),
    "link": lambda data: pyg.LinkNeighborLoader(data, [-1], batch_size=2, exclude=None),
    "hgt": lambda data: pyg.HGTLoader(data, [9], None, batch_size=2),
    "shadow": lambda data: pyg.ShaDowKHopSampler(data, 1, -1, batch_size=3),
    "saint": lambda data: pyg.GraphSAINTRandomWalkSampler(data, 3, 2),
    "cluster": lambda data: pyg.ClusterLoader(pyg.ClusterData(data, 2, log=False)),
}


def weights(rows=9, columns=9):
    """By source and destination. Each edge has a weight of its own."""
    present = torch.rand(rows, columns, generator=torch.Generator().manual_seed(0)) < 0.4
    return present * (1.0 + torch.arange(rows * columns).view(rows, columns))


def stored(matrix):
    return matrix.values() if matrix.layout != torch.sparse_coo else matrix._values()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ["adj_t", "adj"])
@pytest.mark.parametrize("kind", LOADERS)
def test_a_batch_holds_a_matrix_of_the_same_kind(kind, name, layout):
    dense = weights()
    matrix = (dense.T if name == "adj_t" else dense).to_sparse(layout=layout)
    data = Data(n_id=torch.arange(9), copy=stored(matrix).clone(), **{name: matrix})
    batch = first_batch(LOADERS[kind](data))
    assert (batch[name].layout, "edge_index" in batch) == (layout, False)
    assert torch.equal(stored(batch[name]), batch.copy)
    found, expected = batch[name].to_dense(), dense[batch.n_id][:, batch.n_id]
    found = found.T if name == "adj_t" else found
    if kind == "shadow":
        expected *= batch.batch == batch.batch[:, None]
    elif kind in ("node", "link"):
        expected[:, sum(batch.num_sampled_nodes[:-1]) :] = 0
    assert expected.any()
    assert torch.equal(found, expected)


@needs_pyg_layers
def test_a_layer_gives_the_whole_graphs_output_on_adj_t():
    dense, conv = weights(), GraphConv(2, 2)
    data = Data(x=torch.rand(9, 2), edge_index=dense.nonzero().T, edge_weight=dense[dense > 0])
    for sparse in (ToSparseTensor()(data), ToSparseTensor(remove_edge_index=False)(data)):
        batch = first_batch(pyg.NeighborLoader(sparse, [-1], batch_size=4))
        assert ("edge_index" in batch) == ("edge_index" in sparse)
        torch.testing.assert_close(conv(batch.x, batch.adj_t)[:4], conv(data.x, sparse.adj_t)[:4])


def test_typed_matrices_and_their_values_as_weights():
    dense, data = weights(5, 3), HeteroData(user={"x": torch.arange(5)})
    data[BUYS].adj_t = dense.T.to_sparse_csr()
    batch = first_batch(
        pyg.LinkNeighborLoader(data, [-1], ("user", "item"), batch_size=99, exclude=None)
    )
    users, items = batch["user"].n_id, batch["item"].n_id
    assert torch.equal(batch[BUYS].adj_t.to_dense().T, dense[users][:, items])
    assert batch[BUYS].edge_label_index.shape == (2, int(dense.count_nonzero()))
    g = cs.from_pyg(data)
    assert g.edata["edge_weight"].tolist() == [dense[u, v] for u, v in edges_of(g)]

    loose = torch.sparse_coo_tensor([[0, 0, 0], [2, 1, 1]], [0.0, 1, 2], (3, 3))
    loader = pyg.NeighborLoader(Data(adj_t=loose), [3], weight_attr="edge_weight")
    batch = first_batch(loader)
    assert (batch.n_id.tolist(), sorted(batch.e_id.tolist())) == ([0, 1], [1, 2])
    assert batch.adj_t.coalesce().values().tolist() == [3]


def stores(layout, triple=BUYS):
    """The same graph as PyG's data and as its stores."""
    dense = weights(9, 9 if triple is None else 4)
    index = dense.T.nonzero().T.flip(0) if layout == "csc" else dense.nonzero().T
    by_row, by_column = dense.to_sparse_csr(), dense.to_sparse_csc()
    given = {
        "coo": tuple(index),
        "csr": (by_row.crow_indices(), by_row.col_indices()),
        "csc": (by_column.row_indices(), by_column.ccol_indices()),
    }
    features, edges, data = MyFeatureStore(), MyGraphStore(), HeteroData() if triple else Data()
    edges.put_edge_index(given[layout], triple, layout, size=tuple(dense.shape))
    nodes = zip(triple[::2] if triple else [None], dense.shape, strict=False)
    tensors = [(t, name, torch.arange(n) % 4) for t, n in nodes for name in ("x", "time")]
    tensors += [(triple, name, dense[tuple(index)]) for name in ("w", "edge_time")]
    for group, name, values in tensors:
        features.put_tensor(values, group_name=group, attr_name=name, index=None)
        (data[group] if triple else data)[name] = values
    (data[triple] if triple else data).edge_index = index
    for store in data.node_stores:
        store.num_nodes = store.num_nodes
    return data, (features, edges)


@pytest.mark.parametrize("layout", ["coo", "csr", "csc"])
@pytest.mark.parametrize("triple", [BUYS, None])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"weight_attr": "w"},
        {"time_attr": "time"},
        {"time_attr": "edge_time", "input_time": T([20.0, 30])},
    ],
)
def test_stores_give_the_batch_that_data_does(layout, triple, options):
    seeds = ("item", T([2, 3])) if triple else T([2, 3])
    inputs = stores(layout, triple)
    loaders = (pyg.NeighborLoader(x, [2, 2], seeds, batch_size=2, **options) for x in inputs)
    one, other = map(first_batch, loaders)
    assert one.num_edges
    assert named_fields(one) == named_fields(other)


@pytest.mark.parametrize("kind", LOADERS)
def test_every_loader_takes_stores(kind):
    one, other = (fields(first_batch(LOADERS[kind](x)))[0][1] for x in stores("coo", None))
    assert {key: other[key] for key in one} == one


def test_stores_are_asked_once_per_batch_and_fill_a_custom_class(monkeypatch):
    class Mine(HeteroData):
        pass

    data, pair = stores("csr")
    loader = pyg.LinkNeighborLoader(pair, [1], BUYS, batch_size=3, custom_cls=Mine)
    calls, fetch = [], pair[0].multi_get_tensor
    monkeypatch.setattr(pair[0], "multi_get_tensor", lambda a: calls.append(len(a)) or fetch(a))
    batch = first_batch(loader)
    assert (type(batch), calls, loader.data is pair) == (Mine, [6], True)
    expected = first_batch(pyg.LinkNeighborLoader(data, [1], BUYS, batch_size=3))
    assert named_fields(batch) == named_fields(expected)


def test_data_serves_as_both_stores_without_sizes():
    data = stores("coo")[0]
    batch = first_batch(pyg.NeighborLoader((data, data), [-1], "item", batch_size=4))
    assert (batch["item"].x.tolist(), batch.num_edges) == ([0, 1, 2, 3], data.num_edges)


def disagreeing():
    return Data(edge_index=weights().nonzero().T, adj_t=weights().T.to_sparse_csr())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pyg.NeighborLoader(Data(adj_t=weights()), [1]), "to_sparse_csr"),
        (lambda: pyg.NeighborLoader(disagreeing(), [1]), "Delete one of them"),
        (lambda: pyg.NeighborLoader((MyFeatureStore(), MyGraphStore()), [1]), "has no edges"),
        (lambda: pyg.NeighborLoader(stores("coo")[1], [1], "item", time_attr="t"), "'time'"),
        (lambda: pyg.NeighborLoader(stores("coo")[1], [1]), r"\(type, nodes\)"),
        (lambda: pyg.ClusterData(disagreeing(), 2), "Delete one of them"),
        (
            lambda: pyg.ClusterData(
                Data(adj=weights().to_sparse()), 2, keep_inter_cluster_edges=True
            ),
            "give an edge_index",
        ),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(cs.SamplingError, match=message):
        call()
