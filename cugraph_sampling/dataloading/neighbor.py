"""Multi-hop neighbor sampling into blocks, with DGL's names and meanings."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from ..core.arguments import whole_number
from ..core.devices import Device
from ..core.errors import InvalidValueError
from ..core.schema import Schema
from ..core.streams import next_stream, streams_of
from ..engine.backends import backend_for
from ..engine.fanout import MAX_HOPS, HopFanout, parse_fanouts, resolve_fanout
from ..engine.hops import sample_layers
from ..engine.records import Layer, Onward
from ..engine.seeds import parse_seeds
from ..graphs.block import Block, block_of
from ..graphs.features.sets import NID
from ..graphs.graph import Graph, checked_graph
from ..sampling.edge_values import Names
from ..sampling.options import parse_options
from .base import BlockSampler
from .delivery import FeatureNames


class NeighborSampler(BlockSampler):
    """Sample `fanouts[i]` edges of each type for layer `i`; the last fanout is the seeds'.

    `prob` names an edge feature of weights, and `mask` one that is 0 where an edge may not be
    drawn. `time` names an edge or node feature: only edges no later than the seed's time count, or
    earlier ones if `strict`, and none more than `window` before it. `temporal_strategy="last"`
    takes the latest. `time` implies `disjoint`, which gives each seed a private subgraph.

    The prefetch options are `BlockSampler`'s. `fused` changes nothing. With `random_state`, the
    sampler advances with each call.
    """

    def __init__(
        self,
        fanouts: Any,
        edge_dir: str = "in",
        prob: str | None = None,
        mask: str | None = None,
        replace: bool = False,
        prefetch_node_feats: FeatureNames = None,
        prefetch_labels: FeatureNames = None,
        prefetch_edge_feats: FeatureNames = None,
        output_device: Any = None,
        fused: bool = True,
        *,
        time: str | None = None,
        strict: bool | None = None,
        window: Any = None,
        temporal_strategy: str = "uniform",
        disjoint: bool = False,
        random_state: int | None = None,
        backend: str | None = None,
    ) -> None:
        super().__init__(prefetch_node_feats, prefetch_labels, prefetch_edge_feats, output_device)
        self._fanouts = parse_fanouts(fanouts, "fanouts")[::-1]
        self._options = parse_options(
            edge_dir, replace, Names(prob, mask, time), strict, window, temporal_strategy, disjoint
        )
        # For subclasses to read, as in DGL.
        self.fanouts, self.edge_dir, self.prob, self.replace = fanouts, edge_dir, prob, replace
        self._streams, self._backend = streams_of(random_state), backend
        self._resolved: tuple[Schema | None, list[HopFanout]] = None, []

    def sample_blocks(
        self,
        g: Graph,
        seed_nodes: Any,
        exclude_eids: Any = None,
        *,
        seed_time: Any = None,
        strict: bool | None = None,
    ) -> tuple[Any, Any, list[Block]]:
        """`seed_time` is one time, one per seed, or a dict of either by type.

        Where nodes hold the times, it defaults to the seeds' own. `strict` counts only if the
        sampler was given none.
        """
        graph, options = checked_graph(g), self._options
        if strict and options.strict is None:
            options = dataclasses.replace(options, strict=True)
        seeds, fanouts = parse_seeds(graph._topology, seed_nodes), self._fanouts_on(graph._schema)
        with graph._batch(self):
            rule = options.rule(graph, seeds.nodes, exclude_eids, seed_time)
            steps, stream = backend_for(graph._topology, self._backend), next_stream(self._streams)
            layers = sample_layers(steps, seeds, fanouts, rule, Onward.ALL_NODES, stream)
        return self._blocks_of(graph, layers, steps.topology.device, seed_nodes)

    def _blocks_of(
        self, graph: Graph, layers: list[Layer], device: Device, seed_nodes: Any
    ) -> tuple[Any, Any, list[Block]]:
        blocks = [block_of(graph, x, self._options.direction, device) for x in layers[::-1]]
        if isinstance(seed_nodes, Mapping):
            outputs = {name: blocks[-1].dstnodes[name].data[NID] for name in seed_nodes}
        else:
            outputs = blocks[-1].dstdata[NID]
        return blocks[0].srcdata[NID], outputs, blocks

    def _fanouts_on(self, schema: Schema) -> list[HopFanout]:
        """Remembered, so that a batch costs no Python work per edge type."""
        known, fanouts = self._resolved
        if known is not schema:
            fanouts = [
                resolve_fanout(f, schema, True, self._options.replace) for f in self._fanouts
            ]
            self._resolved = schema, fanouts
        return fanouts


MultiLayerNeighborSampler = NeighborSampler


class MultiLayerFullNeighborSampler(NeighborSampler):
    """Takes every edge, for `num_layers` hops. The other arguments are `NeighborSampler`'s."""

    def __init__(self, num_layers: int, **options: Any) -> None:
        if whole_number(num_layers, "num_layers", least=1) > MAX_HOPS:
            raise InvalidValueError(f"num_layers is {num_layers}. Give 1 to {MAX_HOPS}.")
        super().__init__([-1] * int(num_layers), **options)


class LaborSampler(NeighborSampler):
    """Layer-neighbor sampling (Balın and Çatalyürek, 2023): the same fanouts reach fewer nodes.

    Each neighbor draws one number per hop, or one for all hops with `layer_dependency`, and every
    node keeps the edges with the smallest numbers. Further options are `NeighborSampler`'s.
    """  # noqa: RUF002

    def __init__(
        self,
        fanouts: Any,
        edge_dir: str = "in",
        prob: str | None = None,
        importance_sampling: int = 0,
        layer_dependency: bool = False,
        batch_dependency: int = 1,
        prefetch_node_feats: FeatureNames = None,
        prefetch_labels: FeatureNames = None,
        prefetch_edge_feats: FeatureNames = None,
        output_device: Any = None,
        **options: Any,
    ) -> None:
        prefetch = prefetch_node_feats, prefetch_labels, prefetch_edge_feats, output_device
        mask, replace = options.pop("mask", None), options.pop("replace", False)
        super().__init__(fanouts, edge_dir, prob, mask, replace, *prefetch, **options)
        if (
            importance_sampling
            or batch_dependency != 1
            or replace
            or self._options.method != "uniform"
        ):
            raise InvalidValueError(
                "LaborSampler draws uniformly, without replacement and anew for each batch. Leave "
                "out prob, replace, importance_sampling, batch_dependency and temporal_strategy."
            )
        self._options = dataclasses.replace(
            self._options, method="labor", one_key=bool(layer_dependency)
        )
