"""The table of methods that only call a function. Those lie above `Graph`, so they load late."""

import os
from typing import TYPE_CHECKING, Any

from ..core.schema import EdgeType

if TYPE_CHECKING:
    from .graph import Graph

ALL = "__ALL__"  # as in DGL, every node or edge


def is_all(ids: object) -> bool:
    return isinstance(ids, str) and ids == ALL


class SharedShorthands:
    def update_all(
        self: Any,
        message_func: Any,
        reduce_func: Any,
        apply_node_func: Any = None,
        etype: EdgeType | None = None,
    ) -> None:
        """Send a message along every edge, and write what each destination makes of its own.

        The functions come from `cugraph_sampling.function`, or are your own, as in DGL. Over
        several edge types, the reducer is `sum`, `max` or `min`.
        """
        from ..nn.messages.passing import update_all

        update_all(self._data, message_func, reduce_func, apply_node_func, etype)

    def multi_update_all(
        self: Any, etype_dict: Any, cross_reducer: Any, apply_node_func: Any = None
    ) -> None:
        """`update_all` with functions by edge type, whose results `cross_reducer` joins.

        That is "sum", "mean", "max", "min", "stack" or a function of a list of tensors.
        """
        from ..nn.messages.passing import multi_update_all

        multi_update_all(self._data, etype_dict, cross_reducer, apply_node_func)

    def apply_edges(self: Any, func: Any, edges: Any = ALL, etype: EdgeType | None = None) -> None:
        """Write a message function's result to all edges, to some ids or to pairs `(u, v)`."""
        from ..nn.messages.passing import apply_edges

        apply_edges(self, self._data, func, edges, etype)

    def in_edges(self: Any, v: Any, form: str = "uv", etype: EdgeType | None = None) -> Any:
        """The edges into the nodes `v`, as `(u, v)`, as their ids ("eid") or as both ("all")."""
        from .ops.queries import edges_at

        return edges_at(self, 1, v, form, etype)

    def out_edges(self: Any, u: Any, form: str = "uv", etype: EdgeType | None = None) -> Any:
        """The edges out of the nodes `u`, in the forms of `in_edges`."""
        from .ops.queries import edges_at

        return edges_at(self, 0, u, form, etype)

    def predecessors(self: Any, v: Any, etype: EdgeType | None = None) -> Any:
        """The source of each edge into the node `v`."""
        return self.in_edges(v, etype=etype)[0]

    def successors(self: Any, v: Any, etype: EdgeType | None = None) -> Any:
        """The destination of each edge out of the node `v`."""
        return self.out_edges(v, etype=etype)[1]

    def has_edges_between(self: Any, u: Any, v: Any, etype: EdgeType | None = None) -> Any:
        """Whether each pair is an edge."""
        from .ops.queries import has_edges_between

        return has_edges_between(self, u, v, etype)

    def edge_ids(
        self: Any, u: Any, v: Any, return_uv: bool = False, etype: EdgeType | None = None
    ) -> Any:
        """The first edge of each pair; or with `return_uv`, `(u, v, ids)` of all their edges."""
        from .ops.queries import edge_ids

        return edge_ids(self, u, v, return_uv, etype)

    def to_dgl(self: Any) -> Any:
        """A DGL graph or block with the same features, which are all gathered now."""
        from ..interop.dgl import to_dgl

        return to_dgl(self)


class GraphShorthands:
    def save(self: Any, path: str | os.PathLike[str], prepare: Any = None) -> None:
        """Write the graph, its labels and its features to the folder `path`, for `load`.

        A store that is there is replaced, and stays whole if saving fails. `prepare` is a list of
        samplers, whose tables are stored too, with an index of the labels, so that a process builds
        nothing. By default a graph that came from a prepared store is prepared in the same way.
        """
        from ..dataloading.needs import needs_of
        from ..io.store import save

        save(self, path, None if prepare is None else needs_of(prepare))

    def append(self: Any, data: Any, nodes: Any = None, **options: Any) -> "Graph":
        """A new graph with more of what this one was built from, which stays as it is.

        `data` is a dict of new rows by table; a frame or files of edges, whose new nodes `nodes`
        may list; or `(u, v)` or `(u, v, features)`, or a dict of those. It is read as at the
        build, unless `options` give others. Old nodes and edges keep their numbers. The
        two graphs share the tensors of the types that did not grow, so a write reaches both.
        """
        from ..growing.append import append

        return append(self, data, nodes, **options)

    def to_pyg(self: Any) -> Any:
        """A PyG `Data` or `HeteroData` that shares the features. Datetimes become nanoseconds."""
        from ..interop.pyg.inputs.graphs import to_pyg

        return to_pyg(self)

    def sample_neighbors(self: Any, *args: Any, **kwargs: Any) -> "Graph":
        """See `cugraph_sampling.sampling.sample_neighbors`."""
        from ..sampling.neighbors import sample_neighbors

        return sample_neighbors(self, *args, **kwargs)

    def subgraph(self: Any, nodes: Any, **options: Any) -> "Graph":
        """See `node_subgraph`."""
        from .ops.subgraphs import node_subgraph

        return node_subgraph(self, nodes, **options)

    node_subgraph = subgraph

    def edge_subgraph(self: Any, edges: Any, **options: Any) -> "Graph":
        """See `edge_subgraph`."""
        from .ops.subgraphs import edge_subgraph

        return edge_subgraph(self, edges, **options)

    def add_self_loop(self: Any, *args: Any, **kwargs: Any) -> "Graph":
        """See `add_self_loop`."""
        from .ops.transforms import add_self_loop

        return add_self_loop(self, *args, **kwargs)

    def remove_self_loop(self: Any, etype: EdgeType | None = None) -> "Graph":
        """See `remove_self_loop`."""
        from .ops.transforms import remove_self_loop

        return remove_self_loop(self, etype)

    def add_reverse_edges(self: Any, *args: Any, **kwargs: Any) -> "Graph":
        """See `add_reverse_edges`."""
        from .ops.transforms import add_reverse_edges

        return add_reverse_edges(self, *args, **kwargs)

    def apply_nodes(self: Any, func: Any, v: Any = ALL, ntype: Any = None) -> None:
        """Write a node function's result to the nodes `v` of one type, or to all of them."""
        from ..nn.messages.passing import apply_nodes

        apply_nodes(self._data, func, v, ntype)

    def in_subgraph(self: Any, nodes: Any, **options: Any) -> "Graph":
        """See `in_subgraph`."""
        from ..sampling.neighbors import in_subgraph

        return in_subgraph(self, nodes, **options)

    def edge_type_subgraph(self: Any, *args: Any, **kwargs: Any) -> "Graph":
        """See `edge_type_subgraph`."""
        from .ops.retyping import edge_type_subgraph

        return edge_type_subgraph(self, *args, **kwargs)

    def reverse(self: Any, *args: Any, **kwargs: Any) -> "Graph":
        """See `reverse`."""
        from .ops.retyping import reverse

        return reverse(self, *args, **kwargs)

    def to_simple(self: Any, *args: Any, **kwargs: Any) -> Any:
        """See `to_simple`."""
        from .ops.simple import to_simple

        return to_simple(self, *args, **kwargs)

    def _with_nodes(self: Any, *args: Any) -> "Graph":
        from ..growing.positions import add_nodes

        return add_nodes(self, *args)

    def _with_edges(self: Any, *args: Any) -> "Graph":
        from ..growing.positions import add_edges

        return add_edges(self, *args)

    def _without_edges(self: Any, *args: Any) -> "Graph":
        from .ops.transforms import remove_edges

        return remove_edges(self, *args)
