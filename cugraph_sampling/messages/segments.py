"""Segment reductions: the sum, mean, extremes or softmax of each group of rows.

`segment_reduce` has two ways. torch's `embedding_bag` makes no copy of the rows, but neither fuses
nor exports well. Gathering and scattering does both, and makes a row per member.

Code that `torch.export` may trace says `x.shape[0]`, because `len(x)` would fix the size.
"""

import math
from typing import Any, NamedTuple, TypeVar, cast

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from .gradients import with_second_derivative

_HALVES = torch.float16, torch.bfloat16
_COLUMNS_AT_ONCE = 8
_MAX_MODE = 2  # as torch.embedding_bag numbers "max"


class Segments(NamedTuple):
    """Groups of row numbers in CSR form."""

    indices: Tensor
    indptr: Tensor

    @property
    def num_segments(self) -> int:
        return len(self.indptr) - 1

    def sizes(self) -> Tensor:
        return self.indptr.diff()

    def segment_of_each(self) -> Tensor:
        return torch.repeat_interleave(self.sizes(), output_size=len(self.indices))

    def over(self, indices: Tensor) -> "Segments":
        """Return the same groups, with other rows as their members."""
        return Segments(indices, self.indptr)


class Scattered(NamedTuple):
    """As `Segments`, with the members in any order. Compilers can follow its reduction."""

    indices: Tensor
    owners: Tensor  # each member's segment
    counts: Tensor  # each segment's size

    @property
    def num_segments(self) -> int:
        return self.counts.shape[0]

    def sizes(self) -> Tensor:
        return self.counts

    def segment_of_each(self) -> Tensor:
        return self.owners

    def over(self, indices: Tensor) -> "Scattered":
        return Scattered(indices, self.owners, self.counts)

    def indptr(self) -> Tensor:
        """Return that of the members sorted by their segments."""
        return torch.nn.functional.pad(self.counts.cumsum(0), (1, 0))


AnySegments = Segments | Scattered
S = TypeVar("S", bound=AnySegments)


def in_turn(segments: S) -> S:
    """Return the same groups, over rows of which there is one for each member."""
    indices = segments.indices
    return cast(S, segments.over(torch.arange(indices.shape[0], device=indices.device)))


def count_members(owners: Tensor, count: int) -> Tensor:
    """Do as `torch.bincount` does, without waiting for a GPU."""
    return add_rows(owners.new_zeros(count), owners, torch.ones_like(owners))


def add_rows(totals: Tensor, places: Tensor, rows: Tensor) -> Tensor:
    """Do as `index_add` does, in the form that becomes ONNX's ScatterElements."""
    return totals.scatter_add(0, per_row(places, rows).expand_as(rows), rows)


def segment_reduce(
    rows: Tensor, segments: AnySegments, operation: str, scales: Tensor | None = None
) -> Tensor:
    """Return each segment's "sum", "mean", "max" or "min", or 0 for an empty one.

    `scales` has a row for each member, which broadcasts against the member's row.
    """
    is_exact = not (rows.is_floating_point() or operation == "mean")
    if isinstance(segments, Scattered) or (is_exact and scales is None):
        return _by_scattering(rows, segments, operation, scales)
    if scales is not None and count_heads(rows, scales):
        return _scaled_bags(rows, segments, operation, scales)
    if scales is not None:
        messages = product(*aligned(rows.index_select(0, segments.indices), scales))
        return segment_reduce(messages, in_turn(segments), operation)
    if operation == "min":
        return 0 - segment_reduce(-widened(rows), segments, "max").to(rows.dtype)
    # `embedding_bag` itself adds bfloat16 in float32, but its gradient does not.
    is_wide_enough = rows.dtype == torch.bfloat16 and not rows.requires_grad
    reduced = _bags(as_matrix(rows if is_wide_enough else widened(rows)), segments, operation)
    dtype = rows.dtype if rows.is_floating_point() else reduced.dtype
    return reduced.to(dtype).view(len(reduced), *rows.shape[1:])


