"""A write to one result changes no other, and no result lags behind the features."""

import pandas as pd
import pytest
import torch

import cugraph_sampling as cs

T = torch.tensor
COLUMNS = "sources destinations source_positions destination_positions edge_type edge_id hop"


def small():
    g = cs.graph(([1, 2], [0, 0]), num_nodes=20)
    g.ndata["x"], g.edata["e"] = torch.arange(20), T([7, 8])
    return g


def sample_blocks(g):
    return cs.dataloading.NeighborSampler([-1]).sample_blocks(g, T([0]))


def test_writes_to_a_batch_s_ids_do_not_change_its_features():
    input_nodes, output_nodes, (block,) = sample_blocks(small())
    for ids in (input_nodes, output_nodes, block.edata[cs.EID]):
        ids += 10
    assert block.srcdata["x"].tolist() == [0, 1, 2]
    assert (block.dstdata["x"].tolist(), block.edata["e"].tolist()) == ([0], [7, 8])


@pytest.mark.parametrize("name", COLUMNS.split())
def test_a_write_to_a_sample_s_column_changes_nothing_else(name):
    def others(s):
        columns = [getattr(s, other).tolist() for other in COLUMNS.split() if other != name]
        return columns, s.to_frame().to_dict(), cs.to_blocks(s)[0].srcdata["x"].tolist()

    one, twin = (cs.uniform_neighbor_sample(small(), [1, 2], [-1]) for _ in range(2))
    getattr(one, name)[:] += 10
    assert others(one) == others(twin)


@pytest.mark.parametrize(
    "make",
    [
        small,
        lambda: sample_blocks(small())[2][0],
        lambda: small().sample_neighbors([0], -1),
        lambda: small().subgraph([0, 1, 2]),
        lambda: cs.to_block(small()),
    ],
)
def test_writes_to_edges_and_degrees_do_not_reach_their_owner(make):
    def results():
        tensors = [*g.edges("all"), g.edge_index(), *g.find_edges([0]), g.srcnodes()]
        tensors += [part for form in ("coo", "csr", "csc") for part in g.adj_tensors(form)]
        return [*tensors, g.in_degrees(), g.out_degrees(), g.in_degrees([0])]

    g = make()
    before = [tensor.tolist() for tensor in results()]
    for tensor in results():
        tensor += 1
    assert [tensor.tolist() for tensor in results()] == before


@pytest.mark.parametrize(
    "derive",
    [
        lambda g, ids: g.sample_neighbors([0], -1),
        lambda g, ids: g.subgraph(T([0, 1, 2])),
        lambda g, ids: g.edge_subgraph(ids),
        lambda g, ids: g.edge_subgraph(ids, relabel_nodes=False),
        lambda g, ids: cs.remove_edges(g, [], store_ids=True),
    ],
)
def test_writes_to_a_derived_graph_s_ids_do_not_change_its_features(derive):
    g = derive(small(), ids := T([0, 1]))
    ids.zero_()
    g.edata[cs.EID].zero_()
    g.ndata.get(cs.NID, ids).zero_()
    assert (g.edata["e"].tolist(), sorted(g.ndata["x"].tolist())[:3]) == ([7, 8], [0, 1, 2])


@pytest.mark.parametrize("derive", [cs.node_subgraph, lambda g, ids: cs.to_block(g, ids)])
def test_a_write_to_the_nodes_that_were_passed_changes_no_result(derive):
    g = derive(small(), ids := T([0, 1, 2]))
    ids += 10
    assert g.dstdata["x"].tolist() == [0, 1, 2]


def test_writes_to_labels_and_frames_do_not_reach_the_graph():
    g = cs.from_edgelist(pd.DataFrame({"source": [10, 20], "destination": [30, 30]}))
    g.node_labels()[:] = 0
    frame = g.edgelist()
    frame.loc[:, "source"] = 0
    assert (g.node_labels().tolist(), g.edgelist()["source"].tolist()) == ([10, 20, 30], [10, 20])


def test_weights_follow_a_fused_optimizer():
    g = small()
    g.edata["w"] = weights = torch.nn.Parameter(T([1.0, 0.0]))
    assert g.sample_neighbors([0], 1, prob="w").edata[cs.EID].tolist() == [0]
    weights.grad = T([1.0, -1.0])
    torch.optim.SGD([weights], lr=1, fused=True).step()
    assert g.sample_neighbors([0], 1, prob="w").edata[cs.EID].tolist() == [1]


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize(
    "derive", [lambda g: sample_blocks(g)[2][0], lambda g: g.subgraph([0, 1, 2])]
)
def test_a_read_without_gradients_does_not_cut_later_ones(mode, derive):
    g = small()
    g.ndata["h"] = learned = torch.nn.Parameter(torch.ones(20))
    batch = derive(g)
    with mode():
        assert not batch.srcdata["h"].requires_grad
    batch.srcdata["h"].sum().backward()
    assert learned.grad.tolist() == [1] * 3 + [0] * 17


def test_a_write_to_the_seeds_changes_no_sample():
    seeds, centers = T([1, 2]), T([0])
    sample = cs.uniform_neighbor_sample(small(), seeds, [-1])
    (block,) = cs.dataloading.NeighborSampler([-1]).sample_blocks(small(), centers)[2]
    seeds += 10
    centers += 10
    assert (sample.sources.tolist(), block.dstdata["x"].tolist()) == ([1, 2], [0])


def test_writes_to_a_pair_graph_s_ids_change_neither_it_nor_the_blocks():
    sampler = cs.dataloading.as_edge_prediction_sampler(cs.dataloading.NeighborSampler([-1]))
    _, pairs, (block,) = sampler.sample(small(), edges := T([1]))
    for ids in (edges, pairs.ndata[cs.NID], pairs.edata[cs.EID]):
        ids += 10
    assert (pairs.ndata["x"].tolist(), pairs.edata["e"].tolist()) == ([2, 0], [8])
    assert block.dstdata[cs.NID].tolist() == block.dstdata["x"].tolist() == [2, 0]


def test_a_write_to_one_block_s_owners_does_not_reach_the_next():
    g = small()
    g.edata["t"] = T([1, 1])
    sampler = cs.dataloading.NeighborSampler([-1, -1], time="t")
    outer, inner = sampler.sample(g, T([0]), seed_time=T([5]))[2]
    inner.srcdata[cs.SEED] += 10
    assert outer.dstdata[cs.SEED].tolist() == [0, 0, 0]
