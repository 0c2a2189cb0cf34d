"""`Table`, and graphs of a database's tables. Building one is appending to an empty graph."""

import os
import warnings
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..core.aliases import DeviceLike
from ..core.arguments import one_of
from ..core.devices import HOST, Array, device_named, to_host
from ..core.errors import InvalidTypeError, InvalidValueError, SamplingError, listing, unknown_name
from ..core.schema import Triple, TypeName, checked_type_name, reverse_triple
from ..core.times import read_times
from ..graphs.build.assembly import Blueprint, assemble
from ..graphs.build.columns import Coded, FrameReader, distinct, is_frame
from ..graphs.build.recipes import Recipe
from ..graphs.contents import GraphData
from ..graphs.labels import lists
from ..graphs.labels.keys import joined_keys
from ..graphs.labels.lookup import Labels
from ..io.options import FileOptions, as_paths
from .step import Additions, grown

READING = "delimiter", "decimal", "date_format", "encoding"


class Table:
    """Rows that become the nodes of one type, for `from_tables`.

    `data` is a cuDF, pandas, Polars or Arrow frame, or the path of a text or Parquet file, or a
    list of paths. `key` names the column, or the columns, that tell the rows apart, and `time` the
    one that becomes the feature "time". `links` maps a column, or a tuple of them, to the table
    whose key it holds. The other arguments are `read_edgelist`'s, for text files.
    """

    __slots__ = "data", "date_format", "decimal", "delimiter", "encoding", "key", "links", "time"

    def __init__(
        self,
        data: Any,
        key: Hashable | Sequence[Hashable] | None = None,
        time: Hashable | None = None,
        links: Mapping[Any, Any] | None = None,
        *,
        delimiter: str | None = None,
        decimal: str | None = None,
        date_format: str | None = None,
        encoding: str | None = None,
    ) -> None:
        self.data, self.key, self.time, self.links = data, key, time, links
        self.delimiter, self.decimal = delimiter, decimal
        self.date_format, self.encoding = date_format, encoding
        roles_of(self)  # for its checks

    def __repr__(self) -> str:
        data = f"{len(self.data):,} rows" if is_frame(self.data) else repr(self.data)
        return f"Table({data}, key={self.key!r}, time={self.time!r}, links={self.links!r})"


def roles_of(table: Table) -> dict[str, Any]:
    """Return a table's attributes as they are now, checked, in the form that a store keeps."""
    data, links = table.data, {} if table.links is None else table.links
    if not is_frame(data):
        if not isinstance(data, str | os.PathLike | list):
            raise InvalidTypeError(
                f"A Table takes a cuDF, pandas, Polars or Arrow frame, or a file's path, not a "
                f"{type(data).__name__}. Collect a lazy frame first."
            )
        as_paths(data)
    if not isinstance(links, Mapping):
        raise InvalidTypeError(f"links takes a dict from column to table, not {links!r:.60}.")
    if isinstance(table.time, list | tuple):
        raise InvalidValueError(f"time takes one column, not {table.time!r}. Combine them first.")
    reading = {name: value for name in READING if (value := getattr(table, name)) is not None}
    FileOptions(**reading)
    return {
        "key": [] if table.key is None else _columns(table.key, "key"),
        "time": table.time,
        "links": [
            [_columns(columns, "A link"), checked_type_name(target)]
            for columns, target in links.items()
        ],
        "reading": reading,
    }


def _columns(given: object, what: str) -> list[Hashable]:
    columns = list(given) if isinstance(given, list | tuple) else [given]
    are_names = all(isinstance(name, Hashable) for name in columns)
    if not (columns and are_names) or len(set(columns)) < len(columns):
        raise InvalidValueError(f"{what} has the columns {given!r}. Name one or more, each once.")
    return columns


TIME = "time"


def build_from_tables(
    tables: Mapping[Any, Table], dangling: str, device: DeviceLike | None
) -> GraphData:
    rows = _read_all(tables, {})
    target = next((own.frame.device for own in rows if own.frame.is_cudf), HOST)
    library = "cudf" if target.is_cuda else "pandas"
    empty = Blueprint({}, {}, target if device is None else device_named(device), library=library)
    recipe = Recipe("tables", {"dangling": dangling, "tables": []})
    return _with_rows(assemble(empty), rows, recipe, dangling)


