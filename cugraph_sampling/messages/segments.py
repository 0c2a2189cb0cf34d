"""Segment reductions: the sum, mean, extremes or softmax of each group of rows.

They are built on torch's `embedding_bag`, which makes no copy of the rows.
"""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

_HALVES = torch.float16, torch.bfloat16
_COLUMNS_AT_ONCE = 8
_MAX_MODE = 2  # as torch.embedding_bag numbers "max"


class Segments(NamedTuple):
    """Groups of row numbers in CSR form. An empty segment reduces to 0."""

    indices: Tensor
    indptr: Tensor

    def sizes(self) -> Tensor:
        return self.indptr.diff()

    def reduce(self, rows: Tensor, operation: str) -> Tensor:
        """Return each segment's "sum", "mean", "max" or "min"."""
        if not (rows.is_floating_point() or operation == "mean"):
            return self._reduce_integers(rows, operation)
        if operation == "min":
            return 0 - self.reduce(-widened(rows), "max").to(rows.dtype)
        reduced = self.reduce_matrix(as_matrix(widened(rows)), operation)
        dtype = rows.dtype if rows.is_floating_point() else reduced.dtype
        return reduced.to(dtype).view(len(reduced), *rows.shape[1:])

    def reduce_matrix(self, rows: Tensor, operation: str, scales: Tensor | None = None) -> Tensor:
        if not (len(self.indices) and rows.shape[1]):  # the sum ties the result to its inputs
            nothing = rows[:0].sum(0) if scales is None else rows[:0].sum(0) + scales.sum()
            return nothing.repeat(len(self.indptr) - 1, 1)
        if operation == "max" and rows.requires_grad and torch.is_grad_enabled():
            largest: Tensor = _Largest.apply(rows, *self)[0]  # type: ignore[no-untyped-call]
            return largest
        return embedding_bag(
            self.indices,
            rows,
            self.indptr,
            mode=operation,
            per_sample_weights=scales,
            include_last_offset=True,
        )

    def reduce_scaled(self, rows: Tensor, scales: Tensor, operation: str) -> Tensor:
        """Reduce the rows, each times its member's scale. See `count_heads` for the shapes."""
        heads, dtype = math.prod(scales.shape[1:]), torch.promote_types(rows.dtype, scales.dtype)
        wide = torch.promote_types(dtype, torch.float32)
        width, segments = math.prod(rows.shape[1:]) // heads, self._per_head(heads)
        matrix = rows.to(wide).reshape(len(rows) * heads, width)
        factors = scales.to(wide).reshape(len(scales), heads).T.flatten()
        if operation in ("max", "min"):
            reduced = segments.extremes(matrix, factors, operation)
        else:
            reduced = segments.reduce_matrix(matrix, "sum", factors)
        if operation == "mean":
            reduced = reduced / segments.sizes().clamp(min=1)[:, None]
        count = len(self.indptr) - 1
        by_segment = reduced.view(heads, count, width).transpose(0, 1)
        return by_segment.reshape(count, *rows.shape[1:]).to(dtype)

    def _reduce_integers(self, rows: Tensor, operation: str) -> Tensor:
        """`embedding_bag` takes only floats, which would round an id or a timestamp."""
        items = rows.index_select(0, self.indices).long()
        segments = per_row(torch.repeat_interleave(self.sizes(), output_size=len(items)), items)
        out = items.new_zeros(len(self.indptr) - 1, *rows.shape[1:])
        kind = "sum" if operation == "sum" else f"a{operation}"
        out.scatter_reduce_(0, segments.expand_as(items), items, kind, include_self=False)
        return out if operation == "sum" else out.to(rows.dtype)

    def _per_head(self, heads: int) -> "Segments":
        """Return a copy of the segments for each head, over a matrix that has a row per head."""
        if heads == 1:
            return self
        head = torch.arange(heads, device=self.indices.device)[:, None]
        indptr = (self.indptr[:-1] + head * len(self.indices)).flatten()
        indices = (self.indices * heads + head).flatten()
        return Segments(indices, torch.cat([indptr, heads * self.indptr[-1:]]))

    def extremes(self, rows: Tensor, scales: Tensor, operation: str) -> Tensor:
        """torch scales sums only, so a few columns are multiplied out at a time, and not kept."""
        from torch.utils.checkpoint import checkpoint

        products = self._replace(indices=torch.arange(len(scales), device=scales.device))

        def reduce(columns: Tensor, scales: Tensor) -> Tensor:
            scaled = columns.index_select(0, self.indices) * scales[:, None]
            return products.reduce(scaled, operation)

        parts = rows.split(_COLUMNS_AT_ONCE, 1)
        return torch.cat(
            [checkpoint(reduce, part, scales, use_reentrant=False) for part in parts], 1
        )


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
    shape = list(aligned(rows, scales)[1].shape[1:])
    while shape and shape[-1] == 1:
        shape.pop()
    fits = scales.ndim <= rows.ndim and shape == list(rows.shape[1 : 1 + len(shape)])
    is_real = rows.is_floating_point() and not scales.is_complex()
    return math.prod(shape) if fits and is_real and (not shape or 1 + len(shape) < rows.ndim) else 0


def aligned(left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
    """Give both as many dimensions, so that they broadcast after the first, as in DGL."""
    while left.ndim < right.ndim:
        left = left.unsqueeze(1)
    while right.ndim < left.ndim:
        right = right.unsqueeze(1)
    return left, right


def per_row(values: Tensor, like: Tensor) -> Tensor:
    """Shape one value per row so that it broadcasts against `like`."""
    return values.view(-1, *[1] * (like.ndim - 1))


def as_matrix(rows: Tensor) -> Tensor:
    return rows.reshape(len(rows), math.prod(rows.shape[1:]))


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
    zeros, spread = wide.new_zeros(count, *wide.shape[1:]), per_row(groups, wide).expand_as(wide)
    largest = zeros.scatter_reduce(0, spread, wide.detach(), "amax", include_self=False)
    powers = (wide - largest.index_select(0, groups)).exp()
    shares = powers / zeros.index_add(0, groups, powers).index_select(0, groups)
    return shares.to(logits.dtype) if logits.is_floating_point() else shares
