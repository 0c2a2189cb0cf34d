"""Dicts of arrays and plain values, as bytes: a JSON header, then each array's memory."""

import json
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from ..core import memory
from ..core.devices import Array

Message: TypeAlias = dict[str, Any]


def encode(messages: Sequence[Message | None]) -> tuple[Array, list[int]]:
    """All messages end to end, and the size of each."""
    pieces = [[] if message is None else _pieces(message) for message in messages]
    sizes = [sum(_padded(len(piece)) for piece in own) for own in pieces]
    data, at = memory.empty(sum(sizes), np.uint8), 0
    for piece in (piece for own in pieces for piece in own):
        data[at : at + len(piece)] = piece
        at += _padded(len(piece))
    return data, sizes


def decode(data: Array, sizes: Sequence[int]) -> list[Message | None]:
    """The arrays are views of `data`."""
    return [_read(own) if len(own) else None for own in np.split(data, np.cumsum(sizes)[:-1])]


def _pieces(message: Message) -> list[Array]:
    arrays = {key: value for key, value in message.items() if isinstance(value, np.ndarray)}
    plain = {key: value for key, value in message.items() if key not in arrays}
    layouts = {key: (array.dtype.str, array.shape) for key, array in arrays.items()}
    header = np.frombuffer(json.dumps([plain, layouts]).encode(), np.uint8)
    parts = np.array([len(header)], np.int64), header, *arrays.values()
    return [np.ascontiguousarray(part).reshape(-1).view(np.uint8) for part in parts]


def _read(data: Array) -> Message:
    size = int(data[:8].view(np.int64)[0])
    plain, layouts = json.loads(data[8 : 8 + size].tobytes())
    at = 8 + _padded(size)
    for key, (dtype, shape) in layouts.items():
        size = math.prod(shape) * np.dtype(dtype).itemsize
        plain[key] = data[at : at + size].view(dtype).reshape(shape)
        at += _padded(size)
    return dict(plain)


def _padded(size: int) -> int:
    return size + -size % 8
