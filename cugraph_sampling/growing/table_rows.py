"""`Table`, and how its rows are read: their keys, links, times and features."""

import os
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..core.devices import Array, to_host
from ..core.errors import InvalidTypeError, InvalidValueError, SamplingError, listing
from ..core.schema import TypeName, checked_type_name
from ..core.times import read_times
from ..graphs.build.columns import Coded, FrameReader, distinct, is_frame
from ..graphs.build.recipes import ColumnType, settled
from ..graphs.labels import lists
from ..graphs.labels.keys import joined_keys
from ..io.options import FileOptions, as_paths

TIME = "time"
READING = "names", "header", "delimiter", "comments", "decimal", "date_format", "encoding"

Names = Hashable | Sequence[Hashable]
Roles = dict[str, Any]  # what a table's columns are for, in the form that a store keeps


class Table:
    """Rows that become the nodes of one type, for `from_tables`.

    `data` is a cuDF, pandas, Polars or Arrow frame, or the path of a CSV or Parquet file, or a
    list of paths. `key` names the column, or the columns, that tell the rows apart. `links` maps a
    column, or a tuple of them, to the table whose key it holds. `time` names the column that
    becomes the feature "time"; with `time_from`, a row has the time of the row that this link
    names. `features` are the columns to keep, by default all others.

    The rest is for CSV files. `names` are the columns of a file without a header, and `text` those
    that stay text whatever they look like. The other arguments are `read_edgelist`'s.
    """

    __slots__ = "data", "features", "key", "links", "text", "time", "time_from", *READING

    def __init__(
        self,
        data: Any,
        key: Names | None = None,
        time: Hashable | None = None,
        links: Mapping[Any, Any] | None = None,
        *,
        time_from: Names | None = None,
        features: Names | None = None,
        names: Sequence[str] | None = None,
        text: Names | None = None,
        header: bool | None = None,
        delimiter: str | None = None,
        comments: bool | None = None,
        decimal: str | None = None,
        date_format: str | None = None,
        encoding: str | None = None,
    ) -> None:
        self.data, self.key, self.time, self.links = data, key, time, links
        self.time_from, self.features, self.names, self.text = time_from, features, names, text
        self.header, self.delimiter, self.comments = header, delimiter, comments
        self.decimal, self.date_format, self.encoding = decimal, date_format, encoding
        roles_of(self)  # for its checks

    def __repr__(self) -> str:
        data = f"{len(self.data):,} rows" if is_frame(self.data) else repr(self.data)
        time = f"time={self.time!r}" if self.time_from is None else f"time_from={self.time_from!r}"
        return f"Table({data}, key={self.key!r}, {time}, links={self.links!r})"


def roles_of(table: Table) -> Roles:
    """Return a table's attributes as they are now, checked."""
    data, links = table.data, {} if table.links is None else table.links
    if not is_frame(data):
        if not isinstance(data, str | os.PathLike | list):
            raise InvalidTypeError(
                f"A Table takes a cuDF, pandas, Polars or Arrow frame, or a file's path, not a "
                f"{type(data).__name__}. Collect a lazy frame first."
            )
        as_paths(data)
    elif table.names is not None or table.text is not None:
        raise InvalidValueError("names= and text= are for files. Change the frame itself.")
    if not isinstance(links, Mapping):
        raise InvalidTypeError(f"links takes a dict from column to table, not {links!r:.60}.")
    if isinstance(table.time, list | tuple):
        raise InvalidValueError(f"time takes one column, not {table.time!r}. Combine them first.")
    if table.time is not None and table.time_from is not None:
        raise InvalidValueError("time= and time_from= each date the rows. Give one of them.")
    reading = {name: value for name in READING if (value := getattr(table, name)) is not None}
    FileOptions(**{name: value for name, value in reading.items() if name != "names"})
    if table.names is not None:
        reading["names"] = list(map(str, _columns(table.names, "names")))
    has_none = isinstance(table.features, list | tuple) and not table.features
    return {
        "key": _optional_columns(table.key, "key") or [],
        "time": table.time,
        "time_from": _optional_columns(table.time_from, "time_from"),
        "links": [
            [_columns(columns, "A link"), checked_type_name(target)]
            for columns, target in links.items()
        ],
        "only": [] if has_none else _optional_columns(table.features, "features"),
        "text": _optional_columns(table.text, "text"),
        "reading": reading,
    }


def _optional_columns(given: object, what: str) -> list[Hashable] | None:
    return None if given is None else _columns(given, what)


def _columns(given: object, what: str) -> list[Hashable]:
    columns = list(given) if isinstance(given, list | tuple) else [given]
    are_names = all(isinstance(name, Hashable) for name in columns)
    if not (columns and are_names) or len(set(columns)) < len(columns):
        raise InvalidValueError(f"{what} has the columns {given!r}. Name one or more, each once.")
    return columns


