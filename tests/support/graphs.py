"""Small graphs, random graphs, and plain views of results."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st

import cugraph_sampling as cs

INTERACTS = ("drug", "interacts", "drug")
DRUG_TREATS = ("drug", "treats", "disease")
GENE_TREATS = ("gene", "treats", "disease")
COLUMNS = ("sources", "destinations", "edge_type", "edge_id", "hop")


def drug_frame():
    return pd.DataFrame(
        {
            "source": [0, 1, 2, 0, 1, 2, 10, 11, 12],
            "destination": [3, 4, 5, 6, 7, 8, 6, 7, 8],
            "type": [0, 0, 0, 1, 1, 1, 2, 2, 2],
        }
    )


def drug_graph():
    return cs.heterograph(
        {
            INTERACTS: ([0, 1, 2], [3, 4, 5]),
            DRUG_TREATS: ([0, 1, 2], [6, 7, 8]),
            GENE_TREATS: ([10, 11, 12], [6, 7, 8]),
        }
    )


def graph_g():
    """Node 0 has in-edges e0 to e3 from nodes 1 to 4; node 1 has two; node 5 is isolated."""
    return cs.graph(([1, 2, 3, 4, 0, 2], [0, 0, 0, 0, 1, 1]), num_nodes=6)


def graph_h():
    edges = [0, 1, 2], [0, 0, 0]
    return cs.heterograph({("user", "buys", "item"): edges, ("user", "views", "item"): edges})


def stars(degree, hubs=1, types=1):
    """Each hub has `degree` in-edges of each type, from leaves 0 up."""
    edges = np.tile(np.arange(degree), hubs), np.repeat(np.arange(hubs), degree)
    return cs.heterograph({("leaf", t, "hub"): edges for t in range(types)})


def skewed_graph(nodes=3000, edges=60_000, types=5, seed=0):
    rng, names = np.random.default_rng(seed), "ab"

    def ends():
        return (nodes * rng.random(edges // types) ** 3).astype(np.int64)

    triples = [(names[t % 2], f"r{t}", names[t // 2 % 2]) for t in range(types)]
    return cs.heterograph({t: (ends(), ends()) for t in triples}, dict.fromkeys(names, nodes))


@st.composite
def graphs(draw, most_edges=14):
    """Few nodes, so that parallel edges, loops, empty types and isolated nodes are common."""
    counts = draw(st.dictionaries(st.sampled_from("abc"), st.integers(1, 6), min_size=1))
    node_type = st.sampled_from(sorted(counts))
    triples = draw(
        st.lists(st.tuples(node_type, st.sampled_from("xy"), node_type), min_size=1, max_size=4)
    )
    rng, edges = np.random.default_rng(draw(st.integers(0, 999))), {}
    for triple in triples:
        size = most_edges - draw(st.integers(0, most_edges))
        edges[triple] = tuple(rng.integers(0, counts[triple[end]], size) for end in (0, 2))
    return cs.heterograph(edges, counts)


def seeds_of(g):
    parts = {t: st.lists(st.integers(0, g.num_nodes(t) - 1), max_size=4) for t in g.ntypes}
    first = st.lists(st.integers(0, g.num_nodes(g.ntypes[0]) - 1), min_size=1, max_size=4)
    return st.fixed_dictionaries(parts | {g.ntypes[0]: first})


def fanouts_of(g):
    count = st.sampled_from([2, 1, 3, -1, 0])
    per_type = st.fixed_dictionaries(dict.fromkeys(g.canonical_etypes, count))
    return st.lists(count | per_type, min_size=1, max_size=3)


def host(array):
    return array.get() if hasattr(array, "get") else np.asarray(array)


def rows_of(sample):
    return list(zip(*(getattr(sample, name).tolist() for name in COLUMNS), strict=True))


def edges_of(g, etype=None):
    return list(zip(*(ends.tolist() for ends in g.edges(etype=etype)), strict=True))


def block_contents(block):
    return (
        {t: block.srcnodes[t].data[cs.NID].tolist() for t in block.ntypes},
        {t: block.dstnodes[t].data[cs.NID].tolist() for t in block.ntypes},
        {
            t: (edges_of(block, t), block.edges[t].data[cs.EID].tolist())
            for t in block.canonical_etypes
        },
    )


def contents(blocks):
    return [block_contents(block) for block in blocks]


def fits(counts, shares=None):
    """Whether counts pass a chi-square test. Tests are seeded, so this never flickers."""
    from scipy import stats  # slow to import, and the tests' child processes do without it

    counts = np.asarray(counts, float).ravel()
    shares = np.ones(len(counts)) if shares is None else np.asarray(shares, float).ravel()
    return stats.chisquare(counts, counts.sum() * shares / shares.sum()).pvalue > 1e-4
