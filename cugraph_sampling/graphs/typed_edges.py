"""The source and destination nodes of a graph or block: their types, counts and features."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, MutableMapping, Sequence
from typing import Any, NoReturn, Self

import numpy as np

from ..core.arguments import one_of
from ..core.devices import Array, Device
from ..core.errors import InvalidTypeError, NotOursError
from ..core.grouping import offsets_of
from ..core.ids import as_array, host_ids
from ..core.schema import EdgeType, Schema, Triple, TypeName
from .features.sets import FeatureSet
from .features.tensors import Tensor, to_tensor, torch, torch_device
from .features.views import TypeData, TypesView, data_view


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


class TypedEdges(NodeSides, ABC):
    """Typed edges from source nodes to destination nodes. In a graph the two are the same."""

    is_block: bool
    _edge_features: FeatureSet

    @abstractmethod
    def _ends(self, edge_type: int) -> tuple[Array, Array]:
        """The sources and destinations of one type, as stored."""

    @abstractmethod
    def _hand_out(self, ids: Array) -> Tensor:
        """Stored ids as an int64 tensor."""

    @property
    def etypes(self) -> list[TypeName]:
        """The name of each of `canonical_etypes`."""
        return list(self._schema.edge_names)

    @property
    def canonical_etypes(self) -> list[Triple]:
        """The edge types, as (source type, name, destination type)."""
        return list(self._schema.triples)

    def to_canonical_etype(self, etype: EdgeType | None) -> Triple:
        """The triple of an edge type."""
        return self._schema.triples[self._schema.edge_type(etype)]

    @property
    def is_homogeneous(self) -> bool:
        """Whether there is one node type and one edge type."""
        return len(self._schema.node_types) == len(self._schema.triples) == 1

    @property
    def idtype(self) -> Any:
        """`torch.int64`: ids are handed out so, whatever the storage."""
        return torch().int64

    def num_edges(self, etype: EdgeType | None = None) -> int:
        """The edges of one type, or of all."""
        group = None if etype is None else self._schema.edge_type(etype)
        return self._edge_features.size(group)

    number_of_edges = num_edges

    @property
    def edata(self) -> MutableMapping[Hashable, Any]:
        """Edge features: a tensor per name, or a dict by triple if there are several types."""
        return data_view(self._edge_features, self._schema.triples, self._schema.edge_type)

    @property
    def edges(self) -> TypesView:
        """`edges[etype].data` has one type's features; `edges(etype=)` gives `(u, v)`."""
        return TypesView(self._edge_features, self._schema.edge_type, self.all_edges)

    def all_edges(
        self, form: str = "uv", order: str | None = "eid", etype: EdgeType | None = None
    ) -> Any:
        """One type's edges as `(u, v)`, as their ids ("eid") or as both ("all")."""
        one_of(form, "form", ("uv", "eid", "all"))
        u, v = map(self._hand_out, self._ends(self._schema.edge_type(etype)))
        if order is not None and one_of(order, "order", ("eid", "srcdst")) == "srcdst":
            ids = v.argsort(stable=True)
            ids = ids[u[ids].argsort(stable=True)]
            u, v = u[ids], v[ids]
        elif form != "uv":
            ids = torch().arange(len(u), device=u.device)
        return (u, v) if form == "uv" else ids if form == "eid" else (u, v, ids)

    def edge_index(self, etype: EdgeType | None = None) -> Tensor:
        """One type's edges as the `[2, edges]` tensor that PyG's layers take."""
        return torch().stack(self.all_edges(etype=etype))

    def find_edges(self, eid: Any, etype: EdgeType | None = None) -> tuple[Tensor, Tensor]:
        """The two ends of the edges `eid`."""
        u, v = self._ends(self._schema.edge_type(etype))
        ids = self._device.put(host_ids(eid, len(u), "edge"))
        with self._device.activate():
            return self._hand_out(u[ids]), self._hand_out(v[ids])

    def in_degrees(self, v: Any = None, etype: EdgeType | None = None) -> Any:
        """The in-degrees of the nodes `v`, or of all, in one edge type."""
        return self._degrees(v, self._schema.edge_type(etype), end=1)

    def out_degrees(self, u: Any = None, etype: EdgeType | None = None) -> Any:
        """The out-degrees of the nodes `u`, or of all, in one edge type."""
        return self._degrees(u, self._schema.edge_type(etype), end=0)

    def adj_tensors(self, fmt: str, etype: EdgeType | None = None) -> tuple[Tensor, ...]:
        """`(u, v)` for "coo"; `(indptr, indices, edge ids)` for "csr" and "csc"."""
        if one_of(fmt, "fmt", ("coo", "csr", "csc")) == "coo":
            return tuple(self.all_edges(etype=etype))
        edge_type, end, xp = self._schema.edge_type(etype), int(fmt == "csc"), self._device.xp
        ends = self._ends(edge_type)
        with self._device.activate():
            order = xp.argsort(ends[end], kind="stable")
            indptr = offsets_of(self._all_degrees(edge_type, end), xp)
            return to_tensor(indptr), self._hand_out(ends[1 - end][order]), to_tensor(order)

    @contextlib.contextmanager
    def local_scope(self) -> Iterator[None]:
        """Features assigned or deleted inside are restored on leaving."""
        sets = self._src_features, self._dst_features, self._edge_features
        saved = [dict(features.features) for features in sets]
        try:
            yield
        finally:
            for features, before in zip(sets, saved, strict=True):
                features.features = before

    def to_dgl(self) -> Any:
        """A DGL graph or block with the same features, which are all gathered now."""
        from ..interop.dgl import to_dgl

        return to_dgl(self)

    def __getitem__(self, etype: EdgeType) -> NoReturn:
        raise InvalidTypeError(
            f"Slicing by edge type is not supported. Use edges(etype={etype!r}) or "
            f"edge_index({etype!r}), or slice the result of to_dgl()."
        )

    def update_all(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Message passing is not ours; the error names the way on."""
        raise NotOursError("Message passing (update_all, apply_edges)")

    multi_update_all = apply_edges = update_all

    def long(self) -> Self:
        """This object: see `idtype`."""
        return self

    def _all_degrees(self, edge_type: int, end: int) -> Array:
        xp, ids = self._device.xp, self._ends(edge_type)[end]
        features = self._dst_features if end else self._src_features
        count = self._count_nodes(features, self._schema.triples[edge_type][2 * end])
        if xp is np:
            return np.bincount(ids, minlength=count)
        with self._device.activate():  # CuPy's bincount takes a histogram per thread block
            xp.add.at(degrees := xp.zeros(count, np.int64), ids, 1)
            return degrees

    def _degrees(self, nodes: Any, edge_type: int, end: int) -> Any:
        degrees = self._all_degrees(edge_type, end)
        if nodes is None:
            return self._hand_out(degrees)
        with self._device.activate():
            chosen = degrees[self._device.put(host_ids(as_array(nodes), len(degrees), "node"))]
        return int(chosen[0]) if isinstance(nodes, int | np.integer) else to_tensor(chosen)

    def _describe(self, features: FeatureSet) -> str:
        """Counts by type for `repr`."""
        names = self._schema.triples if features.noun == "edge" else self._schema.node_types
        if len(names) == 1:
            return str(features.offsets[-1])
        if len(names) > 8:
            return f"{features.offsets[-1]} of {len(names)} types"
        return repr(dict(zip(names, np.diff(features.offsets).tolist(), strict=True)))


TypedEdges.int = TypedEdges.long  # type: ignore[attr-defined]  # inside, it would hide the type
