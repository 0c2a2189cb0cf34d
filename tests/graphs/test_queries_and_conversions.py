import subprocess
import sys
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import torch

import cugraph_sampling as cs
from tests.support.graphs import edges_of, fits, graph_g, graph_h
from tests.support.messages import awkward_graph, awkward_typed_graph, block_of


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


def listed(columns):
    return list(zip(*(column.tolist() for column in columns), strict=True))


def test_edges_are_found_by_either_end_and_by_both(device):
    for g in awkward_graph().to(device), block_of(awkward_graph().to(device), [3, 0, 3, 9], -1):
        edges, nodes = listed(g.edges("all")), [3, 0, 3, 1]
        assert listed(g.in_edges(nodes, "all")) == [e for n in nodes for e in edges if e[1] == n]
        assert listed(g.out_edges(nodes, "all")) == [e for n in nodes for e in edges if e[0] == n]
        assert g.successors(2).tolist() == [v for u, v, _ in edges if u == 2]
        assert g.predecessors(2).tolist() == [u for u, v, _ in edges if v == 2]
        pairs = edges_of(g)
        assert g.edge_ids(*g.edges()).tolist() == list(map(pairs.index, pairs))
        assert g.edge_ids(*pairs[1]) == pairs.index(pairs[1])
        assert listed(g.edge_ids(range(4), 0, True)) == sorted(
            e for e in edges if e[1] == 0 and e[0] < 4
        )
        assert g.has_edges_between(range(5), 1).tolist() == [(u, 1) in pairs for u in range(5)]
        assert g.has_edges_between(*pairs[0]) is True
        assert g.in_edges([], "eid").device.type == device


def test_parallel_edges_are_merged_with_their_counts_and_features(device):
    g = cs.graph(([2, 0, 2, 1], [1, 1, 1, 1]), device=device)
    g.edata["w"] = torch.tensor([1.0, 2, 4, 8], device=device)
    for how, expected in ("arbitrary", 1), ("sum", 5), ("mean", 2.5):
        simple, new_ids = g.to_simple("n", True, copy_edata=True, aggregator=how)
        assert (edges_of(simple), new_ids.tolist()) == ([(0, 1), (1, 1), (2, 1)], [2, 0, 2, 1])
        assert listed([simple.edata["n"], simple.edata["w"]]) == [(1, 2), (1, 8), (2, expected)]
    assert edges_of(cs.to_bidirected(g)) == [(0, 1), (1, 0), (1, 1), (1, 2), (2, 1)]
    assert cs.norm_by_dst(g).tolist() == [0.25] * 4


@pytest.mark.parametrize("dtype", [torch.bool, torch.int8, torch.float16])
def test_many_parallel_edges_are_summed_without_overflow(dtype, device):
    g = cs.graph(([0] * 4096, [1] * 4096), device=device)
    g.edata["w"] = torch.ones(4096, dtype=dtype, device=device)
    for how, expected in ("sum", 4096), ("mean", 1):
        assert g.to_simple(copy_edata=True, aggregator=how).edata["w"].tolist() == [expected]


def test_types_are_turned_chosen_and_joined(device):
    g = awkward_typed_graph().to(device)
    g.ndata["x"] = {t: g.nodes(t) + 100 * n for n, t in enumerate(g.ntypes)}
    g.edata["w"] = {t: g.edges("eid", etype=t) + 100 * n for n, t in enumerate(g.canonical_etypes)}
    turned, part = g.reverse(copy_edata=True), g.edge_type_subgraph(["loop"])
    assert turned.canonical_etypes == sorted(t[::-1] for t in g.canonical_etypes)
    assert edges_of(turned, "toward") == [(v, u) for u, v in edges_of(g, "toward")]
    assert turned.edges["toward"].data["w"].tolist() == g.edges["toward"].data["w"].tolist()
    assert (part.ntypes, edges_of(part), len(part.ndata["x"])) == (["a"], edges_of(g, "loop"), 9)
    one, nodes, edges = cs.to_homogeneous(g, ["x"], ["w"], return_count=True)
    assert (nodes, edges) == ([9, 6], [25, 0, 25, 25])
    assert one.ndata["x"].tolist() == (one.ndata[cs.NID] + 100 * one.ndata[cs.NTYPE]).tolist()
    assert one.edata["w"].tolist() == (one.edata[cs.EID] + 100 * one.edata[cs.ETYPE]).tolist()
    assert edges_of(one)[25:50] == [(u, v + 9) for u, v in edges_of(g, "toward")]
    block = block_of(g, {"b": [1]})
    flat = cs.block_to_graph(block)
    assert edges_of(flat, ("a_src", "toward", "b_dst")) == edges_of(block, "toward")
    assert flat.nodes["b_dst"].data["x"].tolist() == [101]


def test_derived_graphs_keep_labels_and_reverse_pairs_however_often():
    frame = pd.DataFrame({"source": ["x", "y"], "destination": ["y", "z"], "w": [1.0, 2.0]})
    g = cs.from_edgelist(frame, edge_attrs=["w"], add_reverse=True)
    assert g["rev__E"].node_labels().tolist() == ["x", "y", "z"]
    assert g.edge_type_subgraph(["_E"]).reverse_etypes == {}
    for _ in range(1200):
        g = g.reverse(copy_edata=True)
    assert (len(g.reverse_etypes), g.edges["_E"].data["w"].tolist()) == (2, [1, 2])


