"""The input rows of a layer, which may still lie in the graph's own feature."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..core.devices import Array
from ..core.errors import InvalidValueError, listing
from ..engine.seeds import of_type
from ..graphs.contents import Contents
from ..graphs.features.columns import composed
from ..graphs.features.sets import FeatureSet
from ..graphs.features.tensors import (
    can_be_tensor,
    copied_ids,
    to_tensor,
    torch_device,
)
from ..messages.edges import checked_rows, feature_tensor
from ..messages.products import Term, is_pooled, reduce_in_chunks
from ..messages.segments import Segments, as_matrix, widened


class SourceRows(NamedTuple):
    """One node type's rows: `table[ids]`, or all of `table`."""

    table: Tensor
    ids: Tensor | None = None

    def own_term(self, count: int, matrix: Tensor, target: int) -> Term:
        """Return the first `count` rows times `matrix`."""
        table, ids = self
        if ids is not None and (table.is_inference() or not self._is_plain()):
            table, ids = table.index_select(0, ids[:count]), None
        return Term(table, matrix[None], [count], target, ids=ids)

    def reduce(self, segments: Segments, operation: str) -> Tensor:
        table = widened(self.table) if self.ids is None else self.table
        if self.ids is not None:
            segments = segments._replace(indices=self.ids.index_select(0, segments.indices))
        if self._is_plain():
            return reduce_in_chunks(segments, table.detach(), operation)
        return segments.reduce_matrix(table, operation)

    def _is_plain(self) -> bool:
        """Return whether results need no gradient, and so may lie in recycled memory."""
        return is_pooled(self.table) and not (self.table.requires_grad and torch.is_grad_enabled())


def source_rows(
    contents: Contents, features: FeatureSet, given: Any, widths: Mapping[Any, int], like: Tensor
) -> dict[int, SourceRows]:
    """Read a feature's name, one tensor or a dict by type. Types without rows are left out."""
    names, found = contents.schema.node_types, {}
    is_name = isinstance(given, str | int)
    if not is_name and not isinstance(given, Mapping):
        if len(names) != 1:
            raise InvalidValueError(
                f"Give a feature's name, or rows as a dict by node type: {listing(names)}."
            )
        given = {names[0]: given}
    for name in () if is_name else given:
        contents.schema.node_type(name)
    for t, name in enumerate(names):
        count, what = features.size(t), of_type("node", name)
        if not widths.get(name) or not (count or (not is_name and name in given)):
            continue
        if is_name:
            rows = _in_place(features, given, t) or SourceRows(feature_tensor(features, given, t))
        elif name in given:
            rows = SourceRows(checked_rows(given[name], count, what, like))
        else:
            raise InvalidValueError(
                f"There are no rows for the node type {name!r}. Give them, or make the layer with "
                "in_feats as a dict that has 0 for this type."
            )
        if rows.table.ndim > 2 or (table := as_matrix(rows.table)).shape[1] != widths[name]:
            raise InvalidValueError(
                f"Each {what} has a row of the shape {tuple(rows.table.shape[1:])}, but in_feats "
                f"is {widths[name]}. Make the two agree."
            )
        found[t] = SourceRows(table, rows.ids)
    return found


def _in_place(features: FeatureSet, name: Any, group: int) -> SourceRows | None:
    """Return where an inherited feature's rows lie, if they can be reduced there."""
    origin, links = features.column(name, group).origin()
    values = origin.values
    values = to_tensor(values) if links and can_be_tensor(values) else values
    if not (links and isinstance(values, Tensor) and values.is_floating_point()):
        return None
    if values.dtype == torch.float16:  # its sums would overflow
        return None
    if values.device != torch_device(features.device) or not values.is_contiguous():
        return None
    ids: Array = composed(links)
    is_ready = not values.is_cuda and isinstance(ids, np.ndarray) and ids.itemsize == 8
    return SourceRows(
        values, torch.from_numpy(ids) if is_ready else copied_ids(ids).to(values.device)
    )
