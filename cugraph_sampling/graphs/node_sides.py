"""The source and destination nodes of a graph or block: their types, counts and features."""

from collections.abc import Hashable, MutableMapping, Sequence
from typing import Any

from ..engine.devices import Device
from ..engine.schema import Schema, TypeName
from .features import FeatureSet
from .tensors import Tensor, torch, torch_device
from .views import TypeData, TypesView, data_view


class NodeSides:
    _schema: Schema
    _device: Device
    _src_features: FeatureSet
    _dst_features: FeatureSet

    @property
    def ntypes(self) -> list[TypeName]:
        """The node types, sorted."""
        return list(self._schema.node_types)

    @property
    def srctypes(self) -> list[TypeName]:
        """All node types; but as in DGL, only one side's if no type of a graph is on both."""
        return [self._schema.node_types[t] for t in self._side(0)]

    @property
    def dsttypes(self) -> list[TypeName]:
        """As `srctypes`."""
        return [self._schema.node_types[t] for t in self._side(1)]

    @property
    def device(self) -> Any:
        """Where the edges lie, as a `torch.device`."""
        return torch_device(self._device)

    def num_src_nodes(self, ntype: TypeName | None = None) -> int:
        """The source nodes of one type, or of all."""
        return self._count_side(self._src_features, 0, ntype)

    def num_dst_nodes(self, ntype: TypeName | None = None) -> int:
        """The destination nodes of one type, or of all."""
        return self._count_side(self._dst_features, 1, ntype)

    number_of_src_nodes, number_of_dst_nodes = num_src_nodes, num_dst_nodes

    @property
    def srcdata(self) -> MutableMapping[Hashable, Any]:
        """Source node features: a tensor per name, or a dict by type if there are several."""
        return self._side_data(self._src_features, self._side(0))

    @property
    def dstdata(self) -> MutableMapping[Hashable, Any]:
        """Destination node features, as `srcdata`."""
        return self._side_data(self._dst_features, self._side(1))

    @property
    def srcnodes(self) -> TypesView:
        """`srcnodes[ntype].data` has one type's features; `srcnodes(ntype)` its ids."""
        return self._nodes_view(self._src_features)

    @property
    def dstnodes(self) -> TypesView:
        """`dstnodes[ntype].data` has one type's features; `dstnodes(ntype)` its ids."""
        return self._nodes_view(self._dst_features)

    def _side(self, end: int) -> Sequence[int]:
        """The source (0) or destination (1) node types."""
        return range(len(self._schema.node_types))

    def _side_data(
        self, features: FeatureSet, side: Sequence[int]
    ) -> MutableMapping[Hashable, Any]:
        if len(side) == 1:
            return TypeData(features, side[0])
        return data_view(features, self._schema.node_types, self._schema.node_type)

    def _count_side(self, features: FeatureSet, end: int, ntype: TypeName | None) -> int:
        if ntype is None:
            return sum(features.size(t) for t in self._side(end))
        return self._count_nodes(features, ntype)

    def _count_nodes(self, features: FeatureSet, ntype: TypeName | None) -> int:
        return features.size(None if ntype is None else self._schema.node_type(ntype))

    def _nodes_view(self, features: FeatureSet) -> TypesView:
        def ids(ntype: TypeName | None = None) -> Tensor:
            count = features.size(self._schema.node_type(ntype))
            return torch().arange(count, device=self.device)

        return TypesView(features, self._schema.node_type, ids)
