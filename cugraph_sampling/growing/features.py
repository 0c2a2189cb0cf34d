"""Give the features of a graph their rows for new nodes or edges."""

import math
import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from ..core.devices import Array, device_named, device_of, to_host
from ..core.errors import InvalidValueError, listing
from ..core.ids import is_tensor
from ..graphs.features.sets import FeatureSet, as_feature
from ..graphs.features.tensors import can_be_tensor, moved, to_tensor, torch
from ..graphs.features.values import Feature


def extended(
    old: FeatureSet,
    old_types: Sequence[Any],
    types: Sequence[Any],
    offsets: Array,
    columns: Mapping[Any, Mapping[Hashable, Any]],
    as_dgl: bool,
) -> FeatureSet:
    """The types that gain no rows share their values with the old graph."""
    result, before = (
        FeatureSet(old.noun, offsets, old.device),
        {name: t for t, name in enumerate(old_types)},
    )
    held, unfilled = {name: dict[int, Any]() for name in old.features}, dict[Hashable, None]()
    for t, type_name in enumerate(types):
        was, given = before.get(type_name), columns.get(type_name, {})
        count = 0 if was is None else old.size(was)
        gained, names = result.size(t) - count, [] if was is None else old.names(was)
        for name in dict.fromkeys([*names, *given]):
            if was is not None and name in names and not gained:
                held[name][t] = old.features[name].shared(was)
                continue
            what = f"The {old.noun} feature {name!r} of {type_name!r}"
            first = old.features[name].load(was) if was is not None and name in names else None
            rest = (
                moved(as_feature(given[name], what, gained, old.noun), old.device)
                if name in given
                else None
            )
            _require_room(rest if first is None else first, count + gained, what)
            if rest is None:
                rest, unfilled[name] = _blank(first, gained, as_dgl), None
            elif first is None and count:
                first = _blank(rest, count, as_dgl)
            held.setdefault(name, {})[t] = rest if first is None else _joined(first, rest, what)
    if unfilled and not as_dgl:
        warnings.warn(
            f"The new {old.noun}s have no values for {listing(unfilled)}, so theirs are missing, "
            "or 0 where that cannot be said. Give those columns, or assign the features anew.",
            stacklevel=6,
        )
    result.features = {name: Feature(None, parts) for name, parts in held.items() if parts}
    return result


def _require_room(like: Any, rows: int, what: str) -> None:
    device = device_named(like.device) if is_tensor(like) else device_of(like)
    size = rows * math.prod(like.shape[1:]) * like.itemsize
    device.require(size, f"{what}, with {rows:,} rows,", "Add fewer, or delete the feature first.")


def _blank(like: Any, count: int, as_dgl: bool) -> Any:
    """Return rows that hold no value: NaN, NaT or None where the type has one, or else 0."""
    shape = count, *like.shape[1:]
    if is_tensor(like):
        return like.new_full(shape, np.nan if like.is_floating_point() and not as_dgl else 0)
    blanks = {"f": 0 if as_dgl else np.nan, "M": "NaT", "m": "NaT", "O": None, "U": "", "S": b""}
    with (device := device_of(like)).activate():
        return device.xp.full(shape, blanks.get(like.dtype.kind, 0), like.dtype)


def _joined(first: Any, rest: Any, what: str) -> Any:
    """Join two columns in the type that one build would have given them."""
    if _kind(first) != _kind(rest):  # a column with no value at all may have been read as anything
        if _is_blank(rest) and _can_be_missing(first):
            rest = _blank(first, len(rest), False)
        elif _is_blank(rest):
            rest = np.full(len(rest), np.nan)
        elif _is_blank(first):
            first = (
                _blank(rest, len(first), False)
                if _can_be_missing(rest)
                else np.full(len(first), np.nan)
            )
    if _kind(first) != _kind(rest) or tuple(first.shape[1:]) != tuple(rest.shape[1:]):
        old, new = (f"{x.dtype} rows of the shape {tuple(x.shape[1:])}" for x in (first, rest))
        raise InvalidValueError(f"{what} has {old}, but the new ones are {new}. Convert those.")
    if is_tensor(first) or is_tensor(rest):
        first, rest = (
            x if is_tensor(x) else to_tensor(x if can_be_tensor(x) else np.array(x))
            for x in (first, rest)
        )
        if rest.dtype != first.dtype and first.is_floating_point() and first.ndim > 1:
            rest = rest.to(first.dtype)  # a model reads these, in the type that it was trained on
        elif rest.is_floating_point() != first.is_floating_point():
            first, rest = first.double(), rest.double()
        return torch().cat([first, rest.to(first.device)])
    device = device_of(first)
    with device.activate():
        return device.xp.concatenate([first, device.put(rest)])


def _kind(values: Any) -> str:
    kind = "f" if is_tensor(values) else values.dtype.kind
    return "number" if kind in "biufc" else "text" if kind in "OUT" else kind


def _can_be_missing(values: Any) -> bool:
    return bool(values.is_floating_point()) if is_tensor(values) else values.dtype.kind in "fMmO"


def _is_blank(values: Any) -> bool:
    import pandas as pd

    return bool(values.isnan().all() if is_tensor(values) else pd.isna(to_host(values)).all())
