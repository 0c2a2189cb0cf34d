"""RelBench's three Formula 1 tasks, from nine CSV files, with the predictor's default settings.

As in RelBench, the graph ends on 2010-01-01, and the test rows reach up to six years past that.
"""

import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import public_data
from sklearn.metrics import mean_absolute_error, roc_auc_score

import cugraph_sampling as cs

VALID_FROM, TEST_FROM = pd.Timestamp("2005-01-01"), pd.Timestamp("2010-01-01")
LINKS = {"raceId": "races", "driverId": "drivers", "constructorId": "constructors"}
# The kind of task, the table and the days that a label comes from, and its rule by driver.
TASKS: dict[str, tuple[str, str, int, Callable[[Any], Any]]] = {
    "driver-dnf": ("binary", "results", 30, lambda rows: rows.statusId.max() > 1),
    "driver-top3": ("binary", "qualifying", 30, lambda rows: rows.position.min() <= 3),
    "driver-position": ("regression", "results", 60, lambda rows: rows.positionOrder.mean()),
}


def read(folder: Path) -> dict[str, pd.DataFrame]:
    """A row has its race's time, and a qualifying row that of the day before."""
    frames = {path.stem: pd.read_csv(path, na_values=r"\N") for path in folder.glob("*.csv")}
    races = frames["races"].iloc[:, :6]
    starts = pd.to_datetime(races.date + " " + frames["races"].time.fillna("00:00:00"))
    frames["races"] = races.assign(date=starts)
    for name, rows in frames.items():
        if "raceId" in rows:
            early = pd.Timedelta(days=int(name == "qualifying"))
            rows["date"] = rows.raceId.map(starts.set_axis(races.raceId)) - early
    return frames


def build(frames: dict[str, pd.DataFrame]) -> cs.Graph:
    """Each table's first column is its key."""
    tables, targets = {}, LINKS | {"circuitId": "circuits"}
    for name, rows in frames.items():
        key, *others = rows.columns
        links = {column: targets[column] for column in others if column in targets}
        tables[name] = cs.Table(rows, key, time="date" if "date" in rows else None, links=links)
    return cs.from_tables(tables).until(TEST_FROM)


def labels(frames: dict[str, pd.DataFrame], name: str) -> list[pd.DataFrame]:
    """The training, validation and test rows: each driver who has rows in the days after a time."""
    _, table, days, rule = TASKS[name]
    rows, step = frames[table], pd.Timedelta(days=days)

    def period(anchor: pd.Timestamp, first: pd.Timestamp, last: pd.Timestamp) -> pd.DataFrame:
        steps = -((anchor - rows.date) // step)  # rounded up, so a row follows its time
        dated = rows.assign(at=anchor + (steps - 1) * step)
        by_driver = dated[dated["at"].between(first, last)].groupby(["at", "driverId"])
        return rule(by_driver).reset_index(name="label")

    return [
        period(VALID_FROM, frames["races"].date.min(), VALID_FROM - step),
        period(VALID_FROM, VALID_FROM, min(VALID_FROM + 39 * step, TEST_FROM - step)),
        period(TEST_FROM, TEST_FROM, TEST_FROM + 39 * step),
    ]


def score(g: cs.Graph, task: str, splits: list[pd.DataFrame], run: int, epochs: int) -> float:
    train, valid, test = splits
    model = cs.Predictor(
        g, "drivers", key="driverId", time="at", label="label", task=task, random_state=run
    )
    predicted = model.fit(train, valid, epochs=epochs).predict(test)
    if task == "binary":
        return 100 * roc_auc_score(test.label, predicted)
    return mean_absolute_error(test.label, predicted)


def main() -> None:
    options = public_data.arguments(__doc__, "f1", epochs=50, runs=True)
    g = build(frames := read(options.data))
    for name, (task, *_) in TASKS.items():
        splits = labels(frames, name)
        scores = [score(g, task, splits, run, options.epochs) for run in range(options.runs)]
        figure, each = "AUROC" if task == "binary" else "MAE", ", ".join(f"{s:.2f}" for s in scores)
        print(f"{name} test {figure}: {statistics.mean(scores):.3f} ({each})", flush=True)


if __name__ == "__main__":
    main()
