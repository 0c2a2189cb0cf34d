"""Give the features of a graph their rows for new nodes or edges."""

import math
import warnings
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from ..core.aliases import Tensor
from ..core.devices import Array, Device, device_named, device_of, to_host
from ..core.errors import InvalidValueError, listing
from ..core.ids import as_array, is_tensor
from ..graphs.features.columns import Column, Feature, View, composed
from ..graphs.features.frames import require_exact_floats
from ..graphs.features.mirrors import NO_MIRRORS, Mirrors
from ..graphs.features.sets import NID, FeatureSet, as_feature
from ..graphs.features.tensors import (
    RowSource,
    Values,
    lasting_copy,
    moved,
    numbers_as_tensor,
    torch,
)


class Filling(NamedTuple):
    """What becomes of the rows that nobody gave a value."""

    with_zeros: bool  # as in DGL; otherwise they are missing, with a warning
    times: Collection[Hashable] = ()  # these must be given, as a time of 0 counts at every cutoff


def extended(
    old: FeatureSet,
    old_types: Sequence[Hashable],
    types: Sequence[Hashable],
    offsets: Array,
    columns: Mapping[Any, Mapping[Hashable, Any]],
    filling: Filling,
    mirrors: Mirrors = NO_MIRRORS,
) -> FeatureSet:
    """Return the features of the grown graph, whose new rows are `columns`, by type and name."""
    result = FeatureSet(old.noun, offsets, old.device, mirrors=mirrors)
    before, unfilled = {name: t for t, name in enumerate(old_types)}, dict[Hashable, None]()
    features = {name: Feature({}) for name in old.features}
    for t, type_name in enumerate(types):
        was, given = before.get(type_name), columns.get(type_name, {})
        count, names = (0, []) if was is None else (old.size(was), old.names(was))
        gained = result.size(t) - count
        for name in dict.fromkeys([*names, *given]):
            feature = features.setdefault(name, Feature({}))
            is_own = was is not None and name in names and not old.is_shared(name, was)
            if t in mirrors.forward_of and not is_own:
                feature.shared[t] = mirrors.forward_of[t]
                continue
            what, first, rest = f"The {old.noun} feature {name!r} of {type_name!r}", None, None
            if name in given:
                rest = moved(as_feature(given[name], what, gained, old.noun), old.device)
            if was is not None and name in names:
                if not gained:
                    feature.columns[t] = _carried_over(old.column(name, was), old.device)
                    continue
                first = old.column(name, was).load()
            like = cast(Values, rest if first is None else first)
            _require_room(like, count + gained, what)
            if rest is None and name == NID and not filling.with_zeros:
                rest = _blank(like, gained, with_zeros=True) - 1  # a new row has no old position
            elif rest is None:
                if name in filling.times:
                    raise InvalidValueError(f"{what} holds times. Give them for the new rows too.")
                rest, unfilled[name] = _blank(like, gained, filling.with_zeros), None
            elif first is None and count:
                first = _blank(rest, count, filling.with_zeros)
            if first is None:  # the user may hold these, and write to them
                feature.columns[t] = Column(rest, is_assigned=True)
            else:
                feature.columns[t] = Column(_one_column(first, rest, what))
    if unfilled and not filling.with_zeros:
        warnings.warn(
            f"The new {old.noun}s have no values for {listing(unfilled)}, so theirs are missing, "
            "or 0 for integers, which as a time counts at every cutoff. Give those columns, or "
            "assign the features anew.",
            stacklevel=6,
        )
    for name, feature in features.items():
        result.replace(name, feature if feature.columns else None)
    return result


def _carried_over(column: Column, device: Device) -> Column:
    """Return the column of a type that gains no rows.

    One value per row may be a weight, a mask or a time. It is copied, so that a write to one graph
    never changes the other's draws. Wider rows, stored text and parameters are shared.
    """
    origin, links = column.origin()
    if column.requires_grad or isinstance(origin.values, RowSource):
        return View(origin, composed(links)) if links else origin
    if links:
        return Column(moved(column.load(), device))
    values = origin.values
    if math.prod(values.shape[1:]) != 1:
        return column if column is origin else View(origin, None)
    if is_tensor(values):
        return Column(moved(lasting_copy(values), device))
    with device_of(values).activate():
        return Column(moved(values.copy(), device))


def _require_room(like: Values, rows: int, what: str) -> None:
    device = device_named(like.device) if is_tensor(like) else device_of(like)
    size = rows * math.prod(like.shape[1:]) * like.itemsize
    device.require(size, f"{what}, with {rows:,} rows,", "Add fewer, or delete the feature first.")


def _blank(like: Values, count: int, with_zeros: bool = False) -> Values:
    """Return rows that hold no value: NaN, NaT or None where the type has one, or else 0."""
    shape, nothing = (count, *like.shape[1:]), 0 if with_zeros else np.nan
    if is_tensor(like):
        return like.new_full(shape, nothing if like.is_floating_point() else 0)
    blanks = {"f": nothing, "M": "NaT", "m": "NaT", "O": None, "U": "", "S": b""}
    with (device := device_of(like)).activate():
        return device.xp.full(shape, blanks.get(like.dtype.kind, 0), like.dtype)


def _one_column(first: Values, rest: Values, what: str) -> Values:
    """Join old and new rows in the type that one build would have given them.

    A matrix of floats keeps its type, since a model has been trained on it.
    """
    if _kind(first) != _kind(rest):  # a column with no value at all may have been read as anything
        if _is_blank(rest):
            rest = _missing_like(first, len(rest))
        elif _is_blank(first):
            first = _missing_like(rest, len(first))
    if _kind(first) != _kind(rest) or tuple(first.shape[1:]) != tuple(rest.shape[1:]):
        old, new = (f"{x.dtype} rows of the shape {tuple(x.shape[1:])}" for x in (first, rest))
        raise InvalidValueError(f"{what} has {old}, but the new ones are {new}. Convert those.")
    keeps_type, mixes = _is_float(first) and first.ndim > 1, _is_float(first) != _is_float(rest)
    if mixes and 0 not in (integers := rest if _is_float(first) else first).shape:
        with device_of(integers := as_array(integers)).activate():
            require_exact_floats(integers.min(), integers.max(), what)
    if not (is_tensor(first) or is_tensor(rest)):
        with (device := device_of(first)).activate():
            rest = device.put(rest)
            return device.xp.concatenate([first, rest.astype(first.dtype) if keeps_type else rest])
    first, rest = _as_tensor(first), _as_tensor(rest)
    if keeps_type:
        rest = rest.to(first.dtype)
    elif mixes:
        first, rest = first.double(), rest.double()
    return torch().cat([first, rest.to(first.device)])


def _as_tensor(values: Values) -> Tensor:
    return values if is_tensor(values) else numbers_as_tensor(values)


def _kind(values: Values) -> str:
    kind = "f" if is_tensor(values) else values.dtype.kind
    return "number" if kind in "biufc" else "text" if kind in "OUT" else kind


def _is_float(values: Values) -> bool:
    return bool(values.is_floating_point() if is_tensor(values) else values.dtype.kind == "f")


def _missing_like(like: Values, count: int) -> Values:
    can_be_missing = _is_float(like) or (not is_tensor(like) and like.dtype.kind in "MmO")
    return _blank(like, count) if can_be_missing else np.full(count, np.nan)


def _is_blank(values: Values) -> bool:
    import pandas as pd

    return bool(values.isnan().all() if is_tensor(values) else pd.isna(to_host(values)).all())
