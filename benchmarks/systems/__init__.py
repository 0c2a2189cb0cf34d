"""One module per library. A function there sets one system up for one task.

Peers run in their own interpreters, so a module imports nothing but its library and torch.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Contender:
    run: Callable[[Any], Any]  # seeds in, mini-batch out; this is what is timed
    count: Callable[[Any], int]  # the work in a mini-batch, usually its edges
    facts: Callable[[], dict[str, float]] = field(default=dict)


def as_tensors(edges: dict[Any, Any]) -> dict[Any, Any]:
    import torch

    return {triple: tuple(map(torch.from_numpy, ends)) for triple, ends in edges.items()}


def block_edges(blocks: Any) -> int:
    return sum(block.num_edges() for block in blocks)
