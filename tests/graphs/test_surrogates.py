"""Text that UTF-8 cannot hold is refused, and shown."""

import pandas as pd
import pytest

import cugraph_sampling as cs

BAD = "b\udc80"


def frame(**columns):
    plain = {"source": ["a"] * 3, "destination": ["a"] * 3, "kind": ["e"] * 3, "note": ["n"] * 3}
    return pd.DataFrame(plain | columns, dtype=object)


@pytest.mark.parametrize("column", ["source", "destination", "kind", "note"])
def test_in_a_column(column):
    with pytest.raises(cs.SamplingError, match=rf"'{column}' .* 'b\\udc80' holds a lone"):
        cs.from_edgelist(frame(**{column: ["a", "a", BAD]}), edge_type="kind", edge_attrs=["note"])


@pytest.mark.parametrize(
    "nodes",
    [
        ["a", BAD],
        [1, BAD],
        {"x": ["a", BAD]},
        {"x": ["a"], BAD: ["b"]},
        pd.DataFrame({"id": ["a", BAD]}, dtype=object),
    ],
)
def test_in_the_nodes(nodes):
    with pytest.raises(cs.SamplingError, match=r"'b\\udc80' holds a lone surrogate"):
        cs.from_edgelist(frame(), nodes=nodes)


def test_a_type_name_may_have_one(tmp_path):
    cs.heterograph({("a", BAD, "a"): ([0], [0])}).save(tmp_path / "g")
    _, _, (block,) = cs.NeighborSampler([1]).sample(cs.load(tmp_path / "g"), [0])
    assert block.num_edges(BAD) == 1


def test_in_a_lookup():
    with pytest.raises(cs.SamplingError, match=r"Unknown node .* in row 1"):
        cs.from_edgelist(frame()).node_ids(["a", BAD])
