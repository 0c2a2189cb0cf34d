"""Hand the engine's arrays to torch, which is imported on first use."""

from functools import cache
from typing import Any, TypeAlias

import numpy as np

from ..engine.devices import Array, Device, device_named, is_cupy, simulated, to_host
from ..engine.errors import import_extra
from ..engine.ids import is_tensor

Tensor: TypeAlias = Any


@cache
def torch() -> Any:
    return import_extra("torch", "torch")


def torch_device(device: Device) -> Any:
    return torch().device("cpu" if simulated() else device.name)


def to_tensor(array: Array) -> Tensor:
    """A tensor that shares the array's memory."""
    return torch().from_dlpack(array) if is_cupy(array) else torch().from_numpy(array)


def can_be_tensor(value: Any) -> bool:
    """False for text, datetimes, and a read-only array, which torch would let users write to."""
    if isinstance(value, np.ndarray):
        forward = all(stride >= 0 for stride in value.strides)
        return value.dtype.kind in "biufc" and value.flags.writeable and forward
    return is_cupy(value)


def gather_rows(values: Any, ids: Array) -> Any:
    """`values[ids]`, where `values` lie."""
    if is_tensor(values):
        return values.index_select(0, to_tensor(ids).to(values.device))
    if is_cupy(values):
        device = device_named(values.device.id)
        with device.activate():
            return values[device.put(ids)]
    return np.asarray(values).take(to_host(ids), axis=0)


def moved(value: Any, device: Device) -> Any:
    """`value` on `device`, unless it is of a kind that only the host can hold."""
    if is_tensor(value):
        return value.to(torch_device(device))
    return device.put(value) if can_be_tensor(value) else value
