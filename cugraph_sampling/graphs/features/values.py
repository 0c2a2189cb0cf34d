"""One feature's values over all types: held here, or inherited and gathered on demand."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...core.devices import Array, Device
from ...core.ids import is_tensor
from ...core.sharing import record
from .tensors import RowSource, gather_rows, moved, same_values, torch, was_written


@record
class Rows:
    """One flat array with a slice per type. With a `parent`, it holds ids of the parent's rows."""

    flat: Array | None  # None stands for all of the parent's rows
    offsets: Array
    parent: "Feature | None" = None

    def has(self, group: int) -> bool:
        return self.parent is None or self.parent.has(group)

    def of(self, group: int) -> Array:
        if self.flat is None:
            return None
        return self.flat[self.offsets[group] : self.offsets[group + 1]]


class IdRows(Rows):
    """A batch's own ids. Users get copies, since other features are gathered by these."""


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
        """Return whether `value` is the tensor that reading this type gave."""
        part = self.parts.get(group)
        if isinstance(part, np.ndarray) and is_tensor(value) and value.layout == torch().strided:
            same_form = value.shape == part.shape and value.is_contiguous()
            same_place = same_form and value.data_ptr() == part.ctypes.data
            return bool(same_place and not value.requires_grad)
        return part is value


@record
class Deferred:
    """One type's values as rows of one type of another feature."""

    parent: "Feature"
    group: int
    ids: Array | None


class Origin(NamedTuple):
    """Where one type's values lie, at the end of a chain of inheritance."""

    values: Any
    links: list[Array]  # each holds ids into the next, and the last into `values`
    path: list[tuple["Feature", int]]  # the features on the way, and the type in each


class Feature:
    """One name over all types. Assigning makes a new one, so derived graphs keep the old."""

    def __init__(
        self,
        rows: Rows | Resident | None = None,
        held: Mapping[int, Any] | None = None,
        assignments: Mapping[int, object] | None = None,
        twins: Mapping[int, int | None] | None = None,
    ) -> None:
        self.rows = rows
        self.held = dict(held) if held else {}  # by type: assigned, deferred, read or deleted
        self.assignments = assignments or {}  # by type, an object that stands for the last one
        self.twins = dict(twins) if twins else {}  # by reverse type, the type it copied, or None
        self.reads = 0  # how often `held` or `twins` has changed
        self.depth: int = rows.parent.depth + 1 if rows and rows.parent else 0

    def has(self, group: int) -> bool:
        if group in self.held:
            return self.held[group] is not None
        return self.rows is not None and self.rows.has(group)

    def assigned(self, group: int, value: Any) -> "Feature":
        """Return the feature with other values for one type, or with none."""
        held, assignments = {**self.held, group: value}, {**self.assignments, group: object()}
        return Feature(self.rows, held, assignments, self.twins)

    def tie(self, reverse: int, forward: int) -> None:
        """Let a reverse type follow its forward type, if it holds a mere copy of its column."""
        is_copy = False
        if self.has(reverse) and self.has(forward):
            values, _, path = self.origin(reverse)
            is_own = any(group in feature.assignments for feature, group in path)
            if not is_own and getattr(values, "ndim", 0) == 1:
                is_copy = same_values(self.load(forward), self.load(reverse))
        self.twins[reverse] = forward if is_copy else None
        self.reads += is_copy

    def followed(self, group: int) -> int | None:
        """Return the forward type whose values stand in for this type's untouched copy."""
        forward = self.twins.get(group)
        if forward is None or group in self.assignments or was_written(self.held.get(group)):
            return None
        return forward if self.has(forward) else None

    def keep(self, group: int, value: Any) -> None:
        """Remember the values that were handed out, since users may write to them."""
        if self.held.get(group) is not value:
            self.held[group], self.reads = value, self.reads + 1

    def load(self, group: int, ids: Array | None = None) -> Any:
        """Return all rows of one type, or those of `ids`, reading no others."""
        source = self.source(group)
        if isinstance(source, Deferred):
            if source.ids is not None:
                ids = source.ids if ids is None else gather_rows(source.ids, ids)
            return source.parent.load(source.group, ids)
        if ids is None:
            return source.gather(None) if isinstance(source, RowSource) else source
        return gather_rows(source, ids)

    def shared(self, group: int) -> Any:
        """Return one type's values for another graph, with no copy and no tie to this feature."""
        values, links, _ = self.origin(group)
        return self.load(group) if links else values

    def source(self, group: int) -> Any:
        """Return one type's own values, or the `Deferred` that leads to them."""
        if self.twins and (forward := self.followed(group)) is not None:
            return Deferred(self, forward, None)
        if group in self.held or self.rows is None:
            return self.held[group]
        own = self.rows.of(group)
        return own if self.rows.parent is None else Deferred(self.rows.parent, group, own)

    def origin(self, group: int) -> Origin:
        links, path = [], [(self, group)]
        while isinstance(source := path[-1][0].source(path[-1][1]), Deferred):
            links += [] if source.ids is None else [source.ids]
            path.append((source.parent, source.group))
        return Origin(source, links, path)

    def requires_grad(self, group: int) -> bool:
        values = self.origin(group).values
        return is_tensor(values) and bool(values.requires_grad)

    def shares_ids(self, group: int) -> bool:
        """Return whether loading one type gives a view of `IdRows`."""
        _, links, path = self.origin(group)
        return (
            not links and type(path[-1][0].rows) is IdRows and path[-1][1] not in path[-1][0].held
        )

    def shortened(self, groups: int) -> "Feature":
        """Return the same feature, inherited straight from its origins."""
        held = {}
        for group in filter(self.has, range(groups)):
            _, links, path = self.origin(group)
            ids = links[0] if links else None
            for link in links[1:]:
                ids = gather_rows(link, ids)
            held[group] = Deferred(*path[-1], ids)
        return Feature(None, held)

    def gathered(self, groups: int, device: Device) -> "Feature":
        """Return the same values, with no tie to a parent."""
        held = {}
        for group in filter(self.has, range(groups)):
            inherited = isinstance(self.source(group), Deferred)
            held[group] = moved(self.load(group), device) if inherited else self.load(group)
        return Feature(None, held)
