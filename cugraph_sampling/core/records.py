"""Records that are never changed."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def record(cls: type[T]) -> type[T]:
    """Frozen for the type checker alone: a frozen dataclass takes four times as long to make."""
    return dataclass(cls, eq=False)
