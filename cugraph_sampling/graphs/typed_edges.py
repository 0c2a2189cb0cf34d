"""The reading interface that graphs and blocks share."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, MutableMapping
from typing import Any, NoReturn, Self

import numpy as np

from ..engine.arguments import one_of
from ..engine.devices import Array
from ..engine.errors import InvalidTypeError, NotOursError
from ..engine.grouping import offsets_of
from ..engine.ids import as_array, host_ids
from ..engine.schema import EdgeType, Triple, TypeName
from .features import FeatureSet
from .node_sides import NodeSides
from .tensors import Tensor, to_tensor, torch
from .views import TypesView, data_view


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
