"""Split ids into training, validation and test parts."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..engine.arguments import whole_number
from ..engine.devices import Array, to_host
from ..engine.errors import InvalidValueError
from ..engine.ids import as_vector, selected_ids
from ..engine.streams import stream_for, word
from .strata import by_class, class_codes, shuffled, split_evenly


def split(
    ids_or_count: Any,
    fractions: Sequence[float],
    stratify: Any = None,
    random_state: int | None = None,
) -> list[list[int]]:
    """Split ids, or `range(count)`, at random. Each part is a list of plain integers.

    `fractions` sum to 1, or are sizes that sum to the number of ids. `stratify` has one class per
    id, and keeps the class shares in every part.
    """
    if isinstance(ids_or_count, int | float | np.number):
        ids = np.arange(whole_number(ids_or_count, "The number of ids", least=0))
    else:
        ids = selected_ids(ids_or_count, None, "id")
    codes = np.zeros(len(ids), int) if stratify is None else class_codes(stratify)
    if len(codes) != len(ids):
        raise InvalidValueError(
            f"stratify has {len(codes):,} labels for {len(ids):,} ids. Pass labels[ids]."
        )
    return [
        ids[part].tolist() for part in split_positions(codes, fractions, stream_for(random_state))
    ]


def split_positions(codes: Array, fractions: Sequence[float], key: int) -> list[Array]:
    rest, parts = by_class(codes, word(key, 0)), []
    for number, size in enumerate(_sizes(fractions, len(codes)), start=1):
        part, rest = split_evenly(rest, size, word(key, 2 * number))
        parts.append(shuffled(part, word(key, 2 * number + 1)))
    return parts


def _sizes(fractions: Sequence[float], count: int) -> list[int]:
    shares = to_host(as_vector(fractions, "fractions")).tolist()
    if all(isinstance(share, int | float) and share >= 0 for share in shares):
        if all(isinstance(share, int) for share in shares) and sum(shares) == count:
            return list(shares)
        if math.isclose(sum(shares), 1, abs_tol=1e-6):
            exact = np.array(shares) / sum(shares) * count
            sizes = np.floor(exact).astype(int)
            sizes[np.argsort(sizes - exact, kind="stable")[: count - sizes.sum()]] += 1
            return list(sizes.tolist())
    raise InvalidValueError(
        f"Cannot split by {fractions!r}. Give fractions that sum to 1, such as [0.8, 0.1, 0.1], "
        f"or sizes that sum to {count:,}."
    )
