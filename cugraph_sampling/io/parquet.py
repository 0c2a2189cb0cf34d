"""Reads Parquet as columns, which keep their types."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ..core.threads import get_num_threads
from .chunks import TEXT, Chunk, Column
from .conventions.sniffing import SAMPLED_LINES
from .errors import FileFormatError
from .roles import TYPES, HeaderNames, Stated, Top

PARQUET_MAGIC = b"PAR1\x15"  # the mark, and the first byte of any page or footer
CHUNK_ROWS = 1 << 19
_BUFFER_BYTES = 1 << 20  # without one, Arrow holds a whole row group
_PANDAS_INDEX = "__index_level_"


def read_parquet(path: Path, headers: HeaderNames, stated: Stated) -> Iterator[Chunk]:
    """Yield at least one chunk. An edge list's types, if text, stay coded as in the file."""
    try:
        with pa.OSFile(os.fsencode(path)) as source:
            file = pq.ParquetFile(source)
            schema = file.schema_arrow
            names = [name for name in schema.names if not name.startswith(_PANDAS_INDEX)]
            layout = headers.layout(
                Top(path, names, read_column=partial(_sample, file, names)), stated
            )
            wanted = {role: name for role, name in zip(layout.roles, names, strict=True) if role}
            coded = [
                name
                for role, name in wanted.items()
                if headers.of_edges and role in TYPES and _holds_text(schema.field(name).type)
            ]
            file = pq.ParquetFile(
                source,
                metadata=file.metadata,
                read_dictionary=coded,
                buffer_size=_BUFFER_BYTES,
                pre_buffer=False,
            )
            done = 0
            for table in _tables(file, list(wanted.values())):
                values = {n: table[n] if n in coded else plain(table[n]) for n in wanted.values()}
                columns = {r: Column(r, values[n], path, None, done) for r, n in wanted.items()}
                yield Chunk(columns, layout)
                done += len(table)
    except (pa.ArrowException, OSError, KeyError) as error:
        raise FileFormatError(
            f"{path} cannot be read as Parquet. Write or copy it again. Arrow says: {error}"
        ) from None


def _sample(file: pq.ParquetFile, names: list[str], index: int) -> list[str]:
    batch = next(file.iter_batches(SAMPLED_LINES, columns=[names[index]]), None)
    return [] if batch is None else as_cells(batch[0])


def as_cells(values: pa.Array) -> list[str]:
    """Return a column's first values as a text file would have them."""
    return ["" if value is None else str(value) for value in values[:SAMPLED_LINES].to_pylist()]


def _tables(file: pq.ParquetFile, names: list[str]) -> Iterator[pa.Table]:
    if not file.metadata.num_rows:
        yield file.read(names)
        return
    for batch in file.iter_batches(CHUNK_ROWS, columns=names, use_threads=get_num_threads() > 1):
        yield pa.table(batch)


def _holds_text(kind: pa.DataType) -> bool:
    return (kind.value_type if pa.types.is_dictionary(kind) else kind) in TEXT


def plain(values: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    stands_for_text = values.type in (pa.string_view(), pa.binary(), pa.large_binary())
    if stands_for_text or pa.types.is_decimal(values.type):
        return values.cast(pa.large_string())
    return values
