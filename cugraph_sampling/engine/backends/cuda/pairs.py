"""Find the edges of pairs of nodes on the GPU where they lie."""

import contextlib
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from cugraph_sampling_kernels.cuda import pairs as kernel
from cugraph_sampling_kernels.cuda.hashing import count_slots

from ....core.devices import Array
from ....core.grouping import offsets_of
from ...batch import Pairs
from ...snapshot import Snapshot
from ...tables import PairIndex, Searches
from .backend import CudaBackend


@contextlib.contextmanager
def finding_on_gpu(
    graph: Snapshot, index: PairIndex, searches: Searches, asked: Sequence[Pairs]
) -> Iterator[Callable[[], Array]]:
    """Do `finding_edges`."""
    is_used = sum(np.diff(pairs.offsets) for pairs in asked) > 0
    width = int(np.diff(searches.indptr)[is_used].max(initial=0))
    first_slots = offsets_of([width * len(pairs.sources) for pairs in asked]).tolist()
    if not (slots := first_slots[-1]):
        yield lambda: np.empty(0, np.int64)
        return
    with CudaBackend(graph).active(job=(finding_on_gpu, slots.bit_length())) as backend:
        work = backend.work
        job = kernel.Finding(
            keys=index.keys,
            edges=index.edges,
            first_keys=index.first_keys,
            widths=index.widths,
            indptr=work.put(searches.indptr),
            types=work.put(searches.types),
            turned=work.put(searches.turned),
            targets=work.put(searches.targets),
            edge_offsets=graph.on_device.edges,
            width=width,
            seen=work.zeros(count_slots(slots)),
            ends=work.zeros(slots),
            stops=work.empty(slots),
            shifts=work.empty(slots),
        )
        frame, summing = work.frame(job), work.plan_scan(job.ends)
        parts = []
        for pairs, first_slot in zip(asked, first_slots[:-1], strict=True):
            u, v = (work.xp.ascontiguousarray(end) for end in (pairs.sources, pairs.destinations))
            parts.append(work.frame(kernel.Asked(u, v, work.put(pairs.offsets), first_slot)))
        for pairs, part in zip(asked, parts, strict=True):
            work.launch(kernel.find_ranges, width * len(pairs.sources), frame, part)
        work.scan(summing)
        total = work.read_later(job.ends[-1:])

        def found() -> Array:
            (edges,) = work.results(total())
            work.launch(kernel.list_edges, len(edges), frame, edges)
            return edges

        yield found
