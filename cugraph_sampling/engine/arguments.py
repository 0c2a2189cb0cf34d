"""Checks for plain arguments."""

import numbers
from collections.abc import Sequence
from typing import Any

from .errors import InvalidTypeError, InvalidValueError, listing


def whole_number(value: Any, name: str, least: int) -> int:
    number = value.item() if getattr(value, "shape", None) == () else value
    if isinstance(number, bool) or not isinstance(number, numbers.Real):
        raise InvalidTypeError(f"{name} must be an integer of at least {least}, not {value!r}.")
    if not (number % 1 == 0 and not number < least):
        raise InvalidValueError(f"{name} must be an integer of at least {least}, not {value!r}.")
    return int(value)


def one_of(value: object, name: str, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InvalidValueError(f"{name}={value!r} is not known. Use one of: {listing(choices)}.")
    return value


def edge_direction(value: object) -> str:
    return one_of(value, "edge_dir", ("in", "out"))