def append_tables(graph: GraphData, tables: object, recipe: Recipe, **options: Any) -> GraphData:
    dangling = options.pop("dangling", recipe.options["dangling"])
    known = dict(recipe.options["tables"])
    if not isinstance(tables, Mapping):
        raise InvalidTypeError(
            f"This graph was built from tables, so append takes a dict by table: {listing(known)}."
        )
    for name in options.keys() - READING:
        raise InvalidTypeError(f"{name}= is not an option for appending to tables.")
    return _with_rows(graph, _read_all(tables, known, options), recipe, dangling)


class _NewRows:
    """The new rows of one table."""

    def __init__(
        self,
        name: TypeName,
        data: Any,
        roles: dict[str, Any],
        reading: Mapping[str, Any],
    ) -> None:
        self.name, self.roles, self.is_text = name, roles, False
        self.reading = {**roles["reading"], **reading}
        self.keys = [
            *roles["key"],
            *(column for columns, _ in roles["links"] for column in columns),
        ]
        if not is_frame(data):
            from ..io.tables import read_tables

            times = [] if roles["time"] is None else [roles["time"]]
            data = read_tables(
                as_paths(data),
                self.keys,
                times,
                roles.get("features", ()),
                **self.reading,
            )
            self.is_text = b"text" in (data.schema.metadata or {})
        self.frame = FrameReader(data)

    def key(self, columns: list[Hashable]) -> Coded:
        with self.frame.device.building():
            return read_key(self.frame, columns)

    def features(self) -> dict[Hashable, Any]:
        time, frame = self.roles["time"], self.frame
        names = [name for name in frame.names if name not in self.keys and name != time]
        if absent := [name for name in self.roles.get("features", ()) if name not in names]:
            raise InvalidValueError(
                f"The new rows lack {listing(absent)}. Add those columns, with nulls if need be."
            )
        self.roles["features"] = names
        with frame.device.building():
            columns = {name: frame.feature(name) for name in names}
            if time is None:
                return columns
            if TIME in columns:
                raise InvalidValueError(
                    f"{time!r} becomes the feature {TIME!r}, which is a column too. Rename that."
                )
            times = frame.feature(time)
        if times.dtype == object and all(isinstance(item, str | None) for item in times):
            from ..io.tables import times_from_text

            times = times_from_text(times, time, self.reading.get("date_format"))
        return columns | {TIME: read_times(times, f"Column {time!r}")}


def _read_all(
    tables: object, known: Mapping[TypeName, Any], reading: Mapping[str, Any] = {}
) -> list[_NewRows]:
    if not isinstance(tables, Mapping) or not (tables or known):
        raise InvalidTypeError(f"Expected a dict from name to Table, not {tables!r:.60}.")
    found = []
    for given, table in tables.items():
        name = checked_type_name(given)
        if name not in known and known and not isinstance(table, Table):
            error = unknown_name("table", name, known)
            raise type(error)(f"{error} Wrap a new one in Table.")
        table = table if isinstance(table, Table) else Table(table)
        roles, old = roles_of(table), known.get(name)
        for role in ("key", "time", "links") if old else ():
            if roles[role] not in (None, []) and roles[role] != old[role]:  # type: ignore[index]
                raise InvalidValueError(
                    f"The table {name!r} was built with another {role}. Leave {role}= out."
                )
        with _naming(name):
            found.append(
                _NewRows(name, table.data, dict(old or roles), {**roles["reading"], **reading})
            )
    return found


