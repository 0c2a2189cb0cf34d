"""Build and update tables on a GPU. All but one sort goes in slices, to keep the peak low."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike

from cugraph_sampling_kernels import records as kernel
from cugraph_sampling_kernels.cuda import tables
from cugraph_sampling_kernels.cuda.frames import Frame

from ....core.devices import Array, Device, to_host
from ....core.grouping import groups_of, offsets_of
from ...rules import EdgeValues
from ...snapshot import Snapshot
from ...tables import EntryTable

EDGES_AT_ONCE = 1 << 20
_BYTES_IN_A_SLICE = 96  # per edge, for its temporaries


def peak_bytes(nodes: int, edges: int, id_bytes: int) -> int:
    """The sort holds three copies of the keys and two of the order; the end may hold more."""
    whole = edges * max(3 * id_bytes + 16, 5 * id_bytes + 1) + nodes * id_bytes
    return whole + _BYTES_IN_A_SLICE * min(edges, EDGES_AT_ONCE)


def sort_edges(graph: Snapshot, direction: str, types: Array, dtype: DTypeLike) -> kernel.Adjacency:
    xp, count, (own, other) = graph.device.xp, graph.num_edges, graph.ends(direction)
    node_offsets = graph.on_device.nodes
    edge_offsets = graph.on_device.edges

    def types_of(edges: Array) -> Array:
        return groups_of(edges, edge_offsets, xp)

    nodes, bases = xp.empty(count, dtype), node_offsets[types[:, kernel.OWN_TYPE]]
    for part in slices(count):
        nodes[part] = bases[types_of(xp.arange(part.start, part.stop))] + own[part]
    order = xp.argsort(nodes, kind="stable")

    entries, opens_run = xp.empty((count, 2), dtype), xp.ones(count, bool)
    for part in slices(count):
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

    run_count = sum(int(opens_run[part].sum()) for part in slices(count))
    runs, node_runs = xp.zeros((run_count + 1, 2), dtype), xp.zeros(graph.num_nodes + 1, dtype)
    runs[-1, kernel.RUN_START], listed = count, 0
    for part in slices(count):
        starts = xp.flatnonzero(opens_run[part]) + part.start
        first_edges, new = entries[:, kernel.EDGE][starts], runs[listed : listed + len(starts)]
        new[:, kernel.RUN_START], new[:, kernel.RUN_TYPE] = starts, types_of(first_edges)
        xp.add.at(node_runs, nodes[first_edges] + 1, 1)
        listed += len(starts)
    xp.cumsum(node_runs, dtype=dtype, out=node_runs)
    return kernel.Adjacency(node_runs, runs, entries, types, node_offsets, node_runs[:0])


def slices(count: int) -> Iterator[slice]:
    return (slice(at, min(at + EDGES_AT_ONCE, count)) for at in range(0, count, EDGES_AT_ONCE))


def update_runs(graph: Snapshot, table: EntryTable, values: EdgeValues, runs: Array) -> None:
    """Only the values of the types that these runs span are uploaded."""
    device, xp, directory = graph.device, graph.device.xp, table.adjacency.runs
    if not len(runs):
        return
    types = directory[:, kernel.RUN_TYPE][runs]
    first, stop = graph.edge_offsets[[int(types.min()), int(types.max()) + 1]].tolist()
    starts = directory[:, kernel.RUN_START][runs].astype(np.int64)
    offsets = offsets_of(directory[:, kernel.RUN_START][runs + 1] - starts, xp)
    bounds = xp.searchsorted(offsets, xp.arange(0, int(offsets[-1]), EDGES_AT_ONCE)).tolist()
    bounds = sorted({*bounds, len(runs)})
    longest = int(np.diff(to_host(offsets[device.put(np.array(bounds))])).max())
    what = f"Ordering and weighing {stop - first:,} edges"
    device.require(17 * (stop - first) + 160 * longest, what, "Sample from fewer edge types.")
    columns = values.eligible, values.times, values.weights
    uploaded = [None if x is None else device.put(x[first:stop]) for x in columns]
    for low, high in pairwise(bounds):
        part = runs[low:high], starts[low:high], offsets[low : high + 1] - offsets[low]
        _update_slice(device, table, part, first, *uploaded)  # type: ignore[arg-type]


def _update_slice(
    device: Device, table: EntryTable, part: tuple[Array, ...], first_edge: int, *values: Array
) -> None:
    xp, adjacency = device.xp, table.adjacency
    (runs, starts, offsets), (eligible, times, weights) = part, values
    ranks = xp.arange(int(offsets[-1]))
    run_of = groups_of(ranks, offsets, xp)
    positions, sizes = ranks + (starts - offsets[:-1])[run_of], xp.diff(offsets)
    edges = adjacency.entries[:, kernel.EDGE][positions] - first_edge
    if times is not None or len(adjacency.run_stops):
        order, groups = xp.argsort(edges, kind="stable"), 2 * run_of
        if times is not None:
            order = order[xp.argsort(times[edges[order]], kind="stable")]
        if len(adjacency.run_stops):
            groups += ~eligible[edges]
            xp.add.at(sizes, run_of, -(groups & 1))
            adjacency.run_stops[runs] = (starts + sizes).astype(adjacency.run_stops.dtype)
        order = order[xp.argsort(groups[order], kind="stable")]
        adjacency.entries[positions], edges = adjacency.entries[positions[order]], edges[order]
    if table.times is not None:
        table.times[positions] = times[edges]
    if table.weights is not None:
        by_entry = table.weights.view(np.float64)
        by_entry[positions] = weights[edges]
        scratch = ranks, positions  # neither is needed any more
        job = tables.Weighing(starts, sizes, offsets, *scratch, by_entry, table.alias)
        tables.weigh_runs.launch(device.stream_pointer(), len(runs), Frame(job, device.put))
