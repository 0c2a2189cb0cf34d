"""Holds one system in its own process. Each line of input calls a method of `Bench`."""

import gc
import importlib
import json
import os
import sys
import time
from dataclasses import replace
from pathlib import Path

import torch

from ..systems import Contender
from ..workloads import Workload
from . import sharing


def use_threads(count: int) -> None:
    torch.set_num_threads(count)  # DGL, GraphBolt and pyg-lib share torch's OpenMP
    if ours := sys.modules.get("cugraph_sampling"):
        ours.set_num_threads(count)


def wait_until_idle() -> None:
    """OpenMP threads spin after their work, which would slow the next system."""
    for _ in range(50):
        used = time.process_time()
        time.sleep(0.01)
        if time.process_time() - used < 0.001:
            return


class Bench:
    def __init__(self, system: str) -> None:
        self._module, self._function, *self._options = system.split(".")
        self._held: dict[str, tuple[Workload, Contender]] = {}

    def hold(self, folders: list[str]) -> dict[str, dict[str, float]]:
        """Be set up for these workloads and no others. Returns the facts about each."""
        self._held = {folder: self._held[folder] for folder in folders if folder in self._held}
        gc.collect()
        for folder in folders:
            if folder not in self._held:
                work = sharing.load(Path(folder))
                self._held[folder] = replace(work, edges={}), self._set_up(work, threads=1)
        return {folder: contender.facts() for folder, (_, contender) in self._held.items()}

    def ready(self, folder: str, threads: int) -> float:
        """Seconds to a first batch. The import counts, since some libraries load kernels then."""
        work = sharing.load(Path(folder), mapped=False)
        start = time.perf_counter()
        contender = self._set_up(work, threads)
        seconds = time.perf_counter() - start
        del contender
        return seconds

    def turn(
        self, folder: str, threads: int, size: int, numbers: list[int], patience: float, warm: bool
    ) -> list[tuple[int, float, float, int]]:
        """Per counted run: its batch's number, its seconds, its CPU seconds and its work.

        The first run refills the caches and is not counted, unless the system is `warm` from an
        earlier turn and the run outlasts `patience`, beside which refilling is nothing.
        """
        (work, contender), runs, spent = self._held[folder], [], 0.0
        use_threads(threads)
        batches = [contender.prepare(torch.from_numpy(work.batch(n, size))) for n in numbers]
        for number, batch in zip(numbers, batches, strict=True):
            used, start = time.process_time(), time.perf_counter()
            result = contender.run(batch)
            seconds, used = time.perf_counter() - start, time.process_time() - used
            if number != numbers[0] or (warm and seconds > patience):
                runs.append((number, seconds, used, contender.count(result)))
            if (spent := spent + seconds) > patience and runs:
                break
        return runs

    def _set_up(self, work: Workload, threads: int) -> Contender:
        library = importlib.import_module(f"benchmarks.systems.{self._module}")
        use_threads(threads)
        contender: Contender = getattr(library, self._function)(work, *self._options)
        contender.run(contender.prepare(torch.from_numpy(work.batch(0, work.batch_size))))
        return contender


def main(system: str) -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # libraries print too
    bench = Bench(system)
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        reply = getattr(bench, method)(*arguments)
        wait_until_idle()
        print(json.dumps(reply), file=replies)


if __name__ == "__main__":
    main(sys.argv[1])
