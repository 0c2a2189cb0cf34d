"""Match the rows of an assigned Series or frame to nodes or edges, by its index."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.devices import Array
from ...core.errors import InvalidValueError, SamplingError
from ..labels.lists import is_text
from ..labels.lookup import Labels

if TYPE_CHECKING:
    import pandas as pd


def row_order(value: object, labels: Labels | None, what: str) -> Array | None:
    """Return the row of `value` for each position, or None if its rows are in place.

    Edges and a block's nodes have no `labels`. Integers without a name may be mere row numbers,
    left from a frame that was filtered, joined or sorted, before the graph was built or after.
    """
    if (index := _index_of(value)) is None:
        return None
    may_be_row_numbers = index.name is None and index.dtype.kind in "iu"
    positions = None
    if labels is not None and not (may_be_row_numbers and is_text(labels.values)):
        positions = _positions(index, labels)
    if positions is not None:
        if (positions == np.arange(len(index))).all():
            return None
        if may_be_row_numbers and index.min() == 0 and index.max() == len(index) - 1:
            raise InvalidValueError(
                f"{what} has an index that may hold the nodes' labels or old row numbers, and the "
                "two give different orders. For labels, name it: x.rename_axis('node'). To assign "
                "in row order, pass x.to_numpy()."
            )
        return np.argsort(positions)
    if _counts_from_zero(index):
        return None
    is_unsorted = index.is_unique and not index.is_monotonic_increasing
    if may_be_row_numbers and not is_unsorted and not _names_some(index, labels):
        return None
    if labels is None or labels.are_positions:
        remedy = "Put its rows in the order of the ids, as with x.sort_index(), and"
    else:
        remedy = "Give each node's label once, as with x.reindex(g.node_labels(ntype)), or"
    raise InvalidValueError(
        f"{what} has an index that does not tell which row is whose. {remedy} pass x.to_numpy() "
        "to assign in row order."
    )


def _index_of(value: Any) -> "pd.Index | None":
    import narwhals as nw

    if (index := nw.maybe_get_index(nw.from_native(value, allow_series=True))) is None:
        return None
    own: pd.Index = index.to_pandas() if hasattr(index, "to_pandas") else index  # cuDF's
    return own if len(own) else None


def _positions(index: "pd.Index", labels: Labels) -> Array | None:
    """Return each row's node, if the index names every node once."""
    if not index.is_unique:
        return None
    try:
        return labels.positions(index.to_numpy(), "node")
    except SamplingError:
        return None


def _counts_from_zero(index: "pd.Index") -> bool:
    return index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))


def _names_some(index: "pd.Index", labels: Labels | None) -> bool:
    if labels is None or labels.are_positions or is_text(labels.values):
        return False
    return bool((labels.find(index.to_numpy(np.int64)) >= 0).any())
