"""Set up and finish the CPU kernels that number nodes."""

import numpy as np

from cugraph_sampling_kernels.cpu import disjoint, relabel

from .. import buffers, grouping
from ..devices import Array
from ..records import Nodes
from ..topology import Topology
from .scratch import scratch


def open_numbering(
    graph: Topology, known: Nodes, found_offsets: Array, found_types: Array
) -> relabel.Numbering:
    most = len(known.ids) + min(int(found_offsets[-1]), graph.num_nodes)
    table, floor, in_table = scratch.table(graph.num_nodes, most, known)
    numbering = _unopened(graph, table, floor, most)
    relabel.open_regions(numbering, known.offsets, found_offsets, found_types, 1)
    relabel.add_known(numbering, known.ids, known.offsets, in_table)
    return numbering


def close_numbering(numbering: relabel.Numbering) -> Nodes:
    nodes = Nodes(*_closed(numbering, numbering.ids))
    scratch.table_holds(nodes)
    return nodes


def number_owned(
    graph: Topology, known: Nodes, found: Nodes, found_types: Array
) -> tuple[Nodes, Array]:
    assert known.owners is not None
    assert found.owners is not None
    most = len(known.ids) + len(found.ids)
    seeds = 1 + int(max(known.owners.max(initial=0), found.owners.max(initial=0)))
    starts = np.zeros(seeds + 1, np.int64)
    disjoint.size_tables(known.owners, found.owners, starts)
    table = scratch.array("owned", grouping.index_dtype(max(graph.num_nodes, most)), starts[-1], 2)
    table.fill(0)
    numbering = _unopened(graph, table, 0, most)
    relabel.open_regions(numbering, known.offsets, found.offsets, found_types, seeds)
    owners = buffers.empty(len(numbering.ids), np.int64)
    for nodes, types in ((known, np.arange(len(numbering.counts))), (found, found_types)):
        rows = buffers.empty(len(nodes.ids), np.int64)
        groups = disjoint.Owned(nodes.ids, nodes.owners, nodes.offsets, types)
        disjoint.label_owned(numbering, starts, groups, nodes is known, owners, rows)
    return Nodes(*_closed(numbering, numbering.ids), _closed(numbering, owners)[0]), rows


def _unopened(graph: Topology, table: Array, floor: int, most: int) -> relabel.Numbering:
    node_types = len(graph.node_offsets) - 1
    ids = buffers.empty(most + node_types, np.int64)
    regions, counts = np.empty((2, node_types), np.int64)
    return relabel.Numbering(table, floor, graph.node_offsets, ids, regions, counts)


def _closed(numbering: relabel.Numbering, values: Array) -> tuple[Array, Array]:
    offsets = np.empty(len(numbering.counts) + 1, np.int64)
    relabel.close_regions(numbering.regions, numbering.counts, values, offsets)
    return values[: offsets[-1]], offsets
