"""Saves and loads a whole graph, and its node labels."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ...core.devices import Array
from ...graphs.graph import Graph
from ...graphs.labels import lists
from ...graphs.labels.lookup import Labels, NodeLabels
from ..options import PathName
from .arrays import ArrayReader, ArrayWriter, Record, StoredText, read_text, write_text
from .features import read_features, write_features
from .manifest import GRAPH, read_store, write_store
from .topology import read_topology, write_topology


def save(graph: Graph, path: PathName) -> None:
    def fill(arrays: ArrayWriter) -> Record:
        return {  # the features come first, since one of them may be refused
            "node_features": write_features(graph._node_features, arrays, "ndata"),
            "edge_features": write_features(graph._edge_features, arrays, "edata"),
            **write_topology(graph._topology, arrays),
            "labels": write_labels(graph._labels, arrays),
            "reverse_types": reverse_types(graph),
        }

    write_store(path, GRAPH, fill)


def load(path: PathName, verify: bool = False) -> Graph:
    """Open a store that `Graph.save` or `cugraph-sampling build` wrote, by memory map.

    Processes share its memory, and it may be larger than memory. Changes to the graph's features
    never reach the files. The manifest and the sizes are always checked; `verify` also reads
    every byte and compares the digests.
    """
    return read_store(path, GRAPH, verify, read_graph)


def reverse_types(graph: Graph) -> list[list[int]]:
    return [list(map(graph._schema.edge_type, pair)) for pair in graph._reverse_etypes.items()]


def read_graph(manifest: Record, arrays: ArrayReader) -> Graph:
    topology = read_topology(manifest, arrays)
    triples = topology.schema.triples
    return Graph(
        topology,
        read_features(manifest["node_features"], arrays, "node", topology.node_offsets),
        read_features(manifest["edge_features"], arrays, "edge", topology.edge_offsets),
        read_labels(manifest["labels"], arrays, topology.node_offsets),
        {triples[one]: triples[other] for one, other in manifest["reverse_types"]},
    )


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
