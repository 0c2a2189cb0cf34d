"""The rows of nodes and edges that a `RelationalConv` is given, checked."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor

from ...core.devices import Array
from ...core.errors import InvalidValueError, listing, unknown_name
from ...core.schema import Schema, Triple, TypeName
from ...engine.seeds import of_type
from ...graphs.contents import Contents
from ...graphs.features.columns import composed
from ...graphs.features.sets import FeatureSet
from ...graphs.features.tensors import can_be_tensor, copied_ids, to_tensor, torch_device
from ...messages.edges import checked_rows, feature_tensor
from ...messages.segments import as_matrix, widened
from ...messages.tensors import BlockTensors, edge_values_in, joined_by_type
from ..layers.inputs import node_counts

_IN_NUMPY = torch.float32, torch.float64, torch.int64


class NodeRows(NamedTuple):
    """One node type's rows: `table[ids]`, or all of `table`."""

    table: Tensor
    ids: Tensor | None = None

    def gathered(self) -> Tensor:
        return self.table if self.ids is None else self.table.index_select(0, self.ids)

    def first(self, count: int) -> Tensor:
        if self.ids is None:
            return self.table.narrow(0, 0, count)
        return self.table.index_select(0, self.ids[:count])


def node_rows(
    graph: Contents | BlockTensors,
    x: Any,
    widths: Mapping[TypeName, int],
    like: Tensor,
    is_weighted: bool,
) -> tuple[dict[int, NodeRows], dict[int, NodeRows]]:
    """Return the sources' rows by type, and rows that start with the destinations'."""
    if not (graph.has_prefix or isinstance(x, tuple | str | int)):
        raise InvalidValueError(
            "This block's sources need not start with its destinations. Give a feature's name, or "
            "the pair (source rows, destination rows)."
        )
    sources = _of_side(graph, 0, x[0] if isinstance(x, tuple) else x, widths, like, is_weighted)
    if graph.has_prefix and not isinstance(x, tuple):
        return sources, sources
    return sources, _of_side(graph, 1, x[1] if isinstance(x, tuple) else x, widths, like, False)


def _of_side(
    graph: Contents | BlockTensors,
    side: int,
    given: Any,
    widths: Mapping[TypeName, int],
    like: Tensor,
    is_weighted: bool,
) -> dict[int, NodeRows]:
    """Read a feature's name, one tensor or a dict by type. Types without rows are left out."""
    names, found = graph.schema.node_types, {}
    is_name = isinstance(given, str | int)
    if is_name and isinstance(graph, BlockTensors):
        raise InvalidValueError(
            f"tensors() holds no node features. Give block.srcdata[{given!r}] in place of the name."
        )
    if not is_name and not isinstance(given, Mapping):
        if len(names) != 1:
            raise InvalidValueError(
                f"Give a feature's name, or rows as a dict by node type: {listing(names)}."
            )
        given = {names[0]: given}
    for name in () if is_name else given:
        graph.schema.node_type(name)
    for t, (name, count) in enumerate(zip(names, node_counts(graph, side), strict=True)):
        is_given = not is_name and name in given
        if not widths.get(name) or not (is_given or count):
            continue
        if is_given:
            rows = NodeRows(checked_rows(given[name], count, of_type("node", name), like))
        elif is_name:
            features = cast(Contents, graph).feature_sets[side]
            rows = _in_place(features, given, t, is_weighted) or NodeRows(
                feature_tensor(features, given, t)
            )
        else:
            raise InvalidValueError(
                f"There are no rows for the node type {name!r}. Give them, or make the layer with "
                "in_feats as a dict that has 0 for this type."
            )
        if rows.table.ndim > 2 or (table := as_matrix(rows.table)).shape[1] != widths[name]:
            raise InvalidValueError(
                f"Each {of_type('node', name)} has a row of the shape "
                f"{tuple(rows.table.shape[1:])}, but in_feats is {widths[name]}. "
                "Make the two agree."
            )
        found[t] = NodeRows(widened(table) if rows.ids is None else table, rows.ids)
    return found


def _in_place(
    features: FeatureSet, name: Hashable, group: int, is_weighted: bool
) -> NodeRows | None:
    """Return where an inherited feature's rows lie, if they can be reduced there."""
    origin, links = features.column(name, group).origin()
    values = origin.values
    values = to_tensor(values) if links and can_be_tensor(values) else values
    if not (links and isinstance(values, Tensor) and values.is_contiguous()):
        return None
    is_plain_bfloat16 = values.dtype == torch.bfloat16 and not (is_weighted or values.requires_grad)
    if values.dtype not in (torch.float32, torch.float64) and not is_plain_bfloat16:
        return None  # the whole table would have to be widened
    if values.device != torch_device(features.device):
        return None
    ids = cast(Array, composed(links))
    if origin.pages:
        origin.pages.fetch_rows(ids)
    is_ready = not values.is_cuda and isinstance(ids, np.ndarray) and ids.itemsize == 8
    return NodeRows(
        values, torch.from_numpy(ids) if is_ready else copied_ids(ids).to(values.device)
    )


def edge_weights(graph: Contents | BlockTensors, given: Any, like: Tensor) -> Tensor | None:
    """Return a weight for each edge, type after type. A type that has none counts in full."""
    rows, widths = _edge_rows(graph, given, None, like)
    if rows is not None and rows.shape[1] != 1:
        triple = graph.schema.triples[max(widths, key=widths.__getitem__)]
        raise InvalidValueError(
            f"edge_weight has {rows.shape[1]} values for each edge of {triple!r}. Give one, or "
            "pass them as edge_feat."
        )
    return None if rows is None else rows.squeeze(1)


