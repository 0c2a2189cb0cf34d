"""Parquet to columns, which keep their types."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from .errors import FileFormatError
from .roles import Roles, Vocabulary
from .rows import Column, Rows, choose_roles

PARQUET_MAGIC = b"PAR1\x15"  # the mark, and the first byte of any page or footer
_PANDAS_INDEX = "__index_level_"


def read_parquet(path: Path, vocabulary: Vocabulary, stated: Roles | None) -> Rows:
    try:
        with pa.OSFile(str(path)) as source:
            file = pq.ParquetFile(source)
            names = [name for name in file.schema_arrow.names if not name.startswith(_PANDAS_INDEX)]
            roles = choose_roles(str(path), names, stated, vocabulary, named=True)
            wanted = {role: name for role, name in zip(roles, names, strict=True) if role}
            table = file.read(list(wanted.values()))
            columns = {role: _plain(table[name]) for role, name in wanted.items()}
    except (pa.ArrowException, OSError, KeyError) as error:
        raise FileFormatError(
            f"{path} cannot be read as Parquet. Write or copy it again. Arrow says: {error}"
        ) from None
    return Rows({role: Column(role, values, path, None) for role, values in columns.items()})


def _plain(values: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    stands_for_text = values.type in (pa.string_view(), pa.binary(), pa.large_binary())
    if stands_for_text or pa.types.is_decimal(values.type):
        return values.cast(pa.large_string())
    return values
