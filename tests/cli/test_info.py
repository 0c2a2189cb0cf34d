import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cugraph_sampling as cs
from cugraph_sampling.api.graph import data_of
from cugraph_sampling.cli.commands import degrees

# Node a has three `common` edges and one `rare`; node b has one `common`.
EDGES = "source,type,target\na,common,x\na,common,y\na,common,z\na,rare,x\nb,common,x\n"
TRICKY = ["[/red]", r"$\nonsense{$", "\x1b[2J", "<b>&", "_hidden"]
TRIPLES = [("u", "r", "u"), ("u", "s", "v"), ("v", "t", "u")]


def test_json_has_counts_degrees_and_shares(shell):
    shell.write("e.csv", EDGES)
    info = json.loads(shell.output("info e.csv --json --fanout 2"))
    assert (info["num_nodes"], info["num_edges"], info["num_edge_types"]) == (5, 5, 2)
    common, rare = info["edge_types"]
    assert common["degree"] == {"min": 1, "p50": 1, "p90": 3, "p99": 3, "max": 3}
    assert (common["kept_pooled"], common["kept_per_type"]) == (2.5 / 4, 3 / 4)
    assert (rare["name"], rare["kept_pooled"], rare["kept_per_type"]) == ("rare", 0.5, 1)


def test_the_text_has_the_same_figures(shell):
    shell.write("e.csv", EDGES)
    lines = shell.output("info e.csv --fanout 1 --direction in").splitlines()
    assert lines[0] == "5 nodes of 1 type, 5 edges of 2 types"
    assert " ".join(lines[3].split()) == "4 3 1 1 2 2 2 66.7% 75.0% common"


@given(
    st.lists(st.lists(st.tuples(*[st.integers(0, 4)] * 2), max_size=30), min_size=3, max_size=3),
    st.sampled_from(["in", "out"]),
    st.sampled_from([-1, 0, 1, 3, 10**30]),
)
def test_the_figures_equal_a_naive_count(monkeypatch, edges, direction, fanout):
    monkeypatch.setattr(degrees, "_EDGES_PER_STEP", 7)
    ends = [np.array(pairs, int).reshape(-1, 2).T for pairs in edges]
    graph = cs.heterograph(dict(zip(TRIPLES, ends, strict=True)), {"u": 5, "v": 5})
    end, k = int(direction == "in"), 99 if fanout < 0 else min(fanout, 99)
    counts = {t: np.bincount(e[end], minlength=5) for t, e in zip(TRIPLES, ends, strict=True)}
    summaries = degrees.summarize(data_of(graph).snapshot, direction, fanout)
    for (triple, own), summary in zip(counts.items(), summaries, strict=True):
        pooled = sum(c for t, c in counts.items() if t[2 * end] == triple[2 * end])[own > 0]
        own = own[own > 0]
        assert (summary.num_edges, summary.num_nodes) == (own.sum(), len(own))
        if len(own):
            quantiles = np.percentile(own, [0, 50, 90, 99, 100], method="inverted_cdf")
            assert list(summary.degree.values()) == quantiles.tolist()
            assert summary.kept_per_type == np.minimum(own, k).sum() / own.sum()
            expected = own @ np.minimum(k / pooled, 1) / own.sum()
            assert summary.kept_pooled == pytest.approx(expected)


def test_many_types_are_cut_to_the_largest_and_smallest(shell):
    rows = (f"{node},t{size},0\n" for size in range(1, 101) for node in range(size))
    shell.write("e.csv", "source,type,target\n" + "".join(rows))
    short = shell.output("info e.csv --plot p.png")
    assert {"t100", "t86", "t15", "t1"} == {"t100", "t86", "t85", "t16", "t15", "t1"} & {
        *short.split()
    }
    assert "70 more" in short
    assert len(shell.output("info e.csv --all-types").splitlines()) == len(short.splitlines()) + 69
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_names_stay_text_on_the_screen_and_in_the_plot(shell):
    shell.write("e.csv", "source,type,target\n" + "".join(f"a,{name},b\n" for name in TRICKY))
    text = shell.output("info e.csv --plot p.svg")
    shown = [name.replace("\x1b", r"\x1b") for name in TRICKY]
    assert sorted(line.split()[-1] for line in text.splitlines()[3:8]) == sorted(shown)
    assert TRICKY[1] in Path("p.svg").read_text()
    info = json.loads(shell.output("info e.csv --json"))
    assert [each["name"] for each in info["edge_types"]] == sorted(TRICKY)


def test_a_store_with_no_edges_has_a_report_and_a_plot(shell):
    cs.graph(([], []), num_nodes=3).save("g")
    assert "3 nodes of 1 type, 0 edges of 1 type" in shell.output("info g --plot p.pdf")
    assert json.loads(shell.output("info g --json"))["edge_types"][0]["kept_pooled"] is None
    assert Path("p.pdf").read_bytes().startswith(b"%PDF")