def edge_features(
    graph: Contents | BlockTensors, given: Any, wanted: Mapping[Triple, int], like: Tensor
) -> Tensor | None:
    """Return a row for each edge, type after type. Only those of `wanted` types mean anything."""
    schema = graph.schema
    if given is not None and not wanted:
        raise InvalidValueError("This layer reads no edge_feat. Make it with edge_feats=.")
    types = {schema.edge_type(t): n for t, n in wanted.items() if t in schema.edge_numbers}
    rows, widths = (None, {}) if given is None else _edge_rows(graph, given, types, like)
    if isinstance(given, Mapping) and (extra := [t for t in widths if t not in types]):
        raise InvalidValueError(
            f"edge_feat has rows for {listing([schema.triples[t] for t in extra])}, which the "
            "layer's edge_feats omits. Leave them out, or add their widths there."
        )
    for t, width in types.items():
        if widths.get(t) != width and (t in widths or _may_have_edges(graph, t)):
            raise InvalidValueError(
                f"edge_feat has {widths.get(t, 'no')} values for each edge of "
                f"{schema.triples[t]!r}, but edge_feats says {width}. Make the two agree."
            )
    return rows


def _may_have_edges(graph: Contents | BlockTensors, edge_type: int) -> bool:
    if not isinstance(graph, BlockTensors):
        return bool(graph.edge_features.size(edge_type))
    return torch.compiler.is_compiling() or bool(graph.num_edges(graph.schema.triples[edge_type]))


def require_known_types(graph: Contents | BlockTensors, widths: Any, known: Any) -> None:
    """Refuse nodes and edges of types that the layer lacks. Types that are empty do no harm."""
    schema = graph.schema
    counts = zip(schema.node_types, node_counts(graph, 0), strict=True)
    missing: list[object] = [name for name, count in counts if name not in widths and count]
    missing += [
        triple
        for t, triple in enumerate(schema.triples)
        if triple not in known and _may_have_edges(graph, t)
    ]
    if missing:
        raise InvalidValueError(
            f"The layer has no matrix for {listing(missing)}. Make it from a graph or block "
            "that has these types."
        )


def _edge_rows(
    graph: Contents | BlockTensors, given: Any, types: Mapping[Any, int] | None, like: Tensor
) -> tuple[Tensor | None, dict[int, int]]:
    """Read a feature's name, a tensor for all edges or a dict by type. Give each type's width too.

    A name is read for `types` only, if there are any.
    """
    schema = graph.schema
    if isinstance(graph, BlockTensors) and isinstance(given, str | int):
        rows, listed = edge_values_in(graph, given)
        return rows, {t: width for t, width in enumerate(listed) if width}
    count = graph.num_edges() if isinstance(graph, BlockTensors) else graph.edge_features.size(None)
    if not isinstance(given, str | int | Mapping):
        rows = as_matrix(checked_rows(given, count, "edge", like))
        return rows, dict.fromkeys(range(len(schema.triples)), rows.shape[1])
    if isinstance(graph, BlockTensors):
        offsets = [0, count] if len(schema.triples) == 1 else graph.edge_offsets.tolist()
    else:
        offsets = graph.edge_features.offsets.tolist()
    if isinstance(given, Mapping):
        by_type = _by_number(schema, given, offsets, like)
    else:
        features = cast(Contents, graph).edge_features
        if not features.has_anywhere(given):
            raise unknown_name("edge feature", given, features.features)
        filled = cast(Contents, graph).filled_edge_types()
        wanted = [t for t in filled if features.has(given, t) and (types is None or t in types)]
        if (numbers := _numbers_on_host(features, given, wanted, offsets)) is not None:
            return numbers, dict.fromkeys(wanted, 1)
        by_type = {t: as_matrix(feature_tensor(features, given, t)) for t in wanted}
    widths = {t: rows.shape[1] for t, rows in by_type.items()}
    return joined_by_type(by_type, offsets, count) if by_type else None, widths


def _by_number(
    schema: Schema, given: Mapping[Any, Any], offsets: list[int], like: Tensor
) -> dict[int, Tensor]:
    by_type = {}
    for name, rows in given.items():
        if (t := schema.edge_type(name)) in by_type:
            raise InvalidValueError(f"{schema.triples[t]!r} is named twice. Keep one entry.")
        what = f"edge of {name!r}"
        by_type[t] = as_matrix(checked_rows(rows, offsets[t + 1] - offsets[t], what, like))
    return by_type


def _numbers_on_host(
    features: FeatureSet, name: Hashable, types: list[int], offsets: list[int]
) -> Tensor | None:
    """Do as `joined_by_type` does, if each edge has one fixed number, but in NumPy.

    Its calls cost a fraction of torch's, and there are several for each type.
    """
    if features.device.is_cuda or not types:
        return None
    parts, feature, done = [], features.features[name], 0
    for t in types:
        origin, links = feature.column(t).origin()
        values = origin.values
        if isinstance(values, Tensor) and values.dtype in _IN_NUMPY and not values.requires_grad:
            values = values.numpy() if values.is_cpu else values
        if not isinstance(values, np.ndarray) or values.size != len(values):
            return None
        if offsets[t] > done:
            parts.append(np.ones(offsets[t] - done, np.float32))
        ids, done = composed(links), offsets[t + 1]
        parts.append(values if ids is None else values[ids])
    if any(part.dtype.kind not in "biuf" for part in parts):
        return None
    joined = np.concatenate([*parts, np.ones(offsets[-1] - done, np.float32)], axis=None)
    return torch.from_numpy(joined[:, None])
