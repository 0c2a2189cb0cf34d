"""The last step of a batch: move it, and gather its marked features."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from ..core.errors import unknown_name
from ..core.ids import as_array, is_tensor
from ..core.schema import Triple
from ..graphs.features.sets import NID, FeatureSet, LazyFeature
from ..graphs.graph import Graph
from ..graphs.typed_edges import TypedEdges


def delivered(result: Any, graph: Graph, device: Any) -> Any:
    """`result` on `device`, if one is given, with its marked features gathered."""
    if device is None and getattr(graph, "_gathers_once_moved", False):
        return result  # the loader gathers, or rows cached on the GPU would go there by the host
    result = result if device is None else on_device(result, device)
    gather_marked(result, graph)
    return result


def on_device(value: Any, device: Any) -> Any:
    if hasattr(value, "to"):
        return value.to(device)
    if isinstance(value, Mapping):
        return {key: on_device(part, device) for key, part in value.items()}
    if isinstance(value, list | tuple):
        parts = [on_device(part, device) for part in value]
        return value._make(parts) if hasattr(value, "_make") else type(value)(parts)
    return value


FeatureNames = Iterable[Hashable] | Mapping[Any, Iterable[Hashable]] | None


def set_src_lazy_features(g: TypedEdges, feature_names: FeatureNames) -> None:
    """Have the loader gather these source node features ahead: names, or a dict of them by type."""
    _mark(g._src_features, g._schema.node_type, feature_names)


def set_dst_lazy_features(g: TypedEdges, feature_names: FeatureNames) -> None:
    """As `set_src_lazy_features`, for destination nodes."""
    _mark(g._dst_features, g._schema.node_type, feature_names)


def set_node_lazy_features(g: TypedEdges, feature_names: FeatureNames) -> None:
    """As `set_src_lazy_features`, for a subgraph's nodes."""
    set_src_lazy_features(g, feature_names)


def set_edge_lazy_features(g: TypedEdges, feature_names: FeatureNames) -> None:
    """As `set_src_lazy_features`, for edges."""
    _mark(g._edge_features, g._schema.edge_type, feature_names)


def _mark(features: FeatureSet, index: Any, names: FeatureNames) -> None:
    if names is None or (type(names) is list and not names):
        return
    by_group: dict[int | None, Any] = (
        {index(key): part for key, part in names.items()}
        if isinstance(names, Mapping)
        else {None: names}
    )
    for group, part in by_group.items():
        for name in [part] if isinstance(part, str) else part:
            features.marks[name, group] = LazyFeature(name)


def gather_marked(result: Any, graph: Graph) -> None:
    """Gather the marked features of every graph and block in `result`, which came from `graph`."""
    if is_tensor(result):
        return
    if isinstance(result, TypedEdges):
        if not (
            result._src_features.marks or result._dst_features.marks or result._edge_features.marks
        ):
            return
        node_types, triples = result._schema.node_types, result._schema.triples
        for features in (result._src_features, result._dst_features):
            _gather(
                features, graph._node_features, lambda t: graph._schema.node_type(node_types[t])
            )
        _gather(
            result._edge_features,
            graph._edge_features,
            lambda t: _original_type(graph, triples, t),
        )
    elif isinstance(result, list | tuple | Mapping):
        for part in result.values() if isinstance(result, Mapping) else result:
            gather_marked(part, graph)


def _original_type(graph: Graph, triples: Sequence[Triple], t: int) -> int:
    return t if triples is graph._schema.turned.triples else graph._schema.edge_type(triples[t])


def _gather(features: FeatureSet, origin: FeatureSet, origin_group: Any) -> None:
    marks, features.marks = features.marks, {}
    for (key, group), mark in marks.items():
        name = key if mark.name is None else mark.name
        groups = range(len(features.offsets) - 1) if group is None else [group]
        if not (name == key and mark.id_ is None and key in features.features):
            _borrow(features, key, {g: origin_group(g) for g in groups}, origin, name, mark.id_)
        if not (having := [g for g in groups if features.has(key, g)]):
            known = origin.features if group is None else origin.names(origin_group(group))
            raise unknown_name(f"{features.noun} feature", name, list(known))
        for g in having:
            if not features.features[key].requires_grad(g):
                features.read(key, g)


def _borrow(
    features: FeatureSet,
    key: Hashable,
    groups: Mapping[int, int],
    origin: FeatureSet,
    name: Hashable,
    given_ids: Any,
) -> None:
    """Supply a feature that `features` did not inherit, through its `NID` or `EID`."""
    for group, source in groups.items():
        if origin.has(name, source):
            ids = features.read(NID, group) if given_ids is None else given_ids
            features.defer(key, group, origin.features[name], source, as_array(ids))
