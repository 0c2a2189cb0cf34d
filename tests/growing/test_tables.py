import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch

import cugraph_sampling as cs
from tests.support import cudf_stand_in
from tests.support.graphs import edges_of
from tests.support.tables import customers, orders, shop

BUYER = "order", "buyer", "customer"


def to_polars(frame):
    return pytest.importorskip("polars").from_pandas(frame)


def require_the_shop(g):
    assert g.canonical_etypes == [("customer", "rev_buyer", "order"), BUYER]
    assert g.node_labels("customer").tolist() == ["zoe", "ann", "bo"]
    assert g.node_labels("order").tolist() == [70, 10, 30, 20]
    assert edges_of(g, "buyer") == [(0, 1), (1, 0), (3, 1)]
    assert edges_of(g, "rev_buyer") == [(1, 0), (0, 1), (1, 3)]
    assert g.reverse_etypes[BUYER] == ("customer", "rev_buyer", "order")
    data = g.nodes["order"].data
    assert set(data) == {"total", "time"}
    assert data["total"].tolist() == [1.5, 2.5, 3.5, 4.5]
    assert data["time"][1] == np.datetime64("2024-01-02")
    assert g.nodes["customer"].data["age"].tolist() == [30, 41, 27]


@pytest.mark.parametrize("convert", [pd.DataFrame, to_polars, pa.table])
def test_rows_become_nodes_and_links_become_edges(convert):
    require_the_shop(shop(convert))


def test_cudf_tables_give_a_graph_on_the_gpu(emulated, monkeypatch):
    g = shop(cudf_stand_in.install(monkeypatch).DataFrame)
    assert g.device.type == g.nodes["order"].data["total"].device.type == "cuda"
    require_the_shop(g.cpu())


@pytest.mark.parametrize(
    "write",
    [
        lambda frame, path: frame.to_parquet(path),
        lambda frame, path: frame.to_csv(path, index=False),
        lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=",", na_rep="NA"),
        lambda frame, path: frame.rename(columns={"id": " ID"}).to_csv(path, index=False, sep="\t"),
    ],
)
def test_files_give_the_graph_of_their_frames(write, tmp_path):
    paths = (tmp_path / name for name in "ab")
    require_the_shop(shop(lambda frame: (write(frame, path := next(paths)), path)[1]))


@pytest.mark.parametrize("as_file", [False, True])
@pytest.mark.parametrize("link", [[20.0, np.nan, 10.0], pd.array([20, None, 10], "Int64")])
def test_a_link_with_nulls_matches_integer_keys(link, as_file, tmp_path):
    rows = pd.DataFrame({"order": link, "n": [1, 2, 3]})
    if as_file:
        rows.to_csv(rows := tmp_path / "lines.csv", index=False)
    lines = cs.Table(rows, links={"order": "order"})
    g = cs.from_tables({"order": cs.Table(orders(), key="id"), "line": lines})
    assert edges_of(g, "order") == [(0, 3), (2, 1)]
    assert g.node_labels("line").tolist() == [0, 1, 2]


def test_a_key_of_several_columns_is_found_by_a_tuple():
    day = pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-01"])
    stock = pd.DataFrame({"shop": ["a|b", "a", "a"], "item": ["c", "b|c", "b|c"], "day": day})
    asked = stock.iloc[[2, 0, 1]].assign(day=lambda rows: rows.day.dt.as_unit("s"))
    asked.loc[1, "item"] = None
    key = "shop", "item", "day"
    g = cs.from_tables(
        {"stock": cs.Table(stock, key), "ask": cs.Table(asked, links={key: "stock"})}
    )
    assert edges_of(g, "shop_item_day") == [(0, 2), (1, 0)]
    assert g.node_ids([("a", "b|c", datetime.date(2024, 1, 2))], "stock").tolist() == [1]
    assert g.node_ids(stock[::-1], "stock").tolist() == [2, 1, 0]


def test_a_table_may_link_to_itself():
    staff = pd.DataFrame({"id": [3, 1, 2], "boss": [1, None, 1]})
    g = cs.from_tables({"staff": cs.Table(staff, "id", links={"boss": "staff"})})
    assert edges_of(g, "boss") == [(0, 1), (2, 1)]


