"""Make cuGraph's frames: cuDF from arrays that stay on the GPU, and pandas on the host."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...core.devices import Array, Device
from ...core.errors import import_extra


def on_device(values: Array, device: Device) -> Array:
    """Move numbers to the device. Text and times stay on the host, since CuPy holds neither."""
    return device.put(values) if _is_numeric(values) else values


def frame_of(columns: Mapping[Any, Array | None], device: Device) -> Any:
    """Return a frame that owns the arrays. None stands for a column of nulls.

    Shorter columns are padded with nulls and keep their kind of value, as cuGraph's do.
    """
    length = max(len(values) for values in columns.values() if values is not None)
    if not device.is_cuda:
        import pandas as pd

        return pd.DataFrame({k: _pandas_column(values, length) for k, values in columns.items()})
    with device.activate():
        series = {k: _cudf_column(values, length, device) for k, values in columns.items()}
        return import_extra("cudf", "rapids").DataFrame(series)


def series_of(values: Array, name: str | None, device: Device) -> Any:
    return frame_of({"values": values}, device)["values"].rename(name)


def _is_numeric(values: Array) -> bool:
    return values.dtype.kind in "biuf"


def _pandas_column(values: Array | None, length: int) -> Any:
    import pandas as pd

    if values is None:
        return None
    # NumPy's integers and booleans have no null, so pandas would pad them as floats or objects.
    is_nullable = len(values) < length and values.dtype.kind in "iub"
    series = pd.Series(pd.array(values) if is_nullable else values, copy=False)
    return series if len(values) == length else series.reindex(range(length))


def _cudf_column(values: Array | None, length: int, device: Device) -> Any:
    cudf, xp = import_extra("cudf", "rapids"), device.xp
    if values is None:
        return None
    if not _is_numeric(values):
        import pyarrow as pa

        given = pa.array(values, from_pandas=True) if len(values) else pa.array([], pa.string())
        nulls = pa.nulls(length - len(values), given.type)
        return cudf.Series.from_arrow(pa.concat_arrays([given, nulls]))
    if len(values) == length:
        return cudf.Series(device.put(values))
    padded = xp.concatenate([device.put(values), xp.zeros(length - len(values), values.dtype)])
    return cudf.Series(padded).where(xp.arange(length, dtype=np.int64) < len(values))
