"""Multi-hop neighbor sampling into blocks, with DGL's names and meanings."""

from collections.abc import Mapping
from typing import Any

from ..engine.arguments import edge_direction, whole_number
from ..engine.backends import backend_for
from ..engine.fanout import MAX_HOPS, HopFanout, parse_fanouts, resolve_fanout
from ..engine.hops import sample_layers
from ..engine.records import Onward, Rule
from ..engine.schema import Schema
from ..engine.seeds import parse_seeds
from ..engine.streams import next_stream, streams_of
from ..graphs.block import Block, block_of
from ..graphs.features import NID
from ..graphs.graph import Graph, checked_graph
from ..graphs.lazy import FeatureNames
from .base import BlockSampler


class NeighborSampler(BlockSampler):
    """Sample `fanouts[i]` edges of each type for layer `i`; the last fanout is the seeds'."""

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
        random_state: int | None = None,
        backend: str | None = None,
    ) -> None:
        super().__init__(prefetch_node_feats, prefetch_labels, prefetch_edge_feats, output_device)
        self._fanouts = parse_fanouts(fanouts, "fanouts")[::-1]
        self._rule = Rule(edge_direction(edge_dir), bool(replace))
        self._streams, self._backend = streams_of(random_state), backend
        self._resolved: tuple[Schema | None, list[HopFanout]] = None, []

    def sample_blocks(
        self, g: Graph, seed_nodes: Any, exclude_eids: Any = None
    ) -> tuple[Any, Any, list[Block]]:
        graph = checked_graph(g)
        seeds = parse_seeds(graph._topology, seed_nodes)
        steps, fanouts = (
            backend_for(graph._topology, self._backend),
            self._fanouts_on(graph._schema),
        )
        stream, device = next_stream(self._streams), steps.topology.device
        layers = sample_layers(steps, seeds, fanouts, self._rule, Onward.ALL_NODES, stream)
        blocks = [block_of(graph, layer, self._rule.direction, device) for layer in layers[::-1]]
        if isinstance(seed_nodes, Mapping):
            outputs = {name: blocks[-1].dstnodes[name].data[NID] for name in seed_nodes}
        else:
            outputs = blocks[-1].dstdata[NID]
        return blocks[0].srcdata[NID], outputs, blocks

    def _fanouts_on(self, schema: Schema) -> list[HopFanout]:
        """Remembered, so that a batch costs no Python work per edge type."""
        known, fanouts = self._resolved
        if known is not schema:
            fanouts = [resolve_fanout(f, schema, True, self._rule.replace) for f in self._fanouts]
            self._resolved = schema, fanouts
        return fanouts


class MultiLayerFullNeighborSampler(NeighborSampler):
    """Takes every edge, for `num_layers` hops. The other arguments are `NeighborSampler`'s."""

    def __init__(self, num_layers: int, **options: Any) -> None:
        hops = min(whole_number(num_layers, "num_layers", least=1), MAX_HOPS + 1)
        super().__init__([-1] * hops, **options)


MultiLayerNeighborSampler = NeighborSampler
