"""Set up and finish the CPU kernels that number nodes."""

import numpy as np

from cugraph_sampling_kernels.cpu import disjoint, relabel

from .. import buffers, threads
from ..devices import Array
from ..records import Nodes
from ..topology import Topology
from .scratch import scratch

PICKS_PER_THREAD = 20_000  # below this, waking a helper costs more than it saves


def open_numbering(
    graph: Topology, known: Nodes, found_offsets: Array, found_types: Array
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


def number_in_place(graph: Topology, known: Nodes, found: Nodes, found_types: Array) -> Nodes:
    """As `Backend.number`, but the rows replace `found.ids`."""
    numbering = open_numbering(graph, known, found.offsets, found_types)
    relabel.label_groups(numbering, found.ids, found.offsets, found_types)
    return close_numbering(numbering)


def number_owned(
    graph: Topology, known: Nodes, found: Nodes, found_types: Array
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
    owners = buffers.empty(len(numbering.ids), np.int64)
    for nodes in both:
        disjoint.label_firsts(numbering, nodes, firsts, owners)
    reached = Nodes(*_closed(numbering, numbering.ids), _closed(numbering, owners)[0])
    return reached, firsts[len(known.ids) :]


def _first_places(graph: Topology, both: tuple[disjoint.Owned, ...], num_seeds: int) -> Array:
    firsts = buffers.empty(sum(len(nodes.ids) for nodes in both), np.int64)
    seeds = np.zeros((num_seeds, 3), np.int64)
    stretches, count = scratch.array("stretches", np.int64, len(firsts) + 1, 4), 0
    for nodes in both:
        count = disjoint.link_stretches(nodes, graph.node_offsets, seeds, stretches, count)

    def find(share: slice) -> None:
        table = np.empty((8 * seeds[share, disjoint.SIZE].max(initial=1), 2), np.int64)
        disjoint.find_firsts(both[0].ids, both[1].ids, seeds[share], stretches, table, firsts)

    threads.in_shares(find, num_seeds, len(firsts) // PICKS_PER_THREAD)
    return firsts


def _unopened(graph: Topology, table: Array, floor: int, most: int) -> relabel.Numbering:
    node_types = len(graph.node_offsets) - 1
    ids = buffers.empty(most + node_types, np.int64)
    regions, counts = np.empty(node_types, np.int64), np.empty(node_types, np.int64)
    return relabel.Numbering(table, floor, graph.node_offsets, ids, regions, counts)


def _closed(numbering: relabel.Numbering, values: Array) -> tuple[Array, Array]:
    offsets = np.empty(len(numbering.counts) + 1, np.int64)
    relabel.close_regions(numbering.regions, numbering.counts, values, offsets)
    return values[: offsets[-1]], offsets
