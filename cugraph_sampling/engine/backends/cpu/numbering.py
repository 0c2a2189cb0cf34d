"""Set up and finish the CPU kernels that number nodes."""

import numpy as np

from cugraph_sampling_kernels import records as kernel
from cugraph_sampling_kernels.cpu import disjoint, induce, relabel
from cugraph_sampling_kernels.cpu.pick import Plan

from ....core import memory, threads
from ....core.devices import Array
from ...records import Nodes, Picks
from ...snapshot import Snapshot
from .scratch import scratch

PICKS_PER_THREAD = 20_000  # below this, waking a helper costs more than it saves


def open_numbering(
    graph: Snapshot, known: Nodes, found_offsets: Array, found_types: Array
) -> relabel.Numbering:
    most = len(known.ids) + min(int(found_offsets[-1]), graph.num_nodes)
    table, floor, in_table = scratch.table(graph.num_nodes, most, known)
    numbering = _unopened(graph, table, floor, most)
    found = found_offsets, found_types
    relabel.open_numbering(numbering, (known.ids, known.offsets), found, in_table)
    return numbering


def close_numbering(numbering: relabel.Numbering) -> Nodes:
    nodes = Nodes(*_closed(numbering, numbering.ids))
    scratch.table_holds(nodes)
    return nodes


def number_in_place(graph: Snapshot, known: Nodes, found: Nodes, found_types: Array) -> Nodes:
    """As `Backend.number`, but the rows replace `found.ids`."""
    numbering = open_numbering(graph, known, found.offsets, found_types)
    relabel.label_groups(numbering, found.ids, found.offsets, found_types)
    return close_numbering(numbering)


def number_owned(
    graph: Snapshot, known: Nodes, found: Nodes, found_types: Array
) -> tuple[Nodes, Array]:
    most, all_types = len(known.ids) + len(found.ids), np.arange(len(known.offsets) - 1)
    both = (
        disjoint.Owned(known.ids, known.owners, known.offsets, all_types, 0),
        disjoint.Owned(found.ids, found.owners, found.offsets, found_types, len(known.ids)),
    )
    seeds = 1 + int(max(nodes.owners.max(initial=0) for nodes in both))
    firsts = _first_places(graph, both, seeds)
    numbering = _unopened(graph, np.empty(0, np.uint32), 0, most)
    relabel.open_regions(numbering, known.offsets, found.offsets, found_types, seeds)
    owners = memory.empty(len(numbering.ids), np.int64)
    for nodes in both:
        disjoint.label_firsts(numbering, nodes, firsts, owners)
    reached = Nodes(*_closed(numbering, numbering.ids), _closed(numbering, owners)[0])
    return reached, firsts[len(known.ids) :]


def _first_places(graph: Snapshot, both: tuple[disjoint.Owned, ...], num_seeds: int) -> Array:
    firsts = memory.empty(sum(len(nodes.ids) for nodes in both), np.int64)
    seeds = np.zeros((num_seeds, 3), np.int64)
    stretches, count = scratch.array("stretches", np.int64, len(firsts) + 1, 4), 0
    for nodes in both:
        count = disjoint.link_stretches(nodes, graph.node_offsets, seeds, stretches, count)

    def find(share: slice) -> None:
        table = np.empty((8 * seeds[share, disjoint.SIZE].max(initial=1), 2), np.int64)
        disjoint.find_firsts(both[0].ids, both[1].ids, seeds[share], stretches, table, firsts)

    threads.in_shares(find, num_seeds, len(firsts) // PICKS_PER_THREAD)
    return firsts


def _unopened(graph: Snapshot, table: Array, floor: int, most: int) -> relabel.Numbering:
    node_types = len(graph.node_offsets) - 1
    ids = memory.empty(most + node_types, np.int64)
    regions, counts = np.empty(node_types, np.int64), np.empty(node_types, np.int64)
    return relabel.Numbering(table, floor, graph.node_offsets, ids, regions, counts)


def _closed(numbering: relabel.Numbering, values: Array) -> tuple[Array, Array]:
    offsets = np.empty(len(numbering.counts) + 1, np.int64)
    relabel.close_regions(numbering.regions, numbering.counts, values, offsets)
    return values[: offsets[-1]], offsets


EDGES_PER_THREAD = 200_000


def inner_edges(graph: Snapshot, adjacency: kernel.Adjacency, nodes: Nodes, plan: Plan) -> Picks:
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
