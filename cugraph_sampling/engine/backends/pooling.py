"""Draw from all of a node's edge types as one, and tell the types apart afterwards."""

import numpy as np

from cugraph_sampling_kernels import records as kernel

from ..devices import Array
from ..grouping import group_by, groups_of
from ..records import Frontier, Picks
from ..topology import Topology


def pooled_adjacency(graph: Topology, typed: kernel.Adjacency) -> kernel.Adjacency:
    """The same entries under a directory with one run per node, of one type with no bases."""
    xp, dtype = graph.device.xp, typed.runs.dtype
    runs = xp.zeros((len(typed.node_runs), 2), dtype)
    first_runs = xp.minimum(xp.maximum(typed.node_runs, 0), len(typed.runs) - 1)
    runs[:, kernel.RUN_START] = typed.runs[:, kernel.RUN_START][first_runs]
    types = np.zeros((1, kernel.TYPE_COLUMNS), np.int64)
    types[:, kernel.NEIGHBOR_COUNT] = graph.num_nodes
    types[:, kernel.EDGE_COUNT] = graph.num_edges
    node_runs = xp.arange(len(runs), dtype=dtype)
    return typed._replace(node_runs=node_runs, runs=runs, types=graph.device.put(types))


def split_by_type(
    graph: Topology, table: Array, pooled: Picks, frontier: Frontier, direction: str
) -> Picks:
    """A pooled draw has global ids and flat rows: group it, and make them local.

    `table` is the typed adjacency's `types`.
    """
    xp = graph.device.xp
    edge_offsets = graph.on_device("edge offsets", graph.edge_offsets)
    types = groups_of(pooled.edge_ids, edge_offsets, xp)
    order, offsets = group_by(types, len(table), xp)
    types = types[order]
    own_types = table[:, kernel.OWN_TYPE]
    rows = pooled.rows[order] - frontier.nodes.offsets[own_types][types]
    neighbors = pooled.neighbors[order] - table[:, kernel.NEIGHBOR_BASE][types]
    if graph.saved_adjacency(direction):
        counts = np.diff(frontier.nodes.offsets)[own_types], table[:, kernel.NEIGHBOR_COUNT]
        for ids, count in zip((rows, neighbors), counts, strict=True):
            if ((ids < 0) | (ids >= count[types])).any():
                raise graph.damage()
    return Picks(offsets, rows, neighbors, pooled.edge_ids[order] - edge_offsets[types])
