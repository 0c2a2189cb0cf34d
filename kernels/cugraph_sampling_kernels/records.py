"""The groups of arrays that kernels take."""

from typing import NamedTuple

from .portable import Array, Int

# Columns of `Adjacency.runs`. A run is one node's edges of one type.
RUN_START, RUN_TYPE = 0, 1
# Columns of `Adjacency.entries`.
NEIGHBOR, EDGE = 0, 1
# Columns of `Adjacency.types`.
OWN_TYPE, NEIGHBOR_BASE, EDGE_BASE, NEIGHBOR_TYPE = 0, 1, 2, 3
# Columns of a work item: one run of one frontier row.
INDEX, TYPE, START, DEGREE = 0, 1, 2, 3


class Adjacency(NamedTuple):
    """One direction of a graph, over global node and edge ids, sorted by (node, type, edge)."""

    node_runs: Array  # [nodes + 1]: each node's first run
    runs: Array  # [runs + 1, 2]
    entries: Array  # [edges, 2]
    types: Array  # [edge types, 4]
    node_offsets: Array  # [node types + 1]: each node type's first global id


class Frontier(NamedTuple):
    """The nodes to expand, grouped by node type."""

    ids: Array
    offsets: Array
    skip: Array  # leading rows of each node type that are not expanded
    salts: Array  # tells apart the draws of a repeated node; empty where all are 0


class Request(NamedTuple):
    fanouts: Array  # one per edge type
    replace: bool
    key: Int


class Drawn(NamedTuple):
    """One value per picked edge, in output order."""

    rows: Array
    neighbors: Array
    edge_ids: Array  # holds adjacency positions until they are gathered
    spare: Array  # two cells per pick where a run may give more than `picks.FEW`, else empty
