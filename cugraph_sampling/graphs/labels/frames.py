"""Write edges out as a data frame, in the user's own labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.aliases import CugraphSeries, Frame
from ...core.arguments import one_of
from ...core.devices import Array, Device, device_named, to_host
from ...core.errors import import_extra
from ...core.sharing import cached_in
from ...engine.snapshot import Snapshot, per_snapshot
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
    return Lookup(labels.vocabulary, _first_nodes(snapshot, end)[edge_types] + positions)


@per_snapshot
def _first_nodes(snapshot: Snapshot, end: str) -> Array:
    """Return, per edge type, the global id at which the node type of that end starts."""
    schema = snapshot.schema
    node_types = schema.source_types if end == "source" else schema.destination_types
    return snapshot.device.put(snapshot.node_offsets[node_types])


def edge_frame(snapshot: Snapshot, edges: Mapping[str, Array], library: str | None) -> Any:
    """`edges` has `source` and `destination` positions, `edge_type` indices, and other columns."""
    schema, edge_types = snapshot.schema, edges["edge_type"]
    library = library or snapshot.naming.library

    def names(part: int) -> Lookup:
        return Lookup(_type_names(snapshot, part), edge_types)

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


@cached_in(lambda snapshot: snapshot.cache)
def _type_names(snapshot: Snapshot, part: int) -> Vocabulary:
    """Return each edge type's source type (0), name (1) or destination type (2)."""
    return Vocabulary.of_names([triple[part] for triple in snapshot.schema.triples])


def _is_text(column: Lookup) -> bool:
    return column.vocabulary is not None and not column.vocabulary.is_integer


def _host_frame(columns: Mapping[str, Lookup], device: Device, library: str) -> Frame:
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


def _cudf_frame(columns: Mapping[str, Lookup], device: Device) -> Frame:
    cudf = import_extra("cudf", "rapids")
    gpu = device if device.is_cuda else device_named("cuda")

    def series(column: Lookup) -> Array | CugraphSeries:
        words = column.vocabulary
        if words is None or not _is_text(column):
            return gpu.put(column.values(device))
        text = _cudf_text(words, gpu)
        return text.take(gpu.put(column.indices.astype(np.int64))).reset_index(drop=True)

    with gpu.activate():
        return cudf.DataFrame({name: series(column) for name, column in columns.items()})


@cached_in(lambda words: words.cache)
def _cudf_text(words: Vocabulary, gpu: Device) -> CugraphSeries:
    with gpu.building():
        return import_extra("cudf", "rapids").Series.from_arrow(words.text)
