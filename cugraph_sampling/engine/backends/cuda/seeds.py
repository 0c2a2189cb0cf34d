"""Check seeds on the GPU where they lie, and read back two numbers."""

from collections.abc import Mapping

import numpy as np

from cugraph_sampling_kernels.cuda import seeds as kernel
from cugraph_sampling_kernels.cuda.frames import Frame

from ....core.devices import Array, device_of, to_host
from ....core.grouping import offsets_of
from ....core.ids import as_array
from ...batch import Nodes
from ...snapshot import Snapshot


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
        zeros = xp.zeros(2 + (2 << len(ids).bit_length()), np.int64)
        firsts = graph.on_device("node offsets", graph.node_offsets)
        frame = Frame(kernel.SeedCheck(ids, firsts, zeros[2:], zeros[:2]), device.put)
        kernel.check_seeds.launch(
            device.stream_pointer(), len(ids), frame, Frame.send([frame], offsets)
        )
        found = to_host(zeros[:2])
    if found[kernel.OUT_OF_RANGE]:
        return None
    return Nodes(ids, offsets), bool(found[kernel.REPEATS])