class NewRows:
    """The new rows of one table. Reading them notes in `roles` what they settle."""

    def __init__(self, name: TypeName, data: Any, roles: Roles, reading: Mapping[str, Any]) -> None:
        self.name, self.roles, self.is_text = name, roles, False
        self._reading = {**roles["reading"], **reading}
        self._keys = [*roles["key"], *(name for link, _ in roles["links"] for name in link)]
        self._types: dict[Hashable, ColumnType] = dict(roles.get("types", ()))
        self._is_file = not is_frame(data)
        if self._is_file:
            data = self._read_files(as_paths(data))
        self.frame = FrameReader(data)
        with self.frame.device.building():
            self.features = self._features()
        roles["types"] = [[column, kind] for column, kind in self._types.items() if kind]

    def _read_files(self, paths: list[Path]) -> Any:
        from ..io.tables import read_tables

        roles, as_text = self.roles, self.roles.get("text") or []
        self._types |= {name: {"kind": "text"} for name in as_text}
        table = read_tables(
            paths,
            self._keys,
            [*(roles.get("only") or ()), *as_text],
            roles.get("features", ()),
            time=roles["time"],
            keeps_others=roles.get("only") is None,
            types=self._types,
            **self._reading,
        )
        self.is_text = b"text" in (table.schema.metadata or {})
        return table

    def _spelled(self, name: Hashable) -> Hashable:
        """A file's columns have text for names, where an earlier frame's may have had numbers."""
        return str(name) if self._is_file else name

    def key(self, columns: Sequence[Hashable]) -> Coded:
        """Several columns become one text label each. A row has none if any part is null."""
        frame, xp = self.frame, self.frame.device.xp
        with frame.device.building():
            parts = [frame.optional_labels(self._spelled(name)) for name in columns]
            if len(parts) == 1:
                return parts[0]
            whole = xp.flatnonzero(sum(part.codes < 0 for part in parts) == 0)
            codes, members = xp.zeros(len(whole), np.int64), list[Array]()
            for part in parts:
                size = max(len(part.values), 1)
                codes, pairs = distinct(codes.astype(np.int64) * size + part.codes[whole], xp)
                members = [*(earlier[pairs // size] for earlier in members), to_host(pairs % size)]
            by_row = xp.full(len(frame), -1, np.int64)
            by_row[whole] = codes
        labels = [lists.take(part.values, own) for part, own in zip(parts, members, strict=True)]
        return Coded(by_row, joined_keys(labels))

    def _features(self) -> dict[Hashable, Array]:
        roles, time = self.roles, self.roles["time"]
        earlier = {self._spelled(name): name for name in roles.get("features", ())}
        names = roles.get("only")
        if names is None:
            taken = list(map(self._spelled, [*self._keys, *([] if time is None else [time])]))
            names = [earlier.get(name, name) for name in self.frame.names if name not in taken]
        if absent := [name for name in earlier.values() if name not in names]:
            raise InvalidValueError(
                f"The new rows lack {listing(absent)}. Add those columns, with nulls if need be."
            )
        roles["features"] = names
        if TIME in names and "time_as" not in roles:  # only a declared time may date the rows
            roles["time_as"] = f"{TIME}_"
            while roles["time_as"] in names:
                roles["time_as"] += "_"
        elif roles.get("time_as", TIME) != TIME and roles["time_as"] in names:
            raise InvalidValueError(
                f"The column {TIME!r} is kept as {roles['time_as']!r}, which is now a column too. "
                "Rename that."
            )
        features = {}
        for name in names:
            try:
                features[roles["time_as"] if name == TIME else name] = self._values(name)
            except SamplingError as error:
                error.args = (f"{error} To leave the column out, name the others in features=.",)
                raise
        return features if time is None else features | {TIME: self._times(time)}

    def _values(self, name: Hashable) -> Array:
        values = self.frame.feature(self._spelled(name))
        known = self._types.get(name, {})
        if values.dtype.kind == "M" and not self._is_file and not np.isnat(values).all():
            found: ColumnType = {"kind": "time", "zoned": self.frame.has_zone(name)}
            self._types[name] = settled(known, found, name)
        elif values.dtype == object and not known and any(isinstance(x, str) for x in values.flat):
            self._types[name] = {} if name == self.roles["time"] else {"kind": "text"}
        return values

    def _times(self, name: Hashable) -> Array:
        times = self._values(name)
        if times.dtype == object and all(isinstance(item, str | None) for item in times):
            import pyarrow as pa

            from ..io.cells import CellReader
            from ..io.chunks import Column

            text = pa.chunked_array([pa.array(times, pa.large_string())])
            column = Column(TIME, text, Path(f"Column {name!r}"), None, -1)
            options = FileOptions(date_format=self._reading.get("date_format"))
            parsed, self._types[name] = CellReader(options).time(column, self._types.get(name, {}))
            times = np.array(parsed)
        return read_times(times, f"Column {name!r}")
