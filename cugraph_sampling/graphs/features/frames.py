"""Turn a frame's columns into features. Numbers stay on the frame's device."""

import datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.devices import Array, device_of
from ...core.errors import InvalidTypeError, InvalidValueError, SamplingError
from ...core.ids import cudf_numbers

if TYPE_CHECKING:
    import pyarrow as pa

_EXACT_IN_FLOAT = 2**53
_DIGITS_IN_FLOAT = 15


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
    if kind.is_decimal():
        return _other_values(column, what)
    if (kind.is_integer() or kind == nw.Boolean) and column.null_count():
        if kind.is_integer() and column.null_count() < len(column):
            require_exact_floats(column.min(), column.max(), what)
        column = column.cast(nw.Float64)
    if not (column.dtype.is_numeric() or column.dtype == nw.Boolean):
        return _other_values(column, what)
    with device_of(numbers := column_numbers(column)).activate():
        return numbers.copy()


def column_numbers(column: Any) -> Array:
    """Only a float column may have nulls, which become NaN. The result may share its memory."""
    import narwhals as nw

    if column.dtype in (nw.Int128, nw.UInt128):
        if len(column) and not -(2**63) <= column.min() <= column.max() < 2**63:
            raise InvalidValueError(
                f"Column {column.name!r} has integers of more than 64 bits. Make it text."
            )
        column = column.cast(nw.Int64)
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
        is_time = pa.types.is_date(array.type) or pa.types.is_timestamp(array.type)
        if is_time and column.implementation.is_pandas() and column.to_native().dtype == object:
            return _times_of_objects(column.to_list(), what)  # Arrow goes by the first one's type
        return _arrow_values(array, what)
    except SamplingError:
        raise
    except (pa.ArrowException, ValueError, TypeError, OverflowError) as error:
        raise InvalidTypeError(
            f"{what} cannot be read ({error}). Convert it to numbers, datetimes or text."
        ) from None


def _times_of_objects(items: list[Any], what: str) -> Array:
    import pandas as pd

    times = [item for item in items if not pd.isna(item)]
    if not all(isinstance(item, datetime.date | np.datetime64) for item in times):
        raise InvalidTypeError(f"{what} mixes times with other values. Make them all datetimes.")
    if len({getattr(item, "tzinfo", None) is None for item in times}) > 1:
        raise InvalidValueError(
            f"{what} mixes times with and without a zone. Give a zone to all or to none."
        )
    if all(type(item) is datetime.date for item in times):
        return np.array([None if pd.isna(item) else item for item in items], "M8[D]")
    return np.array(pd.to_datetime(items, utc=True).tz_localize(None))


def _arrow_values(array: "pa.Array", what: str) -> Array:
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if getattr(array.type, "extension_name", None) == "pandas.period":
        raise InvalidTypeError(
            f"{what} holds periods. Say which moment of each is meant, as with .dt.end_time."
        )
    if pa.types.is_decimal(array.type):
        array = _from_decimals(array, what)
    if array.null_count and (pa.types.is_integer(array.type) or pa.types.is_boolean(array.type)):
        if array.null_count < len(array):
            require_exact_floats(pc.min(array).as_py(), pc.max(array).as_py(), what)
        array = array.cast(pa.float64())
    if not hasattr(array.type, "value_field"):
        return np.array(array.to_numpy(zero_copy_only=False))
    sizes = np.asarray(array.value_lengths().fill_null(-1))
    if len(odd := np.flatnonzero((sizes != sizes[:1]) | (sizes < 0))):
        raise InvalidValueError(
            f"{what} holds lists, but row {odd[0]} has none or another length. Pad them to one."
        )
    items = _arrow_values(array.flatten(), what)
    return items.reshape(len(array), int(sizes.max(initial=0)), *items.shape[1:])


def _from_decimals(array: "pa.Array", what: str) -> "pa.Array":
    """Return integers if the type has no places, or else floats that print as the decimals do."""
    import pyarrow as pa

    if array.type.scale <= 0:
        return array.cast(pa.int64())
    floats = array.cast(pa.string()).cast(pa.float64())  # a direct cast may miss the nearest float
    if array.type.precision > _DIGITS_IN_FLOAT:
        for row, (exact, near) in enumerate(
            zip(array.to_pylist(), floats.to_pylist(), strict=True)
        ):
            if exact is not None and Decimal(repr(near)) != exact:
                raise InvalidValueError(
                    f"{what} has {exact} in row {row}, which a float cannot hold. "
                    "Round the column, or make it floats or text."
                )
    return floats
