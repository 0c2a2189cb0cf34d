"""Stands in for `dgl.ops`: the built-in messages, on tensors in place of features' names.

`a_op_b(g, x, y)` gives a row for each edge, for any two of `u`, `v` and `e`, and each of add, sub,
mul, div and dot. `u_op_e_reducer(g, x, y)`, `copy_u_reducer(g, x)` and `copy_e_reducer(g, x)` give
a row for each destination, for each of sum, mean, max and min. A node without in-edges gets 0.
All take a graph or block of one edge type, or its `tensors()`.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .core.absent import stands_in_for_dgl
from .nn.ops import *  # noqa: F403
from .nn.ops import __all__ as __all__

stands_in_for_dgl(__name__)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Callable[..., Any]: ...