def test_a_slice_is_sampled_by_the_weights_that_its_graph_has_now():
    g = graph_h()
    one = g["buys"]
    for user in 2, 0:
        g.edges["buys"].data["w"] = torch.eye(3)[user]
        assert edges_of(one.sample_neighbors({"item": [0]}, 2, prob="w")) == [(user, 0)]
    one.edata["w"].copy_(torch.eye(3)[1])
    assert edges_of(one.sample_neighbors({"item": [0]}, 2, prob="w")) == [(1, 0)]


def test_the_top_edges_break_ties_by_id(device):
    g = graph_g().to(device)
    g.edata["w"] = torch.tensor([1.0, 5, 5, -3, 2, 7], device=device)
    assert cs.sampling.select_topk(g, 1, "w").edata[cs.EID].tolist() == [1, 5]
    assert cs.sampling.select_topk(g, 3, "w", [0], ascending=True).edata["w"].tolist() == [-3, 1, 5]
    assert cs.sampling.select_topk(g, -1, "w", [2], "out").edata[cs.EID].tolist() == [5, 1]


def test_negatives_are_even_over_the_pairs_that_are_no_edges(device):
    g, draw = graph_g().to(device), cs.sampling.global_uniform_negative_sampling
    free = {(u, v) for u in range(6) for v in range(6) if u != v} - set(edges_of(g))
    assert sorted(listed(draw(g, 100))) == sorted(free)
    counts = Counter(listed(draw(g, 5000, replace=True, random_state=0)))
    assert set(counts) == free
    assert fits(list(counts.values()))


def test_compressed_input_gives_the_same_edges_and_ids(device):
    g = awkward_graph().to(device)
    for form in "csr", "csc", "coo":
        again = cs.graph((form, g.adj_tensors(form)))
        assert (edges_of(again), again.num_nodes(), again.device) == (edges_of(g), 10, g.device)
    assert edges_of(cs.graph(("csc", ([0, 0, 2, 2], [0, 1], [])))) == [(0, 1), (1, 1)]


def test_a_tensor_has_a_fanout_for_each_type_and_may_be_edited():
    g, fanout = graph_h(), torch.tensor([-1, 2])
    sampler = cs.NeighborSampler([fanout])
    for expected in [3, 2], [3, 0]:
        frontier, (block,) = (
            g.sample_neighbors({"item": [0]}, fanout),
            sampler.sample(g, {"item": [0]})[2],
        )
        assert [list(map(x.num_edges, g.etypes)) for x in (frontier, block)] == [expected] * 2
        fanout[1] = 0


def test_a_block_loses_edges_and_keeps_its_nodes_and_other_copies(device):
    block = block_of(graph_g().to(device), [0, 1], -1)
    before, sources = block.clone(), block.srcdata[cs.NID].tolist()
    block.remove_edges([1, 4])
    assert (block.edata[cs.EID].tolist(), before.num_edges()) == ([0, 2, 3, 5], 6)
    assert edges_of(block) == [edges_of(before)[e] for e in (0, 2, 3, 5)]
    assert block.formats("csc").ndata[cs.NID]["_N"].tolist() == sources


def test_several_graphs_and_their_labels_share_one_store(tmp_path):
    labels = {"y": torch.tensor([[1, 2], [3, 4]]), "scale": torch.tensor(0.5)}
    for _ in range(2):
        cs.save_graphs(tmp_path / "graphs.bin", [graph_g(), graph_h()], labels)
    found, read = cs.load_graphs(tmp_path / "graphs.bin", [1, 0])
    torch.testing.assert_close(read, labels)
    assert (found[0].etypes, edges_of(found[1])) == (["buys", "views"], edges_of(graph_g()))
    assert len(list((tmp_path / "graphs.bin").iterdir())) == 2
    with pytest.raises(cs.SamplingError, match=r"holds 2 graphs\. Open it with load_graphs"):
        cs.load(tmp_path / "graphs.bin")
    cs.save_graphs(tmp_path / "graphs.bin", graph_g())
    assert cs.load(tmp_path / "graphs.bin").num_edges() == 6


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g: g.edge_ids([1, 0], [0, 5]), "no edge 0 -> 5"),
        (lambda g: g.has_edges_between([1, 0], [0, 1, 2]), "2 sources and 3 destinations"),
        (lambda g: g.in_edges([6]), "from 0 to 5"),
        (lambda g: g.sample_neighbors([0], np.array([1, 2])), "has 2 entries"),
        (lambda g: cs.to_homogeneous(g, ["x"]), "Unknown node feature 'x'"),
        (lambda g: cs.graph(("csr", ([0, 2, 1], [0], []))), "indptr"),
        (lambda g: cs.graph(("csr", ([0, 2], [0, 1], [1, 1]))), "each edge id"),
        (lambda g: cs.graph(("csr", ([0, 1, 1, 1], [0], [])), num_nodes=2), "3 rows"),
        (lambda g: cs.data, "not part of"),
    ],
)
def test_a_wrong_call_names_the_remedy(call, message):
    with pytest.raises(cs.SamplingError, match=message):
        call(graph_g())


def test_importing_everything_needs_no_torch_and_hides_no_standard_module():
    code = (
        "import random, sys; from cugraph_sampling import *; random.random(); print(*sys.modules)"
    )
    assert "torch" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
