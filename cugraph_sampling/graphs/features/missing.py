"""Rows for the new nodes or edges that nobody gave a value."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from ...core.devices import device_of
from ...core.errors import InvalidValueError
from ...core.ids import is_tensor
from .sets import NID
from .tensors import Values

_NULLS = {"f": np.nan, "c": np.nan, "M": "NaT", "m": "NaT", "O": None}


def kind_of(values: Values) -> str:
    """Return NumPy's letter for the kind of values. A tensor of truth values counts as "i"."""
    if is_tensor(values):
        return "f" if values.is_floating_point() else "c" if values.is_complex() else "i"
    return "O" if values.dtype.kind in "UST" else str(values.dtype.kind)


def has_null(values: Values) -> bool:
    return kind_of(values) in _NULLS


def nulls_like(like: Values, count: int) -> Values:
    """Return rows of NaN, NaT or None. Integers have no null, so theirs are floats."""
    if not has_null(like):
        return np.full((count, *like.shape[1:]), np.nan)
    return _filled(like, count, _NULLS[kind_of(like)])


def missing_rows(like: Values, count: int, name: Hashable, what: str, as_dgl: bool) -> Values:
    """Return null rows of the type of `like`, or refuse if it has no null.

    `as_dgl` gives a matrix of floats zeros, since it cannot be a time or a weight.
    """
    if name == NID:  # a new row has no position in the graph that this one came from
        return _filled(like, count, -1)
    if count and not has_null(like):
        raise InvalidValueError(
            f"{what} holds {like.dtype}, which has no null, and 0 would pass for a time, a weight "
            "or a class. Give it for the new rows too, or first make it floats or delete it."
        )
    if not count or (as_dgl and kind_of(like) == "f" and math.prod(like.shape[1:]) > 1):
        return _filled(like, count, 0)
    return nulls_like(like, count)


def _filled(like: Values, count: int, value: Any) -> Values:
    shape = count, *like.shape[1:]
    if is_tensor(like):
        return like.new_full(shape, value)
    with (device := device_of(like)).activate():
        return device.xp.full(shape, value, object if kind_of(like) == "O" else like.dtype)
