"""The latency of `Predictor.predict` for one key, on made-up tables of customers and orders.

The model has the default settings, and is served from a prepared store. Its accuracy plays no part.
"""

import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import cugraph_sampling as cs

CUSTOMERS, ITEMS, ORDERS, REQUESTS = 50_000, 5_000, 1_000_000, 500
START, DAY = np.datetime64("2020-01-01", "s"), np.timedelta64(1, "D")


def shop(rng: np.random.Generator) -> cs.Graph:
    def table(size: int, **columns: object) -> pd.DataFrame:
        numbers = {f"x{n}": rng.random(size) for n in range(4)}
        kinds = rng.choice(list("abcdefgh"), size)
        return pd.DataFrame({"id": np.arange(size), "kind": kinds, **numbers, **columns})

    orders = table(
        ORDERS,
        buyer=rng.integers(CUSTOMERS, size=ORDERS),
        product=rng.integers(ITEMS, size=ORDERS),
        day=START + rng.integers(365, size=ORDERS) * DAY,
    )
    return cs.from_tables(
        {
            "customer": cs.Table(table(CUSTOMERS), "id"),
            "item": cs.Table(table(ITEMS), "id"),
            "order": cs.Table(orders, "id", "day", {"buyer": "customer", "product": "item"}),
        }
    )


def report(
    name: str, call: Callable[[pd.DataFrame], object], frames: Sequence[pd.DataFrame]
) -> None:
    call(frames[0])
    seconds = []
    for frame in frames:
        start = time.perf_counter()
        call(frame)
        seconds.append(time.perf_counter() - start)
    median, slow = 1000 * statistics.median(seconds), 1000 * np.quantile(seconds, 0.99)
    print(f"{name}: median {median:.2f} ms, 99th percentile {slow:.2f} ms")


def main() -> None:
    torch.set_num_threads(1)
    cs.set_num_threads(1)
    g = shop(rng := np.random.default_rng(0))

    def rows(size: int, day: int) -> pd.DataFrame:
        keys, labels = rng.integers(CUSTOMERS, size=size), rng.random(size) < 0.5
        return pd.DataFrame({"id": keys, "at": START + day * DAY, "y": labels})

    model = cs.Predictor(g, "customer", key="id", time="at", label="y", task="binary")
    model.fit(rows(256, 300), rows(64, 330), epochs=1, progress=False)
    with tempfile.TemporaryDirectory() as folder:
        g.save(Path(folder, "graph"), prepare=[model.sampler])
        model.save(Path(folder, "model"))
        served = cs.Predictor.load(Path(folder, "model"), cs.load(Path(folder, "graph")))
        print(f"{ORDERS:,} orders, {CUSTOMERS:,} customers and {ITEMS:,} items, on one thread")
        report("one key", served.predict, [rows(1, 365) for _ in range(REQUESTS)])
        report("128 keys", served.predict, [rows(128, 365) for _ in range(REQUESTS // 10)])


if __name__ == "__main__":
    main()
