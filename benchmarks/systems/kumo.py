"""Kumo's two samplers of linked tables. Each is given one thread."""

import json
import os
import tempfile
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any

import numpy as np

from ..workloads import DATED_TABLES, Workload, user_times
from . import Contender

os.environ["RAYON_NUM_THREADS"] = "1"


def _native_module() -> Any:
    """Load the extension alone, since its package imports the client of Kumo's service."""
    package: Any = find_spec("kumo_relational_engine")
    spec: Any = PathFinder.find_spec("relationallib", package.submodule_search_locations)
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def in_memory(work: Workload) -> Contender:
    """The sampler of kumo-relational-engine. It reads a CSC matrix per type, sorted by time."""
    indptr, rows, times = {}, {}, work.row_times()
    for triple, (sources, destinations) in work.edges.items():
        degrees = np.bincount(destinations, minlength=work.counts[triple[2]])
        name = "__".join(triple)
        indptr[name] = np.append(0, degrees.cumsum())
        rows[name] = sources[np.argsort(destinations, kind="stable")]
    arguments = list(work.counts), list(work.edges), indptr, rows, times
    sampler = _native_module().NeighborSampler(*arguments)
    fanouts = dict.fromkeys(rows, work.fanouts)

    def run(seeds: tuple[Any, Any], _kept: object = arguments) -> Any:
        """The sampler does not keep its arrays alive, so this function does."""
        return sampler.sample(fanouts, {}, work.seed_type, *seeds)

    return Contender(
        run,
        lambda out: sum(map(len, out[2].values())),
        prepare=lambda users: (users.numpy(), user_times(users.numpy())),
    )


def _write_tables(work: Workload, folder: Path) -> list[dict[str, Any]]:
    """Write a Parquet file per table, and return their descriptions."""
    import pandas as pd

    def key(name: str) -> dict[str, str]:
        return {"name": name, "dtype": "int", "stype": "ID"}

    tables, times = [], work.row_times()
    for name, count in work.counts.items():
        frame = pd.DataFrame({"id": np.arange(count)})
        table: dict[str, Any] = {"table_name": name, "cols": [], "pkey": key("id"), "fkeys": []}
        if name in DATED_TABLES:
            for (source, _, target), (_, keys) in work.edges.items():
                if source == name:
                    frame[target] = keys
                    table["fkeys"].append(key(target) | {"dst_table": target, "dst_key": "id"})
            frame["t"] = pd.to_datetime(times[name], unit="s")
            table["time_col"] = {"name": "t", "dtype": "date", "stype": "timestamp"}
        frame.to_parquet(folder / f"{name}.parquet")
        tables.append(table)
    return tables


def on_disk(work: Workload) -> Contender:
    """The DiskGraph of kumo-engine, with its index in the page cache."""
    import diskgraph

    folder = tempfile.TemporaryDirectory(prefix="cugraph-sampling-")
    root, index = folder.name, f"{folder.name}/index"
    config = diskgraph.DiskgraphConfigConverter(
        {"name": "shop", "tables": _write_tables(work, Path(root))},
        root,
        dict.fromkeys(work.counts, "1"),
        source_paths={name: f"{root}/{name}.parquet" for name in work.counts},
    )
    steps = "context", "encode", "pk_map", "edges_map", "index"
    diskgraph.ingest(json.dumps(config.convert()), index, **{f"{s}_threads": 1 for s in steps})
    os.sync()  # now, and not in the background while a system is timed
    engine = diskgraph.SamplerEngine(index, 0, 1)
    latest = {"mode": "temporal_most_recent", "absent_key_policy": "uniform_fallback"}
    layers = [{"fanouts": {}, "default_fanout": latest | {"fanout": k}} for k in work.fanouts]
    plan = json.dumps({"layers": layers})

    def run(seeds: list[Any], _kept: object = folder) -> list[Any]:
        users, times = seeds
        return list(engine.sample(users, plan, False, times, None, diskgraph.TimeUnit.Seconds))

    return Contender(
        run,
        lambda out: int(json.loads(out[-1]["stats"])["total_nodes"]),
        prepare=lambda users: [{work.seed_type: x.tolist()} for x in (users, user_times(users))],
    )
