"""Race cugraph-sampling against its peers, taking turns so that drift hits all alike."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from .tasks import TASKS, Task

ROOT = Path(__file__).parents[1]
TOLERANCE = 0.15  # of the work; PyG expands new nodes only, so it does a little less


class Worker:
    def __init__(self, python: Path, system: str, workload: str, threads: int) -> None:
        limits = dict.fromkeys(("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"), str(threads))
        self._process = subprocess.Popen(
            [python, "-W", "ignore", "-m", "benchmarks.worker", system, workload, str(threads)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=ROOT,
            env=os.environ | limits | {"DGLBACKEND": "pytorch", "PYTHONPATH": "kernels"},
        )
        self.facts = self._reply()
        self.timings: list[tuple[float, int]] = []

    def take_turn(self, batches: range) -> None:
        time.sleep(0.3)  # the last system's OpenMP threads spin for 200 ms after their work
        print(json.dumps(list(batches)), file=self._process.stdin, flush=True)
        self.timings += self._reply()[1:]

    def finish(self) -> dict[str, Any]:
        self._process.communicate()
        seconds, counts = zip(*self.timings, strict=True)
        return {
            "ms": 1e3 * statistics.median(seconds),
            "work": round(statistics.mean(counts)),
            **self.facts,
        }

    def _reply(self) -> Any:
        assert self._process.stdout
        line = self._process.stdout.readline()
        if not line:
            raise SystemExit(f"{self._process.args!r} stopped; its error is above.")
        return json.loads(line)


def race(task: Task, workload: str, threads: int, peers: Path | None) -> dict[str, Any]:
    workers = {}
    for name, system in task.systems.items():
        library = system.split(".")[0]
        if library.startswith("ours"):
            workers[name] = Worker(Path(sys.executable), system, workload, threads)
        elif peers:
            workers[name] = Worker(peers / library / "bin" / "python", system, workload, threads)
    for first in range(0, task.turn * task.turns, task.turn):
        for worker in workers.values():
            worker.take_turn(range(first, first + task.turn))
    return {name: worker.finish() for name, worker in workers.items()}


def report(title: str, results: dict[str, Any], task: Task) -> bool:
    """Print a table; False if the systems did not do about the same work."""
    ours, comparable = next(iter(results.values())), True
    print(f"\n{title:<34}{'ms':>10}{'ratio':>8}{'work':>12}{'ready, s':>10}")
    for name, result in results.items():
        alike = abs(result["work"] - ours["work"]) <= TOLERANCE * ours["work"]
        comparable &= alike or name in task.unlike
        others = {k: round(v, 2) for k, v in result.items() if k not in ("ms", "work", "ready_s")}
        print(
            f"{name:<34}{result['ms']:>10.2f}{result['ms'] / ours['ms']:>8.1f}{result['work']:>12,}"
            f"{result['ready_s']:>10.1f}  {others or ''}{'' if alike else ' (other work)'}",
            flush=True,
        )
    return comparable


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=["neighbors"])
    parser.add_argument("--workloads", nargs="+", help="default: each task's own")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--peers", type=Path, help="the folder that peers.sh filled")
    parser.add_argument("--json", type=Path, default=ROOT / "benchmarks/results/race.json")
    options = parser.parse_args()
    peers, rows, comparable = options.peers and options.peers.resolve(), [], True
    for name in options.tasks:
        for workload in options.workloads or TASKS[name].workloads:
            for threads in options.threads:
                results = race(TASKS[name], workload, threads, peers)
                title = f"{name}, {workload}, threads: {threads}"
                comparable &= report(title, results, TASKS[name])
                rows.append({"task": name, "workload": workload, "threads": threads} | results)
    options.json.parent.mkdir(parents=True, exist_ok=True)
    options.json.write_text(json.dumps(rows, indent=1))
    if not comparable:
        raise SystemExit("Some systems did different amounts of work; do not compare their times.")


if __name__ == "__main__":
    main()
