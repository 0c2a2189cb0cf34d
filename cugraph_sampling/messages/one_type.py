"""Make and reduce the messages of one edge type."""

from collections import ChainMap
from collections.abc import Hashable
from typing import Any

import torch
from torch import Tensor

from ..core.errors import InvalidValueError, unknown_name
from ..function import Message, Reducer
from ..graphs.contents import Contents
from .bags import aligned, count_heads
from .batches import EdgeBatch, Fields, NodeBatch, call, fields_of, reduce_by_degree
from .edges import edges_of, feature_tensor

_OPERATIONS: dict[str, Any] = {
    "add": torch.add,
    "sub": torch.sub,
    "mul": torch.mul,
    "div": torch.div,
}


def make_messages(
    contents: Contents, edge_type: int, function: Any, ids: Tensor | None = None
) -> dict[Hashable, Tensor]:
    """Return a row for each of the edges `ids`, or for all."""
    batch = EdgeBatch(contents, edge_type, ids)
    if not isinstance(function, Message):
        return call(function, batch, edges_of(contents, edge_type).sources)
    sides = {"u": batch.src, "v": batch.dst, "e": batch.data}
    operands = [sides[side][name] for side, name in function.operands]
    if function.operation == "copy":
        return {function.out: operands[0].clone() if ids is None else operands[0]}
    left, right = aligned(*operands)
    if any(1 != a != b != 1 for a, b in zip(left.shape, right.shape, strict=True)):
        first, second = (name for _, name in function.operands)
        raise InvalidValueError(
            f"Rows of {first!r} have the shape {tuple(operands[0].shape[1:])}, and rows of "
            f"{second!r} {tuple(operands[1].shape[1:])}. Reshape one so that they broadcast."
        )
    if function.operation != "dot":
        return {function.out: _OPERATIONS[function.operation](left, right)}
    products = left * right
    return {function.out: products.sum(-1, keepdim=True) if left.ndim > 1 else products}


def pass_messages(
    contents: Contents, edge_type: int, message: Any, reducer: Any
) -> dict[Hashable, Tensor]:
    """Return a row for each destination."""
    edges, schema = edges_of(contents, edge_type), contents.schema
    if isinstance(reducer, Reducer):
        if isinstance(message, Message) and message.out != reducer.message:
            raise unknown_name("message", reducer.message, [message.out])
        if (direct := _without_messages(contents, edge_type, message, reducer)) is not None:
            return {reducer.out: direct}
        messages = make_messages(contents, edge_type, message)
        if reducer.message not in messages:
            raise unknown_name("message", reducer.message, messages)
        return {reducer.out: edges.incoming().reduce(messages[reducer.message], reducer.operation)}
    target = int(schema.destination_types[edge_type])

    def reduce(nodes: Tensor, mailbox: Fields) -> Fields:
        data = fields_of(contents.destination_features, target, nodes)
        return call(reducer, NodeBatch(schema.node_types[target], nodes, data, mailbox), nodes)

    return reduce_by_degree(edges, make_messages(contents, edge_type, message), reduce)


def after_reducing(
    contents: Contents, node_type: int, reduced: dict[Hashable, Tensor], function: Any
) -> dict[Hashable, Tensor]:
    """Return what a node function makes of it and of the nodes' features."""
    if function is None:
        return reduced
    features = contents.destination_features
    ids = features.rows(node_type)
    data: Any = ChainMap(reduced, fields_of(features, node_type))  # type: ignore[arg-type]
    batch = NodeBatch(contents.schema.node_types[node_type], ids, data, None)
    return call(function, batch, ids)


def _without_messages(
    contents: Contents, edge_type: int, message: Any, reducer: Reducer
) -> Tensor | None:
    """Reduce a message that only copies or scales, straight from the features."""
    if not isinstance(message, Message):
        return None
    edges, names = edges_of(contents, edge_type), dict(message.operands)
    form = message.operation, "".join(names)
    if form not in (("copy", "u"), ("copy", "e"), ("mul", "ue"), ("mul", "eu"), ("div", "ue")):
        return None
    scales = feature_tensor(contents.edge_features, names["e"], edge_type) if "e" in names else None
    if scales is not None and "u" not in names:
        return edges.incoming().reduce(scales, reducer.operation)
    source_type = int(contents.schema.source_types[edge_type])
    rows = feature_tensor(contents.source_features, names["u"], source_type)
    if scales is None:
        return edges.gather(rows, reducer.operation)
    if not count_heads(rows, scales):
        return None
    if form[0] == "div":
        scales = 1 / scales.to(torch.promote_types(rows.dtype, scales.dtype))
    return edges.gather(rows, reducer.operation, scales)
