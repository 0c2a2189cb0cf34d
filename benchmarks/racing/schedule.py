"""Run tasks graph by graph, so that each graph is made once and each system set up once on it."""

import argparse
import contextlib
import math
import os
import platform
import tempfile
import time
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from ..fresh import ROOT
from ..report import print_row, print_work
from ..workloads import DATA, WORKLOADS, generate
from . import sharing
from .processes import Crew
from .results import Results, without_times
from .tasks import Task
from .turns import Point, Race, faults


@dataclass(frozen=True)
class Shared:
    folder: str
    edges: int
    edge_types: int
    seeds: int
    batch_size: int


class Pace:
    """Lets a graph's races start only if those of the slowest graph so far would still fit."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._start = seconds, time.monotonic()
        self._starts: list[float] = []

    def spent(self) -> float:
        return time.monotonic() - self._start

    def allows_another(self) -> bool:
        """The first graph always starts."""
        self._starts.append(now := self.spent())
        taken = [later - earlier for earlier, later in pairwise(self._starts)]
        return not taken or now + max(taken) <= self._seconds


def checkout_at(text: str) -> Path:
    if not (Path(text) / "cugraph_sampling").is_dir():
        message = f"{text} is no checkout: it has no folder cugraph_sampling."
        raise argparse.ArgumentTypeError(message)
    return Path(text)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not 1 or more")
    return int(text)


def parser_for(
    description: str | None, json: str, threads: list[int] | None = None
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, help="default: the task's")
    parser.add_argument("--batch-sizes", nargs="+", type=positive, help="for batch-size and tables")
    parser.add_argument("--threads", nargs="+", type=positive, default=threads)
    parser.add_argument("--peers", type=Path, help="the folder that peers.sh filled")
    parser.add_argument("--data", type=Path, default=DATA, help="holds decagon/edges.parquet")
    parser.add_argument("--json", type=Path, default=ROOT / "benchmarks/results" / json)
    parser.add_argument(
        "--ready", action="store_true", help="also time a first batch in a fresh process"
    )
    return parser


def run(
    tasks: dict[str, Task],
    options: argparse.Namespace,
    device: str = "",
    within: float = math.inf,
    emulated: bool = False,
) -> Results:
    """The JSON file is rewritten after every race. An `emulated` run keeps no time."""
    results, pace = Results(f"{os.cpu_count()} {platform.machine()} cores{device}"), Pace(within)
    plan = races_by_graphs(tasks, options.workloads)
    waiting = [name for names in plan.values() for name in names]
    threads = options.threads or [count for task in tasks.values() for count in task.threads]
    crew = Crew(options.peers and options.peers.resolve(), max(threads, default=1), emulated)
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(crew.keep)
        for workloads, names in plan.items():
            if not pace.allows_another():
                results.skip(f"{' '.join(workloads)}: too little time was left.")
                results.write(options.json)
                continue
            with tempfile.TemporaryDirectory(prefix="cugraph-sampling-") as folder:
                graphs = _share(workloads, Path(folder), options.data, results)
                for name in names:
                    task, waiting = tasks[name], waiting[1:]
                    later = [system for w in waiting for system in tasks[w].systems.values()]
                    crew.keep(task.systems.values(), later)
                    if points := _points(name, task, graphs, options, results):
                        folders = {workload: graph.folder for workload, graph in graphs.items()}
                        for row in Race(task, points, folders, results).run(crew, options.ready):
                            results.rows.append(without_times(row) if emulated else row)
                            results.problems += faults(results.rows[-1], task.unlike)
                            (print_work if emulated else print_row)(results.rows[-1])
                    results.write(options.json)
                    if not emulated:
                        print(f"\n[{pace.spent():.0f} s so far]", flush=True)
                crew.keep(later=later)
    return results


def races_by_graphs(
    tasks: dict[str, Task], chosen: list[str] | None
) -> dict[tuple[str, ...], list[str]]:
    plan: dict[tuple[str, ...], list[str]] = {}
    for name, task in tasks.items():
        workloads = tuple(dict.fromkeys(chosen or task.workloads))
        for group in [workloads] if task.together else zip(workloads):
            plan.setdefault(group, []).append(name)
    return plan


def _share(names: tuple[str, ...], folder: Path, data: Path, results: Results) -> dict[str, Shared]:
    graphs = {}
    for name in names:
        try:
            work = generate(name, data)
        except FileNotFoundError as error:
            results.skip(f"{name}: {error.filename} is absent. Give its data folder with --data.")
            continue
        (folder / name).mkdir()
        sharing.save(work, folder / name)
        edges = sum(len(u) for u, _ in work.edges.values())
        sizes = edges, len(work.edges), len(work.seeds), work.batch_size
        graphs[name] = Shared(str(folder / name), *sizes)
    return graphs


def _points(
    name: str, task: Task, graphs: dict[str, Shared], options: argparse.Namespace, results: Results
) -> list[Point]:
    points = []
    for workload, graph in graphs.items():
        sizes = (
            (options.batch_sizes or task.batch_sizes) if task.batch_sizes else [graph.batch_size]
        )
        for size in dict.fromkeys(sizes):
            if size > graph.seeds:
                results.skip(f"{workload} has too few nodes for batches of {size:,}.")
                continue
            place = name, workload, graph.edges, graph.edge_types, size
            threads = sorted({*(options.threads or task.threads)})
            points += [Point(*place, count, size != graph.batch_size) for count in threads]
    return points
