"""Writes and reads a store's node labels."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ...core.devices import Array
from ...graphs.labels import lists
from ...graphs.labels.lookup import Labels, NodeLabels
from .arrays import ArrayReader, ArrayWriter, Record, StoredText, read_text, write_text


class _StoredLabels(NodeLabels):
    _is_stored = True

    def __init__(self, stored: Sequence[Any]) -> None:
        self._stored = stored

    @cached_property
    def by_type(self) -> Sequence[Labels]:
        return [Labels(x.checked() if isinstance(x, StoredText) else x) for x in self._stored]


def write_labels(labels: NodeLabels | None, arrays: ArrayWriter) -> list[Record | None] | None:
    def write(name: str, values: Any) -> Record | None:
        if isinstance(values, range):
            return None
        if lists.is_text(values):
            return {"text": write_text(arrays, name, lists.as_text(values))}
        return {"integers": arrays.write(name, values)}

    if labels is None:
        return None
    return [write(f"labels-{t}", part.values) for t, part in enumerate(labels.by_type)]


def read_labels(records: Any, arrays: ArrayReader, node_offsets: Array) -> NodeLabels | None:
    def read(record: Record | None, count: int) -> Any:
        if record is None:
            return range(count)
        if "text" in record:
            return read_text(arrays, record["text"], count)
        return arrays.read(record["integers"], count, "iu").reshape(count)

    if records is None:
        return None
    counts = np.diff(node_offsets).tolist()
    return _StoredLabels([read(*pair) for pair in zip(records, counts, strict=True)])
