"""What the hop loop and its backends hand one another.

Inside the loop, offsets lie on the backend's device and a GPU pads nodes and picks past the last
offset. The layers that it returns have their offsets on the host and no padding.
"""

from dataclasses import field
from enum import Enum, auto
from typing import Any

import numpy as np

from ..core.devices import Array, Device, to_host
from ..core.records import record
from ..core.schema import Schema
from ..core.times import TIMELESS as TIMELESS
from .fanout import HopFanout
from .snapshot import Cache


@record
class Nodes:
    """int64 positions, grouped by node type. A node's row is its index within its group."""

    ids: Array
    offsets: Array
    owners: Array | None = None  # with a private subgraph per seed, each node's seed

    @staticmethod
    def none(schema: Schema, owned: bool = False) -> "Nodes":
        ids = np.empty(0, np.int64)
        return Nodes(ids, np.zeros(len(schema.node_types) + 1, np.int64), ids if owned else None)

    def on(self, device: Device) -> "Nodes":
        ids = device.put(self.ids).astype(np.int64, copy=False)
        owners = None if self.owners is None else device.put(self.owners)
        return Nodes(ids, device.put(self.offsets), owners)

    def trimmed(self, host_offsets: Array) -> "Nodes":
        size = int(host_offsets[-1])
        owners = None if self.owners is None else self.owners[:size]
        return Nodes(self.ids[:size], host_offsets, owners)


@record
class Seeds:
    nodes: Nodes  # on the host
    repeats: bool


@record
class Frontier:
    nodes: Nodes
    skip: Array | None = None  # per node type, the leading rows that are not expanded
    salts: Array | None = None  # per row, what tells the draws of a repeated node apart
    on_host: Nodes | None = None  # the same nodes, with none skipped; a GPU then need not count


@record
class Picks:
    """One hop's edges as int64 columns, ordered by (edge type, row, draw)."""

    offsets: Array
    rows: Array  # the frontier row that drew the edge
    neighbors: Array  # the other end: its position, or its row once nodes are numbered
    edge_ids: Array
    owners: Array | None = None

    def trimmed(self, host_offsets: Array) -> "Picks":
        return self.part(slice(int(host_offsets[-1])), host_offsets)

    def part(self, span: slice, offsets: Array) -> "Picks":
        owners = None if self.owners is None else self.owners[span]
        return Picks(offsets, self.rows[span], self.neighbors[span], self.edge_ids[span], owners)

    def only(self, kept: Array, device: Device) -> "Picks":
        """The picks at the sorted indices `kept`, with offsets on the host."""
        offsets = to_host(device.xp.searchsorted(kept, device.put(self.offsets)))
        return Picks(offsets, self.rows[kept], self.neighbors[kept], self.edge_ids[kept])


@record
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


@record
class EdgeValues:
    """Host arrays with a value per global edge id, and the tables built from them."""

    eligible: Array | None
    weights: Array | None  # float64
    times: Array | None  # int64 keys in the order of time
    names: Any = None  # of the features that they were read from
    cache: Cache = field(default_factory=Cache, init=False)


@record
class Rule:
    """How edges are drawn, at every hop."""

    direction: str
    replace: bool
    method: str = "uniform"  # or "weighted", "last", "labor"
    values: EdgeValues | None = None
    excluded: Array | None = None  # distinct global edge ids, on the host
    earliest: Array | None = None  # per seed, on the host: the times that count, inclusive
    latest: Array | None = None
    disjoint: bool = False
    one_key: bool = False  # all hops share the first one's key
    limits: Any = None  # the above in a backend's own form; see `Backend.prepared`


@record
class Hop:
    rule: Rule
    fanout: HopFanout
    key: int
    batches: Array | None = None  # on the host: each batch's key and first salt; see `together`


@record
class Walk:
    """Random walks along out-edges. The arrays lie on the host."""

    starts: Array  # global ids
    base: int  # what the first column of the traces is counted from
    edge_types: Array  # per step; -1 steps along any type, and gives global ids
    stops: Array  # per step, the chance of ending before it, out of 2**62
    key: int
    values: EdgeValues | None = None
    factors: tuple[float, float, float] | None = None  # node2vec's: return, stay near, move away
