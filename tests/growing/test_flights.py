import numpy as np
import pandas as pd
import pytest

import cugraph_sampling as cs
from tests.support.graphs import contents


@pytest.fixture
def flights(data_dir):
    return pd.read_parquet(data_dir / "nycflights13" / "flights.parquet")


def build(data_dir, flights, **options):
    links = {"tailnum": "plane", "origin": "airport", "dest": "airport"}
    tables = {
        "plane": cs.Table(data_dir / "nycflights13" / "planes.csv", key="tailnum"),
        "airport": cs.Table(data_dir / "nycflights13" / "airports.csv", key="faa"),
        "flight": cs.Table(flights, time="time_hour", links=links),
    }
    return cs.from_tables(tables, **options)


def test_the_tables_build_in_one_call(data_dir, flights):
    with pytest.raises(cs.SamplingError, match="Row 9 has 'N3ALAA' in 'tailnum'"):
        build(data_dir, flights)
    g = build(data_dir, flights, dangling="skip")
    assert g.num_nodes("flight") == 336_776
    assert list(map(g.num_edges, ("tailnum", "origin", "dest"))) == [284_170, 336_776, 329_174]
    weather = cs.Table(data_dir / "nycflights13" / "weather.csv.gz", key=("origin", "time_hour"))
    links = {("origin", "time_hour"): "weather"}
    g = cs.from_tables({"weather": weather, "flight": cs.Table(flights, links=links)}, "skip")
    assert g.num_edges("origin_time_hour") == 335_220


def test_monthly_appends_sample_the_bits_of_one_build_and_nothing_from_the_future(
    data_dir, flights
):
    flights = flights[["month", "tailnum", "origin", "dest", "time_hour"]]
    months = [rows for _, rows in flights.groupby("month")]
    modes = [{}, {"edge_dir": "out"}, {"replace": True}, {"time": "time"}]
    modes += [{"time": "time", "temporal_strategy": "last", "window": np.timedelta64(1, "D")}]

    def samples(g):
        seeds = {"flight": np.arange(0, g.num_nodes("flight"), 4999)}
        samplers = [cs.NeighborSampler([3, 3], random_state=1, **mode) for mode in modes]
        return [s.sample(g, seeds)[2] for s in (*samplers, cs.LaborSampler([3, 3], random_state=1))]

    samples(g := build(data_dir, months[0][:0], dangling="skip"))
    for month in months:
        found = samples(g := g.append({"flight": month}))
    whole = build(data_dir, pd.concat(months), dangling="skip")
    assert list(map(contents, found)) == list(map(contents, samples(whole)))
    reached, limits = found[3][0].srcnodes["flight"].data, found[3][-1].seed_times["flight"]
    assert len(reached["time"]) > 5 * len(limits)
    assert (reached["time"] <= limits[reached[cs.SEED]]).all()