def _by_scattering(
    rows: Tensor, segments: AnySegments, operation: str, scales: Tensor | None
) -> Tensor:
    """Integers stay integers here, since a float would round an id or a timestamp."""
    dtype = rows.dtype if scales is None else torch.promote_types(rows.dtype, scales.dtype)
    is_real = dtype.is_floating_point or operation == "mean"
    items = (widened(rows) if rows.is_floating_point() else rows).index_select(0, segments.indices)
    items = items if scales is None else product(*aligned(items, scales))
    items, owners = widened(items) if is_real else items.long(), segments.segment_of_each()
    out = items.new_zeros(segments.num_segments, *items.shape[1:])
    if operation in ("sum", "mean"):
        out = add_rows(out, owners, items)
    else:
        if is_real:  # or a zero that ties with the extreme would take some of its gradient
            out = torch.full_like(out, -torch.inf if operation == "max" else torch.inf)
        places = per_row(owners, items).expand_as(items)
        out = out.scatter_reduce(0, places, items, f"a{operation}", include_self=is_real)
        out = out.where(per_row(segments.sizes() > 0, out), 0)
    if operation == "mean":
        out = out / per_row(segments.sizes().clamp(min=1), out)
    keeps_type = dtype.is_floating_point or (operation in ("max", "min") and scales is None)
    return out.to(dtype) if keeps_type else out


def _bags(rows: Tensor, segments: Segments, operation: str, scales: Tensor | None = None) -> Tensor:
    if not (len(segments.indices) and rows.shape[1]):  # the sum ties the result to its inputs
        nothing = rows[:0].sum(0) if scales is None else rows[:0].sum(0) + scales.sum()
        return nothing.repeat(segments.num_segments, 1)
    indices, indptr = segments
    if operation == "max" and rows.requires_grad and torch.is_grad_enabled():
        largest: Tensor = _Largest.apply(rows, indices, indptr)[0]  # type: ignore[no-untyped-call]
        return largest
    reduced = embedding_bag(
        indices, rows, indptr, mode=operation, per_sample_weights=scales, include_last_offset=True
    )

    def plainly(rows: Tensor, scales: Tensor | None = None) -> Tensor:
        return _by_scattering(rows, segments, operation, scales)

    return with_second_derivative(reduced, plainly, [rows] if scales is None else [rows, scales])


def _scaled_bags(rows: Tensor, segments: Segments, operation: str, scales: Tensor) -> Tensor:
    """Each head has a copy of the segments, over a matrix that has a row for each head."""
    heads, dtype = math.prod(scales.shape[1:]), torch.promote_types(rows.dtype, scales.dtype)
    wide, shape = torch.promote_types(dtype, torch.float32), rows.shape[1:]
    own_rows = heads
    if _shares_rows(rows, scales):
        own_rows, shape = 1, torch.Size([heads, rows.shape[2]])
    count, width = segments.num_segments, math.prod(shape) // heads
    matrix = rows.to(wide).reshape(len(rows) * own_rows, width)
    factors = scales.to(wide).reshape(len(scales), heads).T.flatten()
    by_head = segments
    if heads > 1:
        head = torch.arange(heads, device=rows.device)[:, None]
        indptr = (segments.indptr[:-1] + head * len(segments.indices)).flatten()
        indices = (segments.indices * own_rows + head % own_rows).flatten()
        by_head = Segments(indices, torch.cat([indptr, heads * segments.indptr[-1:]]))
    if operation in ("max", "min"):
        reduced = _scaled_extremes(matrix, by_head, operation, factors)
    else:
        reduced = _bags(matrix, by_head, "sum", factors)
    if operation == "mean":
        reduced = reduced / by_head.sizes().clamp(min=1)[:, None]
    return reduced.view(heads, count, width).transpose(0, 1).reshape(count, *shape).to(dtype)


def _scaled_extremes(rows: Tensor, segments: Segments, operation: str, scales: Tensor) -> Tensor:
    """torch scales sums only, so a few columns are multiplied out at a time, and not kept."""
    from torch.utils.checkpoint import checkpoint

    products = in_turn(segments)

    def reduce(columns: Tensor, scales: Tensor) -> Tensor:
        scaled = columns.index_select(0, segments.indices) * scales[:, None]
        return segment_reduce(scaled, products, operation)

    parts = rows.split(_COLUMNS_AT_ONCE, 1)
    return torch.cat([checkpoint(reduce, part, scales, use_reentrant=False) for part in parts], 1)


