"""The sampling rules, by name. Each is one per-item function, with a twin in the reference."""

from collections.abc import Callable
from typing import TypeAlias

from .labor import pick_labor
from .picks import pick_last, pick_uniform
from .portable import Int, per_item, u64
from .records import Adjacency, Drawn, Frontier, Limits, Request, Run
from .rng import run_key
from .weighted import pick_weighted

PickRule: TypeAlias = Callable[[Adjacency, Request, Limits, Run, Drawn], None]

RULES: dict[str, PickRule] = {
    "uniform": pick_uniform,
    "weighted": pick_weighted,
    "last": pick_last,
    "labor": pick_labor,
}


@per_item
def key_of(request: Request, frontier: Frontier, index: Int, node: Int, edge_type: Int) -> Int:
    salt = frontier.salts[u64(index)] if len(frontier.salts) else 0
    return run_key(request.key, node, edge_type, salt)
