"""The groups of arrays that kernels take."""

from typing import NamedTuple

from .portable import Array, Int

# Columns of `Adjacency.runs`. A run is one node's edges of one type.
RUN_START, RUN_TYPE = 0, 1
# Columns of `Adjacency.entries`.
NEIGHBOR, EDGE = 0, 1
# Columns of `Adjacency.types`.
OWN_TYPE, NEIGHBOR_BASE, EDGE_BASE, NEIGHBOR_TYPE, NEIGHBOR_COUNT, EDGE_COUNT = range(6)
TYPE_COLUMNS = 6
# Columns of a work item: one run of one frontier row.
INDEX, TYPE, START, DEGREE = 0, 1, 2, 3
SCRATCH = 3  # cells of `Drawn.scratch` per pick


class Adjacency(NamedTuple):
    """One direction of a graph, over global node and edge ids, sorted by (node, type, edge)."""

    node_runs: Array  # [nodes + 1]: each node's first run
    runs: Array  # [runs + 1, 2]
    entries: Array  # [edges, 2]
    types: Array  # [edge types, TYPE_COLUMNS]
    node_offsets: Array  # [node types + 1]: each node type's first global id
    run_stops: Array  # where each run's eligible edges end; empty if all are eligible


class FrontierColumns(NamedTuple):
    """The nodes to expand, grouped by node type."""

    ids: Array
    offsets: Array
    skip: Array  # leading rows of each node type that are not expanded
    salts: Array  # tells apart the draws of a repeated node; empty where all are 0
    owners: Array  # each row's seed, where seeds have private subgraphs; else empty


class Request(NamedTuple):
    fanouts: Array  # one per edge type
    denominator: Int  # if not 0, a fanout is this fraction's numerator, of the degree
    replace: bool
    key: Int


class Limits(NamedTuple):
    """What makes edges ineligible or unequal. An array is empty where its rule is not in use."""

    times: Array  # per entry; runs are in this order
    earliest: Array  # per window and owner, inclusive; an owner is a seed, or else a whole batch
    latest: Array  # per owner
    windows: Array  # per edge type, its window or -1; empty where all types share one
    holes: Array  # the sorted positions of excluded entries
    hole_index: Array  # the holes before each multiple of 2**hole_shift, to shorten searches
    hole_shift: Int
    weights: Array  # per entry, the bits of a float64
    alias: Array  # per entry
    repeats: Array  # for LABOR, a bit per entry: whether its run has its neighbor earlier too


class Inputs(NamedTuple):
    """Everything that one hop reads."""

    adjacency: Adjacency
    frontier: FrontierColumns
    request: Request
    limits: Limits


class Run(NamedTuple):
    """One run to draw from. A rule writes `take` positions to `Drawn.edge_ids`, from `at` on."""

    key: Int
    node: Int
    edge_type: Int
    start: Int
    degree: Int  # eligible edges
    take: Int
    at: Int


class SegmentColumns(NamedTuple):
    """A hop's picks in CSR form. A *segment* is the picks of one run, and may be empty."""

    offsets: Array  # where each edge type's segments start
    rows: Array  # each segment's frontier row
    indptr: Array  # where each segment's picks start, and where the last one ends


class Drawn(NamedTuple):
    """One value per picked edge, in output order."""

    rows: Array
    neighbors: Array
    edge_ids: Array  # holds adjacency positions until they are gathered
    owners: Array  # empty unless the frontier has them
    scratch: Array  # `SCRATCH` cells per pick where a rule may need them, else empty
