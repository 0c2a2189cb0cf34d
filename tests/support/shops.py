"""Customers whose next order is large if their last ones were, for the predictor's tests."""

import numpy as np
import pandas as pd

import cugraph_sampling as cs

START, DAY = pd.Timestamp("2020-01-01"), pd.Timedelta(days=1)
COLUMNS = {"key": "name", "time": "at", "label": "big"}


def tables(size=40):
    """A customer's habit changes on day 50, so only recent orders tell it."""
    rng = np.random.default_rng(0)
    names = np.array([f"c{n}" for n in rng.permutation(size)], object)
    habits = rng.random((size, 2)) < 0.5
    customers = pd.DataFrame(
        {"name": names, "plan": rng.choice(["free", "paid", None], size), "age": rng.random(size)}
    )
    who, day = np.divmod(np.arange(size * 20), 20)
    day = 5 * day + rng.integers(1, 5, len(day))
    orders = pd.DataFrame(
        {
            "buyer": names[who],
            "item": rng.choice(["cup", "pen", "ink"], len(who)),
            "day": START + day * DAY,
            "total": rng.normal(10 + 10 * habits[who, day // 50], 1),
        }
    )
    rows = pd.concat(
        pd.DataFrame({"name": names, "at": START + d * DAY, "big": habits[:, d // 50]})
        for d in (20, 30, 40, 75, 85, 95)
    )
    return customers, orders.sort_values("day", kind="stable"), rows.reset_index(drop=True)


def build(customers, orders):
    links = {"buyer": "customer", "item": "item"}
    return cs.from_tables(
        {
            "customer": cs.Table(customers, key="name"),
            "item": cs.Table(pd.DataFrame({"name": ["pen", "cup", "ink"]}), key="name"),
            "order": cs.Table(orders, time="day", links=links),
        }
    )


def split(rows):
    days = (rows["at"] - START).dt.days
    return rows[days <= 75], rows[days == 85], rows[days == 95]


def fitted(g, rows, epochs=1, task="binary", **options):
    options = COLUMNS | {"width": 16, "random_state": 0} | options
    train, valid, _ = split(rows)
    model = cs.Predictor(g, "customer", task=task, **options)
    return model.fit(train, valid, epochs=epochs, progress=False)


def latest(count, **options):
    return cs.NeighborSampler([count] * 2, time="time", temporal_strategy="last", **options)


def polars_frame(frame):
    import polars  # here, since a GPU machine collects these files without it

    return polars.from_pandas(frame)
