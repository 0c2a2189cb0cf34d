"""`append`: more of what a graph was built from."""

import os
from collections.abc import Mapping
from typing import Any

from ..core.devices import device_of
from ..core.errors import InvalidTypeError, InvalidValueError, unknown_name
from ..core.schema import DEFAULT_EDGE_TYPE, Triple
from ..graphs.build.assembly import with_reverses
from ..graphs.build.columns import is_frame
from ..graphs.contents import GraphData
from ..graphs.graph import Graph
from .positions import given_arrays
from .step import Additions, growing_data, grown
from .tables import append_tables


def append(g: Graph, data: Any, nodes: Any = None, **options: Any) -> Graph:
    graph, new = growing_data(g), Additions()
    recipe = dict(graph.snapshot.naming.recipe or _guessed_recipe(graph, data))
    if recipe["kind"] in ("tables", "arrays") and nodes is not None:
        raise InvalidValueError(
            "nodes= is for graphs of edge lists. Use add_nodes, or append rows to a table."
        )
    if recipe["kind"] == "tables":
        return append_tables(graph, data, recipe, **options)
    if recipe["kind"] == "arrays":
        _require_known(options, ())
        found = given_arrays(graph, data, new)
    else:
        from . import edge_lists  # it imports Arrow and pandas

        from_files = recipe["kind"] == "files"
        _require_known(
            options,
            edge_lists.FILE_OPTIONS
            if from_files
            else edge_lists.FRAME_OPTIONS + edge_lists.TEXT_OPTIONS,
        )
        if isinstance(data, Mapping):
            raise InvalidTypeError(
                "This graph was built from an edge list, so append takes a frame or files."
            )
        found = edge_lists.given_rows(graph, data, nodes, recipe | options, new)
    _add_with_reverses(graph, found, recipe, new)
    return Graph(grown(graph, new, recipe))


def _require_known(options: Mapping[str, Any], known: tuple[str, ...]) -> None:
    for name in options.keys() - known:
        raise unknown_name("option for this graph's append", name, known)


def _add_with_reverses(
    graph: GraphData, found: Mapping[Triple, Any], recipe: dict[str, Any], new: Additions
) -> None:
    add_reverse, undirected, xp = recipe["add_reverse"], recipe["undirected"], graph.device.xp
    with_reverses(found, add_reverse, undirected)  # it refuses what cannot be reversed
    for triple, ((u, v), columns) in found.items():
        if (
            add_reverse
            and graph.snapshot.naming.reverse_types.get(triple, triple)[1] == str(triple[1])[4:]
        ):
            raise InvalidValueError(
                f"{triple!r} is a type that add_reverse made. Give its edges the other way round."
            )
        if undirected:
            with graph.device.activate():
                u, v = map(graph.device.put, (u, v))
                u, v = xp.concatenate([u, v]), xp.concatenate([v, u])
                columns = {name: _twice(values) for name, values in columns.items()}
            if len(u) and triple in graph.schema.triples:
                start = graph.snapshot.count_edges(graph.schema.edge_type(triple))
                recipe["mirror_starts"] = [*recipe.get("mirror_starts", ()), [*triple, start]]
        new.add_edges(triple, (u, v), columns, add_reverse)


def _twice(values: Any) -> Any:
    with (device := device_of(values)).activate():
        return device.xp.concatenate([values, values])


def _guessed_recipe(graph: GraphData, data: Any) -> dict[str, Any]:
    """A store of version 1 does not say how it was built, but its reversed edges show."""
    is_path = isinstance(data[0] if isinstance(data, list) and data else data, str | os.PathLike)
    kind = "files" if is_path else "frame" if is_frame(data) else "arrays"
    with graph.device.activate():
        halves = [
            [graph.device.xp.array_split(ids, 2) for ids in graph.ends_of(t)]
            for t in graph.filled_edge_types()
        ]
        mirrored = [
            len(u) == len(back) and bool(((u == back) & (v == forth)).all())
            for (u, forth), (v, back) in halves
        ]
    add_reverse = bool(graph.snapshot.naming.reverse_types)
    is_within = all(u == v for u, _, v in graph.schema.triples)
    undirected = is_within and not add_reverse and bool(mirrored) and all(mirrored)
    columns = {"source": "source", "destination": "destination"} if kind == "frame" else {}
    if kind == "frame" and set(graph.schema.edge_names) - {
        DEFAULT_EDGE_TYPE,
        f"rev_{DEFAULT_EDGE_TYPE}",
    }:
        columns["edge_type"] = "type"
    return {"kind": kind, "add_reverse": add_reverse, "undirected": undirected, **columns}
