"""Read a table's key or link as one column of labels. A row that has none gets the code -1."""

from collections.abc import Hashable, Sequence

import numpy as np

from ...core.devices import Array, to_host
from ..labels import lists
from ..labels.keys import joined_keys
from .columns import Coded, FrameReader, distinct


def read_key(table: FrameReader, names: Sequence[Hashable]) -> Coded:
    """Several columns become one text label each. A row has none if any of its parts is null."""
    parts, xp = [table.optional_labels(name) for name in names], table.device.xp
    if len(parts) == 1:
        return parts[0]
    whole = xp.flatnonzero(sum(part.codes < 0 for part in parts) == 0)
    codes, members = xp.zeros(len(whole), np.int64), list[Array]()
    for part in parts:
        size = max(len(part.values), 1)
        codes, pairs = distinct(codes.astype(np.int64) * size + part.codes[whole], xp)
        members = [*(earlier[pairs // size] for earlier in members), to_host(pairs % size)]
    by_row = xp.full(len(table), -1, np.int64)
    by_row[whole] = codes
    columns = [lists.take(part.values, own) for part, own in zip(parts, members, strict=True)]
    return Coded(by_row, joined_keys(columns))
