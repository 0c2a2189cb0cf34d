import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import cugraph_sampling as cs
from tests.support.graphs import (
    DRUG_TREATS,
    INTERACTS,
    contents,
    drug_graph,
    edges_of,
    graph_g,
    graphs,
    seeds_of,
)


@pytest.fixture
def device(compiled):
    return compiled


def ring(device="cpu"):
    g = cs.graph(([0, 1, 2, 3, 4], [1, 2, 3, 4, 0]))
    g.ndata["x"], g.edata["w"] = 10 * torch.arange(5), torch.arange(5) + 0.5
    return g.to(device)


def original_edges(sub, triple):
    u, v = sub.edges(etype=triple)
    ends = sub.nodes[triple[0]].data[cs.NID][u], sub.nodes[triple[2]].data[cs.NID][v]
    return list(zip(*(end.tolist() for end in ends), strict=True))


@given(graphs().flatmap(lambda g: st.tuples(st.just(g), seeds_of(g))))
def test_a_node_subgraph_has_exactly_the_edges_among_its_nodes(device, case):
    g, nodes = case[0], {t: list(dict.fromkeys(ids)) for t, ids in case[1].items()}
    sub = g.to(device).subgraph(nodes)
    assert {t: sub.nodes[t].data[cs.NID].tolist() for t in g.ntypes} == nodes
    for t in g.canonical_etypes:
        edges = edges_of(g, t)
        inside = [e for e, (u, v) in enumerate(edges) if u in nodes[t[0]] and v in nodes[t[2]]]
        assert sub.edges[t].data[cs.EID].tolist() == inside
        assert original_edges(sub, t) == [edges[e] for e in inside]


def test_subgraphs_number_nodes_as_dgl_does_and_carry_features(device):
    by_nodes = ring(device).subgraph(torch.tensor([True, True, False, False, True]))
    assert (edges_of(by_nodes), by_nodes.ndata["x"].tolist()) == ([(0, 1), (2, 0)], [0, 10, 40])
    by_edges = cs.edge_subgraph(ring(device), [0, 4])
    assert (edges_of(by_edges), by_edges.ndata[cs.NID].tolist()) == ([(0, 2), (1, 0)], [0, 4, 1])
    assert by_nodes.edata["w"].tolist() == by_edges.edata["w"].tolist() == [0.5, 4.5]
    for whole in (
        ring(device).edge_subgraph([4], relabel_nodes=False),
        ring(device).subgraph([4, 0], relabel_nodes=False),
    ):
        assert (edges_of(whole), whole.num_nodes()) == ([(4, 0)], 5)
    assert cs.NID not in ring(device).subgraph([0], store_ids=False).ndata


def test_a_subgraph_keeps_its_nodes_labels():
    g = cs.from_edgelist(pd.DataFrame({"source": ["a", "b"], "destination": ["b", "c"]}))
    assert g.subgraph([2, 1]).edgelist().values.tolist() == [["b", "c", "_E", 0]]


def test_compacted_graphs_share_one_numbering(device):
    pair = [cs.graph(ends, num_nodes=9, device=device) for ends in (([7], [3]), ([7], [5]))]
    first, second = cs.compact_graphs(pair, always_preserve=[8, 8])
    assert first.ndata[cs.NID].tolist() == second.ndata[cs.NID].tolist() == [8, 7, 3, 5]
    assert (edges_of(first), edges_of(second)) == ([(1, 2)], [(1, 3)])


@given(graphs().flatmap(lambda g: st.tuples(st.just(g), seeds_of(g))))
def test_to_block_of_a_frontier_equals_the_samplers_block(device, case):
    g, seeds = case[0].to(device), {t: sorted(set(ids)) for t, ids in case[1].items()}
    frontier = g.sample_neighbors(seeds, 2, random_state=3)
    block = cs.to_block(frontier, seeds)
    block.edata[cs.EID] = frontier.edata[cs.EID]
    assert contents([block]) == contents(
        cs.NeighborSampler([2], random_state=3).sample(g, seeds)[2]
    )


