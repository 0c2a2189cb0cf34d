"""Check seeds on the GPU where they lie, and read back two numbers."""

from collections.abc import Mapping

import numpy as np

from cugraph_sampling_kernels.cuda import seeds as kernel
from cugraph_sampling_kernels.cuda.hashing import count_slots

from ....core.devices import Array, device_of
from ....core.grouping import offsets_of
from ....core.ids import as_array
from ...batch import Nodes
from ...snapshot import Snapshot
from .workspace import Workspace


def check(graph: Snapshot, values: Mapping[int, Array]) -> tuple[Nodes, bool] | None:
    """Return a flat copy of GPU arrays by node type, and whether any node repeats.

    The result is None unless all are integers in range, so that the host can say what is wrong.
    """
    device, xp = graph.device, graph.device.xp
    parts = {node_type: as_array(values[node_type]) for node_type in sorted(values)}
    if any(
        x.ndim != 1 or x.dtype.kind not in "iu" or device_of(x) != device for x in parts.values()
    ):
        return None
    sizes = np.zeros(len(graph.schema.node_types), np.int64)
    sizes[list(parts)] = [len(part) for part in parts.values()]
    offsets = offsets_of(sizes)
    with device.activate():
        ids = xp.concatenate([part.astype(np.int64, copy=False) for part in parts.values()])
        work, firsts = Workspace(device), graph.on_device.nodes
        zeros = work.zeros(2 + count_slots(len(ids)))
        frame = work.frame(kernel.SeedCheck(ids, firsts, keys=zeros[2:], found=zeros[:2]))
        work.launch(kernel.check_seeds, len(ids), frame, work.put(offsets))
        (found,) = work.read(zeros[:2])
    if found[kernel.OUT_OF_RANGE]:
        return None
    return Nodes(ids, offsets), bool(found[kernel.REPEATS])
