"""What a sample and its blocks hand out."""

import numpy as np
import pytest
import torch

import cugraph_sampling as cs
from tests.support.graphs import COLUMNS, DRUG_TREATS, contents, drug_graph, graph_g, rows_of


def test_torch_shares_the_memory_of_every_column(backend):
    sample = cs.uniform_neighbor_sample(graph_g(), [0, 2], [2, 2], backend=backend)
    for name in (*COLUMNS, "source_positions", "destination_positions"):
        tensor = torch.from_dlpack(getattr(sample, name))
        assert tensor.dtype == (torch.int32 if name in ("edge_type", "hop") else torch.int64)
        tensor[0] = 99
        assert getattr(sample, name).tolist()[0] == 99


def test_writing_to_results_or_inputs_changes_nothing_else(backend):
    seeds, g = np.array([0, 2]), graph_g()
    sample = cs.uniform_neighbor_sample(g, seeds, [2], random_state=0, backend=backend)
    before = contents(cs.to_blocks(sample))
    seeds[:] = 10**9
    for name in COLUMNS:
        getattr(sample, name)[:] = 10**9
    g.edges()[0][:] = 10**9
    assert contents(cs.to_blocks(sample)) == before
    assert g.edges()[0].tolist() == [1, 2, 3, 4, 0, 2]


def test_a_later_call_never_overwrites_a_result(backend):
    g, sampler = graph_g(), cs.NeighborSampler([2, 2], backend=backend)
    kept = [sampler.sample(g, [0])[2], cs.uniform_neighbor_sample(g, [0], [3], backend=backend)]
    before = contents(kept[0]), rows_of(kept[1])
    for seed in range(6):
        sampler.sample(g, [seed, 1])
    assert (contents(kept[0]), rows_of(kept[1])) == before


def test_blocks_turn_out_edges_round_with_their_triples():
    g = drug_graph()
    g.edges[DRUG_TREATS].data["dose"] = torch.tensor([5.0, 6.0, 7.0])
    (block,) = cs.to_blocks(cs.uniform_neighbor_sample(g, {"drug": [1]}, [-1]))
    turned = ("disease", "treats", "drug")
    assert block.edge_index(turned).tolist() == [[0], [0]]
    assert block.srcnodes["disease"].data[cs.NID].tolist() == [7]
    assert block.edges[turned].data["dose"].tolist() == [6.0]


def test_a_block_reads_as_in_dgl():
    g = graph_g()
    g.ndata["x"], g.edata["w"] = 10 * torch.arange(6), torch.arange(6) / 2
    inputs, outputs, (block,) = cs.NeighborSampler([-1]).sample(g, torch.tensor([1, 0]))
    assert (inputs.tolist(), outputs.tolist()) == ([1, 0, 2, 3, 4], [1, 0])
    assert (block.num_src_nodes(), block.num_dst_nodes(), block.num_edges()) == (5, 2, 6)
    assert block.srcdata["x"].tolist() == [10, 0, 20, 30, 40]
    assert block.dstdata["x"].tolist() == [10, 0]
    assert block.edata["w"].tolist() == [2, 2.5, 0, 0.5, 1, 1.5]
    assert (block.in_degrees().tolist(), block.out_degrees(2)) == ([2, 4], 2)
    csc = [[0, 2, 6], [1, 2, 0, 2, 3, 4], [0, 1, 2, 3, 4, 5]]
    assert [part.tolist() for part in block.adj_tensors("csc")] == csc
    csr = [[0, 1, 2, 4, 5, 6], [1, 0, 0, 1, 1, 1], [2, 0, 1, 3, 4, 5]]
    assert [part.tolist() for part in block.adj_tensors("csr")] == csr
    assert repr(block) == "Block(num_src_nodes=5, num_dst_nodes=2, num_edges=6)"


def test_several_node_types_give_dicts_and_type_columns():
    inputs, outputs, _ = cs.NeighborSampler([1]).sample(drug_graph(), {"disease": [7]})
    assert {t: ids.tolist() for t, ids in inputs.items()} == {
        "disease": [7],
        "drug": [1],
        "gene": [11],
    }
    assert list(outputs) == ["disease"]
    frame = cs.uniform_neighbor_sample(drug_graph(), {"gene": [11]}, [1]).to_frame()
    assert frame.to_dict("records") == [
        {
            "source": 11,
            "destination": 7,
            "edge_type": "treats",
            "edge_id": 1,
            "hop": 0,
            "source_type": "gene",
            "destination_type": "disease",
        }
    ]


def test_the_last_fanout_of_a_sampler_is_the_seeds():
    blocks = cs.NeighborSampler([1, 3]).sample(graph_g(), [0])[2]
    assert [block.in_degrees(0) for block in blocks] == [1, 3]


def test_what_is_not_ours_points_to_the_way_on():
    for call in (lambda: cs.batch, lambda: cs.data):
        with pytest.raises(cs.SamplingError, match="Move from DGL"):
            call()
