"""The base classes that users extend, as in DGL."""

import inspect
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from ..core.errors import InvalidTypeError
from ..core.streams import Streams
from ..engine.seeds import by_node_type
from ..graphs.block import Block
from ..graphs.graph import Graph, checked_graph
from .delivery import (
    FeatureNames,
    delivered,
    set_dst_lazy_features,
    set_edge_lazy_features,
    set_src_lazy_features,
)


class Sampler:
    """Anything whose `sample(g, indices)` makes one mini-batch for a `DataLoader`."""

    _streams: Streams | None = None

    def sample(self, g: Graph, indices: Any, /) -> Any:
        """`indices` is a tensor of ids, or a dict of them by type."""
        raise NotImplementedError(f"{type(self).__name__} must define sample(g, indices).")

    def _count_ids(self, g: Graph, type_name: Any) -> int | None:
        """How many ids of a type there are, if known, so that a loader can check them up front."""
        return None


class BlockSampler(Sampler):
    """A sampler of blocks. Subclasses define `sample_blocks`.

    Features are gathered on first access, except those named here, which are gathered ahead:
    `prefetch_node_feats` for the input nodes, `prefetch_labels` for the output nodes and
    `prefetch_edge_feats` for every block. Each takes names, or a dict of them by type.
    """

    # Defaults for a subclass that does not call `__init__`.
    prefetch_node_feats: FeatureNames = None
    prefetch_labels: FeatureNames = None
    prefetch_edge_feats: FeatureNames = None
    output_device: Any = None

    def __init__(
        self,
        prefetch_node_feats: FeatureNames = None,
        prefetch_labels: FeatureNames = None,
        prefetch_edge_feats: FeatureNames = None,
        output_device: Any = None,
    ) -> None:
        self.prefetch_node_feats = prefetch_node_feats or []
        self.prefetch_labels = prefetch_labels or []
        self.prefetch_edge_feats = prefetch_edge_feats or []
        self.output_device = output_device

    def sample_blocks(
        self, g: Graph, seed_nodes: Any, exclude_eids: Any = None
    ) -> tuple[Any, Any, list[Block]]:
        """The input nodes, the output nodes, and the blocks, outermost first."""
        raise NotImplementedError(f"{type(self).__name__} must define sample_blocks.")

    def assign_lazy_features(self, result: Any) -> Any:
        """Mark the features to be gathered ahead."""
        blocks = result[-1]
        set_src_lazy_features(blocks[0], self.prefetch_node_feats)
        set_dst_lazy_features(blocks[-1], self.prefetch_labels)
        for block in blocks:
            set_edge_lazy_features(block, self.prefetch_edge_feats)
        return result

    def sample(self, g: Graph, seed_nodes: Any, exclude_eids: Any = None, **options: Any) -> Any:
        """`sample_blocks`, with features gathered ahead and moved to `output_device`."""
        if exclude_eids is not None or "exclude_eids" in parameters(self.sample_blocks):
            options["exclude_eids"] = exclude_eids
        require_options(self.sample_blocks, options)
        with checked_graph(g)._batch(self):
            result = self.assign_lazy_features(self.sample_blocks(g, seed_nodes, **options))
            return delivered(result, g, self.output_device)

    def _count_ids(self, g: Graph, type_name: Any) -> int | None:
        return count_nodes(g, type_name)


def count_nodes(graph: Graph, type_name: Any) -> int:
    (node_type,) = by_node_type(graph._schema, None if type_name is None else {type_name: None})
    return graph._topology.count_nodes(node_type)


def require_sampler(sampler: Any, arguments: str) -> None:
    try:
        inspect.signature(sampler.sample).bind(*arguments.split(","))
        usable = not isinstance(sampler, type)
    except (AttributeError, TypeError):
        usable = False
    if not usable:
        raise InvalidTypeError(
            f"Expected a sampler with a method sample({arguments}), such as "
            f"NeighborSampler([10, 5]), not {sampler!r:.60}."
        )


def require_options(method: Any, options: Mapping[str, Any]) -> None:
    for name in options:
        if name not in parameters(method) and "**" not in parameters(method):
            raise InvalidTypeError(
                f"{method.__qualname__} does not take {name}=. Add that argument, "
                "or use NeighborSampler."
            )


def parameters(method: Any) -> frozenset[str]:
    return _parameters_of(getattr(method, "__func__", method))


@lru_cache(maxsize=64)
def _parameters_of(function: Any) -> frozenset[str]:
    declared = inspect.signature(function).parameters.values()
    return frozenset("**" if p.kind is p.VAR_KEYWORD else p.name for p in declared)