def _with_rows(
    graph: GraphData, tables: list[_NewRows], recipe: Recipe, dangling: str
) -> GraphData:
    one_of(dangling, "dangling", ("error", "skip"))
    roles = dict(recipe.options["tables"]) | {rows.name: rows.roles for rows in tables}
    labels = {name: graph.labels_of(t) for t, name in enumerate(graph.schema.node_types)}
    new, firsts, skipped = Additions(), {}, list[str]()
    for rows in tables:
        with _naming(rows.name):
            old = labels.get(rows.name, Labels(range(0)))
            firsts[rows.name], new.node_columns[rows.name] = len(old.values), rows.features()
            labels[rows.name] = new.labels[rows.name] = _with_keys(old, rows)
            new.counts[rows.name] = len(old.values) + len(rows.frame)
    for rows in tables:
        with _naming(rows.name):
            for columns, target in rows.roles["links"]:
                triple = rows.name, "_".join(map(str, columns)), target
                _check_link(triple, columns, roles, new)
                own, found, lost = _follow(rows, columns, labels[target], target, dangling)
                new.add_edges(triple, (own + firsts[rows.name], found), {}, with_reverse=True)
                if lost:
                    skipped.append(f"{lost:,} of {rows.name}.{triple[1]}")
    is_append = bool(recipe.options["tables"])
    recipe = recipe._replace(options={**recipe.options, "tables": list(map(list, roles.items()))})
    result = grown(graph, new, recipe)
    if skipped:
        warnings.warn(
            f"Links that name no row were skipped: {', '.join(skipped)}.",
            stacklevel=5 if is_append else 4,
        )
    return result


def _with_keys(old: Labels, rows: _NewRows) -> Labels:
    if not rows.roles["key"]:
        return old.continued(len(rows.frame))
    key, what = rows.key(rows.roles["key"]), listing(rows.roles["key"])
    codes = to_host(key.codes)
    if len(codes) and codes.min() < 0:
        raise InvalidValueError(
            f"The key {what} has no value in row {codes.argmin()}. Fill or drop that row."
        )
    old, values = old.alike(key.values, rows.is_text)
    first_rows = np.empty(len(values), np.int64)
    first_rows[codes[::-1]] = np.arange(len(codes))[::-1]
    earlier = old.find(values)[codes]
    if (repeats := (first_rows[codes] < np.arange(len(codes))) | (earlier >= 0)).any():
        row = int(repeats.argmax())
        other = (
            f"the graph's row {earlier[row]}"
            if earlier[row] >= 0
            else f"row {first_rows[codes[row]]}"
        )
        raise InvalidValueError(
            f"The key {lists.item(values, codes[row])!r} of row {row} is that of {other} too. "
            f"Drop one of them, or make {what} part of a key of several columns."
        )
    return old.extended(lists.take(values, codes))


def _check_link(
    triple: Triple, columns: list[Hashable], roles: Mapping[TypeName, Any], new: Additions
) -> None:
    if (target := triple[2]) not in roles:
        raise unknown_name("table", target, roles)
    if len(columns) != max(len(roles[target]["key"]), 1):
        raise InvalidValueError(
            f"The link {listing(columns)} does not fit the key of {target!r}, which is "
            f"{listing(roles[target]['key'])}. Give a column for each, in that order."
        )
    if {triple, reverse_triple(triple)} & new.edges.keys():
        raise InvalidValueError(
            f"Two links give the edge type {triple!r} or its reverse. Rename a column."
        )


def _follow(
    rows: _NewRows, columns: list[Hashable], keys: Labels, target: TypeName, dangling: str
) -> tuple[Array, Array, int]:
    """Return the rows whose link names a row, those rows, and the number of dangling links."""
    link, device = rows.key(columns), rows.frame.device
    found, is_null = keys.find_any(link.values), -2
    if rows.is_text and lists.is_text(link.values):
        from ..io.tables import spells_null

        found[(found < 0) & spells_null(link.values)] = is_null
    with device.building():
        by_row = device.put(np.append(found, is_null))[link.codes]
        own, lost = device.xp.flatnonzero(by_row >= 0), int((by_row == -1).sum())
        if lost and dangling == "error":
            row = int((by_row == -1).argmax())
            value = lists.item(link.values, int(link.codes[row]))
            raise InvalidValueError(
                f"Row {row} has {value!r} in {listing(columns)}, "
                f"which is no key of {target!r}; {lost:,} rows are like it. Add the missing rows, "
                'or pass dangling="skip".'
            )
        return own, by_row[own], lost


@contextmanager
def _naming(table: TypeName) -> Iterator[None]:
    """Say in an error which table it is about."""
    try:
        yield
    except SamplingError as error:
        error.args = (f"Table {table!r}: {error}",)
        raise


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
