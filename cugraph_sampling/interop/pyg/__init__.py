"""PyG's loaders and its neighbor sampler, with no compiled extension, on the CPU or a GPU."""

from ...core.errors import import_extra as _import_extra

_import_extra("torch_geometric", "pyg")

from .clusters import ClusterData, ClusterLoader  # noqa: E402
from .loaders import HGTLoader, LinkNeighborLoader, NeighborLoader  # noqa: E402
from .saint import (  # noqa: E402
    GraphSAINTEdgeSampler,
    GraphSAINTNodeSampler,
    GraphSAINTRandomWalkSampler,
)
from .sampler import NeighborSampler  # noqa: E402
from .shadow import ShaDowKHopSampler  # noqa: E402

__all__ = [
    "ClusterData",
    "ClusterLoader",
    "GraphSAINTEdgeSampler",
    "GraphSAINTNodeSampler",
    "GraphSAINTRandomWalkSampler",
    "HGTLoader",
    "LinkNeighborLoader",
    "NeighborLoader",
    "NeighborSampler",
    "ShaDowKHopSampler",
]
