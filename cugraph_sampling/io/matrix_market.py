"""Matrix Market files, read by SciPy. The entry in row i and column j is an edge from i to j."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..engine.errors import TooLargeError
from ..engine.memory import free_host_bytes
from . import parquet
from .errors import FileFormatError
from .lines import Lines
from .roles import EDGES, ENDS, Roles
from .rows import Column, Rows, choose_roles

BANNER = r"(?i)^\s*%%?MatrixMarket\s"
_SIDES = ("row", "column")  # the node types of a matrix that is not square
_BYTES_PER_NODE, _BYTES_PER_ENTRY = 80, 48


def read_matrix_market(path: Path, chunks: Iterator[Lines], stated: Roles | None) -> Iterator[Rows]:
    """The whole matrix is held in memory. Labels count from 1, as in the file."""
    from scipy.io import mminfo, mmread
    from scipy.sparse import coo_array

    content = b"".join("\n".join([*chunk.text.to_pylist(), ""]).encode() for chunk in chunks)
    try:
        height, width, entries, _, field, symmetry = mminfo(io.BytesIO(content))
        _check_size(path, height + width, entries)
        if field == "complex":
            raise ValueError("Complex values cannot be weights.")
        matrix = coo_array(mmread(io.BytesIO(content)))
    except (ValueError, OverflowError) as error:
        raise FileFormatError(
            f"{path} cannot be read as Matrix Market. {str(error).rstrip('.')}. Correct the file."
        ) from None
    del content
    names = [*ENDS] if field == "pattern" else [*ENDS, "weight"]
    roles = choose_roles(str(path), names, stated, EDGES, named=True)
    if set(roles[:2]) != set(ENDS):
        raise FileFormatError(f"The first two columns of {path} are the ends. {EDGES.remedy}")
    fields = [matrix.row.astype(np.int64) + 1, matrix.col.astype(np.int64) + 1, matrix.data]
    table = {role: values for role, values in zip(roles, fields, strict=False) if role}
    declared: dict[str | None, int] = {None: height}
    if height != width:
        declared, zeros = {_SIDES[0]: height, _SIDES[1]: width}, np.zeros(matrix.nnz, np.int8)
        for role, side in zip(roles, _SIDES, strict=False):
            table[f"{role}_type"] = pa.DictionaryArray.from_arrays(zeros, [side])
    for done in range(0, max(matrix.nnz, 1), parquet.CHUNK_ROWS):
        chunk = pa.table(table).slice(done, parquet.CHUNK_ROWS)
        columns = {role: Column(role, chunk[role], path, None, done) for role in table}
        yield Rows(columns, None, declared, symmetric=symmetry != "general")


def _check_size(path: Path, nodes: int, entries: int) -> None:
    if nodes * _BYTES_PER_NODE // 2 + entries * _BYTES_PER_ENTRY > free_host_bytes():
        raise TooLargeError(
            f"{path} states {nodes:,} rows and columns and {entries:,} entries, which would not "
            "fit in memory. Correct its size line, or save the edges as CSV or Parquet."
        )
