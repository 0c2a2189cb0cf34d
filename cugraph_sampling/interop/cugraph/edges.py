"""A cuGraph-style edge list: rows of positions and properties, sampled untyped or by type."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ...api.graph import Graph, data_of
from ...core.devices import Array, Device, device_of, to_host
from ...core.grouping import counts_of, group_by
from ...core.schema import DEFAULT_NODE_TYPE, Triple, check_edge_type_count
from ...core.sharing import Cache
from ...graphs.build.assembly import Blueprint, Relation, assemble
from ...graphs.features.tensors import gather_rows
from ...graphs.features.values import Feature, Rows
from ...graphs.labels.lookup import Labels, Vocabulary
from .frames import frame_of


@dataclass(frozen=True, eq=False)
class Typed:
    graph: Graph
    rows: Array  # of the edge list, per global edge id
    values: Array  # of the type column, per edge type, on the host


class StoredEdges(NamedTuple):
    sources: Array
    destinations: Array
    rows: Array  # of the edge list


@dataclass(frozen=True, eq=False)
class LoadedEdges:
    """The rows as they were loaded, and which of them are edges. Numbers lie on `device`."""

    labels: Labels
    sources: Array
    destinations: Array
    properties: Mapping[str, Array]  # any of "weight", "edge_id" and "edge_type"
    kept: Array  # the rows that are edges
    turned: Array  # the rows that are edges the other way too
    device: Device
    is_int32: bool = False  # whether the vertices came so, and go back so
    cache: Cache = field(default_factory=Cache, init=False)

    @property
    def num_vertices(self) -> int:
        return len(self.labels.values)

    def by(self, column: str | None) -> Typed:
        """Return the graph with an edge type per value of a property, or with one type."""
        return self.cache.get(("graph", column), lambda: self._build(column))

    def stored(self) -> StoredEdges:
        join, kept, turned = self.device.xp.concatenate, self.kept, self.turned
        return StoredEdges(
            join([self.sources[kept], self.destinations[turned]]),
            join([self.destinations[kept], self.sources[turned]]),
            join([kept, turned]),
        )

    def degrees(self, end: str) -> Array:
        """Count each vertex among the stored edges' "sources" or "destinations"."""

        def count() -> Array:
            with self.device.building():
                return counts_of(getattr(self.stored(), end), self.num_vertices, self.device.xp)

        return self.cache.get(("degrees", end), count)

    def labels_at(self, positions: Array) -> Array:
        """Return integers on the device, or text on the host."""
        vocabulary = self.cache.get("vocabulary", lambda: Vocabulary([self.labels.values]))
        return self.as_vertices(vocabulary.take(positions, self.device))

    def as_vertices(self, values: Array) -> Array:
        return values.astype(np.int32) if self.is_int32 else values

    def properties_at(self, rows: Array, names: Mapping[str, Any]) -> dict[Any, Array]:
        """Return those properties that the edge list has, under the given names."""
        return {
            name: gather_rows(self.properties[kind], rows)
            for kind, name in names.items()
            if kind in self.properties
        }

    def frame(self, columns: Mapping[Any, Array | None]) -> Any:
        return frame_of(columns, self.device)

    def _build(self, column: str | None) -> Typed:
        device, xp = self.device, self.device.xp
        with device.building():
            stored = self.stored()
            if column is None:
                values, codes = np.zeros(1), xp.zeros(len(stored.rows), np.uint8)
            else:
                types = gather_rows(self.properties[column], stored.rows)
                values, codes = device_of(types).xp.unique(types, return_inverse=True)
            check_edge_type_count(len(values))
            order, offsets = group_by(device.put(codes), len(values), xp)
            sources, destinations, rows = (ids[order] for ids in stored)
            offsets = to_host(offsets)
            relations: dict[Triple, Relation] = {
                (DEFAULT_NODE_TYPE, t, DEFAULT_NODE_TYPE): Relation(sources[own], destinations[own])
                for t, own in enumerate(map(slice, offsets[:-1].tolist(), offsets[1:].tolist()))
            }
            graph = Graph(
                assemble(Blueprint({DEFAULT_NODE_TYPE: self.num_vertices}, relations, device))
            )
            if "weight" in self.properties:
                weights = Rows(gather_rows(self.properties["weight"], rows), offsets)
                data_of(graph).edge_features.features["weight"] = Feature(weights)
        return Typed(graph, rows, to_host(values))
