"""Hand one generated graph to every system's process, as files that they map."""

import json
from pathlib import Path

import numpy as np

from ..workloads import Workload


def save(work: Workload, folder: Path) -> None:
    columns = {id(column): column for ends in work.edges.values() for column in ends}
    shape, spans, start = (sum(map(len, columns.values())),), {}, 0
    ends = np.lib.format.open_memmap(folder / "ends.npy", "w+", np.int64, shape)
    for key, column in columns.items():  # a mirrored type shares its columns
        ends[start : start + len(column)] = column
        spans[key] = start, (start := start + len(column))
    ends.flush()  # now, and not in the background while a system is timed
    np.save(folder / "seeds.npy", work.seeds)
    edges = [(triple, spans[id(u)], spans[id(v)]) for triple, (u, v) in work.edges.items()]
    facts = {name: getattr(work, name) for name in ("counts", "seed_type", "batch_size", "fanouts")}
    (folder / "workload.json").write_text(json.dumps(facts | {"edges": edges}))


def load(folder: Path, mapped: bool = True) -> Workload:
    facts = json.loads((folder / "workload.json").read_text())
    ends = np.asarray(np.load(folder / "ends.npy", mmap_mode="c" if mapped else None))
    edges = {tuple(t): (ends[slice(*u)], ends[slice(*v)]) for t, u, v in facts.pop("edges")}
    return Workload(edges=edges, seeds=np.load(folder / "seeds.npy"), **facts)
