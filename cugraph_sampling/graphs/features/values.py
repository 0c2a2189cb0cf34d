"""One feature's values over all types: held here, or inherited and gathered on demand."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...core.devices import Array, Device
from ...core.ids import is_tensor
from ...core.records import record
from .tensors import RowSource, gather_rows, moved, torch


@record
class Rows:
    """One flat array with a slice per type. With a `parent`, it holds ids of the parent's rows."""

    flat: Array
    offsets: Array
    parent: "Feature | None" = None

    def has(self, group: int) -> bool:
        return self.parent is None or self.parent.has(group)

    def of(self, group: int) -> Array:
        return self.flat[self.offsets[group] : self.offsets[group + 1]]


@record
class Whole:
    """All rows of another feature, which stay where they are until they are read."""

    parent: "Feature"

    def has(self, group: int) -> bool:
        return self.parent.has(group)

    def of(self, group: int) -> None:
        return None


@record
class Resident:
    """Values by type that stay where they are, as in a file, when their graph moves."""

    parts: Mapping[int, Any]
    parent: None = None

    def has(self, group: int) -> bool:
        return group in self.parts

    def of(self, group: int) -> Any:
        return self.parts[group]

    def backs(self, group: int, value: Any) -> bool:
        """Whether `value` is the tensor that reading this type gave."""
        part = self.parts.get(group)
        if isinstance(part, np.ndarray) and is_tensor(value) and value.layout == torch().strided:
            same_form = value.shape == part.shape and value.is_contiguous()
            return bool(
                same_form and value.data_ptr() == part.ctypes.data and not value.requires_grad
            )
        return part is value


@record
class Deferred:
    """One type's values as rows of one type of another feature."""

    parent: "Feature"
    group: int
    ids: Array


class Feature:
    """One name over all types. Assigning makes a new one, so derived graphs keep the old."""

    def __init__(
        self, rows: Rows | Whole | Resident | None = None, held: Mapping[int, Any] | None = None
    ) -> None:
        self.rows = rows
        # By type: assigned, deferred or already read; None where deleted.
        self.held = dict(held) if held else {}
        self.depth: int = rows.parent.depth + 1 if rows and rows.parent else 0

    def has(self, group: int) -> bool:
        if group in self.held:
            return self.held[group] is not None
        return self.rows is not None and self.rows.has(group)

    def load(self, group: int, ids: Array | None = None) -> Any:
        """All rows of one type, or those of `ids`, reading no others."""
        source = self._source(group)
        if isinstance(source, Deferred):
            if source.ids is None:
                return source.parent.load(source.group, ids)
            own = source.ids if ids is None else gather_rows(source.ids, ids)
            return source.parent.load(source.group, own)
        if ids is None:
            return source.gather(None) if isinstance(source, RowSource) else source
        return gather_rows(source, ids)

    def requires_grad(self, group: int) -> bool:
        source = self._source(group)
        if isinstance(source, Deferred):
            return source.parent.requires_grad(source.group)
        return is_tensor(source) and bool(source.requires_grad)

    def gathered(self, groups: int, device: Device) -> "Feature":
        """The same values, with no tie to a parent."""
        held = {}
        for group in filter(self.has, range(groups)):
            inherited = isinstance(self._source(group), Deferred)
            held[group] = moved(self.load(group), device) if inherited else self.load(group)
        return Feature(None, held)

    def _source(self, group: int) -> Any:
        if group in self.held or self.rows is None:
            return self.held[group]
        own = self.rows.of(group)
        return own if self.rows.parent is None else Deferred(self.rows.parent, group, own)
