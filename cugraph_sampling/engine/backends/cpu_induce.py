"""Find the edges among a set of nodes, on CPU threads."""

import numpy as np

from cugraph_sampling_kernels import records as kernel
from cugraph_sampling_kernels.cpu import induce
from cugraph_sampling_kernels.cpu.pick import Plan

from .. import threads
from ..devices import Array
from ..records import Nodes, Picks
from ..topology import Topology
from .cpu_numbering import open_numbering
from .scratch import scratch

EDGES_PER_THREAD = 200_000


def inner_edges(graph: Topology, adjacency: kernel.Adjacency, nodes: Nodes, plan: Plan) -> Picks:
    """`plan` takes every in-edge of `nodes`."""
    known = open_numbering(graph, nodes, np.zeros(1, np.int64), np.empty(0, np.int64))
    bits = np.zeros(1 << min(len(nodes.ids), graph.num_nodes >> 6).bit_length(), np.uint64)
    induce.fill_filter(plan.nodes[: len(nodes.ids)], bits)
    scanned, parts = int(plan.offsets[-1]), dict[tuple[int, int], Array]()
    room = scratch.array("kept", np.int64, scanned, 3)

    def scan(share: slice) -> None:
        kept = room[plan.starts[share.start] : plan.starts[share.stop]]
        bounds = share.start, share.stop
        count = induce.keep_inner_edges(adjacency.entries, plan.items, *bounds, bits, known, kept)
        parts[bounds] = kept[:count]

    threads.in_shares(scan, len(plan.items), scanned // EDGES_PER_THREAD)
    kept = np.concatenate([parts[order] for order in sorted(parts)])
    items = plan.items.take(kept[:, induce.ITEM], axis=0)
    types = items[:, kernel.TYPE]
    return Picks(
        np.searchsorted(types, np.arange(len(plan.offsets), dtype=types.dtype)),
        items[:, kernel.INDEX] - nodes.offsets[graph.schema.destination_types][types],
        kept[:, induce.SOURCE_ROW].copy(),
        adjacency.entries[kept[:, induce.POSITION], kernel.EDGE] - graph.edge_offsets[types],
    )
