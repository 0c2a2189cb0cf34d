"""Our graph as the input of PyG's loaders."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import torch

from ....api.graph import Graph, data_of
from ....core.errors import InvalidTypeError
from ....core.ids import as_array, is_tensor
from ....core.times import read_times
from ....exports.pyg import as_numbers, attribute_name, for_pyg, is_typed
from ....sampling.edge_values import time_features
from .outlines import Outlined


class GraphSource(Outlined):
    """Nothing is copied but a batch's own rows."""

    def __init__(self, g: Graph, typed: bool | None = None) -> None:
        super().__init__(g, g, is_typed(data_of(g).schema) if typed is None else typed)

    def complete(self, batch: Any, out: Any) -> None:
        graph = data_of(self.graph)
        sets = graph.node_features, graph.edge_features
        sides = zip(sets, self.stores_of(batch), self.ids_of(out), strict=True)
        for features, stores, ids_by_type in sides:
            for t, ids in enumerate(ids_by_type) if features.features else ():
                for name in () if ids is None else features.names(t):
                    # As with a `Data`, the loader's own fields win, but for these two.
                    key = attribute_name(graph, self.typed, features, name)
                    if key in ("n_id", "e_id") or key not in stores[t]:
                        rows = features.features[name].load(t, as_array(ids))
                        stores[t][key] = for_pyg(rows, features)


def as_pyg_times(given: Any, what: str, g: Graph | None, name: Any) -> Any:
    """Return seeds' times as a tensor. `name` is the time feature of `g`."""
    if given is None or is_tensor(given):
        return given
    times = read_times(given, what)
    if times.dtype.kind == "M" and g is not None and _holds_numbers(g, name):
        raise InvalidTypeError(
            f"{what} holds datetimes, but the graph's {name!r} holds numbers. Give both as "
            "numbers, or both as datetimes."
        )
    return torch.from_numpy(as_numbers(times).copy())


def _holds_numbers(g: Graph, name: Hashable) -> bool:
    features = time_features(data_of(g), name)[0]
    having = [t for t in range(len(features.offsets) - 1) if features.has(name, t)]
    rows = features.features[name].load(max(having, key=features.size), np.empty(0, np.int64))
    return is_tensor(rows) or rows.dtype.kind in "iuf"
