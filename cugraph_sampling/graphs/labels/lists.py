"""Lists of labels: a NumPy integer array, or an Arrow text array."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from ...core.devices import Array
from ...core.grouping import index_dtype, sorted_distinct

LabelList: TypeAlias = Any

_PLAIN_DECIMAL = r"^(0|-?[1-9][0-9]*)$"


def is_text(labels: LabelList) -> bool:
    return not isinstance(labels, np.ndarray | range)


def is_encodable(text: str) -> bool:
    """Return False for text with a lone surrogate, which UTF-8 cannot hold."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def as_text(labels: LabelList) -> LabelList:
    import pyarrow as pa

    array = labels if is_text(labels) else pa.array(as_numpy(labels))
    return array.cast(pa.large_string())


def as_numpy(labels: LabelList) -> Array:
    """Integers, or text as Python strings."""
    if isinstance(labels, range):
        return np.arange(len(labels))
    return labels.to_numpy(zero_copy_only=False) if is_text(labels) else labels


def take(labels: LabelList, positions: Array) -> LabelList:
    return positions.astype(np.int64) if isinstance(labels, range) else labels.take(positions)


def item(labels: LabelList, position: int) -> int | str:
    return as_numpy(take(labels, np.array([position]))).tolist()[0]


def sorting_order(labels: LabelList) -> Array | None:
    """Return the positions in the order of their labels, or None for integers that are in it."""
    if is_text(labels):
        import pyarrow.compute as pc

        return pc.sort_indices(labels).to_numpy().astype(index_dtype(len(labels)))
    return None if (labels[1:] >= labels[:-1]).all() else np.argsort(labels, kind="stable")


def as_integers(labels: Array) -> Array:
    """int64, unless a label needs uint64."""
    wide = labels.dtype == np.uint64 and labels.max(initial=0) >= 2**63
    return labels if wide else labels.astype(np.int64, copy=False)


def concatenate(lists: Sequence[LabelList]) -> LabelList:
    """`lists` are of one kind."""
    if not is_text(lists[0]):
        return np.concatenate([as_numpy(labels) for labels in lists])
    import pyarrow as pa

    return pa.concat_arrays(lists)


def sorted_union(lists: Sequence[LabelList]) -> LabelList:
    """Integers by value, text by bytes."""
    labels = concatenate(lists)
    return labels.unique().sort() if is_text(labels) else sorted_distinct(labels)


def whole_numbers(text: LabelList) -> tuple[Array, Array]:
    """Return which labels are plain decimals of 64 bits, and their values."""
    import pyarrow.compute as pc

    rows = np.flatnonzero(pc.match_substring_regex(text, _PLAIN_DECIMAL))
    (numbers,) = of_one_kind([text.take(rows)], parse=True)
    if is_text(numbers):  # some are too large for any graph's integers
        rows = rows[np.asarray(pc.binary_length(numbers)) <= 18]
        (numbers,) = of_one_kind([text.take(rows)], parse=True)
    return rows, numbers


def of_one_kind(lists: Sequence[LabelList], parse: bool) -> list[LabelList]:
    """All as integers, or else all as text.

    Text becomes integers when every label is a plain decimal, and either `parse` is set or
    another of the lists holds integers.
    """
    kinds = {"text" if is_text(part) else as_numpy(part[:1]).dtype for part in lists if len(part)}
    if len(kinds) <= 1 and "text" not in kinds:
        empty = np.empty(0, next(iter(kinds), np.int64))
        return [part if len(part) else empty for part in lists]
    import pyarrow as pa
    import pyarrow.compute as pc

    texts = [as_text(part) for part in lists]
    if (parse or len(kinds) > 1) and all(
        pc.all(pc.match_substring_regex(part, _PLAIN_DECIMAL), min_count=0).as_py()
        for part in texts
    ):
        for integer in (pa.int64(), pa.uint64()):
            try:
                return [np.array(part.cast(integer)) for part in texts]
            except pa.ArrowInvalid:  # out of this type's range
                continue
    return texts
