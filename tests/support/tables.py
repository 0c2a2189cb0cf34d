"""A small shop's tables, and the modes in which two graphs must sample the same bits."""

import numpy as np
import pandas as pd

import cugraph_sampling as cs
from tests.support.graphs import contents

MODES = {
    "uniform": {},
    "out": {"edge_dir": "out"},
    "replace": {"replace": True},
    "weights": {"prob": "w"},
    "mask": {"mask": "m"},
    "time": {"time": "t"},
    "last": {"time": "t", "temporal_strategy": "last", "window": 40},
    "all": {"time": "t", "prob": "w", "mask": "m", "edge_dir": "out"},
}


def customers():
    return pd.DataFrame({"name": ["zoe", "ann", "bo"], "age": [30, 41, 27]})


def orders():
    return pd.DataFrame(
        {
            "id": [70, 10, 30, 20],
            "buyer": ["ann", "zoe", None, "ann"],
            "at": pd.to_datetime(
                ["2024-01-01", "2024-01-02", "2024-01-03", "2024-01-04"], utc=True
            ),
            "total": [1.5, 2.5, 3.5, 4.5],
        }
    )


def shop(convert=lambda frame: frame, **options):
    tables = {
        "customer": cs.Table(convert(customers()), key="name"),
        "order": cs.Table(convert(orders()), key="id", time="at", links={"buyer": "customer"}),
    }
    return cs.from_tables(tables, **options)


def random_edges(rng, count, nodes, types):
    """Labels in no order, with weights, a mask and times that tie."""
    u, v = 7 * rng.integers(0, nodes, (2, count)) % 101
    columns = {"type": rng.integers(0, types, count), "w": rng.integers(0, 4, count) / 2}
    columns |= {"m": rng.random(count) < 0.8, "t": rng.integers(0, 60, count)}
    return pd.DataFrame({"source": u, "destination": v, **columns})


def built(frame, **options):
    return cs.from_edgelist(frame, edge_type="type", edge_attrs=["w", "m", "t"], **options)


def in_every_mode(g, backend=None, seeds=None):
    seeds = {t: np.arange(min(g.num_nodes(t), 12)) for t in g.ntypes} if seeds is None else seeds
    samplers = {
        name: cs.NeighborSampler([2, 2], random_state=5, backend=backend, **options)
        for name, options in MODES.items()
    }
    samplers["labor"] = cs.LaborSampler([2, 2], random_state=5, backend=backend)
    found = {
        name: contents(sampler.sample(g, seeds, **({"seed_time": 45} if sampler.time else {}))[2])
        for name, sampler in samplers.items()
    }
    first = next(t for t in g.canonical_etypes if g.num_edges(t))
    return found | {"excluded": contents(samplers["uniform"].sample(g, seeds, {first: [0]})[2])}
