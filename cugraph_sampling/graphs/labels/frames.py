"""Write edges out as a data frame, in the user's own labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arguments import one_of
from ...core.devices import Array, Device, device_named, to_host
from ...core.errors import import_extra
from ...engine.snapshot import Snapshot
from .lookup import Vocabulary


@dataclass(frozen=True)
class Lookup:
    """A column whose values are `vocabulary[indices]`, or the indices if there is none."""

    vocabulary: Vocabulary | None
    indices: Array

    def values(self, device: Device) -> Array:
        if self.vocabulary is None:
            return self.indices
        return self.vocabulary.take(self.indices, device)


def node_column(snapshot: Snapshot, positions: Array, edge_types: Array, end: str) -> Lookup:
    """The labels of the "source" or "destination" end of each edge."""
    labels = snapshot.naming.labels
    if labels is None or labels.are_positions:
        return Lookup(None, positions)
    bases = snapshot.node_offsets[getattr(snapshot.schema, f"{end}_types")]
    return Lookup(
        labels.vocabulary, snapshot.on_device(f"{end} bases", bases)[edge_types] + positions
    )


def edge_frame(snapshot: Snapshot, edges: Mapping[str, Array], library: str | None) -> Any:
    """`edges` has `source` and `destination` positions, `edge_type` indices, and other columns."""
    schema, edge_types = snapshot.schema, edges["edge_type"]
    library = library or snapshot.naming.library

    def names(position: int) -> Lookup:
        def vocabulary() -> Vocabulary:
            return Vocabulary.of_names([triple[position] for triple in schema.triples])

        return Lookup(snapshot.cache.get(("names", position), vocabulary), edge_types)

    with snapshot.device.activate():
        columns = {name: Lookup(None, values) for name, values in edges.items()}
        for end in ("source", "destination"):
            columns[end] = node_column(snapshot, columns[end].indices, edge_types, end)
        columns["edge_type"] = names(1)
        if len(schema.node_types) > 1:
            columns |= {"source_type": names(0), "destination_type": names(2)}
        if one_of(library, "library", ("pandas", "cudf", "polars", "arrow", "pyarrow")) == "cudf":
            return _cudf_frame(columns, snapshot.device)
        return _host_frame(columns, snapshot.device, library)


def _is_text(column: Lookup) -> bool:
    return column.vocabulary is not None and not column.vocabulary.is_integer


def _host_frame(columns: Mapping[str, Lookup], device: Device, library: str) -> Any:
    import pyarrow as pa

    arrays, mixed = {}, {}
    for name, column in columns.items():
        if column.vocabulary is not None and _is_text(column):
            arrays[name] = column.vocabulary.text.take(to_host(column.indices))
            if column.vocabulary.is_mixed and library == "pandas":  # only it can hold both kinds
                mixed[name] = column.values(device)
        else:
            arrays[name] = to_host(column.values(device))
    table = pa.table(arrays)
    if library == "polars":
        return import_extra("polars", "polars").from_arrow(table)
    return table.to_pandas().assign(**mixed) if library == "pandas" else table


def _cudf_frame(columns: Mapping[str, Lookup], device: Device) -> Any:
    cudf = import_extra("cudf", "rapids")
    gpu = device if device.is_cuda else device_named("cuda")

    def uploaded(words: Vocabulary) -> Any:
        with gpu.building():
            return cudf.Series.from_arrow(words.text)

    def series(column: Lookup) -> Any:
        words = column.vocabulary
        if words is None or not _is_text(column):
            return gpu.put(column.values(device))
        text = words.cache.get(("cudf", gpu), lambda: uploaded(words))
        return text.take(gpu.put(column.indices.astype(np.int64))).reset_index(drop=True)

    with gpu.activate():
        return cudf.DataFrame({name: series(column) for name, column in columns.items()})
