"""Our graph as PyG's `Data` or `HeteroData`: whole, or the rows of one batch."""

import copy
import warnings
from collections.abc import Hashable
from typing import Any

import numpy as np
import torch

from ....core.devices import Array
from ....core.errors import InvalidTypeError, InvalidValueError
from ....core.ids import as_array, is_tensor
from ....core.schema import DEFAULT_EDGE_TYPE, DEFAULT_NODE_TYPE
from ....core.times import lost_in, read_times
from ....graphs.features.sets import FeatureSet
from ....graphs.features.tensors import moved, numbers_as_tensor
from ....graphs.graph import Graph, data_of
from ....sampling.edge_values import time_features
from .outlines import Outlined

_PLAIN = ((DEFAULT_NODE_TYPE, DEFAULT_EDGE_TYPE, DEFAULT_NODE_TYPE),)
_TAKEN = {"edge_index", "num_nodes", "num_edges"}


class GraphSource(Outlined):
    """Nothing is copied but a batch's own rows."""

    def __init__(self, g: Graph, typed: bool | None = None) -> None:
        schema = data_of(g).schema
        is_plain = schema.is_homogeneous and schema.triples == _PLAIN
        super().__init__(g, g, not is_plain if typed is None else typed)

    def complete(self, batch: Any, out: Any) -> None:
        sides = zip(self._feature_sets(), self.stores_of(batch), self.ids_of(out), strict=True)
        for features, stores, ids_by_type in sides:
            for t, ids in enumerate(ids_by_type) if features.features else ():
                for name in () if ids is None else features.names(t):
                    # As with a `Data`, the loader's own fields win, but for these two.
                    key = self._attribute(features, name)
                    if key in ("n_id", "e_id") or key not in stores[t]:
                        rows = features.features[name].load(t, as_array(ids))
                        stores[t][key] = _for_pyg(rows, features)

    def whole(self) -> Any:
        """Return all of the graph. Tensors are shared."""
        import pandas as pd

        data = copy.copy(self.template())
        nodes, edges = self.stores_of(data)
        for triple, store in zip(data_of(self.graph).schema.triples, edges, strict=True):
            store.edge_index = self.graph.edge_index(triple)
        for features, stores in zip(self._feature_sets(), (nodes, edges), strict=True):
            for t, store in enumerate(stores):
                for name in features.names(t):
                    values = features.read(name, t)
                    if not (isinstance(values, np.memmap) and values.dtype.kind in "biuf"):
                        values = _for_pyg(values, features)
                    if not isinstance(values, torch.Tensor | np.memmap):
                        # PyG's loaders fail on a list or an array of text, but pass this on.
                        rows = values if values.ndim == 1 else list(values)
                        values = pd.Index(rows, dtype=object, tupleize_cols=False)
                    store[self._attribute(features, name)] = values
        if not self.typed and self.graph.num_nodes() == self.graph.num_edges() > 0:
            self._warn_of_guesses()
        return data

    def _feature_sets(self) -> tuple[FeatureSet, FeatureSet]:
        graph = data_of(self.graph)
        return graph.node_features, graph.edge_features

    def _attribute(self, features: FeatureSet, name: Hashable) -> str:
        """A `Data` has one set of names, so an edge feature that nodes have too gets "edge_"."""
        key, is_taken = str(name), name in _TAKEN
        sets = self._feature_sets()
        if not self.typed and features is sets[1] and sets[0].has(name, 0):
            key = f"edge_{name}"
            is_taken = key in _TAKEN or any(one.has(key, 0) for one in sets)
        if is_taken:
            raise InvalidValueError(
                f"The {features.noun} feature {name!r} would be PyG's {key!r}, which is taken. "
                "Rename that feature."
            )
        return key

    def _warn_of_guesses(self) -> None:
        for features in self._feature_sets():
            for name in features.names(0):
                if ("edge" in self._attribute(features, name)) != (features.noun == "edge"):
                    warnings.warn(
                        f"With as many nodes as edges, PyG will misread the {features.noun} "
                        f"feature {name!r}. Put 'edge' in the names of edge features alone, or "
                        "give our loaders the graph itself.",
                        stacklevel=5,
                    )


def to_pyg(g: Graph) -> Any:
    return GraphSource(g).whole()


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
    return torch.from_numpy(_as_numbers(times).copy())


def _holds_numbers(g: Graph, name: Hashable) -> bool:
    features = time_features(data_of(g), name)[0]
    having = [t for t in range(len(features.offsets) - 1) if features.has(name, t)]
    rows = features.features[name].load(max(having, key=features.size), np.empty(0, np.int64))
    return is_tensor(rows) or rows.dtype.kind in "iuf"


def _for_pyg(values: Any, features: FeatureSet) -> Any:
    """Return numbers and times as a tensor on the graph's device, and text as it is."""
    if not is_tensor(values) and values.dtype.kind in "biufcmM" and values.dtype.char not in "gG":
        values = numbers_as_tensor(_as_numbers(values))
    return moved(values, features.device)


def _as_numbers(values: Array) -> Array:
    """Datetimes become nanoseconds since 1970, and spans of time nanoseconds."""
    if values.dtype.kind not in "mM":
        return values
    nanoseconds = np.dtype(f"{values.dtype.kind}8[ns]")
    if len(lost := lost_in(values, nanoseconds)):
        raise InvalidValueError(
            f"PyG gets times as 64-bit nanoseconds, which cannot hold {lost[0]}. "
            "Use a nearer time, or numbers."
        )
    return values.astype(nanoseconds, copy=False).view(np.int64)
