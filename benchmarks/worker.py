"""Holds one system in its own process and times the batches that the race asks for."""

import importlib
import json
import os
import sys
import time

import torch

from .workloads import generate


def main(system: str, workload: str, threads: str) -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # libraries print too
    torch.set_num_threads(int(threads))
    work, (module, function, *options) = generate(workload), system.split(".")
    batches = torch.from_numpy(work.batches)

    start = time.perf_counter()
    # Importing counts as getting ready, since some libraries load their kernels then.
    library = importlib.import_module(f"{__package__}.systems.{module}")
    contender = getattr(library, function)(work, *options)
    contender.run(batches[0])
    print(json.dumps({"ready_s": time.perf_counter() - start, **contender.facts()}), file=replies)
    del work
    for line in sys.stdin:
        timings = []
        for number in json.loads(line):
            start = time.perf_counter()
            result = contender.run(batches[number])
            timings.append((time.perf_counter() - start, contender.count(result)))
        print(json.dumps(timings), file=replies)


if __name__ == "__main__":
    main(*sys.argv[1:])
