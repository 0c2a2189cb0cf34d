"""Compare the CPU time of a link batch here with that of another checkout, in turns.

    python -m benchmarks.links --against OTHER_CHECKOUT

A batch has 1,024 `cites` edges of `mag` and 5 negatives for each, and runs on one thread. This
checkout hides its pairs by default, and the other has exclude="reverse_types".
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from .workloads import generate

ROOT = Path(__file__).parents[1]


def serve(workload: str, exclude: str) -> None:
    """For each batch number that is read, print the seconds of CPU time that the batch takes."""
    import cugraph_sampling as cs

    if Path(cs.__file__).parents[1] != Path(os.environ["PYTHONPATH"].split(os.pathsep)[0]):
        raise SystemExit(f"{cs.__file__} is not in the checkout that was named.")
    cs.set_num_threads(1)
    work = generate(workload)
    forward = {t: ends for t, ends in work.edges.items() if not t[1].startswith("rev_")}
    g = cs.heterograph(forward, work.counts, add_reverse=True)
    options: dict[str, Any] = {"exclude": exclude} if exclude else {}
    sampler = cs.as_edge_prediction_sampler(
        cs.NeighborSampler(work.fanouts[::-1]),
        negative_sampler=cs.negative_sampler.Uniform(5),
        **options,
    )
    for line in sys.stdin:
        ids = np.random.default_rng(int(line)).integers(g.num_edges("cites"), size=work.batch_size)
        start = time.process_time()
        sampler.sample(g, {"cites": ids})
        print(time.process_time() - start, flush=True)


def started(checkout: Path, workload: str, exclude: str) -> subprocess.Popen[str]:
    """The worker runs this checkout's benchmark on that checkout's package."""
    paths = [checkout, checkout / "kernels", *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    # `benchmarks` must be this checkout's, and so is imported before the current folder is dropped.
    script = "import sys, benchmarks.links as links; del sys.path[0]; links.serve(*sys.argv[1:])"
    return subprocess.Popen(
        [sys.executable, "-c", script, workload, exclude],
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def milliseconds(worker: subprocess.Popen[str], batch: int) -> float:
    assert worker.stdin
    assert worker.stdout
    print(batch, file=worker.stdin, flush=True)
    return 1e3 * float(worker.stdout.readline())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--against", type=Path, required=True, help="the root of the other checkout"
    )
    parser.add_argument("--workload", choices=["mag", "tiny"], default="mag")
    parser.add_argument("--batches", type=int, default=60)
    options = parser.parse_args()
    with (
        started(ROOT, options.workload, "") as here,
        started(options.against.resolve(), options.workload, "reverse_types") as there,
    ):
        first, *turns = [
            (milliseconds(here, batch), milliseconds(there, batch))
            for batch in range(options.batches + 1)
        ]
    ours, theirs = map(statistics.median, zip(*turns, strict=True))
    print(f"first batch, with its tables: {first[0]:,.0f} ms here, {first[1]:,.0f} ms there")
    print(f"median batch: {ours:.1f} ms here, {theirs:.1f} ms there")
    print(f"median ratio: {statistics.median(one / other for one, other in turns):.2f}")


if __name__ == "__main__":
    main()
