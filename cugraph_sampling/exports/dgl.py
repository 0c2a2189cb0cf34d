"""Converts a graph or a block to DGL's."""

import importlib
from collections.abc import Sequence
from typing import Any

from ..core.errors import InvalidTypeError, MissingExtraError
from ..core.ids import is_tensor
from ..graphs.contents import BlockData, Contents
from ..graphs.features.sets import FeatureSet, unshared
from .values import exported


def to_dgl(contents: Contents) -> Any:
    try:
        dgl = importlib.import_module("dgl")
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            "to_dgl needs DGL, which is not installed. Install it, or feed a PyG layer with "
            "edge_index(etype)."
        ) from error
    schema, is_block = contents.schema, isinstance(contents, BlockData)
    ntypes = list(map(str, schema.node_types))
    etypes = [tuple(map(str, triple)) for triple in schema.triples]
    edges = {name: contents.tensors_of(t) for t, name in enumerate(etypes)}
    sources, destinations = (
        {name: features.size(t) for t, name in enumerate(ntypes)}
        for features in (contents.source_features, contents.destination_features)
    )
    if is_block:
        result = dgl.create_block(edges, sources, destinations)
        _copy(contents.source_features, result.srcnodes, ntypes)
        _copy(contents.destination_features, result.dstnodes, ntypes)
    else:
        result = dgl.heterograph(edges, sources)
        _copy(contents.source_features, result.nodes, ntypes)
    _copy(contents.edge_features, result.edges, etypes)
    return result


def _copy(features: FeatureSet, view: Any, type_names: Sequence[object]) -> None:
    for t, type_name in enumerate(type_names):
        for name in features.names(t):
            values = exported(unshared(features.read(name, t)), features)
            if not is_tensor(values):
                kind = getattr(values, "dtype", type(values).__name__)
                raise InvalidTypeError(
                    f"DGL holds only tensors, but the {features.noun} feature {name!r} holds "
                    f"{kind}. Convert it to numbers, or delete it from a clone()."
                )
            view[type_name].data[name] = values
