"""Number nodes outside a hop, and find the edges among a set of them, on CPU threads."""

import numpy as np

from cugraph_sampling_kernels import records as kernel
from cugraph_sampling_kernels.cpu import induce
from cugraph_sampling_kernels.cpu.hop import count, disjoint, relabel

from ....core import memory, threads
from ....core.devices import HOST, Array
from ...batch import Nodes, Picks
from ...snapshot import Snapshot
from ..protocol import require_room
from . import hops
from .workspace import Workspace, borrowed

EDGES_PER_THREAD = 200_000


def relabel_shared(
    graph: Snapshot, known: Nodes, found: Nodes, types: Array
) -> tuple[Nodes, Array]:
    """Do `Backend.relabel` for nodes that have no owners."""
    with borrowed() as workspace:
        relabeling = _opened(graph, workspace, known, found.offsets, types)
        relabel.relabel_groups(
            relabeling, rows := memory.int64_copy(found.ids), found.offsets, types
        )
    return Nodes(*_closed(relabeling, relabeling.ids)), rows


def relabel_owned(graph: Snapshot, known: Nodes, found: Nodes, types: Array) -> tuple[Nodes, Array]:
    """Do `Backend.relabel` for nodes that are new once per owner."""
    all_types = np.arange(len(known.offsets) - 1)
    both = (
        disjoint.Owned(known.ids, known.owners, known.offsets, all_types, 0),
        disjoint.Owned(found.ids, found.owners, found.offsets, types, len(known.ids)),
    )
    seeds = 1 + int(max(nodes.owners.max(initial=0) for nodes in both))
    with borrowed() as workspace:
        firsts = _first_places(graph, workspace, both, seeds)
    relabeling = _unopened(graph, np.empty(0, np.uint32), 0, len(firsts))
    relabel.open_relabeling(relabeling, (known.ids, known.offsets), (found.offsets, types), seeds)
    owners = memory.empty(len(relabeling.ids))
    for nodes in both:
        disjoint.relabel_firsts(relabeling, nodes, firsts, owners)
    reached = Nodes(*_closed(relabeling, relabeling.ids), _closed(relabeling, owners)[0])
    return reached, firsts[len(known.ids) :]


def occurrences(graph: Snapshot, nodes: Nodes) -> Array:
    earlier = np.empty(len(nodes.ids), np.int64)
    with borrowed() as workspace:
        table = workspace.table(graph, len(earlier))
        relabel.count_occurrences(*table, graph.node_offsets, nodes.ids, nodes.offsets, earlier)
    return earlier


def inner_edges(
    graph: Snapshot, adjacency: kernel.Adjacency, nodes: kernel.FrontierColumns
) -> Picks:
    """Do `Backend.induce`."""
    with borrowed() as workspace:
        listing, global_ids = _all_runs(graph, workspace, adjacency, nodes)
        known = _opened(graph, workspace, Nodes(*nodes[:2]), nodes.offsets[:1], nodes.offsets[:0])
        bits = np.zeros(1 << min(len(nodes.ids), graph.num_nodes >> 6).bit_length(), np.uint64)
        induce.fill_filter(global_ids, bits)
        items, starts, parts = listing.items, listing.starts, dict[tuple[int, int], Array]()
        require_room(HOST, scanned := int(listing.offsets[-1]))
        room = workspace.array("kept", np.int64, scanned, 3)

        def scan(share: slice) -> None:
            kept, bounds = room[starts[share.start] : starts[share.stop]], (share.start, share.stop)
            found = induce.keep_inner_edges(adjacency.entries, items, *bounds, bits, known, kept)
            parts[bounds] = kept[:found]

        threads.in_shares(scan, int(listing.run_offsets[-1]), scanned // EDGES_PER_THREAD)
        kept = np.concatenate([parts[order] for order in sorted(parts)])
        runs = kept[:, induce.ITEM]
        types, edges = items[runs, kernel.TYPE], adjacency.entries[kept[:, induce.POSITION], 1]
        return Picks(
            runs.searchsorted(np.asarray(listing.run_offsets)),
            listing.rows[runs],
            kept[:, induce.SOURCE_ROW].copy(),
            edges - graph.edge_offsets[types],
        )


def _all_runs(
    graph: Snapshot,
    workspace: Workspace,
    adjacency: kernel.Adjacency,
    nodes: kernel.FrontierColumns,
) -> tuple[count.Listing, Array]:
    """List every run of `nodes`, and return their global ids too."""
    types, runs = len(graph.schema.triples), len(nodes.ids)
    request = kernel.Request(np.full(types, -1), 0, False, np.uint64(0))
    while True:
        work = workspace.work(graph, adjacency.runs.dtype, runs, 0, 0)
        per_run = workspace.array("listing", np.int64, 2, len(work.nodes))
        listing = count.Listing(work.items, *np.empty((2, types + 1), np.int64), *per_run)
        if (runs := count.list_all_runs(adjacency, nodes, request, work, listing)) < len(
            work.nodes
        ):
            return listing, work.nodes[: len(nodes.ids)]


def _first_places(
    graph: Snapshot, workspace: Workspace, both: tuple[disjoint.Owned, ...], num_seeds: int
) -> Array:
    firsts = memory.empty(sum(len(nodes.ids) for nodes in both))
    seeds = np.zeros((num_seeds, 3), np.int64)
    stretches, linked = workspace.array("stretches", np.int64, len(firsts) + 1, 4), 0
    for nodes in both:
        linked = disjoint.link_stretches(nodes, graph.node_offsets, seeds, stretches, linked)

    def find(share: slice) -> None:
        table = np.empty((8 * seeds[share, disjoint.SIZE].max(initial=1), 2), np.int64)
        disjoint.find_firsts(both[0].ids, both[1].ids, seeds[share], stretches, table, firsts)

    threads.in_shares(find, num_seeds, len(firsts) // hops.PICKS_PER_THREAD)
    return firsts


def _opened(
    graph: Snapshot, workspace: Workspace, known: Nodes, found_offsets: Array, found_types: Array
) -> relabel.Relabeling:
    most = len(known.ids) + min(int(found_offsets[-1]), graph.num_nodes)
    relabeling = _unopened(graph, *workspace.table(graph, most), most)
    relabel.open_relabeling(relabeling, (known.ids, known.offsets), (found_offsets, found_types), 1)
    return relabeling


def _unopened(graph: Snapshot, table: Array, floor: int, most: int) -> relabel.Relabeling:
    node_types = len(graph.node_offsets) - 1
    ids, (regions, counts) = memory.empty(most + node_types), np.empty((2, node_types), np.int64)
    return relabel.Relabeling(table, floor, graph.node_offsets, ids, regions, counts)


def _closed(relabeling: relabel.Relabeling, values: Array) -> tuple[Array, Array]:
    offsets = np.empty(len(relabeling.counts) + 1, np.int64)
    relabel.close_relabeling(relabeling, values, offsets)
    return values[: offsets[-1]], offsets
