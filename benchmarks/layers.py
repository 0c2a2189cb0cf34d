"""Time RelationalConv on the CPU: two layers on one seed, and what edge weights add to a layer.

Each checkout runs in a process of its own, on one thread and by turns. Times are medians of CPU
time. They leave out the sample, but not what a layer makes of a new block.
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from .fresh import ROOT
from .racing.schedule import checkout_at, positive
from .workloads import SHAPES, generate

_SEEDS_PER_TURN = 50


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.layers", description=__doc__)
    parser.add_argument("--against", type=checkout_at, help="another checkout, for the one seed")
    parser.add_argument("--workload", choices=SHAPES, default="kg")
    parser.add_argument("--turns", type=positive, default=15)
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    return parser.parse_args(arguments)


def seconds(call: Callable[[], object]) -> float:
    start = time.thread_time()
    call()
    return time.thread_time() - start


class Layers:
    """Two layers, 128 to 64 to 64, in whichever checkout is first on the path."""

    def __init__(self, workload: str) -> None:
        import torch

        import cugraph_sampling as cs

        self.torch, self.work = torch, generate(workload)
        self.g = cs.heterograph(self.work.edges, self.work.counts)
        for ntype, count in self.work.counts.items():
            self.g.nodes[ntype].data["x"] = torch.rand(count, 128)
        self.g.edata["w"] = {t: torch.from_numpy(w) for t, w in self.work.weights().items()}
        self.sampler = cs.NeighborSampler(self.work.fanouts[1::-1], backend="cpu")
        self.convs = [cs.nn.RelationalConv(self.g, width, 64) for width in (128, 64)]
        self.apply_each = cs.apply_each

    def blocks(self, number: int, size: int) -> Any:
        seeds = {self.work.seed_type: self.work.batch(number, size)}
        return self.sampler.sample(self.g, seeds)[2]

    def one_seed(self, turn: int) -> float:
        def serve(blocks: Any) -> None:
            hidden = self.apply_each(self.convs[0](blocks[0], "x"), self.torch.relu)
            self.convs[1](blocks[1], hidden)

        numbers = range(turn * _SEEDS_PER_TURN, (turn + 1) * _SEEDS_PER_TURN)
        with self.torch.no_grad():
            return statistics.median(seconds(partial(serve, self.blocks(n, 1))) for n in numbers)

    def with_and_without_weights(self, turn: int) -> list[list[float]]:
        """Forward and backward of each layer on a whole batch. The weights are read by name."""

        def train(layer: int, weights: str | None) -> float:
            block = self.blocks(turn, self.work.batch_size)[layer]
            x = {t: self.torch.rand(block.num_src_nodes(t), 64 * layer) for t in block.ntypes}
            given = self.apply_each(x, self.torch.Tensor.requires_grad_) if layer else "x"
            self.convs[layer].zero_grad()

            def step() -> None:
                out = self.convs[layer](block, given, weights)
                parts = list(out.values()) if isinstance(out, dict) else [out]
                self.torch.autograd.backward(parts, [part.detach() for part in parts])

            return seconds(step)

        return [[train(layer, "w"), train(layer, None)] for layer in (0, 1)]


def start(checkout: Path, workload: str) -> subprocess.Popen[str]:
    """The package comes from `checkout`, and then this file from here. -P ignores the folder."""
    folders = checkout.resolve(), checkout.resolve() / "kernels"
    program = (
        f"import sys, cugraph_sampling; sys.path.insert(0, {str(ROOT)!r}); "
        "from benchmarks.layers import main; main()"
    )
    paths = os.pathsep.join([*map(str, folders), os.environ.get("PYTHONPATH", "")])
    environment = os.environ | {
        "PYTHONPATH": paths,
        "OMP_NUM_THREADS": "1",
        "NUMBA_NUM_THREADS": "1",
    }
    command = sys.executable, "-P", "-c", program, "--worker", "--workload", workload
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment)


def ask(worker: subprocess.Popen[str], method: str, turn: int) -> Any:
    assert worker.stdin
    assert worker.stdout
    print(method, turn, file=worker.stdin, flush=True)
    if not (answer := worker.stdout.readline()):
        raise SystemExit("A checkout could not be timed. Its error is above.")
    return json.loads(answer)


def report(title: str, names: list[str], turns: list[Any]) -> None:
    print(title)
    for name, times in zip(names, zip(*turns, strict=True), strict=True):
        print(f"{1e3 * statistics.median(times):9.3f} ms  {name}")
    if len(names) == 2:
        print(f"The median ratio is {statistics.median(a / b for a, b in turns):.3f}.")


def main(arguments: list[str] | None = None) -> None:
    options = parse(arguments)
    if options.worker:
        layers = Layers(options.workload)
        for method, turn in map(str.split, sys.stdin):
            print(json.dumps(getattr(layers, method)(int(turn))), flush=True)
        return
    checkouts = [ROOT, options.against] if options.against else [ROOT]
    turns = range(1 + options.turns)  # the first one warms up, and is not counted
    with contextlib.ExitStack() as stack:
        workers = [stack.enter_context(start(path, options.workload)) for path in checkouts]
        served = [[ask(worker, "one_seed", turn) for worker in workers] for turn in turns][1:]
        trained = [ask(workers[0], "with_and_without_weights", turn) for turn in turns][1:]
    report(f"Two layers on one seed of {options.workload}:", list(map(str, checkouts)), served)
    for name, times in zip(("first", "second"), zip(*trained, strict=True), strict=True):
        title = f"The {name} layer on a batch, forward and backward:"
        report(title, ["with edge weights", "without"], list(times))


if __name__ == "__main__":
    main()
