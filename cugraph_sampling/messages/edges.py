"""A graph's or block's edges as tensors, grouped by destination.

`Edges` has one edge type, and `TypedSegments` all of them. A segment is one destination's edges of
one type.
"""

import contextlib
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..core.errors import InvalidTypeError, InvalidValueError
from ..core.grouping import offsets_of
from ..core.sharing import cached_in
from ..graphs.contents import BlockData, Contents, edge_cache_of
from ..graphs.features.sets import FeatureSet
from ..graphs.features.tensors import copied_ids, numbers_as_tensor, torch_device
from .segments import Segments, aligned, count_heads, product


@dataclass(frozen=True, eq=False)
class Edges:
    """The edges of one type. The graph caches these tensors, so users must get only copies."""

    sources: Tensor  # by edge id
    destinations: Tensor
    num_sources: int
    num_destinations: int
    neighbors: Segments  # each destination's sources
    order: Tensor | None  # the edge of each entry of `neighbors`, unless that is its index
    has_prefix: bool  # whether the sources start with the destinations

    def __len__(self) -> int:
        return len(self.sources)

    def incoming(self) -> Segments:
        """Return each destination's edges, in the order of their ids."""
        if self.order is not None:
            return self.neighbors._replace(indices=self.order)
        return self.neighbors._replace(indices=torch.arange(len(self), device=self.sources.device))

    def gather(self, rows: Tensor, operation: str, scales: Tensor | None = None) -> Tensor:
        """Reduce the rows of each destination's sources, each times its edge's `scales`."""
        if scales is None:
            return self.neighbors.reduce(rows, operation)
        if count_heads(rows, scales):
            ordered = scales if self.order is None else scales.index_select(0, self.order)
            return self.neighbors.reduce_scaled(rows, ordered, operation)
        messages = product(*aligned(rows.index_select(0, self.sources), scales))
        return self.incoming().reduce(messages, operation)


@cached_in(edge_cache_of)
def edges_of(contents: Contents, edge_type: int) -> Edges:
    with _reusable(contents):
        u, v = contents.tensors_of(edge_type)
        counts = contents.count_ends(edge_type)
        ordered, order = in_order(v)
        indptr = torch.searchsorted(ordered, torch.arange(counts[1] + 1, device=v.device))
        source_type, _, destination_type = contents.schema.triples[edge_type]
        has_prefix = contents.has_prefix and source_type == destination_type
        neighbors = Segments(u if order is None else u[order], indptr)
        return Edges(u, v, *counts, neighbors, order, has_prefix)


def in_order(keys: Tensor) -> tuple[Tensor, Tensor | None]:
    """Return the sorted keys, and their stable order unless they were sorted already."""
    if (keys[1:] >= keys[:-1]).all():
        return keys, None
    ordered, order = keys.sort(stable=True)
    return ordered, order


@contextlib.contextmanager
def _reusable(contents: Contents) -> Iterator[None]:
    """Make the tensors that are built inside fit for any later call, on any thread."""
    with torch.inference_mode(False):  # or autograd could never save them
        yield
    if contents.device.is_cuda and not contents.edge_features.serves_one_batch:
        torch.cuda.current_stream(torch_device(contents.device)).synchronize()


def checked_rows(rows: object, count: int, noun: str, like: Tensor) -> Tensor:
    """Return a tensor with a row for each of `count` things, on the device of `like`."""
    if not isinstance(rows, Tensor):
        raise InvalidTypeError(
            f"Expected a tensor with a row for each {noun}, not a {type(rows).__name__}."
        )
    if not rows.ndim or len(rows) != count:
        raise InvalidValueError(
            f"The tensor has shape {tuple(rows.shape)}. Give one row for each {noun}: {count:,}."
        )
    if rows.device != like.device:
        raise InvalidValueError(
            f"The rows for each {noun} are on {rows.device}, but the edges are on {like.device}. "
            "Move one of them with to(device)."
        )
    return rows


def feature_tensor(features: FeatureSet, name: Hashable, group: int) -> Tensor:
    """Return a feature's values on its graph's device."""
    values = features.read(name, group)
    if not isinstance(values, Tensor) and values.dtype.kind in "biuf":  # read-only or reversed
        values = numbers_as_tensor(values)
    if not isinstance(values, Tensor):
        raise InvalidTypeError(
            f"The {features.noun} feature {name!r} holds {values.dtype}. Convert it to numbers."
        )
    return values.to(torch_device(features.device))


class TypedSegments(NamedTuple):
    """Segments ordered by type and destination. A type that has no edges is not listed."""

    neighbors: Segments
    rows: Tensor  # each segment's destination
    types: list[int]
    segment_offsets: list[int]  # where each listed type starts, and where the last one ends
    edge_offsets: list[int]

    def of_types(self, first: int, stop: int) -> Segments:
        """Return the segments of `types[first:stop]`."""
        start, end = self.edge_offsets[first], self.edge_offsets[stop]
        indptr = self.neighbors.indptr[self.segment_offsets[first] : self.segment_offsets[stop] + 1]
        return Segments(self.neighbors.indices[start:end], indptr - start if start else indptr)


@cached_in(edge_cache_of)
def segments_of(contents: Contents) -> TypedSegments:
    with _reusable(contents):
        return _sampled_segments(contents) or _grouped_segments(contents)


def group_into_segments(
    sources: Tensor, destinations: Tensor, types: Tensor, rows: int
) -> tuple[TypedSegments, Tensor | None]:
    """Return the segments, and the order that their edges have, unless it is the given one."""
    rows = max(rows, 1)
    keys, order = in_order(types * rows + destinations)
    keys, sizes = keys.unique_consecutive(return_counts=True)
    used, counts = (keys // rows).unique_consecutive(return_counts=True)
    indptr, firsts = (torch.cat([x.new_zeros(1), x.cumsum(0)]) for x in (sizes, counts))
    listed = torch.cat([firsts, indptr[firsts], used]).tolist()  # a GPU is read once
    n = len(firsts)
    neighbors = Segments(sources if order is None else sources[order], indptr)
    return TypedSegments(
        neighbors, keys % rows, listed[2 * n :], listed[:n], listed[n : 2 * n]
    ), order


def _sampled_segments(contents: Contents) -> TypedSegments | None:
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
    neighbors = Segments(as_tensor(picks.stored_neighbors).long(), indptr)
    return TypedSegments(
        neighbors, rows, types, offsets[bounds].tolist(), picks.offsets[bounds].tolist()
    )


def _grouped_segments(contents: Contents) -> TypedSegments:
    sources, destinations = map(copied_ids, contents.all_ends())
    sizes = torch.from_numpy(np.diff(contents.edge_features.offsets)).to(sources.device)
    types = torch.repeat_interleave(sizes, output_size=len(sources))
    rows = int(np.diff(contents.destination_features.offsets).max(initial=0))
    return group_into_segments(sources, destinations, types, rows)[0]
