"""One race: the systems take turns at each point, so that the machine's drift hits all alike."""

import os
import statistics
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from .processes import PEERS, Crew, Stopped, Worker, module_of
from .results import Results, Row, title_of
from .tasks import Task

TOLERANCE = 0.15  # of the work; PyG expands new nodes only, so it does a little less
SPARE_CORES = 0.3  # that a system may keep busy beyond its threads, as a loader's caller does
TICK_MS = 10  # the longest by which Linux is late in counting a running thread's CPU time
SEEDS_PER_TURN, MOST_RUNS = 8192, 150  # for a batch size that is not the workload's own
AT_ONCE = min(os.cpu_count() or 1, 4)  # systems that are set up; each takes gigabytes


@dataclass(frozen=True)
class Point:
    task: str
    workload: str
    edges: int
    edge_types: int
    batch_size: int
    threads: int
    resized: bool  # the batch size is not the workload's own


class Run(NamedTuple):
    number: int
    seconds: float
    cpu_seconds: float
    work: int


def batch_numbers(task: Task, point: Point, turn: int) -> list[int]:
    if not point.resized:
        return list(range(turn * task.turn, (turn + 1) * task.turn))
    # A small batch would still be in the cache from another thread count's turn.
    runs = max(task.turn, min(SEEDS_PER_TURN // point.batch_size, MOST_RUNS))
    first = ((point.threads - 1) * task.turns + turn) * runs
    return list(range(first, first + runs))


def summary(runs: list[Run], ours: list[Run], batches_per_run: int) -> dict[str, Any]:
    """`work_ratio` compares the batches that both ran, since a slow system runs fewer."""
    our_work = {run.number: run.work for run in ours}
    shared = [run for run in runs if run.number in our_work]
    expected = sum(our_work[run.number] for run in shared)
    ms = 1e3 * statistics.median(run.seconds for run in runs) / batches_per_run
    work = statistics.mean(run.work for run in runs) / batches_per_run
    seconds = sum(run.seconds for run in runs)
    return {
        "ms": ms,
        "p99_ms": 1e3
        * sorted(run.seconds for run in runs)[99 * len(runs) // 100]
        / batches_per_run,
        "work": round(work),
        "work_ratio": sum(run.work for run in shared) / expected if expected else None,
        "ns_per_work": 1e6 * ms / work if work else None,
        "cores": sum(run.cpu_seconds for run in runs) / seconds,
        "total_ms": 1e3 * seconds,
        "runs": len(runs),
    }


def faults(row: Row, unlike: tuple[str, ...]) -> list[str]:
    """What makes the row's times unfit to compare."""
    found = []
    for name, result in row["systems"].items():
        ratio, where = result["work_ratio"], f"{title_of(row)}: {name}"
        if ratio is None:
            found.append(f"{where} has no batch whose work can be compared with ours.")
        elif abs(ratio - 1) > TOLERANCE and name not in unlike:
            found.append(f"{where} did {ratio:.2f} times our work.")
        if "cores" in result and _used_other_cores(result, row["threads"]):
            found.append(f"{where} kept {result['cores']:.1f} cores busy.")
    return found


def _used_other_cores(result: dict[str, float], threads: int) -> bool:
    """A short race can be charged a tick per thread of CPU time that was spent before it."""
    excess_ms = (result["cores"] - threads - SPARE_CORES) * result["total_ms"]
    return excess_ms > threads * TICK_MS


class Race:
    def __init__(
        self, task: Task, points: list[Point], folders: dict[str, str], results: Results
    ) -> None:
        self._task, self._points, self._folders, self._results = task, points, folders, results
        self._title = f"{points[0].task}, {' '.join(folders)}"
        self._workers: dict[str, Worker] = {}

    def run(self, crew: Crew, ready: bool) -> list[Row]:
        task, facts = self._task, self._set_up(crew)
        runs = {(point, name): list[Run]() for point in self._points for name in self._workers}
        for turn in range(task.turns):
            for point, name in runs:
                numbers = batch_numbers(task, point, turn)
                place = self._folders[point.workload], point.threads, point.batch_size
                reply = self._ask(name, "turn", *place, numbers, task.patience, turn > 0)
                runs[point, name] += [Run(*run) for run in reply or []]
        rows, ours = [], next(iter(task.systems))
        for point in self._points if ours in self._workers else []:
            folder, systems = self._folders[point.workload], {}
            for name in self._workers:
                systems[name] = summary(runs[point, name], runs[point, ours], task.batches_per_run)
                systems[name] |= {"peer": module_of(task.systems[name]) in PEERS}
                systems[name] |= {"facts": dict(facts[name][folder])}
                if ready and not point.resized:
                    systems[name]["facts"] |= self._ready(crew, name, point)
            absent = [name for name in task.systems if name not in systems]
            rows.append(asdict(point) | {"systems": systems, "absent": absent})
        return rows

    def _set_up(self, crew: Crew) -> dict[str, Any]:
        """Nothing is timed yet, so several systems may build their graphs at once."""
        for name, system in self._task.systems.items():
            if library := crew.lacks(system):
                self._results.skip(f"{name}: {library} is not installed here or under --peers.")
            else:
                self._workers[name] = crew.worker(system)
        names, folders = list(self._workers), list(self._folders.values())
        with ThreadPoolExecutor(AT_ONCE) as pool:
            facts = pool.map(lambda name: self._ask(name, "hold", folders), names)
            return dict(zip(names, facts, strict=True))

    def _ask(self, name: str, *call: Any) -> Any:
        """None for a system that has stopped, which takes no further part in this race."""
        try:
            return self._workers[name].ask(*call) if name in self._workers else None
        except Stopped as reason:
            del self._workers[name]
            self._results.problems.append(f"{self._title}: {name} {reason}.")
            return None

    def _ready(self, crew: Crew, name: str, point: Point) -> dict[str, float]:
        worker = crew.fresh(self._task.systems[name])
        try:
            return {"ready_s": worker.ask("ready", self._folders[point.workload], point.threads)}
        except Stopped as reason:
            self._results.problems.append(f"{self._title}: {name}, started anew, {reason}.")
            return {}
        finally:
            worker.stop()
