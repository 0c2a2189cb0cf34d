"""Turns features into the tensors that other libraries hold."""

import numpy as np

from ..core.devices import Array
from ..core.errors import InvalidValueError
from ..core.ids import is_tensor
from ..core.times import lost_in
from ..graphs.features.sets import FeatureSet
from ..graphs.features.tensors import Values, is_tensor_frame, moved, numbers_as_tensor


def exported(values: Values, features: FeatureSet) -> Values:
    """Return numbers and times as a tensor on the graph's device, and text as it is."""
    if is_tensor_frame(values):
        return moved(values, features.device)
    if not is_tensor(values) and values.dtype.kind in "biufcmM" and values.dtype.char not in "gG":
        values = numbers_as_tensor(as_numbers(values))
    return moved(values, features.device)


def as_numbers(values: Array) -> Array:
    """Datetimes become nanoseconds since 1970, and spans of time nanoseconds."""
    if values.dtype.kind not in "mM":
        return values
    nanoseconds = np.dtype(f"{values.dtype.kind}8[ns]")
    if len(lost := lost_in(values, nanoseconds)):
        raise InvalidValueError(
            f"Times are exported as 64-bit nanoseconds, which cannot hold {lost[0]}. "
            "Use a nearer time, or numbers."
        )
    return values.astype(nanoseconds, copy=False).view(np.int64)
