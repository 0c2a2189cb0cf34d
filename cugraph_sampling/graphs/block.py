"""One hop of a mini-batch."""

from typing import Any

from ..core.devices import Array, Device, device_named
from ..core.schema import Schema, TypeName
from ..engine.records import Layer, Nodes
from .features.sets import SEED, Feature, FeatureSet, Rows
from .features.tensors import Tensor, to_tensor
from .graph import Graph
from .typed_edges import TypedEdges


class Block(TypedEdges):
    """Edges from source nodes to destination nodes, which are a prefix of the source nodes.

    `srcdata[NID]`, `dstdata[NID]` and `edata[EID]` hold the ids in the graph. Its other features
    are gathered on first access.
    """

    is_block = True

    def __init__(
        self,
        schema: Schema,
        device: Device,
        ends: tuple[Array, Array],
        features: tuple[FeatureSet, FeatureSet, FeatureSet],
    ) -> None:
        self._schema, self._device = schema, device
        self._sources, self._destinations = ends
        self._src_features, self._dst_features, self._edge_features = features
        for one in features:
            one.serves_one_batch = True

    def __repr__(self) -> str:
        return (
            f"Block(num_src_nodes={self._describe(self._src_features)}, "
            f"num_dst_nodes={self._describe(self._dst_features)}, "
            f"num_edges={self._describe(self._edge_features)})"
        )

    def num_nodes(self, ntype: TypeName | None = None) -> int:
        """Source plus destination nodes, as DGL counts them."""
        return self.num_src_nodes(ntype) + self.num_dst_nodes(ntype)

    def to(self, device: Any, **kwargs: Any) -> "Block":
        """This block on "cpu" or "cuda". Features not yet gathered arrive there on access."""
        target = device_named(device)
        if target == self._device:
            return self
        return Block(
            self._schema,
            target,
            (target.put(self._sources), target.put(self._destinations)),
            (
                self._src_features.to(target),
                self._dst_features.to(target),
                self._edge_features.to(target),
            ),
        )

    def cpu(self) -> "Block":
        """This block on the host."""
        return self.to("cpu")

    def _ends(self, edge_type: int) -> tuple[Array, Array]:
        edges = slice(*self._edge_features.offsets[edge_type : edge_type + 2].tolist())
        return self._sources[edges], self._destinations[edges]

    def _hand_out(self, ids: Array) -> Tensor:
        return to_tensor(ids)


def block_of(graph: Graph, layer: Layer, direction: str, device: Device) -> Block:
    """Point each edge of a numbered layer at the node that sampled it."""
    picks, nodes = layer.picks, graph._node_features
    assert layer.reached is not None

    def features_of(rows: Nodes) -> FeatureSet:
        features = nodes.select(rows.ids, rows.offsets, device, store_ids=True)
        if rows.owners is not None:
            features.features[SEED] = Feature(Rows(rows.owners, rows.offsets))
        return features

    return Block(
        graph._schema.turned if direction == "out" else graph._schema,
        device,
        (picks.neighbors, picks.rows),
        (
            features_of(layer.reached),
            features_of(layer.frontier),
            graph._edge_features.select(picks.edge_ids, picks.offsets, device, store_ids=True),
        ),
    )