def test_a_dangling_link_is_an_error_with_its_row_unless_it_is_skipped():
    rows = orders().assign(buyer=["ann", None, "cy", "di"])
    tables = {
        "customer": cs.Table(customers(), "name"),
        "order": cs.Table(rows, links={"buyer": "customer"}),
    }
    with pytest.raises(cs.SamplingError, match=r"'order': Row 2 has 'cy' in 'buyer'.*dangling"):
        cs.from_tables(tables)
    assert edges_of(cs.from_tables(tables, dangling="skip"), "buyer") == [(0, 1)]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (
            lambda: cs.Table(orders().assign(id=[1, 2, 3, 2]), "id"),
            "key 2 of row 3 is that of row 1",
        ),
        (lambda: cs.Table(orders(), "buyer"), "no value in row 2"),
        (lambda: cs.Table(orders(), "ID"), "'ID'"),
        (lambda: cs.Table(orders().assign(id=[1, 2.5, 3, 4]), "id"), "2.5 in row 1"),
        (lambda: cs.Table(orders(), links={"buyer": "client"}), "'client'"),
        (lambda: cs.Table(orders(), "id", links={("buyer", "total"): "t"}), "does not fit the key"),
        (lambda: cs.Table(orders().assign(at=[1, None, 2, 3]), time="at"), "row 1"),
        (lambda: cs.Table(orders().assign(v=[[1], [1, 2], [1], [1]])), "row 1"),
        (lambda: cs.Table(orders().assign(v=pd.array([2**60, None, 1, 1]))), "cannot hold"),
        (lambda: cs.Table(orders().assign(id=[1, 2.0**53, 3, 4]), "id"), "row 1 may have been"),
        (lambda: cs.Table(orders(), key=[["id"]]), "Name one or more"),
        (lambda: cs.Table(orders(), links={"id": ["t"]}), "name must be"),
        (lambda: cs.Table([1, 2]), "path"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(table, message):
    with pytest.raises(cs.SamplingError, match=message):
        cs.from_tables({"t": table()})


def test_columns_of_every_kind_become_features_and_are_saved(tmp_path):
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None], "Int32"),
            "flag": pd.array([None, True], "boolean"),
            "kind": pd.Categorical(["a", None]),
            "vector": [np.ones(3, np.float32), np.zeros(3, np.float32)],
            "seen": pd.to_datetime(["2024-01-01 01:00+01:00", None]),
        }
    )
    cs.from_tables({"t": cs.Table(frame)}).save(tmp_path)
    data = cs.load(tmp_path).ndata
    np.testing.assert_equal(
        [data["count"].tolist(), data["flag"].tolist()], [[1, np.nan], [np.nan, 1]]
    )
    assert data["kind"].tolist() == ["a", None]
    assert data["vector"].tolist() == [[1, 1, 1], [0, 0, 0]]
    assert data["seen"].astype("M8[m]").astype(str).tolist() == ["2024-01-01T00:00", "NaT"]


def test_the_graph_does_not_follow_later_changes_to_its_frames():
    frame = customers()
    g = cs.from_tables({"customer": cs.Table(frame, "name")})
    frame.loc[0, "age"] = 0
    g.ndata["age"][1] = 0
    assert (g.ndata["age"].tolist(), frame.age.tolist()) == ([30, 0, 27], [0, 41, 27])


@pytest.mark.parametrize("convert", [pd.DataFrame, to_polars, pa.table])
def test_series_and_frames_are_features(convert):
    g, frame = cs.graph(([0, 1], [1, 0])), convert(pd.DataFrame({"a": [1, 2], "b": [0.5, 1.5]}))
    g.ndata["x"], g.edata["w"] = frame, frame["b"]
    assert g.ndata["x"].tolist() == [[1, 0.5], [2, 1.5]]
    assert g.edata["w"].tolist() == [0.5, 1.5]
    with pytest.raises(cs.SamplingError, match="column 'b'"):
        g.ndata["x"] = convert(pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}))


def test_times_with_zones_are_saved_as_utc(tmp_path):
    g, times = (
        cs.graph(([0, 1], [1, 0])),
        pd.Series(pd.date_range("2024", periods=2, tz="Asia/Tokyo")),
    )
    g.ndata["series"], g.ndata["objects"] = times, times.to_numpy()
    g.save(tmp_path)
    assert [x[0] for x in cs.load(tmp_path).ndata.values()] == [np.datetime64("2023-12-31T15")] * 2


def test_the_other_columns_of_nodes_become_features():
    nodes = pd.DataFrame(
        {"id": ["b", "x", "a"], "type": ["u", "v", "u"], "age": [1, None, 3], "note": "n"}
    )
    g = cs.from_edgelist(pd.DataFrame({"source": ["a"], "destination": ["x"]}), nodes=nodes)
    assert torch.equal(g.nodes["u"].data["age"], torch.tensor([1.0, 3.0]).double())
    assert list(g.nodes["v"].data) == ["note"]


def test_labels_are_given_for_some_positions():
    g = shop()
    assert g.node_labels("customer", positions=torch.tensor([2, 0])).tolist() == ["bo", "zoe"]
    assert g.node_labels("order", positions=[3]).tolist() == [20]
    with pytest.raises(cs.SamplingError, match="position 3"):
        g.node_labels("customer", positions=[3])


@pytest.mark.parametrize("in_a_file", [False, True])
@pytest.mark.parametrize("on_the_table", [False, True])
def test_new_rows_may_spell_their_dates_another_way(on_the_table, in_a_file, tmp_path):
    first, new = pd.DataFrame({"t": ["01/02/2020"]}), pd.DataFrame({"t": ["03/04/2020"]})
    g = cs.from_tables({"a": cs.Table(first.assign(n=1), time="t", date_format="%d/%m/%Y")})
    new.assign(n=2).to_csv(path := tmp_path / "a.csv", index=False)
    rows, stated = path if in_a_file else new.assign(n=2), {"date_format": "%m/%d/%Y"}
    g = (
        g.append({"a": cs.Table(rows, **stated)})
        if on_the_table
        else g.append({"a": rows}, **stated)
    )
    assert g.ndata["time"].astype("M8[D]").astype(str).tolist() == ["2020-02-01", "2020-03-04"]
