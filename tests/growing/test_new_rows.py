"""What new rows get, and what an old graph and a grown one have in common."""

import datetime

import numpy as np
import pandas as pd
import pytest
import torch

import cugraph_sampling as cs
from cugraph_sampling.api.graph import data_of
from tests.support.graphs import edges_of
from tests.support.processes import ROOT

GROWTHS = {
    "append": lambda g: g.append(([2], [0])),
    "add_edges": lambda g: cs.add_edges(g, [2], [0]),
    "add_self_loop": lambda g: cs.add_self_loop(g, []),
}


def frame(**columns):
    return pd.DataFrame(columns)


@pytest.mark.parametrize("grow", GROWTHS.values(), ids=GROWTHS)
def test_a_new_edge_without_a_time_is_refused_or_null(grow):
    g = cs.graph(([1], [0]), num_nodes=3)
    g.edata["t"] = torch.tensor([100])
    with pytest.raises(cs.SamplingError, match="make it floats"):
        grow(g)
    g.edata["t"] = g.edata["t"].double()
    assert grow(g).edata["t"][1:].isnan().all()
    with pytest.raises(cs.SamplingError, match="nan"):
        grow(g).sample_neighbors([0], -1, time="t", seed_time=50)


def test_a_new_node_without_a_class_is_refused():
    nodes = frame(id=["a", "b"], y=[1, 2])
    g, more = cs.from_edgelist(frame(source=["b"], destination=["a"]), nodes=nodes), ["new"]
    with pytest.raises(cs.SamplingError, match=r"'y'.*Give it for the new rows"):
        g.append(frame(source=more, destination=["a"]))
    later = g.append(frame(source=more, destination=["a"]), nodes=frame(id=more, y=[3]))
    assert later.ndata["y"].tolist() == [1, 2, 3]


def test_old_rows_are_null_in_a_new_column():
    g = cs.graph(([1], [0])).append(([2], [0], {"t": torch.tensor([7])}))
    assert g.edata["t"].nan_to_num(-1).tolist() == [-1, 7]


def test_a_learnable_feature_is_not_cut_from_its_parameter():
    g = cs.graph(([1], [0]))
    g.ndata["e"] = parameter = torch.nn.Parameter(torch.ones(2, 1))
    assert g.append(([0], [1])).ndata["e"] is parameter
    with pytest.raises(cs.SamplingError, match="learnable"):
        g.append(([2], [0]))


def shop_of_two():
    customers = frame(id=[1, 2], age=[30.0, 40.0], x=list(np.ones((2, 2))), name=["a", "b"])
    orders = cs.Table(frame(buyer=[1]), links={"buyer": "customer"})
    return cs.from_tables({"customer": cs.Table(customers, "id"), "order": orders})


@pytest.mark.parametrize("name", ["age", "x", "name"])
@pytest.mark.parametrize("history", ["fresh", "read", "stored"])
@pytest.mark.parametrize("written", [0, 1, 2])
def test_no_write_crosses_an_append(name, history, written, tmp_path):
    graphs = [shop_of_two()]
    before = shop_of_two().nodes["customer"].data[name].tolist()
    if history == "stored":
        graphs[0].save(tmp_path)
        graphs = [cs.load(tmp_path)]
    if history == "read":
        dict(graphs[0].nodes["customer"].data)
    for _ in range(2):
        graphs.append(graphs[-1].append({"order": frame(buyer=[2])}))
    graphs.pop(written).nodes["customer"].data[name][0] = 0
    assert [g.nodes["customer"].data[name].tolist() for g in graphs] == [before] * 2


def test_an_append_copies_no_feature_that_nobody_holds():
    old = shop_of_two()
    graphs = old, old.append({"order": frame(buyer=[2])})
    assert np.shares_memory(*(data_of(g).node_features.column("x", 0).load() for g in graphs))


def test_an_append_changes_no_value():
    def appended(first, rest):
        return (
            cs.from_tables({"t": cs.Table(frame(x=first))}).append({"t": frame(x=rest)}).ndata["x"]
        )

    far, fine = np.array(["9999-12-31"], "M8[us]"), np.array(["2020-01-01"], "M8[ns]")
    assert appended(far, fine).astype("M8[Y]").astype(str).tolist() == ["9999", "2020"]
    for first, rest, cause in (
        (far, fine + 1, "neither unit"),
        ([np.ones(2, "float16")], [np.array([1e5, 1], "float32")], "cannot hold"),
        ([2**60 + 1], np.array([2**63], "uint64"), "cannot hold"),
        (fine, pd.to_datetime(["2020"], utc=True), "zone"),
    ):
        with pytest.raises(cs.SamplingError, match=cause):
            appended(first, rest)


def season(**changes):
    tables = {
        "lap": cs.Table(frame(of=[8, 7], time=[95, 87]), links={"of": "result"}, time_from="of"),
        "result": cs.Table(
            frame(id=[7, 8], race=[1, 2]), "id", links={"race": "race"}, time_from="race"
        ),
        "race": cs.Table(frame(id=[1, 2], year=[2000, 2020], time=[3, 4]), "id", "year"),
    }
    for name, value in changes.items():
        setattr(tables["result" if name != "time" else "race"], name, value)
    return cs.from_tables(tables)


