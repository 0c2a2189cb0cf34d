"""Text in a store: UTF-8 bytes end to end, and where each item starts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...core.devices import Array
from .arrays import ArrayReader, ArrayWriter, Record, damaged


def write_text(arrays: ArrayWriter, name: str, text: Any) -> Record:
    """`text` is an Arrow array of large strings."""
    _, offsets, data = text.buffers()
    starts = np.frombuffer(offsets or bytes(8), np.int64)[text.offset :][: len(text) + 1]
    utf8 = np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]]
    record = {
        "offsets": arrays.write(f"{name}-offsets", starts - starts[0]),
        "utf8": arrays.write(f"{name}-utf8", utf8),
    }
    if text.null_count:
        record["missing"] = arrays.write(f"{name}-missing", np.asarray(text.is_null()))
    return record


@dataclass(frozen=True)
class StoredText:
    offsets: Array
    utf8: Array
    missing: Array | None
    store: Path

    def checked(self) -> Any:
        """An Arrow array over the same memory. Checking reads all of it."""
        import pyarrow as pa

        valid = None if self.missing is None else pa.array(self.missing == 0).buffers()[1]
        buffers = [valid, pa.py_buffer(self.offsets), pa.py_buffer(self.utf8)]
        try:
            text = pa.Array.from_buffers(pa.large_string(), len(self.offsets) - 1, buffers)
            text.validate(full=True)
        except pa.ArrowException:
            raise damaged(self.store, "its text cannot be read") from None
        return text


def read_text(arrays: ArrayReader, record: Record, rows: int) -> StoredText:
    offsets = arrays.read_ids(record["offsets"], rows + 1).astype(np.int64, copy=False)
    missing = arrays.read(record["missing"], rows, "b").ravel() if "missing" in record else None
    return StoredText(offsets, arrays.read(record["utf8"], None, "u"), missing, arrays.store)
