"""A key of several columns, or of a time, is one text label, such as `JFK|2013-01-01T10:00Z`."""

import datetime
from collections.abc import Sequence

import numpy as np

from ...core.devices import Array, to_host
from ...core.ids import as_array, as_vector, is_whole
from ...core.times import read_times
from . import lists
from .lists import LabelList

_JOINT, _ESCAPE = "|", "\\"


def joined_keys(columns: Sequence[LabelList]) -> LabelList:
    import pyarrow as pa
    import pyarrow.compute as pc

    parts = list(map(lists.as_text, columns))
    for sign in _ESCAPE, _JOINT:
        parts = [pc.replace_substring(part, sign, _ESCAPE + sign) for part in parts]
    return pc.binary_join_element_wise(*parts, pa.scalar(_JOINT, pa.large_string()))


def time_keys(times: Array) -> Array:
    """Return the shortest text that is exact, so that it does not depend on the unit."""
    return np.datetime_as_string(times, "auto", "UTC").astype(object)


def asked_labels(labels: object, what: str) -> Array:
    """Return a user's labels on the host, with tuples and times as the text that they stand for."""
    if len(getattr(labels, "shape", ())) == 2 and hasattr(labels, "columns"):
        labels = list(map(tuple, to_host(as_array(labels)).tolist()))
    asked = to_host(as_vector(labels, f"The {what} labels"))
    if asked.dtype.kind == "M":
        return time_keys(asked)
    if asked.dtype != object or set(map(type, asked)) <= {str, int}:
        return asked
    return np.fromiter(map(_label, asked), object, len(asked))


def _label(key: object) -> object:
    if isinstance(key, datetime.date | np.datetime64):
        return time_keys(read_times([key], "A key"))[0]
    if not isinstance(key, tuple):
        return key
    parts = (str(int(part)) if is_whole(part) else str(_label(part)) for part in key)
    escaped = (p.replace(_ESCAPE, 2 * _ESCAPE).replace(_JOINT, _ESCAPE + _JOINT) for p in parts)
    return _JOINT.join(escaped)
