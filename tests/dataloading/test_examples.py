import numpy as np
import pandas as pd
import pytest

import cugraph_sampling as cs
from tests.support.shops import COLUMNS, build, latest, polars_frame, tables

CUSTOMERS, ORDERS, ROWS = tables()


@pytest.mark.parametrize("workers", [0, 2])
def test_each_batch_has_the_nodes_the_times_and_the_labels_of_its_rows(workers):
    g, seen = build(CUSTOMERS, ORDERS), []
    examples = cs.Examples(g, "customer", ROWS, **COLUMNS)
    loader = cs.DataLoader(g, examples, latest(1), batch_size=50, shuffle=True, num_workers=workers)
    for _, seeds, (_, last) in loader:
        rows = ROWS.iloc[last.input_ids["customer"].numpy()]
        assert g.node_labels("customer", seeds["customer"]).tolist() == rows.name.tolist()
        np.testing.assert_array_equal(last.seed_times["customer"], rows["at"])
        assert last.labels.tolist() == last.to("cpu").labels.tolist() == rows.big.tolist()
        seen += rows.index.tolist()
    assert sorted(seen) == list(range(len(examples)))


@pytest.mark.parametrize("frame", [pd.DataFrame, polars_frame])
def test_integer_keys_are_not_positions_and_a_key_may_have_several_columns(frame):
    visits = pd.DataFrame({"n": [2, 0, 1], "day": pd.to_datetime(["2020-01-01"] * 3), "to": "a|b"})
    places = cs.Table(pd.DataFrame({"name": ["a|b"]}), "name")
    for key in "n", ("to", "day", "n"):
        g = cs.from_tables({"visit": cs.Table(visits, key, links={"to": "place"}), "place": places})
        assert cs.Examples(g, "visit", frame(visits[::-1]), key=key).ids.tolist() == [2, 1, 0]


def test_a_graph_of_one_type_gives_plain_ids_and_text_labels_stay_text():
    g = cs.graph(([0, 1], [1, 2]))
    examples = cs.Examples(
        g, None, pd.DataFrame({"n": [2, 2], "y": ["a", "b"]}), key="n", label="y"
    )
    ((_, seeds, (block,)),) = cs.DataLoader(g, examples, cs.NeighborSampler([1]), batch_size=2)
    assert (seeds.tolist(), block.labels.tolist()) == ([2, 2], ["a", "b"])


def test_times_are_never_dropped():
    examples = cs.Examples(g := build(CUSTOMERS, ORDERS), "customer", ROWS, **COLUMNS)
    with pytest.raises(ValueError, match="their own times"):
        cs.DataLoader(g, examples, latest(1), seed_time=0)
    with pytest.raises(ValueError, match="needs time="):
        next(iter(cs.DataLoader(g, examples, cs.NeighborSampler([1]))))
    with pytest.raises(TypeError, match="sampler of blocks"):
        cs.DataLoader(g, examples, cs.as_edge_prediction_sampler(latest(1)))
