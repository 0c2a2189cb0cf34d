"""The base classes that users extend, as in DGL, and checks of the samplers that they write."""

import inspect
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, ClassVar

from ..api.block import Block
from ..api.graph import Graph, data_of
from ..api.needs import UsesTables
from ..core.errors import InvalidTypeError, InvalidValueError
from ..core.keys import KeySequence
from ..core.settable import Settable
from ..engine.seeds import by_node_type
from ..graphs.contents import GraphData
from ..sampling.options import Need, Options
from .delivery import (
    FeatureNames,
    delivered,
    set_dst_lazy_features,
    set_edge_lazy_features,
    set_src_lazy_features,
)


class Sampler(Settable):
    """Anything whose `sample(g, indices)` makes one mini-batch for a `DataLoader`."""

    _FIXED: ClassVar[tuple[str, ...]] = ("num_layers",)

    def sample(self, g: Graph, indices: Any, /) -> Any:
        """`indices` is a tensor of ids, or a dict of them by type."""
        raise NotImplementedError(f"{type(self).__name__} must define sample(g, indices).")

    def _accept(self, name: str, value: Any) -> Any:
        if name == "random_state" and isinstance(type(self)._keys, property):  # noqa: SLF001
            raise InvalidValueError(
                f"{type(self).__name__} follows the sampler that it wraps. "
                f"Set random_state={value!r} on that one."
            )
        return super()._accept(name, value)

    def _count_ids(self, graph: GraphData, type_name: Any) -> int | None:
        """How many ids of a type there are, if known, so that a loader can check them up front."""
        return None


class Configured(UsesTables):
    """Turns a sampler's public attributes into options, and again whenever one has changed."""

    fanouts: Any
    _SETTINGS: Any  # gets the other attributes that `_parse` reads
    _parsed: tuple[Any, Any, Options] | None = None

    def _parse(self) -> Options:
        raise NotImplementedError

    def _needs(self, excludes: bool) -> list[Need]:
        options = self._options()
        extras = ("positions",) * excludes + ("repeats",) * (options.settings.method == "labor")
        return [Need(options.names, options.settings.direction, extras)]

    def _options(self) -> Options:
        parsed, settings, fanouts = self._parsed, self._SETTINGS(self), self.fanouts
        try:
            if parsed and parsed[0] == settings and type(fanouts) is list and parsed[1] == fanouts:
                return parsed[2]
        except (ValueError, RuntimeError):  # arrays do not compare as a whole
            pass
        options = self._parse()
        copied = [dict(one) if isinstance(one, Mapping) else one for one in fanouts]
        if not any(getattr(one, "ndim", 0) for one in copied):  # an array may be edited in place
            kept = tuple(dict(one) if isinstance(one, Mapping) else one for one in settings)
            self._parsed = kept, copied, options
        return options


def options_of(sampler: Configured) -> Options:
    """Return what a sampler's attributes ask for at this moment."""
    return sampler._options()  # noqa: SLF001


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
        if self.prefetch_node_feats != []:
            set_src_lazy_features(blocks[0], self.prefetch_node_feats)
        if self.prefetch_labels != []:
            set_dst_lazy_features(blocks[-1], self.prefetch_labels)
        for block in blocks if self.prefetch_edge_feats != [] else ():
            set_edge_lazy_features(block, self.prefetch_edge_feats)
        return result

    def sample(self, g: Graph, seed_nodes: Any, exclude_eids: Any = None, **options: Any) -> Any:
        """`sample_blocks`, with features gathered ahead and moved to `output_device`."""
        graph = data_of(g)
        if options or exclude_eids is not None:
            given = {} if exclude_eids is None else {"exclude_eids": exclude_eids}
            require_options(self.sample_blocks, options := options | given)
        if "exclude_eids" in _parameters(getattr(method := self.sample_blocks, "__func__", method)):
            options["exclude_eids"] = exclude_eids
        with graph.batch(self):
            result = self.assign_lazy_features(self.sample_blocks(g, seed_nodes, **options))
            return delivered(result, graph, self.output_device)

    def _count_ids(self, graph: GraphData, type_name: Any) -> int | None:
        return count_nodes(graph, type_name)


def own_keys(sampler: Any) -> KeySequence | None:
    """Return the streams of a sampler that was given a `random_state`."""
    streams: KeySequence | None = getattr(sampler, "_keys", None)
    return streams


def count_ids(sampler: Any, graph: GraphData, type_name: Any) -> int | None:
    """Return how many ids of a type a sampler can take, if that is known."""
    return sampler._count_ids(graph, type_name) if isinstance(sampler, Sampler) else None  # noqa: SLF001


def count_nodes(graph: GraphData, type_name: Any) -> int:
    (node_type,) = by_node_type(graph.schema, None if type_name is None else {type_name: None})
    return graph.snapshot.count_nodes(node_type)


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
    declared = _parameters(getattr(method, "__func__", method))
    for name in options:
        if name not in declared and "**" not in declared:
            raise InvalidTypeError(
                f"{method.__qualname__} does not take {name}=. Add that argument, "
                "or use NeighborSampler."
            )


@lru_cache(maxsize=64)
def _parameters(function: Any) -> frozenset[str]:
    declared = inspect.signature(function).parameters.values()
    return frozenset("**" if p.kind is p.VAR_KEYWORD else p.name for p in declared)
