"""A cuGraph-style edge list: rows of positions and properties, sampled untyped or by type."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...core.devices import Array, Device
from ...core.errors import import_extra
from ...core.grouping import group_by
from ...core.schema import DEFAULT_NODE_TYPE, Triple, check_edge_type_count
from ...core.sharing import Cache
from ...graphs.build.assembly import Blueprint, Relation, assemble
from ...graphs.features.values import Feature, Rows
from ...graphs.graph import Graph, data_of
from ...graphs.labels import lists as label_lists
from ...graphs.labels.lookup import Labels


@dataclass(frozen=True, eq=False)
class Typed:
    graph: Graph
    rows: Array  # of the edge list, per global edge id
    values: Array  # of the type column, per edge type


@dataclass(frozen=True, eq=False)
class Edges:
    """The arrays lie on the host; the graphs made from them lie on `device`."""

    labels: Labels
    sources: Array
    destinations: Array
    properties: Mapping[str, Array]  # any of "weight", "edge_id" and "edge_type"
    device: Device
    is_int32: bool = False  # whether the vertices came so, and go back so
    cache: Cache = field(default_factory=Cache, init=False)

    def by(self, column: str | None) -> Typed:
        """The graph with an edge type per value of a property, or with one type."""
        return self.cache.get(column, lambda: self._build(column))

    def labels_at(self, positions: Array) -> Array:
        return self.as_vertices(
            label_lists.as_numpy(label_lists.take(self.labels.values, positions))
        )

    def as_vertices(self, values: Array) -> Array:
        return values.astype(np.int32) if self.is_int32 else values

    def frame(self, columns: Mapping[str, Any]) -> Any:
        """Shorter columns are padded with nulls and keep their kind of value, as cuGraph's do."""
        import pandas as pd
        import pyarrow as pa

        series = {k: v if v is None else pd.Series(v) for k, v in columns.items()}
        length = max(len(v) for v in series.values() if v is not None)
        # NumPy's integers and booleans have no null, so pandas would pad them as floats or objects.
        nullable = {
            name: pd.Series(pd.array(v.to_numpy()))
            for name, v in series.items()
            if v is not None and len(v) < length and v.dtype.kind in "iub"
        }
        table = pd.DataFrame(series | nullable)
        if not self.device.is_cuda:
            return table
        cudf = import_extra("cudf", "rapids")
        frame = cudf.from_pandas(table)
        for name in nullable:  # from_pandas keeps pandas' dtype, where cuGraph has a plain one
            frame[name] = cudf.Series.from_arrow(pa.array(table[name]))
        return frame

    def _build(self, column: str | None) -> Typed:
        codes: Array
        if column is None:
            values, codes = np.zeros(1), np.zeros(len(self.sources), np.uint8)
        else:
            values, codes = np.unique(self.properties[column], return_inverse=True)
        check_edge_type_count(len(values))
        rows, offsets = group_by(codes, len(values), np)
        relations: dict[Triple, Relation] = {
            (DEFAULT_NODE_TYPE, t, DEFAULT_NODE_TYPE): Relation(
                self.sources[own], self.destinations[own]
            )
            for t, own in enumerate(np.split(rows, offsets[1:-1])[: len(values)])
        }
        graph = assemble(
            Blueprint({DEFAULT_NODE_TYPE: len(self.labels.values)}, relations, self.device)
        )
        if "weight" in self.properties:
            weights = Rows(self.properties["weight"][rows], offsets)
            data_of(graph).edge_features.features["weight"] = Feature(weights)
        return Typed(graph, rows, values)
