"""Order items by class, so that evenly spaced picks keep the class shares."""

from typing import Any

import numpy as np

from ..engine import draws
from ..engine.devices import Array, to_host
from ..engine.errors import InvalidValueError
from ..engine.ids import as_array, as_vector
from ..engine.streams import word


def class_codes(labels: Any) -> Array:
    """Labels of any kind as integers from 0. A single column counts as a vector."""
    import pandas as pd

    array = to_host(as_array(labels))
    array = array[:, 0] if array.shape[1:] == (1,) else array
    codes = pd.factorize(as_vector(array, "The labels"))[0]
    if len(missing := np.flatnonzero(codes < 0)):
        raise InvalidValueError(
            f"The label in row {missing[0]} is missing. Leave that item out, or give it a class."
        )
    return codes


def by_class(codes: Array, key: int) -> Array:
    """Positions grouped by class, with the classes and their members in random order."""
    members = draws.permutation(word(key, 0), len(codes))
    class_ranks = draws.permutation(word(key, 1), int(codes.max(initial=-1)) + 1)
    return members[np.argsort(class_ranks[codes[members]], kind="stable")]


def split_evenly(items: Array, count: int, key: int) -> tuple[Array, Array]:
    """`count` evenly spaced items from a random start, and the rest.

    Any stretch of `items` gives its share, rounded up or down.
    """
    if not count:
        return items[:0], items
    chosen = (np.arange(count) * len(items) + draws.integers(key, 1, len(items))) // count
    return items[chosen], np.delete(items, chosen)


def shuffled(items: Array, key: int) -> Array:
    return items[draws.permutation(key, len(items))]
