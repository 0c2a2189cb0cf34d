"""Writes and reads a store's types, edge list and adjacencies."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...core import grouping
from ...core.devices import HOST, Array
from ...core.schema import Schema, name_order
from ...engine.snapshot import Naming, Snapshot
from .arrays import ArrayReader, ArrayWriter, Record, damaged, pieces_of

Counts = tuple[Schema, Array, Array]  # with the offsets of nodes and of edges
_ADJACENCY = "node_runs", "runs", "entries"


class StoredSnapshot(Snapshot):
    """Opening reads no ids. They are checked by whatever first uses them."""

    def __init__(
        self, layout: Counts, ends: Sequence[Array], naming: Naming, saved: Any, store: Path
    ) -> None:
        super().__init__(*layout, (ends[0], ends[1]), HOST, naming)
        self._saved: Mapping[str, tuple[Array, Array, Array]] = saved
        self._path = store

    def ends(self, direction: str) -> tuple[Array, Array]:
        self.cache.get("intact edge list", self._check_ends)
        return super().ends(direction)

    def saved_adjacency(self, direction: str) -> tuple[Array, Array, Array] | None:
        return self._saved.get(direction)

    def damage(self) -> Exception:
        return damaged(self._path, "an id or offset is out of range")

    def _check_ends(self) -> None:
        filled = np.flatnonzero(np.diff(self.edge_offsets))
        for ids, types in zip(super().ends("out"), self.schema.ends("out"), strict=True):
            unsigned = ids.view(f"u{ids.itemsize}")
            largest = np.maximum.reduceat(unsigned, self.edge_offsets[filled])
            if (largest >= np.diff(self.node_offsets)[types[filled]].astype(np.uint64)).any():
                raise self.damage()


def describe_types(schema: Schema, node_offsets: Array, edge_offsets: Array) -> Record:
    return {
        "node_types": list(schema.node_types),
        "num_nodes": np.diff(node_offsets).tolist(),
        "edge_types": [list(triple) for triple in schema.triples],
        "num_edges": np.diff(edge_offsets).tolist(),
    }


def read_types(manifest: Record, arrays: ArrayReader) -> Counts:
    """Return the schema, the node offsets and the edge offsets."""
    node_types = tuple(manifest["node_types"])
    triples = tuple((u, name, v) for u, name, v in manifest["edge_types"])
    counts = manifest["num_nodes"], manifest["num_edges"]
    names = {*node_types, *(name for triple in triples for name in triple)}
    if (
        any(type(name) not in (str, int) for name in names)
        or tuple(sorted(set(node_types), key=name_order)) != node_types
        or not {name for triple in triples for name in triple[::2]} <= set(node_types)
        or len(set(triples)) != len(triples)
        or tuple(map(len, counts)) != (len(node_types), len(triples))
        or any(type(n) is not int or n < 0 for part in counts for n in part)
        or max(map(sum, counts)) > 2**62
    ):
        raise arrays.damaged("its types and counts do not fit together")
    return Schema(node_types, triples), *map(grouping.offsets_of, counts)  # type: ignore[return-value]


def write_snapshot(graph: Snapshot, arrays: ArrayWriter) -> Record:
    dtype = grouping.index_dtype(graph.num_nodes)
    fields = describe_types(graph.schema, graph.node_offsets, graph.edge_offsets)
    with graph.device.activate():
        for name, ids in zip(("sources", "destinations"), graph.ends("out"), strict=True):
            fields[name] = arrays.write_pieces(name, dtype, ids.shape, pieces_of(ids))
        fields["adjacency"] = {way: _write_adjacency(graph, arrays, way) for way in ("in", "out")}
    return fields


def _write_adjacency(graph: Snapshot, arrays: ArrayWriter, direction: str) -> Record:
    from ...engine.plan import exact_backend

    backend: Any = exact_backend(graph)
    adjacency = backend.built_adjacency(direction)
    return {
        name: arrays.write(f"{direction}-{name}", getattr(adjacency, name)) for name in _ADJACENCY
    }


def read_snapshot(
    manifest: Record, arrays: ArrayReader, layout: Counts, naming: Naming
) -> StoredSnapshot:
    nodes, edges = int(layout[1][-1]), int(layout[2][-1])
    ends = [arrays.read_ids(manifest[name], edges) for name in ("sources", "destinations")]
    saved = {}
    for direction, records in manifest["adjacency"].items():
        saved[direction] = node_runs, runs, entries = (
            arrays.read_ids(records["node_runs"], nodes + 1),
            arrays.read_ids(records["runs"], None, 2),
            arrays.read_ids(records["entries"], edges, 2),
        )
        fits = max(nodes, edges) < np.iinfo(runs.dtype).max
        if not (len(runs) and fits and node_runs.dtype == runs.dtype == entries.dtype):
            raise arrays.damaged(f"the arrays of its {direction}-edges do not fit together")
    if ends[0].dtype != ends[1].dtype:
        raise arrays.damaged("its sources and destinations differ in width")
    return StoredSnapshot(layout, ends, naming, saved, arrays.store)
