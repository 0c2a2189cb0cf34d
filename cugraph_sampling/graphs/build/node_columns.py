"""The columns of a `nodes=` frame that become features."""

import warnings
from collections.abc import Hashable
from typing import Any

import numpy as np

from ...core.devices import Array, to_host
from ...core.errors import SamplingError, listing
from ...core.grouping import group_by
from ..contents import GraphData
from ..features.tensors import gather_rows, moved
from ..labels import lists
from .columns import FrameReader, is_frame


def node_columns(nodes: Any) -> dict[str | None, dict[Hashable, Array]]:
    """Return the columns by the text of each type's name, or under None if there are no types.

    A type gets no feature from a column in which none of its rows has a value.
    """
    import pandas as pd

    table = FrameReader(nodes) if nodes is not None and is_frame(nodes) else None
    if table is None or not (columns := _readable(table)):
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


def with_node_columns(graph: GraphData, nodes: Any) -> GraphData:
    columns = node_columns(nodes)
    for t, ntype in enumerate(graph.schema.node_types):
        for name, values in columns.get(None, columns.get(str(ntype), {})).items():
            graph.node_features.write(name, t, moved(values, graph.device))
    return graph


def _readable(table: FrameReader) -> dict[Hashable, Array]:
    """A column that a store could not keep is left out, so that such a frame still builds."""
    found, left_out = dict[Hashable, Array](), []
    for name in (name for name in table.names if name not in ("id", "type")):
        try:
            values = table.feature(name)
        except SamplingError:
            values = None
        is_plain = values is not None and (
            values.dtype != object or all(isinstance(x, str | None) for x in values)
        )
        if is_plain and isinstance(name, str | int):
            found[name] = values
        else:
            left_out.append(name)
    if left_out:
        warnings.warn(
            f"The columns {listing(left_out)} of nodes= are left out. To make them features, "
            "convert them to numbers, datetimes or text.",
            stacklevel=5,
        )
    return found