class _Largest(torch.autograd.Function):
    """Each segment's maximum, with a gradient that goes to the rows that won.

    On CUDA, torch's own gradient for it has no bfloat16 and refuses deterministic mode.
    """

    @staticmethod
    def forward(rows: Tensor, indices: Tensor, indptr: Tensor) -> tuple[Tensor, Tensor]:
        largest, _, _, winners = torch.embedding_bag(
            rows, indices, indptr, mode=_MAX_MODE, include_last_offset=True
        )
        return largest, winners

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, ...], output: tuple[Tensor, Tensor]) -> None:
        rows, _, indptr = inputs
        ctx.shape = rows.shape
        ctx.save_for_backward(indptr, output[1])

    @staticmethod
    def backward(ctx: Any, of_largest: Tensor, _: Tensor) -> tuple[Tensor, None, None]:
        indptr, winners = ctx.saved_tensors
        shares = widened(of_largest).where(indptr.diff()[:, None] > 0, 0)
        winners = winners.long().clamp(min=0)  # CUDA gives an empty segment the winner -1
        of_rows = shares.new_zeros(ctx.shape).scatter_add_(0, winners, shares)
        return of_rows.to(of_largest.dtype), None, None


def count_heads(rows: Tensor, scales: Tensor) -> int:
    """Return how many scales a row takes, if each covers whole trailing dimensions, or else 0."""
    if _shares_rows(rows, scales):
        return scales.shape[1] * (rows.is_floating_point() and not scales.is_complex())
    shape = list(aligned(rows, scales)[1].shape[1:])
    while shape and shape[-1] == 1:
        shape.pop()
    fits = scales.ndim <= rows.ndim and shape == list(rows.shape[1 : 1 + len(shape)])
    is_real = rows.is_floating_point() and not scales.is_complex()
    return math.prod(shape) if fits and is_real and (not shape or 1 + len(shape) < rows.ndim) else 0


def _shares_rows(rows: Tensor, scales: Tensor) -> bool:
    """Return whether all heads scale one row: (rows, 1, width) under (members, heads, 1)."""
    return rows.ndim == scales.ndim == 3 and rows.shape[1] == scales.shape[2] == 1


def aligned(left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
    """Give both as many dimensions, so that they broadcast after the first, as in DGL."""
    while left.ndim < right.ndim:
        left = left.unsqueeze(1)
    while right.ndim < left.ndim:
        right = right.unsqueeze(1)
    return left, right


def per_row(values: Tensor, like: Tensor) -> Tensor:
    """Shape one value per row so that it broadcasts against `like`."""
    return values.view(values.shape[0], *[1] * (like.ndim - 1))


def as_matrix(rows: Tensor) -> Tensor:
    return rows if rows.ndim == 2 else rows.reshape(rows.shape[0], math.prod(rows.shape[1:]))


def widened(rows: Tensor) -> Tensor:
    """Return the rows in a type that a long sum neither overflows nor stalls in."""
    if rows.is_floating_point():
        return rows.float() if rows.dtype in _HALVES else rows
    return rows.double()


def summable(rows: Tensor) -> Tensor:
    """Return integers and truth values as int64, since a narrow sum or product wraps round."""
    return rows if rows.is_floating_point() or rows.is_complex() else rows.long()


def product(left: Tensor, right: Tensor) -> Tensor:
    """Multiply without wrapping round. A truth value only selects, and so widens nothing."""
    if torch.bool in (left.dtype, right.dtype):
        return left * right
    return summable(left) * summable(right)


def softmax_within(groups: Tensor, count: int, logits: Tensor) -> Tensor:
    wide = widened(logits)
    zeros, places = wide.new_zeros(count, *wide.shape[1:]), per_row(groups, wide).expand_as(wide)
    largest = zeros.scatter_reduce(0, places, wide.detach(), "amax", include_self=False)
    powers = (wide - largest.index_select(0, groups)).exp()
    shares = powers / add_rows(zeros, groups, powers).index_select(0, groups)
    return shares.to(logits.dtype) if logits.is_floating_point() else shares
