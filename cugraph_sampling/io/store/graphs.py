"""Saves and loads a whole graph, and its node labels."""

from functools import partial
from typing import Any

import numpy as np

from ...core.devices import Array
from ...core.errors import StoreError
from ...engine.snapshot import Naming
from ...graphs.contents import GraphData
from ...graphs.graph import Graph, data_of
from ...graphs.labels import lists
from ...graphs.labels.lookup import Labels, NodeLabels
from ..options import PathName
from .arrays import ArrayReader, ArrayWriter, Record, StoredText, read_text, write_text
from .features import read_features, write_features
from .manifest import GRAPH, read_store, write_store
from .snapshot import read_snapshot, read_types, write_snapshot


def save(g: Graph, path: PathName) -> None:
    data_of(g)
    write_store(path, GRAPH, partial(write_graph, g))


def write_graph(g: Graph, arrays: ArrayWriter) -> Record:
    graph = data_of(g)
    return {  # the features come first, since one of them may be refused
        "node_features": write_features(graph.node_features, arrays, "ndata"),
        "edge_features": write_features(graph.edge_features, arrays, "edata"),
        **write_snapshot(graph.snapshot, arrays),
        "labels": write_labels(graph.labels, arrays),
        "reverse_types": reverse_types(graph),
    }


def load(path: PathName, verify: bool = False) -> Graph:
    """Open a store that `Graph.save` or `cugraph-sampling build` wrote, by memory map.

    Processes share its memory, and it may be larger than memory. Changes to the graph's features
    never reach the files. The manifest and the sizes are always checked; `verify` also reads
    every byte and compares the digests.
    """

    def only_graph(manifest: Record, arrays: ArrayReader) -> GraphData:
        if more := manifest.get("more_graphs"):
            raise StoreError(f"{path} holds {len(more) + 1:,} graphs. Open it with load_graphs.")
        return read_graph(manifest, arrays)

    return Graph(read_store(path, GRAPH, verify, only_graph))


def reverse_types(graph: GraphData) -> list[list[int]]:
    return [
        list(map(graph.schema.edge_type, pair))
        for pair in graph.snapshot.naming.reverse_types.items()
    ]


def read_graph(manifest: Record, arrays: ArrayReader) -> GraphData:
    schema, node_offsets, edge_offsets = layout = read_types(manifest, arrays)
    pairs = {schema.triples[one]: schema.triples[other] for one, other in manifest["reverse_types"]}
    naming = Naming(read_labels(manifest["labels"], arrays, node_offsets), pairs)
    return GraphData(
        read_snapshot(manifest, arrays, layout, naming),
        read_features(manifest["node_features"], arrays, "node", node_offsets),
        read_features(manifest["edge_features"], arrays, "edge", edge_offsets),
    )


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
    stored = [read(*pair) for pair in zip(records, counts, strict=True)]
    return NodeLabels(
        lambda: [Labels(x.checked() if isinstance(x, StoredText) else x) for x in stored]
    )
