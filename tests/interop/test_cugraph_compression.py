"""CSR, CSC, DCSR and DCSC hold the same edges as COO, in the rows that libcugraph specifies."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import cugraph_sampling as cs
from cugraph_sampling.interop import cugraph

WHOLE = {"prior_sources_behavior": "exclude"}
PER_HOP = {"prior_sources_behavior": "carryover", "compress_per_hop": True}
FORMS = [(form, WHOLE) for form in ("CSR", "CSC", "DCSR", "DCSC")]
FORMS += [("CSR", PER_HOP), ("CSC", PER_HOP)]


def graph_of(pairs, **options):
    frame = pd.DataFrame(pairs, columns=["source", "destination"])
    frame = frame.assign(id=range(len(frame)), w=np.arange(len(frame)) / 2, t=frame.index % 2)
    G = cugraph.MultiGraph(directed=True)
    G.from_pandas_edgelist(frame, edge_attr=["w", "id", "t"], **options)
    return G


def values(frame):
    return {name: column.dropna().tolist() for name, column in frame.items()}


TREE = graph_of([(10, 30), (10, 20), (30, 50), (30, 40)], vertices=[5])


@pytest.mark.parametrize(
    ("compression", "options", "expected"),
    [
        (
            "CSR",  # 20 has no edges, and its empty row goes to the hop before
            WHOLE,
            {"major_offsets": [0, 2, 2, 4], "minors": [1, 2, 3, 4], "offsets": [0, 2, 3]}
            | {"edge_id": [1, 0, 3, 2], "hop_id": [0, 0, 1], "renumber_map": [10, 20, 30, 40, 50]},
        ),
        (
            "CSR",
            WHOLE | {"retain_seeds": True},
            {"major_offsets": [0, 0, 2, 2, 4], "minors": [2, 3, 4, 5], "offsets": [0, 3, 4]}
            | {"renumber_map": [5, 10, 20, 30, 40, 50]},
        ),
        (
            "DCSR",
            WHOLE,
            {"majors": [0, 2], "major_offsets": [0, 2, 4], "minors": [1, 2, 3, 4]}
            | {"offsets": [0, 1, 2], "hop_id": [0, 1]},
        ),
        (
            "CSC",
            WHOLE,
            {"major_offsets": [0, 1, 2, 2, 3, 4], "minors": [2, 2, 1, 1], "offsets": [0, 3, 5]}
            | {"renumber_map": [20, 30, 10, 40, 50]},
        ),
        (
            "DCSC",
            WHOLE,
            {"majors": [0, 1, 3, 4], "major_offsets": [0, 1, 2, 3, 4], "offsets": [0, 2, 4]},
        ),
        (
            "CSR",
            PER_HOP,
            {"major_offsets": [0, 2, 4, 4, 6], "minors": [1, 2, 1, 2, 3, 4], "offsets": [0, 1, 4]}
            | {"weight": [0.5, 0, 0.5, 0, 1.5, 1], "hop_id": [0, 1, 1, 1]},
        ),
    ],
)
def test_a_small_tree_worked_out_from_the_specification(compression, options, expected):
    options = options | {"compression": compression, "renumber": True, "return_offsets": True}
    frames = cugraph.uniform_neighbor_sample(TREE, [10, 5], [-1, -1], **options)
    found = values(frames[0]) | values(frames[1]) | values(frames[2])
    assert {name: found[name] for name in expected} == expected
    assert ("majors" in found) == compression.startswith("D")


def naive_rows(hops, seeds, compression, per_hop):
    """Return one batch's map and its rows as (hop, major, [(minor, edge id)]).

    `hops` has a list of (major, minor, edge id) for each hop, in the graph's own vertices.
    """
    groups = [{edge[end] for edge in hop} for hop in hops for end in (0, 1)]
    groups[0] |= set(seeds)
    nodes = list(dict.fromkeys(node for group in groups for node in sorted(group)))
    hops = [sorted((nodes.index(u), nodes.index(v), i) for u, v, i in hop) for hop in hops]

    def row(hop, major, edges):
        return hop, major, sorted((v, i) for u, v, i in edges if u == major)

    rows, largest = [], max(map(nodes.index, seeds), default=-1)
    everything = [edge for hop in hops for edge in hop]
    for h, hop in enumerate(hops):
        majors = sorted({u for u, _, _ in hop})
        if compression.startswith("D"):
            rows += [row(h, major, hop) for major in majors]
        elif per_hop:
            rows += [row(h, major, hop) for major in range(max([largest, *majors]) + 1)]
            largest = max([largest, *majors, *(v for _, v, _ in hop)])
        else:
            top = max((u for own in hops[: h + 1] for u, _, _ in own), default=-1)
            end = min((u for u, _, _ in everything if u > top), default=top + 1)
            rows += [row(h, major, everything) for major in range(len(rows), max(end, largest + 1))]
    return nodes, rows


@pytest.mark.parametrize("retain_seeds", [False, True])
@pytest.mark.parametrize(("compression", "options"), FORMS)
def test_the_rows_equal_a_naive_compression_of_the_plain_sample(compression, options, retain_seeds):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        G = graph_of(10 * rng.integers(25, size=(40, 2)), vertices=range(0, 300, 10))
        starts = (10 * rng.integers(30, size=7)).tolist()
        bounds, fanouts = [0, 3, 3, 4, 7], rng.choice([-1, 0, 1, 2, 2, 3], 1 + seed % 4).tolist()
        drawing = {"label_offsets": bounds, "random_state": seed, "deduplicate_sources": seed > 3}
        drawing["prior_sources_behavior"] = options["prior_sources_behavior"]
        plain = cugraph.uniform_neighbor_sample(G, starts, fanouts, **drawing)
        asked = drawing | options | {"renumber": True, "return_offsets": True}
        asked |= {"compression": compression, "retain_seeds": retain_seeds}
        frames = cugraph.uniform_neighbor_sample(G, starts, fanouts, **asked)
        edges, offsets, mapping = map(values, frames)
        assert edges["weight"] == [i / 2 for i in edges["edge_id"]]
        assert edges["edge_type"] == [i % 2 for i in edges["edge_id"]]
        assert edges["major_offsets"][-1] == len(edges["minors"]) == len(plain)
        assert offsets["offsets"][-1] == len(edges["major_offsets"]) - 1 == len(edges["hop_id"])

        ends = ["majors", "minors"][:: 1 if compression.endswith("R") else -1]
        entries = list(zip(edges["minors"], edges["edge_id"], strict=True))
        for batch, (first, last) in enumerate(pairwise(bounds)):
            own = plain[plain["batch_id"] == batch].set_index([*ends, "edge_id"])["hop_id"]
            hops = [own[own == hop].index.tolist() for hop in range(len(fanouts))]
            seeds = starts[first:last] if retain_seeds else []
            nodes, rows = naive_rows(hops, seeds, compression, options is PER_HOP)
            assert (
                mapping["renumber_map"][slice(*offsets["renumber_map_offsets"][batch:][:2])]
                == nodes
            )

            cuts, found = offsets["offsets"][batch * len(fanouts) :][: len(fanouts) + 1], []
            for hop, (low, high) in enumerate(pairwise(cuts)):
                for at in range(low, high):
                    major = at - (low if options is PER_HOP else cuts[0])
                    row = entries[slice(*edges["major_offsets"][at : at + 2])]
                    assert row == sorted(row, key=lambda entry: entry[0])
                    assert edges["hop_id"][at] == hop
                    found.append(
                        (hop, edges["majors"][at] if "majors" in edges else major, sorted(row))
                    )
            assert found == rows


def test_a_destination_that_two_hops_reach_has_one_column():
    G, options = graph_of([(0, 1), (0, 2), (1, 2), (2, 3)]), WHOLE | {"renumber": True}
    edges, mapping = cugraph.uniform_neighbor_sample(G, [0], [-1, -1], compression="CSC", **options)
    assert values(mapping)["renumber_map"] == [1, 2, 0, 3]
    assert values(edges)["major_offsets"] == [0, 1, 3, 3, 4]
    assert values(edges)["minors"] == [2, 0, 2, 1]


@pytest.mark.parametrize("call", ["homogeneous", "heterogeneous"])
def test_the_later_calls_have_an_offset_per_batch_and_a_batch_id_per_edge(call):
    options = PER_HOP | {"compression": "CSR", "renumber": True}
    sample, fanouts = getattr(cugraph, f"{call}_neighbor_sample"), [-1, -1]
    if call == "heterogeneous":
        options, fanouts = options | {"num_edge_types": 2}, [-1] * 4
    arguments = TREE, [10, 30], [0, 1, 2], fanouts
    edges, offsets, _ = map(values, sample(*arguments, return_offsets=True, **options))
    assert edges["major_offsets"] == [0, 2, 4, 4, 6, 8, 10, 10, 10]
    assert (offsets["offsets"], edges["hop_id"]) == ([0, 4, 8], [0, 1, 1, 1] * 2)
    assert values(sample(*arguments, **options)[0])["batch_id"] == [0] * 6 + [1] * 4


def test_the_uniform_call_has_a_batch_id_per_row_and_padding_keeps_integers():
    starts = pd.DataFrame({"start": [10, 30], "batch": ["x", "y"]})
    options = WHOLE | {"compression": "DCSR", "renumber": True, "with_batch_ids": True}
    edges = cugraph.uniform_neighbor_sample(TREE, starts, [-1, -1], **options)[0]
    assert values(edges)["batch_id"] == ["x", "x", "y"]
    assert edges["majors"].tolist() == [0, 2, 0, pd.NA, pd.NA, pd.NA]
    assert [edges[name].dtype for name in ("major_offsets", "hop_id")] == ["Int64", "Int32"]


@pytest.mark.parametrize(("compression", "options"), FORMS)
@pytest.mark.parametrize(("starts", "bounds"), [([], [0]), ([], [0, 0]), ([5], [0, 1])])
def test_a_sample_without_edges_has_no_rows(starts, bounds, compression, options):
    options = options | {"compression": compression, "renumber": True, "return_offsets": True}
    frames = cugraph.homogeneous_neighbor_sample(TREE, starts, bounds, [2, 2], **options)
    edges, offsets, mapping = map(values, frames)
    assert (edges["major_offsets"], edges["minors"], mapping["renumber_map"]) == ([0], [], [])
    assert offsets["offsets"] == offsets["renumber_map_offsets"] == [0] * len(bounds)


def test_coo_is_by_hop_already():
    call = TREE, [10], [-1, -1]
    expected = cugraph.uniform_neighbor_sample(*call, prior_sources_behavior="carryover")
    assert cugraph.uniform_neighbor_sample(*call, **PER_HOP).equals(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"compression": "csr"}, "Use one of: 'COO', 'CSR'"),
        ({"compression": "CSR", "renumber": True}, "needs prior_sources_behavior='exclude'"),
        (WHOLE | {"compression": "CSC"}, "Pass renumber=True"),
        (WHOLE | {"compress_per_hop": True}, "needs prior_sources_behavior='carryover'"),
        (PER_HOP | {"compression": "DCSC", "renumber": True}, "Use 'CSC'"),
    ],
)
def test_forms_that_cugraph_does_not_define_are_refused(options, message):
    with pytest.raises(cs.SamplingError, match=message) as caught:
        cugraph.uniform_neighbor_sample(TREE, [10], [1], **options)
    assert isinstance(caught.value, ValueError)
