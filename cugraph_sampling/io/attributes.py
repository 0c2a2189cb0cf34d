"""The weight and time columns, as numbers or datetimes."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from ..core.devices import Array
from ..core.errors import listing
from .dates import read_dates
from .errors import FileFormatError
from .numbers import read_numbers, written_with
from .options import FileOptions
from .rows import Column, KeptColumns, is_text
from .spool import Scratch


class Attribute:
    """One role's values over all files, chunk by chunk.

    Text waits for the end of its file, since any row may settle how all of them are read.
    """

    def __init__(self, role: str, options: FileOptions, scratch: Scratch) -> None:
        self._role, self._options, self._scratch = role, options, scratch
        self._values = scratch.spool()
        self._text: KeptColumns | None = None
        self._delimiter: str | None = None
        self._kinds: dict[pa.DataType, None] = {}

    def append(self, column: Column, delimiter: str | None) -> None:
        if is_text(column.values):
            self._text = self._text or KeptColumns(self._scratch.spool())
            self._text.append(column)
            self._delimiter = delimiter
        else:
            self._keep(_stored(column))

    def end_file(self) -> None:
        if self._text:
            for values in _read_text(self._text, self._options, self._delimiter):
                self._keep(values)
            self._text.spool.close()
            self._text = None

    def empty(self) -> Array:
        """No values, of the type that fits all."""
        return self._as_one_kind(pa.chunked_array([], next(iter(self._kinds), pa.int64())))

    def drain(self) -> Iterator[Array]:
        return (self._as_one_kind(table[0]) for table in self._values.drain())

    def _keep(self, values: pa.ChunkedArray) -> None:
        self._kinds[values.type] = None
        self._values.append(pa.table({self._role: values}))

    def _as_one_kind(self, values: pa.ChunkedArray) -> Array:
        schemas = [pa.schema({self._role: kind}) for kind in {values.type, *self._kinds}]
        try:
            common = pa.unify_schemas(schemas, promote_options="permissive")
            return values.cast(common.field(0).type).to_numpy()
        except pa.ArrowException:
            raise FileFormatError(
                f"The files' {self._role} columns hold {listing(sorted(map(str, self._kinds)))}, "
                "which do not fit one type without loss. Write them the same way in every file."
            ) from None


def _read_text(
    chunks: Iterable[Column], options: FileOptions, delimiter: str | None
) -> Iterator[pa.ChunkedArray]:
    first = next(iter(chunks))
    is_number = any(pc.all(written_with(first.values[:1], mark)).as_py() for mark in ".,")
    if first.role == "time" and (options.date_format or not is_number):
        return read_dates(chunks, options.date_format)
    return read_numbers(chunks, options.decimal, delimiter)


def _stored(column: Column) -> pa.ChunkedArray:
    values = column.values
    if column.role == "time" and pa.types.is_timestamp(values.type):
        return values.cast(pa.timestamp(values.type.unit))
    if column.role == "time" and pa.types.is_date(values.type):
        return values.cast(pa.timestamp("us"))
    if pa.types.is_floating(values.type):
        column.refuse(pc.is_inf(values), "is not finite. Correct it, or skip the column.")
    elif not pa.types.is_integer(values.type):
        raise column.error(0, f"is a {values.type}, not a number. Convert or skip the column.")
    return values
