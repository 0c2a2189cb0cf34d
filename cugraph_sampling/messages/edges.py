"""The edges of one type as tensors, grouped by destination, and checks of what users give."""

import contextlib
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from ..core.errors import InvalidTypeError, InvalidValueError
from ..core.sharing import cached_in
from ..graphs.contents import BlockData, Contents, edge_cache_of
from ..graphs.features.sets import FeatureSet
from ..graphs.features.tensors import copied_ids, numbers_as_tensor, torch_device
from .segments import AnySegments, Scattered, Segments, count_members, in_turn, segment_reduce


@dataclass(frozen=True, eq=False)
class Edges:
    """The edges of one type. The graph caches these tensors, so users must get only copies."""

    sources: Tensor  # by edge id
    destinations: Tensor
    num_sources: int
    num_destinations: int
    neighbors: AnySegments  # each destination's sources
    order: Tensor | None  # the edge of each entry of `neighbors`, unless that is its index
    has_prefix: bool  # whether the sources start with the destinations
    is_block: bool
    given_out_degrees: Tensor | None = None  # if they are not those of these edges

    @property
    def num_edges(self) -> int:
        return self.sources.shape[0]

    @property
    def is_traceable(self) -> bool:
        """Whether these come from `tensors()`, so that no branch may depend on a size or value."""
        return isinstance(self.neighbors, Scattered)

    @property
    def can_be_skipped(self) -> bool:
        return not (self.is_traceable or self.num_edges)

    def out_degrees(self) -> Tensor:
        if self.given_out_degrees is not None:
            return self.given_out_degrees
        return count_members(self.sources, self.num_sources)

    def incoming(self) -> AnySegments:
        """Return each destination's edges."""
        return in_turn(self.neighbors) if self.order is None else self.neighbors.over(self.order)

    def gather(self, rows: Tensor, operation: str, scales: Tensor | None = None) -> Tensor:
        """Reduce the rows of each destination's sources, each times its edge's `scales`."""
        if scales is not None and self.order is not None:
            scales = scales.index_select(0, self.order)
        return segment_reduce(rows, self.neighbors, operation, scales)


@cached_in(edge_cache_of)
def edges_of(contents: Contents, edge_type: int) -> Edges:
    with reusable(contents):
        u, v = contents.tensors_of(edge_type)
        counts = contents.count_ends(edge_type)
        ordered, order = (v, None) if contents.is_ordered else in_order(v)
        indptr = torch.searchsorted(ordered, torch.arange(counts[1] + 1, device=v.device))
        source_type, _, destination_type = contents.schema.triples[edge_type]
        return Edges(
            u,
            v,
            *counts,
            neighbors=Segments(u if order is None else u[order], indptr),
            order=order,
            has_prefix=contents.has_prefix and source_type == destination_type,
            is_block=isinstance(contents, BlockData),
            given_out_degrees=given_out_degrees(contents, edge_type),
        )


def given_out_degrees(contents: Contents, edge_type: int) -> Tensor | None:
    return copied_ids(contents.degrees(edge_type, 0)) if contents.has_graphs_degrees else None


def in_order(keys: Tensor) -> tuple[Tensor, Tensor | None]:
    """Return the sorted keys, and their stable order unless they were sorted already."""
    if not keys.is_cuda and (keys[1:] >= keys[:-1]).all():  # asking a GPU would wait for it
        return keys, None
    ordered, order = keys.sort(stable=True)
    return ordered, order


@contextlib.contextmanager
def reusable(contents: Contents) -> Iterator[None]:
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
    if rows.ndim and torch.compiler.is_compiling():
        torch._check(rows.shape[0] == count)
    elif not rows.ndim or rows.shape[0] != count:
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
