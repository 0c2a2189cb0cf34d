"""Turn a frame's columns into features. Numbers stay on the frame's device."""

from typing import Any

import numpy as np

from ...core.devices import Array, device_of
from ...core.errors import InvalidTypeError, InvalidValueError
from ...core.ids import cudf_numbers

_EXACT_IN_FLOAT = 2**53


def from_series_or_frame(value: Any, what: str) -> Array | None:
    """Return a Series as a column, and a frame of numbers as rows. Their index is not read."""
    import narwhals as nw

    if nw.dependencies.is_into_series(value):
        return column_values(nw.from_native(value, series_only=True), what)
    if not nw.dependencies.is_into_dataframe(value):
        return None
    frame = nw.from_native(value, eager_only=True)
    columns = [column_values(frame.get_column(name), what) for name in frame.columns]
    for name, column in zip(frame.columns, columns, strict=True):
        if column.dtype.kind not in "biuf":
            raise InvalidTypeError(
                f"{what} has {column.dtype} in its column {name!r}. Give a frame of numbers, and "
                "assign other columns one by one."
            )
    if not columns:
        return np.empty((len(frame), 0))
    with (device := device_of(columns[0])).activate():
        return device.xp.column_stack(list(map(device.put, columns)))


def column_values(column: Any, what: str) -> Array:
    """Return a copy of a Narwhals column. Nulls become NaN, NaT or None, and zoned times UTC."""
    import narwhals as nw

    kind = column.dtype
    if kind.is_decimal() or ((kind.is_integer() or kind == nw.Boolean) and column.null_count()):
        if kind.is_integer() and column.null_count() < len(column):
            require_exact_floats(column.min(), column.max(), what)
        column = column.cast(nw.Float64)
    if not (column.dtype.is_numeric() or column.dtype == nw.Boolean):
        return _other_values(column, what)
    with device_of(numbers := column_numbers(column)).activate():
        return numbers.copy()


def column_numbers(column: Any) -> Array:
    """Only a float column may have nulls, which become NaN. The result may share its memory."""
    if column.implementation.is_cudf():
        return cudf_numbers(column.to_native())
    return (column.fill_null(np.nan) if column.null_count() else column).to_numpy()


def require_exact_floats(least: Any, most: Any, what: str) -> None:
    """Refuse integers that would be rounded, where nulls or floats make their column floats."""
    if abs(extreme := max(int(least), int(most), key=abs)) > _EXACT_IN_FLOAT:
        raise InvalidValueError(
            f"{what} has nulls or floats, so it would be floats, which cannot hold {extreme}. "
            "Give an integer in every row, or make it text."
        )


def _other_values(column: Any, what: str) -> Array:
    import pyarrow as pa

    try:
        array = column.to_arrow()
    except (pa.ArrowException, UnicodeEncodeError, OverflowError) as error:
        raise InvalidTypeError(
            f"{what} cannot be read ({error}). Convert it to numbers, datetimes or text."
        ) from None
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_decimal(array.type) or (pa.types.is_boolean(array.type) and array.null_count):
        array = array.cast(pa.float64())
    if not hasattr(array.type, "value_field"):
        return np.array(array.to_numpy(zero_copy_only=False))
    sizes = np.asarray(array.value_lengths().fill_null(-1))
    if len(odd := np.flatnonzero((sizes != sizes[:1]) | (sizes < 0))):
        raise InvalidValueError(
            f"{what} holds lists, but row {odd[0]} has none or another length. Pad them to one."
        )
    items = np.array(array.flatten().to_numpy(zero_copy_only=False))
    return items.reshape(len(array), int(sizes.max(initial=0)))
