"""Helpers for values by node type and by side of a block, as in `dgl.utils`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .api.block import Block, block_data
from .core.absent import stands_in_for_dgl
from .core.errors import InvalidValueError

__all__ = ["apply_each", "expand_as_pair", "recursive_apply"]
stands_in_for_dgl(__name__)


def expand_as_pair(input_: Any, g: Any = None) -> Any:
    """The sources' and the destinations' rows. A block's destinations are its first sources."""
    if isinstance(input_, tuple):
        return input_
    if g is None or not g.is_block:
        return input_, input_
    if not getattr(block_data(g) if isinstance(g, Block) else g, "has_prefix", True):
        raise InvalidValueError(
            "This block's sources do not start with its destinations. Give the pair "
            "(source rows, destination rows)."
        )
    if isinstance(input_, Mapping):
        return input_, {ntype: rows[: g.num_dst_nodes(ntype)] for ntype, rows in input_.items()}
    return input_, input_[: g.num_dst_nodes()]


def apply_each(data: Any, fn: Callable[..., Any], *args: object, **kwargs: object) -> Any:
    """Call `fn` on each value of a dict, on each item of a list, or else on `data` itself."""
    if isinstance(data, Mapping):
        return {key: fn(value, *args, **kwargs) for key, value in data.items()}
    if isinstance(data, Sequence) and not isinstance(data, str):
        return [fn(item, *args, **kwargs) for item in data]
    return fn(data, *args, **kwargs)


def recursive_apply(data: Any, fn: Callable[..., Any], *args: object, **kwargs: object) -> Any:
    """As `apply_each`, through containers of any depth. A tuple stays a tuple."""
    if isinstance(data, str) or not isinstance(data, Mapping | Sequence):
        return fn(data, *args, **kwargs)
    results = apply_each(data, lambda item: recursive_apply(item, fn, *args, **kwargs))
    return tuple(results) if isinstance(data, tuple) else results
