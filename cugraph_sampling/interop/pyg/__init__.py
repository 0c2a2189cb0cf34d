"""PyG's neighbor loaders and sampler, with no compiled extension, on the CPU or a GPU."""

from ...core.errors import import_extra as _import_extra

_import_extra("torch_geometric", "pyg")

from .loaders import LinkNeighborLoader, NeighborLoader  # noqa: E402
from .sampler import NeighborSampler  # noqa: E402

__all__ = ["LinkNeighborLoader", "NeighborLoader", "NeighborSampler"]
