"""Computes the degrees of each edge type, and the share of its edges that a fanout keeps."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...core.devices import HOST, Array
from ...core.schema import TypeName
from ...engine.snapshot import Snapshot

PERCENTILES = {"min": 0, "p50": 50, "p90": 90, "p99": 99, "max": 100}
_EDGES_PER_STEP = 1 << 20


@dataclass(frozen=True)
class TypeSummary:
    """Describes an edge type over the nodes that have such an edge, or with None if none does."""

    source_type: TypeName
    name: TypeName
    destination_type: TypeName
    num_edges: int
    num_nodes: int = 0
    degree: dict[str, int] | None = None
    kept_pooled: float | None = None
    kept_per_type: float | None = None


def summarize(graph: Snapshot, direction: str, fanout: int) -> list[TypeSummary]:
    """Each type costs only its own edges, because one counter per node serves them all."""
    HOST.require(16 * graph.num_nodes, f"Counting {graph.num_nodes:,} nodes", "Use fewer nodes.")
    types = range(len(graph.schema.triples))
    pooled, counts = np.zeros((2, graph.num_nodes), np.int64)
    for edge_type in types:
        for nodes in _sampling_nodes(graph, direction, edge_type):
            np.add.at(pooled, nodes, 1)
    fanout = graph.num_edges if fanout < 0 else min(fanout, graph.num_edges)
    return [_summary(graph, direction, t, fanout, pooled, counts) for t in types]


def _summary(
    graph: Snapshot, direction: str, edge_type: int, fanout: int, pooled: Array, counts: Array
) -> TypeSummary:
    triple, size = graph.schema.triples[edge_type], graph.count_edges(edge_type)
    if not size:
        return TypeSummary(*triple, 0)
    kept, most = 0.0, 0
    for nodes in _sampling_nodes(graph, direction, edge_type):
        np.add.at(counts, nodes, 1)
        most = max(most, int(counts[nodes].max()))
        kept += float(np.minimum(fanout / pooled[nodes], 1).sum())
    edges_by_degree = np.zeros(most + 1, np.int64)
    for nodes in _sampling_nodes(graph, direction, edge_type):
        np.add.at(edges_by_degree, counts[nodes], 1)
    for nodes in _sampling_nodes(graph, direction, edge_type):
        counts[nodes] = 0

    degrees = np.flatnonzero(edges_by_degree)
    nodes_by_degree = edges_by_degree[degrees] // degrees
    running = np.cumsum(nodes_by_degree)
    ranks = -(-running[-1] * np.array(list(PERCENTILES.values())) // 100)
    quantiles = dict(zip(PERCENTILES, degrees[running.searchsorted(ranks)].tolist(), strict=True))
    own = int(nodes_by_degree @ np.minimum(degrees, fanout))
    return TypeSummary(*triple, size, int(running[-1]), quantiles, kept / size, own / size)


def _sampling_nodes(graph: Snapshot, direction: str, edge_type: int) -> Iterator[Array]:
    """Yield the global id of the node that samples each edge, in steps that fit in memory."""
    first, stop = graph.edge_offsets[edge_type : edge_type + 2].tolist()
    node_type = int(graph.schema.ends(direction)[0][edge_type])
    for start in range(first, stop, _EDGES_PER_STEP):
        ids = graph.ends(direction)[0][start : min(start + _EDGES_PER_STEP, stop)]
        yield np.asarray(ids, np.int64) + graph.node_offsets[node_type]
