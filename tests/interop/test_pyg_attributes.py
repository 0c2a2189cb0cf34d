import pandas as pd
import pytest
import torch
from torch_geometric.data import HeteroData
from torch_geometric.sampler import NegativeSampling, NumNeighbors

import cugraph_sampling as cs
from cugraph_sampling.interop.pyg import LinkNeighborLoader, NeighborLoader
from tests.support.graphs import fits
from tests.support.pyg import data_g, fields

T = torch.tensor
BY = "order", "by", "user"


def orders(time):
    data = HeteroData()
    data["user"].num_nodes, data["order"].num_nodes = 1, 4
    data["user"].time, data["order"].time = T([2]), time
    data[BY].edge_index = T([[0, 1, 2, 3], [0, 0, 0, 0]])
    return data


def only(loader):
    torch.manual_seed(0)
    return next(iter(loader))


@pytest.mark.parametrize("column", [T, pd.Series])
def test_times_and_weights_count_in_any_column(column):
    data = orders(column([1, 5, 9, 9]))
    assert only(NeighborLoader(data, [-1], "user", time_attr="time"))["order"].n_id.tolist() == [0]
    assert cs.from_pyg(data).nodes["order"].data["time"].tolist() == [1, 5, 9, 9]
    data[BY].w = column([0.0, 0.0, 1.0, 0.0])
    assert only(NeighborLoader(data, [2], "user", weight_attr="w"))["order"].n_id.tolist() == [2]
    plain = data_g()
    plain.w = column([0.0, 0.0, 1.0, 0.0, 1.0, 1.0])
    assert only(NeighborLoader(plain, [2], T([0]), weight_attr="w")).e_id.tolist() == [2]


@pytest.mark.parametrize("column", [T, pd.Series])
@pytest.mark.parametrize("values", [[1, 5, 9], [1, 5, 9, 9, 9]])
def test_a_row_too_many_or_too_few_is_refused(column, values):
    data = orders(column(values))
    for call in (
        lambda: NeighborLoader(data, [1], "user", time_attr="time"),
        lambda: cs.from_pyg(data),
    ):
        with pytest.raises(
            cs.SamplingError, match=rf"'time' of 'order'.*\({len(values)},\).* 4 nodes"
        ):
            call()
    data[BY].w, plain = column(values), data_g()
    with pytest.raises(cs.SamplingError, match=r"'w' of .* 4 edges"):
        NeighborLoader(data, [1], "user", weight_attr="w")
    plain.time = column(values)
    with pytest.raises(cs.SamplingError, match="7 nodes or the 6 edges"):
        NeighborLoader(plain, [1], time_attr="time")


def test_from_pyg_keeps_a_list_of_numbers():
    assert cs.from_pyg(orders([1, 5, 9, 9])).nodes["order"].data["time"].tolist() == [1, 5, 9, 9]


def test_a_loader_passes_over_a_misfit_that_it_does_not_read():
    assert only(NeighborLoader(orders(T([1])), [-1], "user"))["order"].num_nodes == 4


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("num_neighbors", [-1, -1]),
        ("num_neighbors", NumNeighbors([0])),
        ("replace", True),
        ("disjoint", True),
        ("subgraph_type", "bidirectional"),
        ("subgraph_type", "induced"),
        ("temporal_strategy", "last"),
    ],
)
def test_an_assigned_attribute_counts_as_the_argument_does(name, value):
    options = {"num_neighbors": [2], "input_nodes": T([0, 1] * 4), "batch_size": 8}
    options |= {"time_attr": "time"} if name == "temporal_strategy" else {}
    options |= {"input_nodes": T([0, 1])} if name == "subgraph_type" else {}
    data = data_g(time=[9, 8, 1, 2, 3, 0, 0])
    loader = NeighborLoader(data, **options)
    before = fields(only(loader))
    setattr(loader.node_sampler, name, value)
    given = NeighborLoader(data, **options | {name: value})
    assert before != fields(only(loader)) == fields(only(given))


def test_fanouts_edited_in_place_count():
    for fanouts, key in (([1], None), ({BY: [1]}, "order__by__user")):
        loader = NeighborLoader(orders(T([0] * 4)), fanouts, "user")
        assert only(loader).num_edges == 1
        values = loader.node_sampler.num_neighbors.values
        (values[key] if key else values)[0] = -1
        assert only(loader).num_edges == 4


@pytest.mark.parametrize("name", ["node_time", "edge_time", "edge_weight", "subgraph_type"])
def test_what_cannot_count_is_refused(name):
    with pytest.raises(cs.SamplingError, match=name):
        setattr(NeighborLoader(data_g(), [1]).node_sampler, name, T([1]))


def link_batch(times, negatives):
    data = data_g(time=[0, 1, 5, 100, 100, 100, 100])
    pairs = torch.zeros(2, len(times)).long()
    options = {"edge_label_time": T(times), "time_attr": "time", "batch_size": len(times)}
    return only(LinkNeighborLoader(data, [0], pairs, neg_sampling=negatives, **options))


@pytest.mark.parametrize("weights", [None, T([1.0, 2, 3, 50, 50, 50, 50])])
def test_negatives_are_drawn_exactly_from_the_nodes_that_exist(weights):
    batch = link_batch([5, 1], NegativeSampling("triplet", 9000, dst_weight=weights))
    for row, count in zip(batch.n_id[batch.dst_neg_index], (3, 2), strict=True):
        assert row.max() == count - 1
        assert fits(row.bincount().numpy(), [1] * count if weights is None else [1, 2, 3][:count])


def test_both_ends_of_binary_negatives_exist():
    batch = link_batch([0, 5] * 50, NegativeSampling("binary", 1.5))
    pairs = batch.n_id[batch.edge_label_index[:, 100:]]
    assert (pairs[:, ::2].unique().tolist(), pairs[:, 1::2].unique().tolist()) == ([0], [0, 1, 2])


def test_the_missing_half_of_the_times_is_named():
    with pytest.raises(cs.SamplingError, match="'edge_label_time' is not set"):
        LinkNeighborLoader(data_g(), [1], time_attr="time")


def test_a_time_before_every_node_has_no_negative():
    with pytest.raises(cs.SamplingError, match="exists at time -1"):
        link_batch([-1], "binary")
