"""The sampling rules, by name. Each is one per-item function, with a twin in the reference."""

from collections.abc import Callable
from typing import TypeAlias

from .labor import pick_labor
from .picks import pick_last, pick_uniform
from .records import Adjacency, Drawn, Limits, Request, Run
from .weighted import pick_weighted

PickRule: TypeAlias = Callable[[Adjacency, Request, Limits, Run, Drawn], None]

RULES: dict[str, PickRule] = {
    "uniform": pick_uniform,
    "weighted": pick_weighted,
    "last": pick_last,
    "labor": pick_labor,
}
