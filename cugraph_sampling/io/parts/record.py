"""One rank's share of a partitioned graph."""

from dataclasses import dataclass

from ...core.devices import Array
from ...graphs.features.sets import FeatureSet
from ...graphs.graph import Graph


@dataclass(frozen=True, eq=False)
class Part:
    """Position `p` of any node type is owned by part `p % count`, as its row `p // count`."""

    index: int
    count: int
    direction: str  # "in": it holds every edge whose destination it owns; "out": source
    graph: Graph  # all nodes, without ndata; this part's edges in edge id order, with their edata
    edge_ids: Array  # per edge of `graph`, its id within its type in the whole graph
    edge_offsets: Array  # of the whole graph
    node_features: FeatureSet  # the rows of the owned nodes
