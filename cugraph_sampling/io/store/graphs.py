"""Saves and loads a whole graph."""

from ...graphs.graph import Graph
from ..options import PathName
from .arrays import ArrayReader, ArrayWriter, Record
from .features import read_features, write_features
from .labels import read_labels, write_labels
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