def test_rows_take_their_times_through_any_number_of_links(tmp_path):
    season().save(tmp_path)
    g = cs.load(tmp_path).append(
        {
            "lap": frame(of=[9, 7, 10, 8], time=[1, 2, 3, 4]),
            "result": frame(id=[9, 10], race=[3, 2]),
            "race": frame(id=[3], year=[2030], time=[5]),
        }
    )
    laps = g.nodes["lap"].data
    assert laps["time"].tolist() == [2020, 2000, 2030, 2000, 2020, 2020]
    assert laps["time_"].tolist() == [95, 87, 1, 2, 3, 4]
    assert g.nodes["race"].data["time_"].tolist() == [3, 4, 5]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"time": None}, "'race', which has no time"),
        ({"time_from": "id"}, "no link"),
        ({"data": frame(id=[7, 8], race=[1, None])}, "Row 1 .* no time"),
        ({"data": frame(id=[7, 8], race=[8, 7]), "links": {"race": "result"}}, "circle"),
    ],
)
def test_a_time_that_cannot_be_inherited_is_refused(changes, cause):
    with pytest.raises(cs.SamplingError, match=cause):
        season(**changes)


def test_only_a_declared_time_dates_a_row():
    assert list(cs.from_tables({"lap": cs.Table(frame(time=[95]))}).ndata) == ["time_"]


def test_a_date_beside_a_datetime_keeps_its_time_of_day():
    times = [datetime.date(2020, 1, 1), datetime.datetime(2020, 1, 1, 23)]
    g = cs.from_tables({"t": cs.Table(frame(at=times), time="at")})
    assert g.ndata["time"].astype("M8[h]").astype(str).tolist() == [
        "2020-01-01T00",
        "2020-01-01T23",
    ]


def test_a_skipped_link_is_made_when_its_row_arrives_unless_its_own_was_removed(tmp_path):
    orders = frame(id=["first", "secret", "third"], buyer=["a", "hidden", "b"])
    tables = {
        "customer": cs.Table(frame(id=["a"]), "id"),
        "order": cs.Table(orders, "id", links={"buyer": "customer"}),
    }
    cs.from_tables(tables, "skip").remove({"order": ["secret"]}).save(tmp_path)
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*.*"))
    assert b"secret" not in stored
    assert b"hidden" not in stored
    g = cs.load(tmp_path).append({"customer": frame(id=["hidden", "b"])})
    assert edges_of(g, "buyer") == [(0, 0), (1, 2)]
    assert edges_of(g.append({"customer": frame(id=["c"])}), "rev_buyer") == [(0, 0), (2, 1)]


def test_a_store_of_version_2_takes_rows_as_it_read_its_first(tmp_path):
    """Its orders link to row numbers, and have a duration that is called "time"."""
    (path := tmp_path / "customer.csv").write_text("region\nNA\n")
    g = cs.load(ROOT / "tests" / "fixtures" / "store-2-tables", verify=True)
    g = g.append({"customer": path, "order": frame(buyer=[2], time=[7])})
    assert g.nodes["customer"].data["region"].tolist() == ["EU", "NA", "NA"]
    assert g.nodes["order"].data["time"].tolist() == [95, 7]
    assert edges_of(g, "buyer") == [(0, 1), (1, 2)]


def test_a_loop_gets_no_declared_time_unless_one_is_given(tmp_path):
    g = cs.graph(([1], [0]))
    g.edata["time"], g.edata["w"] = torch.tensor([[100.0], [2.0]])
    g.edata["day"], g.edata["note"] = np.array(["2020-01-01"], "M8[D]"), np.array(["a"])
    rows = g.add_self_loop().edges[[1, 2]].data
    assert (rows["w"].tolist(), rows["time"].isnan().all()) == ([1, 1], True)
    assert rows["day"].tolist() == rows["note"].tolist() == [None, None]
    assert g.add_self_loop(["time", "w"], 1).edata["time"].tolist() == [100, 1, 1]
    g = cs.graph(([1], [0]))
    g.edata["t"] = torch.tensor([100])
    g.save(tmp_path, prepare=[cs.NeighborSampler([1], time="t")])
    with pytest.raises(cs.SamplingError, match=r"'t'.*no null"):
        cs.load(tmp_path).add_self_loop()


def saved(g, path):
    g.save(path)
    return cs.load(path)


@pytest.mark.parametrize(
    "then",
    [
        lambda g, _: g,
        lambda g, _: g.subgraph([0, 1]),
        lambda g, _: g.append(([0], [1], {"t": torch.tensor([7])})),
        lambda g, _: cs.to_homogeneous(g, edata=["t"]),
        saved,
    ],
)
def test_the_default_fill_of_a_loop_never_passes_for_a_time(then, tmp_path):
    def count(g):
        return g.sample_neighbors([0], -1, time="t", seed_time=5).num_edges()

    g = cs.graph(([1], [0]))
    g.edata["t"] = torch.tensor([1])
    assert count(then(g.add_self_loop(fill_data=1), tmp_path / "given")) == 2
    looped = then(g.add_self_loop(), tmp_path / "default")
    for call in count, lambda g: g.until(5, "t"):
        with pytest.raises(cs.SamplingError, match="loops that add_self_loop made have no time"):
            call(looped)
    assert count(looped.remove_self_loop()) == 1
    looped.edata["t"] = looped.edata["t"] + 1
    assert count(looped) == 2