def test_to_block_chooses_nodes_as_dgl_does():
    g = cs.graph(([1, 4], [3, 2]))
    assert cs.to_block(g).srcdata[cs.NID].tolist() == [2, 3, 1, 4]
    assert cs.to_block(g, include_dst_in_src=False).srcdata[cs.NID].tolist() == [1, 4]
    assert edges_of(cs.to_block(g, [3, 2], src_nodes=[3, 2, 4, 1])) == [(3, 0), (2, 1)]


def test_edges_are_removed_in_a_copy_or_in_place(device):
    g = ring(device)
    earlier = g.sample_neighbors([1], -1)
    assert cs.remove_edges(g, [0, 3, 3]).edata["w"].tolist() == [1.5, 2.5, 4.5]
    assert g.num_edges() == 5
    g.remove_edges(0, store_ids=True)
    assert (g.edata[cs.EID].tolist(), g.sample_neighbors([1], -1).num_edges()) == ([1, 2, 3, 4], 0)
    assert earlier.edata["w"].tolist() == [0.5]


def test_reverse_edges_and_loops_are_appended(device):
    g = cs.graph(([0, 1], [1, 1]), device=device)
    g.edata["w"] = torch.tensor([2.0, 3.0], device=g.device)
    assert edges_of(cs.add_reverse_edges(g)) == [(0, 1), (1, 1), (1, 0)]
    assert "w" not in cs.add_reverse_edges(g).edata
    both = cs.add_reverse_edges(g, copy_edata=True, exclude_self=False)
    assert both.edata["w"].tolist() == [2, 3, 2, 3]
    looped = g.remove_self_loop().add_self_loop(fill_data=7)
    assert (edges_of(looped), looped.edata["w"].tolist()) == ([(0, 1), (0, 0), (1, 1)], [2, 7, 7])
    assert looped.sample_neighbors([0, 1], -1).edata["w"].tolist() == [7, 2, 7]


def test_typed_transforms_leave_the_other_types_alone():
    g = drug_graph()
    g.edges[DRUG_TREATS].data["dose"] = torch.arange(3)
    for changed, count in (
        (cs.add_self_loop(g, etype="interacts"), 9),
        (cs.add_reverse_edges(g, ignore_bipartite=True, copy_edata=True), 6),
        (cs.remove_edges(g, [1], INTERACTS), 2),
    ):
        assert changed.num_edges(INTERACTS) == count
        assert {t: v.tolist() for t, v in changed.edata["dose"].items()} == {DRUG_TREATS: [0, 1, 2]}


def test_degrees_and_ends_are_looked_up(device):
    g = graph_g().to(device)
    assert (g.in_degrees().tolist(), g.out_degrees([2, 5]).tolist()) == ([4, 2, 0, 0, 0, 0], [2, 0])
    assert [end.tolist() for end in g.find_edges([5, 0])] == [[2, 1], [1, 0]]
    assert g.edges("eid", "srcdst").tolist() == [4, 0, 1, 5, 2, 3]
    assert (g.idtype, g.nodes().tolist()) == (torch.int64, [0, 1, 2, 3, 4, 5])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ring().subgraph([1, 1]), "distinct"),
        (lambda: ring().subgraph([True]), "mask has 1 entries.* 5"),
        (lambda: ring().edge_subgraph([5]), "edge 5 in row 0.*0 to 4"),
        (lambda: ring().find_edges(-1), "edge -1"),
        (lambda: drug_graph().edge_subgraph([0]), "dict by type"),
        (lambda: cs.to_block(ring(), [1]), "node 2 has an edge but is not in dst_nodes"),
        (lambda: cs.compact_graphs([ring(), graph_g()]), "same nodes"),
        (lambda: cs.add_reverse_edges(drug_graph()), "ignore_bipartite"),
        (lambda: cs.add_self_loop(drug_graph(), etype=DRUG_TREATS), "two node types"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(cs.SamplingError, match=message):
        call()


@pytest.mark.parametrize("change", [cs.add_self_loop, cs.remove_self_loop, cs.add_reverse_edges])
def test_a_transform_refuses_what_is_not_a_graph(change):
    with pytest.raises(cs.SamplingError, match="Expected a Graph, not a tuple"):
        change(([0], [0]))
