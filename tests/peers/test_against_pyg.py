"""Run by `make test-peers`, beside the real pyg-lib."""

import torch
import torch_geometric
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric import loader as theirs

from cugraph_sampling.interop import pyg as ours
from tests.support.graphs import graphs
from tests.support.pyg import hetero_data

MODES = st.sampled_from(["plain", "disjoint", "nodes", "edges"])


def unordered(batch):
    def nodes(store):
        return torch.stack([store.n_id, store.get("batch", store.n_id)], 1)

    found = {}
    for t in batch.node_types:
        store = batch[t]
        found[t] = sorted(store.keys()), sorted(nodes(store).tolist()), store.num_sampled_nodes
    for t in batch.edge_types:
        store, (u, v) = batch[t], batch[t].edge_index
        rows = torch.cat([nodes(batch[t[0]])[u], nodes(batch[t[2]])[v], store.e_id[:, None]], 1)
        found[t] = sorted(store.keys()), sorted(rows.tolist()), store.num_sampled_edges
    return found


def both(kind, data, hops, mode, seeds, times):
    options = {"disjoint": mode == "disjoint", "batch_size": 99}
    if mode in ("nodes", "edges"):
        options |= {"time_attr": "time"} | times
    as_in_pyg = {"exclude": None} if kind == "LinkNeighborLoader" else {}
    loaders = (
        getattr(ours, kind)(data, [-1] * hops, seeds, **options, **as_in_pyg),
        getattr(theirs, kind)(data, [-1] * hops, seeds, **options),
    )
    return [unordered(next(iter(loader))) for loader in loaders]


def test_pyg_lib_is_in_use():
    assert torch_geometric.typing.WITH_PYG_LIB


@given(graphs(), st.integers(1, 3), MODES)
def test_full_node_batches_equal_pygs(g, hops, mode):
    ntype = g.canonical_etypes[0][2]
    seeds = torch.arange(0, g.num_nodes(ntype), 2)
    times = {"input_time": seeds + 1}
    one, other = both("NeighborLoader", hetero_data(g, mode), hops, mode, (ntype, seeds), times)
    assert one == other


@given(graphs(), st.integers(1, 2), MODES)
def test_full_link_batches_equal_pygs(g, hops, mode):
    t = g.canonical_etypes[0]
    pairs = torch.tensor([[0, g.num_nodes(t[0]) - 1], [g.num_nodes(t[2]) - 1, 0]])
    times = {"edge_label_time": torch.tensor([2, 4])}
    one, other = both("LinkNeighborLoader", hetero_data(g, mode), hops, mode, (t, pairs), times)
    assert one == other
