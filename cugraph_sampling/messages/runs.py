"""The edges of all types as runs, each one destination's edges of one type."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..core.grouping import offsets_of
from ..graphs.contents import BlockData, Contents
from ..graphs.features.tensors import copied_ids
from .bags import Bags
from .edges import in_order, kept


class TypedRuns(NamedTuple):
    """Runs ordered by type and destination. A type that has no edges is not listed."""

    neighbors: Bags
    rows: Tensor  # each run's destination
    types: list[int]
    run_offsets: list[int]  # where each listed type starts, and where the last one ends
    edge_offsets: list[int]

    def of_types(self, first: int, stop: int) -> Bags:
        """Return the runs of `types[first:stop]`."""
        start, end = self.edge_offsets[first], self.edge_offsets[stop]
        starts = self.neighbors.starts[self.run_offsets[first] : self.run_offsets[stop] + 1]
        return Bags(self.neighbors.members[start:end], starts - start if start else starts)


def runs_of(contents: Contents) -> TypedRuns:
    return kept(contents, "runs", lambda: _sampled_runs(contents) or _grouped_runs(contents))


def group_into_runs(
    sources: Tensor, destinations: Tensor, types: Tensor, rows: int
) -> tuple[TypedRuns, Tensor | None]:
    """Return the runs, and the order that their edges have, unless it is the given one."""
    rows = max(rows, 1)
    keys, order = in_order(types * rows + destinations)
    keys, sizes = keys.unique_consecutive(return_counts=True)
    used, counts = (keys // rows).unique_consecutive(return_counts=True)
    starts, firsts = (torch.cat([x.new_zeros(1), x.cumsum(0)]) for x in (sizes, counts))
    listed = torch.cat([firsts, starts[firsts], used]).tolist()  # a GPU is read once
    n = len(firsts)
    neighbors = Bags(sources if order is None else sources[order], starts)
    return TypedRuns(neighbors, keys % rows, listed[2 * n :], listed[:n], listed[n : 2 * n]), order


def _sampled_runs(contents: Contents) -> TypedRuns | None:
    """A sampled block has its edges in CSR form, so there is nothing to sort."""
    if not isinstance(contents, BlockData) or not contents.picks.is_ordered:
        return None
    picks, types = contents.picks, contents.filled_edge_types()
    as_tensor = copied_ids if contents.device.is_cuda else torch.from_numpy
    offsets, bounds = picks.segments.offsets, np.array([*types, len(picks.offsets) - 1])
    rows, indptr = as_tensor(picks.segments.rows), as_tensor(picks.segments.indptr)
    sizes, has_edges = np.diff(offsets), np.diff(picks.offsets) > 0
    if sizes[~has_edges].any():  # their empty segments would count as those of the type before
        listed = np.flatnonzero(np.append(np.repeat(has_edges, sizes), True))
        listed_here = torch.from_numpy(listed).to(rows.device)
        rows, indptr = rows[listed_here[:-1]], indptr[listed_here]
        offsets = offsets_of(sizes * has_edges)
    neighbors = Bags(as_tensor(picks.stored_neighbors).long(), indptr)
    return TypedRuns(
        neighbors, rows, types, offsets[bounds].tolist(), picks.offsets[bounds].tolist()
    )


def _grouped_runs(contents: Contents) -> TypedRuns:
    sources, destinations = map(copied_ids, contents.all_ends())
    sizes = torch.from_numpy(np.diff(contents.edge_features.offsets)).to(sources.device)
    types = torch.repeat_interleave(sizes, output_size=len(sources))
    rows = int(np.diff(contents.destination_features.offsets).max(initial=0))
    return group_into_runs(sources, destinations, types, rows)[0]
