import numpy as np
import pandas as pd
import pytest
import torch

import cugraph_sampling as cs
from tests.support.graphs import DRUG_TREATS, GENE_TREATS, INTERACTS, drug_graph, edges_of


def test_types_are_sorted_and_counts_end_at_the_largest_id():
    g = drug_graph()
    assert g.canonical_etypes == [INTERACTS, DRUG_TREATS, GENE_TREATS]
    assert {t: g.num_nodes(t) for t in g.ntypes} == {"disease": 9, "drug": 6, "gene": 13}
    assert (g.num_nodes(), g.num_edges(), g.num_edges("interacts")) == (28, 9, 3)
    assert g.node_labels("drug").tolist() == list(range(6))
    assert "labels" not in repr(g)


def test_edges_come_from_tensors_or_a_two_row_array():
    index = torch.tensor([[0, 1, 1], [1, 2, 0]], dtype=torch.int32)
    for data in (index, tuple(index), index.numpy(), index.tolist()):
        assert edges_of(cs.graph(data)) == [(0, 1), (1, 2), (1, 0)]


def test_inputs_are_copied():
    u = np.array([0, 1], np.int32)
    g = cs.graph((u, u))
    u[:] = 7
    assert edges_of(g) == [(0, 0), (1, 1)]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (([0, 1], [1, 3]), "destination 3 in row 1.*0 to 2"),
        (([0, -1], [1, 1]), "source -1 in row 1"),
        (([0, None], [1, 1]), "source None in row 1"),
        ((np.array([0, np.nan]), [1, 1]), "source nan in row 1"),
        ((["a"], ["b"]), "source 'a' in row 0"),
        (([0, 1, 2], [1, 1]), "3 sources but 2 destinations.*row 2"),
        ([(0, 1), (1, 2), (2, 0)], "must be a pair"),
        ([(0, 1), (1, 2)], "must be a pair"),
    ],
)
def test_bad_edges_are_refused_with_their_row(data, message):
    with pytest.raises(ValueError, match=message):
        cs.graph(data, num_nodes=3)


def test_add_reverse_mirrors_each_type_id_for_id():
    g = cs.heterograph({("user", "buys", "item"): ([0, 1], [2, 0])}, add_reverse=True)
    buys, reverse = ("user", "buys", "item"), ("item", "rev_buys", "user")
    assert edges_of(g, reverse) == [(2, 0), (0, 1)]
    assert g.reverse_etypes == {buys: reverse, reverse: buys}


def test_undirected_appends_the_reversed_edges():
    assert edges_of(cs.graph(([0, 1], [1, 2]), undirected=True)) == [(0, 1), (1, 2), (1, 0), (2, 1)]


@pytest.mark.parametrize(
    ("triples", "options", "message"),
    [
        ([("a", "r", "b")], {"undirected": True}, "Use add_reverse"),
        ([("a", "r", "b"), ("b", "rev_r", "a")], {"add_reverse": True}, "already has"),
        ([("a", "r", "a")], {"add_reverse": True, "undirected": True}, "Choose one"),
        (["r"], {}, "source type, name, destination type"),
        ([("a", None, "a")], {}, "not None"),
        ([("a", t, "a") for t in range(65_536)], {}, "limit is 65,535"),
    ],
)
def test_bad_types_are_refused(triples, options, message):
    with pytest.raises(cs.SamplingError, match=message):
        cs.heterograph(dict.fromkeys(triples, ([0], [0])), **options)


def test_ids_with_huge_gaps_are_refused_with_the_remedy():
    with pytest.raises(MemoryError, match="from_edgelist"):
        cs.graph(([0], [10**14])).sample_neighbors([0], 1)


@pytest.mark.parametrize("values", [[{"a": 1}, {"a": 2}], [1, "x"], [b"a", b"b"]])
def test_a_column_of_nodes_that_cannot_be_a_feature_is_refused(values):
    edges = pd.DataFrame({"source": ["a"], "destination": ["b"]})
    with pytest.raises(cs.SamplingError, match="'odd'"):
        cs.from_edgelist(edges, nodes=pd.DataFrame({"id": ["a", "b"], "odd": values}))


@pytest.mark.parametrize(("stored", "asked"), [(["ann", "bob"], "new"), ([4711, 4712], 99)])
@pytest.mark.parametrize("prepare", [None, []])
def test_the_error_for_an_unknown_label_quotes_no_stored_one(stored, asked, prepare, tmp_path):
    g = cs.from_edgelist(pd.DataFrame({"source": stored, "destination": stored}))
    g.save(tmp_path / "store", prepare)
    for one in g, cs.load(tmp_path / "store"):
        with pytest.raises(cs.SamplingError, match=str(asked)) as caught:
            one.node_ids([asked])
        assert not any(str(label) in str(caught.value) for label in stored)
