"""PyG's loaders draw by the times that their batches carry."""

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data

import cugraph_sampling as cs
from cugraph_sampling.interop.pyg import LinkNeighborLoader, NeighborLoader

FIRST, FIVE = torch.tensor([0]), torch.tensor([5])


def star(times):
    return Data(edge_index=torch.tensor([[1, 2], [0, 0]]), edge_time=times, num_nodes=4)


def test_times_and_weights_that_are_assigned_later_count():
    data = star(torch.tensor([1, 2]))
    data.edge_weight = torch.ones(2)
    options = {"time_attr": "edge_time", "weight_attr": "edge_weight"}
    loaders = (
        NeighborLoader(data, [-1], FIRST, FIVE, **options),
        LinkNeighborLoader(data, [-1], torch.tensor([[0], [3]]), None, FIVE, **options),
    )
    data.edge_time = torch.tensor([99, 3])
    assert [next(iter(loader)).edge_time.tolist() for loader in loaders] == [[3], [3]]
    data.edge_weight = torch.tensor([1.0, 0.0])
    assert [next(iter(loader)).num_edges for loader in loaders] == [0, 0]


@pytest.mark.parametrize("change", ["array", "other data"])
def test_a_change_that_cannot_be_followed_is_refused(change):
    data = star(np.array([1, 2]))
    loader = NeighborLoader(data, [-1], FIRST, FIVE, time_attr="edge_time")
    assert next(iter(loader)).num_edges == 2
    if change == "array":
        data.edge_time[0] = 99
    else:
        loader.data = star(torch.tensor([99, 2]))
    with pytest.raises(cs.SamplingError, match="Make a new loader"):
        next(iter(loader))


def test_an_export_keeps_the_times_that_a_reverse_type_shares():
    g = cs.heterograph({("u", "buys", "i"): ([0, 0], [0, 1])}, add_reverse=True)
    g.edges["buys"].data["t"] = torch.tensor([1, 99])
    for data in g, g.to_pyg():
        (batch,) = NeighborLoader(data, [-1], ("u", FIRST), FIVE, time_attr="t")
        assert batch["i"].n_id.tolist() == [0]


@pytest.mark.parametrize("seconds", [torch.tensor([1104537600]), [1104537600], [1.1e9]])
def test_numbers_are_no_seed_times_for_datetimes(seconds):
    g = cs.graph(([1, 2], [0, 0]))
    g.edata["t"] = pd.to_datetime(["2000", "2020"]).to_numpy()
    with pytest.raises(cs.SamplingError, match="input_time holds numbers"):
        NeighborLoader(g, [-1], FIRST, seconds, time_attr="t")
    with pytest.raises(cs.SamplingError, match="edge_label_time holds numbers"):
        LinkNeighborLoader(g, [-1], torch.tensor([[0], [1]]), None, seconds, time_attr="t")
