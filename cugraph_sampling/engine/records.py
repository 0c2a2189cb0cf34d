"""What the hop loop and its backends hand one another.

Inside the loop, offsets lie on the backend's device and a GPU pads `Nodes.ids` past the last
offset. The layers that it returns have their offsets on the host and no padding.
"""

from dataclasses import dataclass
from enum import Enum, auto

from .devices import Array
from .fanout import HopFanout


@dataclass(frozen=True, eq=False)
class Nodes:
    """int64 positions, grouped by node type. A node's row is its index within its group."""

    ids: Array
    offsets: Array


@dataclass(frozen=True, eq=False)
class Seeds:
    nodes: Nodes  # on the host
    repeats: bool


@dataclass(frozen=True, eq=False)
class Frontier:
    nodes: Nodes
    skip: Array | None = None  # per node type, the leading rows that are not expanded
    salts: Array | None = None  # per row, what tells the draws of a repeated node apart


@dataclass(frozen=True, eq=False)
class Picks:
    """One hop's edges as int64 columns, ordered by (edge type, row, draw)."""

    offsets: Array
    rows: Array  # the frontier row that drew the edge
    neighbors: Array  # the other end: its position, or its row once nodes are numbered
    edge_ids: Array


@dataclass(frozen=True, eq=False)
class Layer:
    frontier: Nodes
    picks: Picks
    reached: Nodes | None  # the frontier followed by the new nodes, if nodes are numbered


class Onward(Enum):
    """Which nodes the next hop starts from. The last two number the nodes."""

    EVERY_PICK = auto()
    DISTINCT_PICKS = auto()
    ALL_NODES = auto()
    NEW_NODES = auto()


@dataclass(frozen=True, eq=False)
class Rule:
    """How edges are drawn, at every hop."""

    direction: str
    replace: bool


@dataclass(frozen=True, eq=False)
class Hop:
    rule: Rule
    fanout: HopFanout
    key: int
