"""A training step of OGB's R-GCN baseline: sample, read 128 features, forward, backward, update.

A layer sums, over edge types, the neighbors' mean times that type's matrix, and adds the node's
own row times its node type's matrix.
"""

from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch

from ..workloads import Workload
from . import Contender

CLASSES = 64


def widths(work: Workload) -> list[tuple[int, int]]:
    return list(pairwise([128, *[CLASSES] * len(work.fanouts)]))


def features(work: Workload) -> dict[str, torch.Tensor]:
    return {ntype: torch.rand(count, 128) for ntype, count in work.counts.items()}


def matrices(work: Workload) -> list[dict[Any, torch.Tensor]]:
    """Return, for each of a peer's layers, a matrix per edge type and per node type."""
    types = [*work.edges, *work.counts]
    return [{t: (torch.randn(a, b) / a).requires_grad_() for t in types} for a, b in widths(work)]


def layer(
    weights: Mapping[Any, torch.Tensor],
    x: Mapping[str, torch.Tensor],
    rows: Callable[[str], int],
    means: Iterable[tuple[Any, torch.Tensor]],
) -> dict[str, torch.Tensor]:
    out = {ntype: own[: rows(ntype)] @ weights[ntype] for ntype, own in x.items()}
    for triple, mean in means:
        out[triple[2]] = out[triple[2]] + mean @ weights[triple]
    return {ntype: own.relu() for ntype, own in out.items()}


def steps(
    forward: Callable[[Any], tuple[Any, int]], parameters: Iterable[Any], work: Workload
) -> Contender:
    """`forward(seeds)` gives the seeds' outputs and the number of sampled edges."""
    optimizer = torch.optim.SGD(parameters, lr=0.01)
    batches = [torch.from_numpy(work.batch(number, work.batch_size)) for number in range(4)]

    def step(seeds: Any) -> int:
        optimizer.zero_grad()
        logits, edges = forward(seeds)
        torch.nn.functional.cross_entropy(logits, seeds % CLASSES).backward()
        optimizer.step()
        return edges

    def peak() -> dict[str, float]:
        Path("/proc/self/clear_refs").write_text("5")  # forgets the peak of building the graph
        for seeds in batches:
            step(seeds)
        kilobytes = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
        return {"peak_mb": int(kilobytes) / 1024}

    return Contender(step, int, facts=peak)
