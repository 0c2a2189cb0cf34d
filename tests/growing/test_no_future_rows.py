"""Rows that come without a time are never sampled as if they had always been there."""

import warnings

import numpy as np
import pandas as pd
import pytest
import torch

import cugraph_sampling as cs


def appended_edge():
    g = cs.graph(([1], [0]), num_nodes=3)
    g.edata["t"] = torch.tensor([100])
    return g.append(([2], [0]))


def added_edge():
    g = cs.graph(([1], [0]), num_nodes=3)
    g.edata["t"] = torch.tensor([100])
    return cs.add_edges(g, [2], [0])


def appended_node():
    nodes = pd.DataFrame({"id": ["a", "b"], "t": [10, 20]})
    g = cs.from_edgelist(pd.DataFrame({"source": ["b"], "destination": ["a"]}), nodes=nodes)
    return g.append(pd.DataFrame({"source": ["new"], "destination": ["a"]}))


@pytest.mark.parametrize("grown", [appended_edge, added_edge, appended_node])
def test_a_new_row_without_a_time_is_refused(grown):
    with warnings.catch_warnings(action="ignore"), pytest.raises(cs.SamplingError, match="'t'"):
        cs.NeighborSampler([-1], time="t").sample(grown(), [0], seed_time=50)


@pytest.mark.parametrize("column", ["at", "time"])
def test_a_table_whose_time_is_not_declared_is_refused(column):
    def rows(day):
        return pd.DataFrame({"c": [1], column: pd.to_datetime([day])})

    g = cs.from_tables(
        {
            "c": cs.Table(pd.DataFrame({"id": [1]}), key="id"),
            "order": cs.Table(rows("2020"), time=column, links={"c": "c"}),
            "refund": cs.Table(rows("2030"), links={"c": "c"}),
        }
    )
    seeds, when = {"c": [0]}, np.datetime64("2021")
    with pytest.raises(cs.SamplingError, match="'refund'"):
        cs.NeighborSampler([-1], time="time").sample(g, seeds, seed_time=when)
    declared = cs.NeighborSampler([-1], time="time", timeless=["refund"])
    assert len(declared.sample(g, seeds, seed_time=when)[0]["refund"]) == 1


def formula_1(folder, **dating):
    links = {"raceId": "races", "driverId": "drivers", "constructorId": "constructors"}
    of_drivers = {"raceId": "races", "driverId": "drivers"}
    of_teams = {"raceId": "races", "constructorId": "constructors"}
    tables = {
        "circuits": {"key": "circuitId"},
        "drivers": {"key": "driverId"},
        "constructors": {"key": "constructorId"},
        "races": {"key": "raceId", "time": "date", "links": {"circuitId": "circuits"}},
        "results": {"key": "resultId", "links": links, **dating},
        "qualifying": {"key": "qualifyId", "links": links, **dating},
        "driver_standings": {"key": "driverStandingsId", "links": of_drivers, **dating},
        "constructor_results": {"key": "constructorResultsId", "links": of_teams, **dating},
        "constructor_standings": {"key": "constructorStandingsId", "links": of_teams, **dating},
    }
    return cs.from_tables({t: cs.Table(folder / f"{t}.csv", **own) for t, own in tables.items()})


def test_no_row_of_formula_1_is_later_than_its_seed(data_dir):
    folder, sampler = data_dir / "f1", cs.NeighborSampler([4, 4, 4], time="time", random_state=0)
    seeds = {"drivers": np.arange(300)}
    when = np.datetime64("1990-01-01") + np.arange(300) * np.timedelta64(40, "D")
    with pytest.raises(cs.SamplingError, match=r"'results'.* time_from="):
        sampler.sample(formula_1(folder), seeds, seed_time=when)

    g = formula_1(folder, time_from="raceId")
    block = sampler.sample(g, seeds, seed_time=when)[2][0]
    dates = pd.read_csv(folder / "races.csv", index_col="raceId", parse_dates=["date"]).date
    for table in set(g.ntypes) - {"circuits", "drivers", "constructors"}:
        rows = block.srcnodes[table].data
        races = pd.read_csv(folder / f"{table}.csv").raceId.to_numpy()[rows[cs.NID].numpy()]
        ages = when[rows[cs.SEED].numpy()] - dates[races].to_numpy()
        assert len(ages) > 100
        assert ages.min() >= np.timedelta64(0)
        assert (block.ages(table) == ages).all()
