"""Features that stay on the host, and that a GPU gathers from there."""

import threading
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...core.devices import Array, Device, is_cupy
from ...core.errors import DeviceError, InvalidValueError
from ...core.ids import is_tensor
from .columns import Column, View
from .tensors import Values, as_bytes, gather_rows, is_plain, to_tensor


class Pins:
    """The pinned values and the caches of one feature, by type. They outlive an assignment."""

    def __init__(self, what: str, device: Device, slots: Mapping[int, int]) -> None:
        self.what, self.device, self.slots = what, device, slots
        self.epoch = 0
        self._lock, self._kept = threading.Lock(), dict[int, tuple[Any, Any, Any]]()

    def rows(self, group: int, values: Values) -> Any:
        """The `MappedRows` of `values`; None if they cannot be pinned."""
        from ...engine import self_check
        from ...engine.backends.cuda.rows import MappedRows

        self_check.require(self.device, "feature rows")

        matrix = as_bytes(values)
        place = matrix.ctypes.data, matrix.shape  # a tensor can be given other memory
        with self._lock:
            kept = self._kept.get(group)
            # Another tensor counts its own writes. An array may be a new view each time.
            if kept is None or kept[1] != place or (is_tensor(values) and kept[0] is not values):
                kept = self._kept[group] = None, None, None  # free the old cache first
                try:
                    rows = MappedRows(matrix, self.device, self.slots.get(group, 0))
                except DeviceError as error:
                    warnings.warn(f"The CPU will gather the {self.what}. {error}", stacklevel=2)
                    rows = None
                kept = self._kept[group] = values, place, rows
        return kept[2]


class PinnedView(View):
    """All of one type's column. Learnable values, text and the like are gathered as usual."""

    def __init__(self, parent: Column, pins: Pins, group: int) -> None:
        super().__init__(parent, None)
        self.pins, self.group = pins, group

    def read(self, device: Device, for_batch: bool) -> Values:
        return self.parent.read(device, for_batch)

    def load(self, ids: Array | None = None) -> Values:
        origin, links = self.origin()
        values, group = origin.values, self.group
        for_the_gpu = is_cupy(ids) or self.pins.slots.get(group)
        if ids is None or not (len(ids) and for_the_gpu and is_plain(values)):
            return super().load(ids)
        self.check_cacheable()
        if (rows := self.pins.rows(group, values)) is None:
            return super().load(ids)
        for link in links:
            ids = gather_rows(link, ids)
        writes = values._version if is_tensor(values) and not values.is_inference() else 0
        gathered = to_tensor(rows.gather(ids, (self.pins.epoch, writes)))
        dtype = values.dtype if is_tensor(values) else to_tensor(np.empty(0, values.dtype)).dtype
        return gathered.view(-1).view(dtype).view(len(ids), *values.shape[1:])

    def check_cacheable(self) -> None:
        """A cache must learn of every write. A stored array is only ever written as a tensor."""
        origin = self.origin()[0]
        values, assigned = origin.values, origin.is_assigned
        if not self.pins.slots.get(self.group) or not is_plain(values):
            return
        if values.is_inference() if is_tensor(values) else assigned and values.flags.writeable:
            raise InvalidValueError(
                f"gpu_cache cannot see writes to the {self.pins.what}, which is "
                f"{'an inference tensor' if is_tensor(values) else 'a writable NumPy array'}. "
                "Assign an ordinary tensor, such as torch.from_numpy(x), or a read-only array."
            )
