"""Which edges a link batch must not see: its own, and their reverses."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...api.graph import Graph, data_of
from ...core.arguments import one_of
from ...core.devices import Array, to_host
from ...core.errors import InvalidTypeError, InvalidValueError
from ...core.ids import as_vector, host_ids
from ...graphs.contents import GraphData
from ...graphs.features.tensors import gather_rows, to_tensor
from ...graphs.ops.pairs import ends_on, mirror_fault
from ...graphs.ops.queries import edges_between
from ..delivery import on_device
from .pairs import seed_edges_by_type

MODES = "self", "reverse_id", "reverse_types"


def find_exclude_eids(
    g: Graph,
    seed_edges: Any,
    exclude: Any,
    reverse_eids: Any = None,
    reverse_etypes: Mapping[Any, Any] | None = None,
    output_device: Any = None,
) -> Any:
    """The ids to exclude for `seed_edges`, in the same form. See `as_edge_prediction_sampler`."""
    if not isinstance(exclude, str):
        given = exclude(seed_edges) if callable(exclude) else exclude
        return given if output_device is None else on_device(given, output_device)
    graph = data_of(g)
    found = exclusions(
        graph, seed_edges_by_type(graph, seed_edges), exclude, reverse_eids, reverse_etypes
    )
    device = g.device if output_device is None else output_device
    tensors = {triple: to_tensor(ids).to(device) for triple, ids in found.items()}
    return tensors if isinstance(seed_edges, Mapping) else tensors.popitem()[1]


def exclusions(
    graph: GraphData, seeds: dict[int, Array], mode: str, reverse_eids: Any, reverse_etypes: Any
) -> dict[Any, Array]:
    """A pair stands for every edge that joins it, and its reverse for every edge back."""
    found = {t: [edges_between(graph, t, *x.T) if x.ndim == 2 else x] for t, x in seeds.items()}
    if one_of(mode, "exclude", MODES) == "reverse_id":
        for t, ids in seeds.items():
            if ids.ndim == 1 or reverse_eids is not None:
                found[t].append(_reverse_ids(graph, t, found[t][0], reverse_eids))
            elif (triple := graph.schema.triples[t])[0] == triple[2]:
                found[t].append(edges_between(graph, t, *ids.T[::-1]))
            else:
                raise InvalidValueError(
                    f"{triple!r} has no reverses within it. Use 'reverse_types'."
                )
    elif mode == "reverse_types":
        mirrors = _mirrors(graph, reverse_etypes)
        for t in seeds:
            for mirror in mirrors.get(t, ()):
                found.setdefault(mirror, []).append(found[t][0])
    return {graph.schema.triples[t]: np.concatenate(parts) for t, parts in found.items()}


def type_pairs(graph: GraphData, reverse_etypes: Mapping[Any, Any] | None) -> dict[int, set[int]]:
    """Each type's reverse types. A pair counts both ways, however it was given."""
    pairs: dict[int, set[int]] = {}
    for names in (
        graph.snapshot.naming.reverse_types
        if reverse_etypes is None
        else _as_mapping(reverse_etypes)
    ).items():
        one, other = map(graph.schema.edge_type, names)
        pairs.setdefault(one, set()).add(other)
        pairs.setdefault(other, set()).add(one)
    return pairs


def _as_mapping(given: Any) -> Mapping[Any, Any]:
    if not isinstance(given, Mapping):
        raise InvalidTypeError(f"reverse_etypes must be a dict from type to type, not {given!r}.")
    return given


def _mirrors(graph: GraphData, reverse_etypes: Mapping[Any, Any] | None) -> dict[int, set[int]]:
    def checked() -> dict[int, set[int]]:
        pairs, triples = type_pairs(graph, reverse_etypes), graph.schema.triples
        if not pairs:
            raise InvalidValueError(
                "exclude='reverse_types' needs the types' reverses. "
                "Pass reverse_etypes=, or build the graph with add_reverse=True."
            )
        for one, others in pairs.items():
            for other in others:
                if one <= other and (fault := mirror_fault(graph, one, other)):
                    raise InvalidValueError(
                        f"{triples[one]!r} and {triples[other]!r} do not mirror each other id for "
                        f"id: {fault}. Build with add_reverse=True, or pass a function as exclude=."
                    )
        return pairs

    given = None if reverse_etypes is None else tuple(_as_mapping(reverse_etypes).items())
    return graph.snapshot.cache.get((_mirrors, given), checked)


def _reverse_ids(graph: GraphData, edge_type: int, ids: Array, given: Any) -> Array:
    triple, count = graph.schema.triples[edge_type], graph.snapshot.count_edges(edge_type)
    if isinstance(given, Mapping):
        given = {graph.schema.edge_type(name): v for name, v in given.items()}.get(edge_type)
    if given is None:  # `undirected=True` puts them behind the edges of a build, or of an append
        bounds = np.unique([(0, count), *graph.mirrors.spans.get(edge_type, ())])
        part = np.searchsorted(bounds, ids, side="right") - 1
        first, size = bounds[part], np.diff(bounds)[part]
        reverse = first + (ids - first + size // 2) % size
    elif len(table := as_vector(given, "reverse_eids")) == count:
        reverse = host_ids(gather_rows(table, ids), count, "reverse edge")
    else:
        raise InvalidValueError(
            f"reverse_eids has {len(table):,} ids. Give one for each of the {count:,} edges of "
            f"{triple!r}."
        )
    with graph.device.activate():
        both = ends_on(graph.device, graph, edge_type, np.concatenate([ids, reverse]))
        (u, v_back), (v, u_back) = (end.reshape(2, -1) for end in both)
        differs = to_host((u != u_back) | (v != v_back))
    if len(wrong := np.flatnonzero(differs | (triple[0] != triple[2]))):
        raise InvalidValueError(
            f"Edge {reverse[wrong[0]]} of {triple!r} is not the reverse of edge {ids[wrong[0]]}. "
            "Pass each edge's reverse as reverse_eids=, or build the graph with undirected=True."
        )
    return reverse
