"""The columns of a `nodes=` frame that become features."""

from collections.abc import Hashable

import numpy as np

from ...core.devices import Array, to_host
from ...core.errors import InvalidTypeError
from ...core.grouping import group_by
from ..contents import GraphData
from ..features.tensors import gather_rows, moved
from ..labels import lists
from .columns import FrameReader, is_frame


def node_columns(nodes: object) -> dict[str | None, dict[Hashable, Array]]:
    """Return the columns by the text of each type's name, or under None if there are no types.

    A type gets no feature from a column in which none of its rows has a value.
    """
    import pandas as pd

    if nodes is None or not is_frame(nodes):
        return {}
    table = FrameReader(nodes)
    columns: dict[Hashable, Array] = {
        name: _feature(table, name) for name in table.names if name not in ("id", "type")
    }
    if not columns:
        return {}
    if "type" not in table.names:
        return {None: columns}
    types = table.labels("type")
    order, offsets = group_by(to_host(types.codes), len(types.values), np)
    found: dict[str | None, dict[Hashable, Array]] = {}
    for name, rows in zip(
        lists.as_numpy(types.values), np.split(order, offsets[1:-1]), strict=False
    ):
        own = {column: gather_rows(values, rows) for column, values in columns.items()}
        found[str(name)] = {
            c: values for c, values in own.items() if not pd.isna(to_host(values)).all()
        }
    return found


def with_node_columns(graph: GraphData, nodes: object) -> GraphData:
    columns = node_columns(nodes)
    for t, ntype in enumerate(graph.schema.node_types):
        for name, values in columns.get(None, columns.get(str(ntype), {})).items():
            graph.node_features.write(name, t, moved(values, graph.device))
    return graph


def _feature(table: FrameReader, name: Hashable) -> Array:
    """Refuse a column that a store could not keep."""
    if not isinstance(name, str | int):
        raise InvalidTypeError(f"nodes= has a column named {name!r}. Name it with text.")
    values = table.feature(name)
    if values.dtype == object and not all(isinstance(value, str | None) for value in values):
        raise InvalidTypeError(
            f"The column {name!r} of nodes= cannot be a feature. Convert it to numbers, datetimes "
            "or text, or drop it."
        )
    return values
