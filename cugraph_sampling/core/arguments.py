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


def number_up_to(value: Any, name: str, most: int) -> float:
    number = value.item() if getattr(value, "shape", None) == () else value
    is_real = isinstance(number, numbers.Real) and not isinstance(number, bool)
    if not (is_real and 0 <= number <= most):
        raise InvalidValueError(f"{name} must be a number between 0 and {most}, not {value!r}.")
    return float(number)


def one_of(value: object, name: str, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InvalidValueError(f"{name}={value!r} is not known. Use one of: {listing(choices)}.")
    return value


def edge_direction(value: object) -> str:
    return one_of(value, "edge_dir", ("in", "out"))
