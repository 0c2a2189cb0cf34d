"""Convert between the labels that users know nodes by and the nodes' positions."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from ...core.devices import Array, Device, to_host
from ...core.errors import InvalidValueError
from ...core.ids import host_ids, is_whole
from ...core.schema import TypeName
from ...core.sharing import Cache
from ...engine.batch import Nodes
from . import lists
from .keys import asked_labels
from .lists import LabelList


class Labels:
    """The labels of one node type, by position. A `range` says that the two are the same."""

    def __init__(self, values: LabelList) -> None:
        if isinstance(values, np.ndarray) and _counts_from_zero(values):
            values = range(len(values))
        self.values = values

    def __deepcopy__(self, memo: object) -> "Labels":
        return self  # they never change, and a model that refers to them may be copied

    @property
    def are_positions(self) -> bool:
        return isinstance(self.values, range)

    @cached_property
    def order(self) -> Array | None:
        return lists.sorting_order(self.values)

    def at(self, positions: Array) -> Array:
        return lists.as_numpy(lists.take(self.values, positions))

    def alike(self, more: LabelList, parse: bool) -> tuple["Labels", LabelList]:
        """Return these labels and `more` in one kind. Integers turn into text if they must."""
        if len(self.values) and lists.is_text(self.values):
            return self, lists.as_text(more)
        if len(self.values) and lists.is_text(more):  # most often the old ones need no converting
            (more,) = lists.of_one_kind([more], parse=True)
        own, more = lists.of_one_kind([self.values, more], parse)
        return self if own is self.values else Labels(own), more

    def extended(self, more: LabelList) -> "Labels":
        """Return these labels and then `more`, which are of the same kind."""
        if not len(more):
            return self
        return Labels(lists.concatenate([self.values, more]) if len(self.values) else more)

    def continued(self, count: int) -> "Labels":
        """Return these integer labels and then the next `count` above the largest."""
        if self.are_positions or not len(self.values):
            return Labels(range(len(self.values) + count))
        return self.extended(self.values.max() + np.arange(1, count + 1, dtype=self.values.dtype))

    def find_any(self, labels: LabelList) -> Array:
        """As `find`, for labels of either kind. An integer matches its decimal text."""
        if lists.is_text(self.values):
            return self.find(lists.as_text(labels))
        if not lists.is_text(labels):
            return self.find(labels)
        found, (rows, numbers) = np.full(len(labels), -1, np.int64), lists.whole_numbers(labels)
        found[rows] = self.find(numbers)
        return found

    def find(self, labels: LabelList) -> Array:
        """Positions for labels of this kind; -1 for an absent one."""
        values = self.values
        if not len(values) or not len(labels):
            return np.full(len(labels), -1, np.int64)
        if lists.is_text(values):
            import pyarrow.compute as pc

            return np.array(pc.index_in(labels, value_set=values).fill_null(-1), np.int64)
        labels = lists.as_numpy(labels)
        if isinstance(values, range):
            return np.where((labels >= 0) & (labels < len(values)), labels.astype(np.int64), -1)
        at = np.searchsorted(values, labels.astype(values.dtype), sorter=self.order)
        at = np.minimum(at, len(values) - 1)
        at = at if self.order is None else self.order[at]
        return np.where(values[at] == labels, at, -1)

    def positions(self, labels: object, what: str, missing: int | None = None) -> Array:
        """Positions for labels in any container that users hold them in."""
        if self.are_positions and missing is None:
            return host_ids(labels, len(self.values), what)
        asked = asked_labels(labels, what)
        found = self._search(asked).astype(np.int64)
        if missing is None:
            return self._require_found(found, asked, what)
        limits = np.iinfo(np.int64)
        if not (is_whole(missing) and limits.min <= missing <= limits.max):
            raise InvalidValueError(f"missing must be an integer such as -1, not {missing!r}.")
        return np.where(found < 0, int(missing), found)

    def _search(self, asked: Array) -> Array:
        """Return the position of each label that a user asked for, or -1."""
        if lists.is_text(self.values):
            index = self._index
            return np.array([index.get(x, -1) if isinstance(x, str) else -1 for x in asked])
        if asked.dtype.kind in "iu":
            return self.find(asked)
        limits = np.iinfo(np.int64 if self.are_positions else self.values.dtype)
        fits = np.array([is_whole(x) and limits.min <= int(x) <= limits.max for x in asked])
        found = np.full(len(asked), -1)
        if fits.any():
            found[fits] = self.find(asked[fits].astype(limits.dtype))
        return found

    def _require_found(self, found: Array, asked: Array, what: str) -> Array:
        if len(found) and found.min() < 0:
            row = int(found.argmin())
            label = asked[row : row + 1].tolist()[0]
            raise InvalidValueError(f"Unknown {what} {label!r} in row {row}. {self._describe()}")
        return found

    @cached_property
    def _index(self) -> dict[str, int]:
        return {label: position for position, label in enumerate(self.values.to_pylist())}

    def _describe(self) -> str:
        """Quote no stored label, since a service may pass the error on to a stranger."""
        kind = "text" if lists.is_text(self.values) else "integer"
        return f"Use one of the graph's {kind} labels, which node_labels gives."


def _counts_from_zero(values: Array) -> bool:
    if len(values) and (values[0] != 0 or values[-1] != len(values) - 1):
        return False
    return bool((values[1:] > values[:-1]).all())


class Vocabulary:
    """Several label lists end to end, read by global index."""

    def __init__(self, parts: Sequence[LabelList]) -> None:
        self._parts = [part for part in parts if len(part)] or [range(0)]
        self.cache = Cache()
        kinds = {
            str if lists.is_text(part) else lists.as_numpy(part[:1]).dtype for part in self._parts
        }
        self.is_mixed = len(kinds) > 1
        self.is_integer = not self.is_mixed and str not in kinds

    @staticmethod
    def of_names(names: Sequence[TypeName]) -> "Vocabulary":
        import pyarrow as pa

        numbers = lists.as_integers(np.array([n for n in names if isinstance(n, int)], np.int64))
        if len(numbers) in (0, len(names)):
            return Vocabulary([numbers if len(numbers) else pa.array(names, pa.large_string())])
        return Vocabulary([pa.array([n]) if isinstance(n, str) else np.array([n]) for n in names])

    @cached_property
    def text(self) -> LabelList:
        return lists.concatenate([lists.as_text(part) for part in self._parts])

    def take(self, indices: Array, device: Device) -> Array:
        """Integers on `device`; otherwise Python objects on the host."""
        if self.is_integer:
            return self.cache.get(device, lambda: self._upload(device))[indices]
        if self.is_mixed:
            return self._objects[to_host(indices)]
        return lists.as_numpy(self.text.take(to_host(indices)))

    def _upload(self, device: Device) -> Array:
        with device.building():
            return device.put(lists.concatenate(self._parts))

    @cached_property
    def _objects(self) -> Array:
        return np.concatenate([lists.as_numpy(part).astype(object) for part in self._parts])


class NodeLabels:
    """The labels of every node type, or of a selection from them that is made on first use."""

    def __init__(
        self, parts: Sequence[Labels] | Callable[[], Sequence[Labels]], is_selection: bool = False
    ) -> None:
        self._parts, self._is_selection = parts, is_selection

    def __reduce__(self) -> tuple[object, ...]:
        """A selection is pickled without the labels that it was made from."""
        return NodeLabels, ([Labels(labels.values) for labels in self.by_type],)

    @cached_property
    def by_type(self) -> Sequence[Labels]:
        self._parts = parts = self._parts() if callable(self._parts) else self._parts
        return parts

    @cached_property
    def are_positions(self) -> bool:
        return all(labels.are_positions for labels in self.by_type)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary([labels.values for labels in self.by_type])

    def of_types(self, node_types: Sequence[int]) -> "NodeLabels":
        return NodeLabels([self.by_type[t] for t in node_types], self._is_selection)

    def select(self, nodes: Nodes) -> "NodeLabels":
        def selected() -> list[Labels]:
            groups = np.split(to_host(nodes.ids), nodes.offsets[1:-1])
            pairs = zip(self.by_type, groups, strict=True)
            return [Labels(lists.take(labels.values, ids)) for labels, ids in pairs]

        if self._is_selection:  # or a chain of subgraphs would nest without end
            _ = self.by_type
        return NodeLabels(selected, is_selection=True)
