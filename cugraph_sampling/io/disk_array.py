"""An array in a stretch of a scratch file. Unlike a memory map, it keeps no pages resident."""

import math
import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.devices import Array


@dataclass(frozen=True)
class DiskArray:
    """Rows are read and written by slices without a step."""

    descriptor: int
    start: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def nbytes(self) -> int:
        return self.dtype.itemsize * math.prod(self.shape)

    def view(self, rows: slice) -> "DiskArray":
        """Those rows, without reading them."""
        first, stop, _ = rows.indices(len(self))
        row_bytes = self.dtype.itemsize * math.prod(self.shape[1:])
        shape = stop - first, *self.shape[1:]
        return replace(self, start=self.start + first * row_bytes, shape=shape)

    def __getitem__(self, rows: slice) -> Array:
        part = self.view(rows)
        data = os.pread(self.descriptor, part.nbytes, part.start)
        return np.ndarray(part.shape, self.dtype, data)

    def __setitem__(self, rows: slice, values: Array) -> None:
        data = np.ascontiguousarray(values, self.dtype).reshape(-1).view(np.uint8)
        at = self.view(rows).start
        while len(data):  # a disk that fills up takes a part, and refuses the rest
            written = os.pwrite(self.descriptor, data.data, at)
            data, at = data[written:], at + written
