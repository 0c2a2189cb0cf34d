"""Will a flight from New York arrive late? From five files to a model that answers by key.

The question is asked an hour before the flight's scheduled hour. The model sees what was known by
then: how late the last flights left, with the same plane, airline, origin or destination, and the
weather. It is trained up to October, validated on November, and tested on December, which is
appended.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import public_data
import torch
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

import cugraph_sampling as cs

KEY, OWN = ("carrier", "flight", "time_hour"), ["hour", "minute", "distance"]
LINKS = {"tailnum": "plane", "carrier": "airline", "origin": "airport", "dest": "airport"}
# The second hop goes to departures and the weather. Other flights would tell only their schedule.
RECENT = {
    ("departure", "origin", "airport"): 24,
    ("departure", "dest", "airport"): 8,
    ("departure", "carrier", "airline"): 8,
    ("departure", "tailnum", "plane"): 2,
    ("weather", "origin", "airport"): 2,
}
SAMPLER = cs.NeighborSampler(
    [cs.Fanout(RECENT, default=0), 1], time="time", strict=True, temporal_strategy="last"
)


def read_flights(folder: Path) -> pd.DataFrame:
    rows = pd.read_parquet(folder / "flights.parquet").dropna(subset="arr_delay")
    return rows.assign(
        asked_at=rows.time_hour - pd.Timedelta(hours=1),
        left_at=rows.time_hour + pd.to_timedelta(rows.minute + rows.dep_delay, "min"),
        late=rows.arr_delay > 15,
    )


def build(folder: Path, flights: pd.DataFrame) -> cs.Graph:
    """A flight's schedule is known when we ask. Its delay is a later row, in a table of its own."""
    weather, measured = folder / "weather.csv.gz", ["visib", "wind_speed", "precip", "humid"]
    tables = {
        "plane": cs.Table(folder / "planes.csv", key="tailnum", features=["year", "seats"]),
        "airline": cs.Table(folder / "airlines.csv", key="carrier"),
        "airport": cs.Table(folder / "airports.csv", key="faa", features=[]),
        "weather": cs.Table(weather, None, "time_hour", {"origin": "airport"}, features=measured),
        "flight": cs.Table(flights, KEY, "asked_at", LINKS, features=OWN),
        "departure": cs.Table(flights, None, "left_at", LINKS, features="dep_delay"),
    }
    return cs.from_tables(tables, dangling="skip")


def answer(folder: str, key: str, time: str) -> None:
    """Answer as a service would, from the two things that were saved."""
    model = cs.Predictor.load(Path(folder, "model"), cs.load(Path(folder, "graph")))
    row = pd.DataFrame([[*key.split("|"), pd.Timestamp(time)]], columns=[*KEY, "asked_at"])
    print(f"{key} is late with a chance of {model.predict(row)[0]:.3f}")


@torch.no_grad()
def by_its_parts(model: cs.Predictor, rows: pd.DataFrame) -> float:
    """The AUROC from a loop of our own over the predictor's parts."""
    g, encoder, gnn = model.graph, model.network.encoder, model.network.gnn
    examples = cs.Examples(g, "flight", rows, key=KEY, time="asked_at", label="late")
    labels, scores = [], []
    for _, _, blocks in cs.DataLoader(g, examples, SAMPLER, batch_size=512):
        labels.append(blocks[-1].labels)
        scores.append(gnn(blocks, encoder(blocks[0]))["flight"][:, 0])
    return float(roc_auc_score(torch.cat(labels), torch.cat(scores)))


def trees_on_own_columns(train: pd.DataFrame, test: pd.DataFrame) -> float:
    both = pd.concat([train, test])
    own = pd.get_dummies(both[[*OWN, "carrier", "origin"]]).assign(
        day=both.time_hour.dt.day_of_week
    )
    trees = HistGradientBoostingClassifier(random_state=0).fit(own[: len(train)], train.late)
    return float(roc_auc_score(test.late, trees.decision_function(own[len(train) :])))


def main() -> None:
    options = public_data.arguments(__doc__, "nycflights13", epochs=4)
    flights = read_flights(options.data)
    train, valid = flights[flights.month < 11][::10], flights[flights.month == 11][::10]
    test = flights[flights.month == 12]
    g = build(options.data, flights[flights.month < 12])
    model = cs.Predictor(
        g,
        "flight",
        key=KEY,
        time="asked_at",
        label="late",
        task="binary",
        sampler=SAMPLER,
        random_state=0,
    )
    model.fit(train, valid, epochs=options.epochs)

    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model"))
        g = g.append({"flight": test, "departure": test})
        g.save(Path(folder, "graph"), prepare=[SAMPLER])
        model = cs.Predictor.load(Path(folder, "model"), g)
        chances = model.predict(test)
        print(f"test AUROC: {roc_auc_score(test.late, chances):.3f}")
        print(f"by its parts, on a tenth: {by_its_parts(model, test[::10]):.3f}")
        print(f"own columns alone: {trees_on_own_columns(train, test):.3f}")

        (key,) = g.node_labels("flight", positions=[g.num_nodes("flight") - 1])
        print(f"{key} scores {chances[-1]:.3f} here")
        command = [sys.executable, __file__, "--answer", folder, key, str(test.asked_at.iloc[-1])]
        print(subprocess.check_output(command, text=True))


if __name__ == "__main__":
    answer(*sys.argv[2:]) if sys.argv[1:2] == ["--answer"] else main()
