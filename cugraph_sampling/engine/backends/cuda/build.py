"""Build an adjacency on a GPU. All but the sort goes a slice at a time, to keep the peak low."""

from collections.abc import Iterator
from typing import Any

from cugraph_sampling_kernels import records as kernel

from ....core.devices import Array
from ....core.grouping import groups_of
from ...snapshot import Snapshot

EDGES_AT_ONCE = 1 << 20
_BYTES_IN_A_SLICE = 96  # per edge, for its temporaries


def peak_bytes(nodes: int, edges: int, id_bytes: int) -> int:
    """The sort holds three copies of the keys and two of the order; the end may hold more."""
    whole = edges * max(3 * id_bytes + 16, 5 * id_bytes + 1) + nodes * id_bytes
    return whole + _BYTES_IN_A_SLICE * min(edges, EDGES_AT_ONCE)


def sort_edges(graph: Snapshot, direction: str, types: Array, dtype: Any) -> kernel.Adjacency:
    xp, count, (own, other) = graph.device.xp, graph.num_edges, graph.ends(direction)
    node_offsets = graph.on_device("node offsets", graph.node_offsets)
    edge_offsets = graph.on_device("edge offsets", graph.edge_offsets)

    def types_of(edges: Array) -> Array:
        return groups_of(edges, edge_offsets, xp)

    nodes, bases = xp.empty(count, dtype), node_offsets[types[:, kernel.OWN_TYPE]]
    for part in _slices(count):
        nodes[part] = bases[types_of(xp.arange(part.start, part.stop))] + own[part]
    order = xp.argsort(nodes, kind="stable")

    entries, opens_run = xp.empty((count, 2), dtype), xp.ones(count, bool)
    for part in _slices(count):
        edges = order[part]
        entries[part, kernel.EDGE] = edges
        entries[part, kernel.NEIGHBOR] = (
            types[:, kernel.NEIGHBOR_BASE][types_of(edges)] + other[edges]
        )
        edges = order[max(part.start - 1, 0) : part.stop]  # with the one before, to compare with
        run_nodes, run_types = nodes[edges], types_of(edges)
        differs = (run_nodes[1:] != run_nodes[:-1]) | (run_types[1:] != run_types[:-1])
        opens_run[max(part.start, 1) : part.stop] = differs
    order = edges = None

    run_count = sum(int(opens_run[part].sum()) for part in _slices(count))
    runs, node_runs = xp.zeros((run_count + 1, 2), dtype), xp.zeros(graph.num_nodes + 1, dtype)
    runs[-1, kernel.RUN_START], listed = count, 0
    for part in _slices(count):
        starts = xp.flatnonzero(opens_run[part]) + part.start
        first_edges, new = entries[:, kernel.EDGE][starts], runs[listed : listed + len(starts)]
        new[:, kernel.RUN_START], new[:, kernel.RUN_TYPE] = starts, types_of(first_edges)
        xp.add.at(node_runs, nodes[first_edges] + 1, 1)
        listed += len(starts)
    xp.cumsum(node_runs, dtype=dtype, out=node_runs)
    return kernel.Adjacency(node_runs, runs, entries, types, node_offsets)


def _slices(count: int) -> Iterator[slice]:
    return (slice(at, min(at + EDGES_AT_ONCE, count)) for at in range(0, count, EDGES_AT_ONCE))
