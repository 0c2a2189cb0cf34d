"""Saves and loads a whole graph."""

import contextlib
import json
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...core.errors import StoreError
from ...engine.snapshot import Naming
from ...graphs.build.recipes import Recipe
from ...graphs.contents import GraphData
from ...planning.options import Need
from ..options import PathName
from .arrays import ArrayReader, ArrayWriter, Record
from .features import read_features, write_features
from .labels import read_labels, write_labels
from .manifest import GRAPH, read_store, write_store
from .mirrors import describe_mirrors, with_found_mirrors, with_mirrors
from .prepared import needs_to_save, read_prepared, write_prepared
from .snapshot import read_snapshot, read_types, write_snapshot


def save(graph: GraphData, path: PathName, needs: Sequence[Need] | None = None) -> None:
    write_store(path, GRAPH, partial(write_graph, graph, asked=needs))


def rewrite(path: PathName, change: Callable[[GraphData], GraphData]) -> None:
    """Replace a store by what `change` makes of its graph. No other writer comes between."""
    if read_store(path, GRAPH, False, lambda manifest, _: manifest.get("graph_labels")):
        raise StoreError(
            f"{path} also holds the labels of save_graphs. Change it with load_graphs."
        )
    write_store(path, GRAPH, lambda arrays: write_graph(change(open_store(path)), arrays))


def write_graph(
    graph: GraphData, arrays: ArrayWriter, asked: Sequence[Need] | None = None
) -> Record:
    needs = needs_to_save(graph, asked)
    return {  # these come first, since a feature or a sampler's name for one may be refused
        "prepared": None if needs is None else write_prepared(graph, needs, arrays),
        "node_features": write_features(graph.node_features, arrays, "ndata"),
        "edge_features": write_features(graph.edge_features, arrays, "edata"),
        **write_snapshot(graph.snapshot, arrays),
        "labels": write_labels(graph.labels, arrays, indexed=needs is not None),
        "reverse_types": reverse_types(graph),
        "mirrors": describe_mirrors(graph.edge_features),
        "recipe": _storable(graph.snapshot.naming.recipe),
    }


def open_store(path: PathName, verify: bool = False) -> GraphData:
    def only_graph(manifest: Record, arrays: ArrayReader) -> GraphData:
        if more := manifest.get("more_graphs"):
            raise StoreError(f"{path} holds {len(more) + 1:,} graphs. Open it with load_graphs.")
        return read_graph(manifest, arrays)

    return read_store(path, GRAPH, verify, only_graph)


def reverse_types(graph: GraphData) -> list[list[int]]:
    return [
        list(map(graph.schema.edge_type, pair))
        for pair in graph.snapshot.naming.reverse_types.items()
    ]


def read_graph(manifest: Record, arrays: ArrayReader) -> GraphData:
    schema, node_offsets, edge_offsets = layout = read_types(manifest, arrays)
    pairs = {schema.triples[one]: schema.triples[other] for one, other in manifest["reverse_types"]}
    labels = read_labels(manifest["labels"], arrays, node_offsets)
    fields = manifest.get("recipe") or {}
    recipe = Recipe(*(fields[name] for name in Recipe._fields)) if fields else None
    snapshot = read_snapshot(manifest, arrays, layout, Naming(labels, pairs, recipe=recipe))
    nodes = read_features(manifest["node_features"], arrays, "node", node_offsets)
    edges = read_features(manifest["edge_features"], arrays, "edge", edge_offsets)
    if "mirrors" in manifest:
        edges = with_mirrors(edges, manifest["mirrors"], arrays)
    else:
        edges = with_found_mirrors(edges, snapshot, fields)
    graph = GraphData(snapshot, nodes, edges)
    if (prepared := manifest.get("prepared")) is not None:
        read_prepared(prepared, arrays, graph)
    return graph


def _storable(recipe: Recipe | None) -> Any:
    if recipe is None:
        return None
    fields = recipe._asdict()
    with contextlib.suppress(TypeError, ValueError):
        if (stored := json.loads(json.dumps(fields, default=np.generic.item))) == fields:
            return stored
    warnings.warn(
        "The store cannot keep the names of the columns that this graph was built from, so it "
        "will not know how to append. Name them by text or integers.",
        stacklevel=7,
    )
    return None
