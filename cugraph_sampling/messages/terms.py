"""Sums of terms "reduce, multiply by the type's matrix, add to the destination".

`add_terms` is `segment_reduce`, `typed_matmul` and a scatter. On the CPU, faulting in the pages of
their large temporaries takes longer than the arithmetic. So there it is one step of autograd that
works in chunks which fit the cache, and what must be large comes from the pool of recycled memory.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor

from ..core import memory
from ..core.grouping import index_dtype
from .gradients import plain_gradients
from .products import Spans, Tiles, typed_matmul
from .segments import Segments, add_rows, segment_reduce, widened

ROWS_AT_ONCE = 2048
FEW_ROWS = 16  # of a type: up to here, a call of `torch.mm` costs more than its work
_POOLED = {torch.float32: "f4", torch.float64: "f8"}
_BAG_MODES = {"sum": 0, "mean": 1, "max": 2}  # as `torch.embedding_bag` numbers them


class Term(NamedTuple):
    """Rows, or their reduction over `segments`, times the matrices of their types."""

    rows: Tensor
    matrices: Tensor
    layout: Spans | Tiles
    destinations: Tensor | None = None  # of each product. None for the nodes' own terms.
    segments: Segments | None = None
    operation: str = "sum"
    scales: Tensor | None = None

    def reduced(self) -> Tensor:
        if self.segments is None:
            return self.rows
        return segment_reduce(self.rows, self.segments, self.operation, self.scales)


def add_terms(
    own: Sequence[Term | None], counts: Sequence[int], terms: Sequence[Term], like: Tensor
) -> Tensor:
    """Return `counts[i]` rows of each `own[i]`, or zeros, one after the other, plus `terms`.

    `like` has the products' width and type. The sums are at least float32.
    """
    starts = [term for term in own if term is not None]
    if torch.compiler.is_compiling() or not all(map(_suits_chunks, (*starts, *terms))):
        return add_plainly(own, counts, terms, like)
    if not torch.is_grad_enabled():
        return _add_in_chunks(own, counts, terms, like, None)
    # The chunks' gradient knows sums under fixed scales. Autograd takes care of the others.
    terms = [term if _is_linear(term) else _after_reducing(term) for term in terms]
    tensors = {id(tensor): tensor for term in (*starts, *terms) for tensor in term[:2]}
    learned = [tensor for tensor in tensors.values() if tensor.requires_grad]
    if not learned:
        return _add_in_chunks(own, counts, terms, like, None)
    sums: Tensor = _Chunks.apply(own, counts, terms, like, *learned)  # type: ignore[no-untyped-call]
    return sums


def add_plainly(
    own: Sequence[Term | None], counts: Sequence[int], terms: Sequence[Term], like: Tensor
) -> Tensor:
    def product(rows: Tensor, term: Term) -> Tensor:
        return widened(typed_matmul(rows.to(like.dtype), term.matrices.to(like.dtype), term.layout))

    parts = [
        widened(like).new_zeros(count, like.shape[1])
        if term is None
        else product(term.reduced().narrow(0, 0, count), term)
        for term, count in zip(own, counts, strict=True)
    ]
    sums = parts[0] if len(parts) == 1 else torch.cat(parts)
    for term in terms:
        sums = add_rows(sums, cast(Tensor, term.destinations), product(term.reduced(), term))
    return sums


def _suits_chunks(term: Term) -> bool:
    return isinstance(term.layout, Spans) and term.rows.is_cpu and term.matrices.ndim == 3


def _is_linear(term: Term) -> bool:
    learns_scales = term.scales is not None and term.scales.requires_grad
    return not (learns_scales or (term.operation == "max" and term.rows.requires_grad))


def _after_reducing(term: Term) -> Term:
    return Term(term.reduced(), term.matrices, term.layout, term.destinations)


class _Chunks(torch.autograd.Function):
    """The tensors that need a gradient are passed once each, however many terms read them."""

    @staticmethod
    def forward(
        ctx: Any,
        own: Sequence[Term | None],
        counts: Sequence[int],
        terms: Sequence[Term],
        like: Tensor,
        *learned: Tensor,
    ) -> Tensor:
        factors: list[Tensor] = []
        sums = _add_in_chunks(own, counts, terms, like, factors)
        places = {id(tensor): place for place, tensor in enumerate(learned)}
        saved = [*learned, *factors]

        def stripped(term: Term | None) -> Term | None:
            """Put a tensor's place among the saved ones in its stead, so autograd frees it."""
            if term is None:
                return None
            if id(term.matrices) not in places:
                places[id(term.matrices)] = len(saved)
                saved.append(term.matrices)
            rows = places.get(id(term.rows))
            return term._replace(rows=rows, matrices=places[id(term.matrices)])  # type: ignore[arg-type]

        ctx.own, ctx.terms = list(map(stripped, own)), list(map(stripped, terms))
        ctx.counts, ctx.like, ctx.num_learned = counts, like, len(learned)
        ctx.save_for_backward(*saved)
        return sums

    @staticmethod
    def backward(ctx: Any, of_sums: Tensor) -> tuple[Tensor | None, ...]:
        saved, count = ctx.saved_tensors, ctx.num_learned
        if torch.is_grad_enabled():
            again = partial(_add_again, ctx, saved[count:])
            return None, None, None, None, *plain_gradients(again, saved[:count], of_sums)
        found = [_empty(len(x), widened(x[:0])).zero_() for x in saved[:count]]
        placed = _placed(ctx.own, ctx.counts, ctx.terms)
        for (term, first), factor in zip(placed, saved[count:], strict=False):
            rows, matrices = cast(tuple[int | None, int], term[:2])
            _add_gradients(
                term._replace(rows=factor, matrices=saved[matrices].to(ctx.like.dtype)),
                first,
                of_sums,
                of_rows=None if rows is None else found[rows],
                of_matrices=found[matrices] if matrices < count else None,
            )
        return None, None, None, None, *found


def _add_again(ctx: Any, constants: Sequence[Tensor], *learned: Tensor) -> Tensor:
    saved, factors = [*learned, *constants], iter(constants)

    def restored(term: Any) -> Term:
        factor, matrices = next(factors), saved[term.matrices]
        if term.rows is None:
            return Term(factor, matrices, term.layout, term.destinations)
        return term._replace(rows=saved[term.rows], matrices=matrices)

    own = [term and restored(term) for term in ctx.own]
    return add_plainly(own, ctx.counts, list(map(restored, ctx.terms)), ctx.like)


def _placed(
    own: Sequence[Term | None], counts: Sequence[int], terms: Sequence[Term]
) -> list[tuple[Term, int]]:
    """Return all terms, each with the row at which its products start if they are own ones."""
    starts = zip(own, accumulate(counts, initial=0), strict=False)
    return [(term, first) for term, first in starts if term] + [(term, 0) for term in terms]


def _add_in_chunks(
    own: Sequence[Term | None],
    counts: Sequence[int],
    terms: Sequence[Term],
    like: Tensor,
    factors: list[Tensor] | None,
) -> Tensor:
    """`factors` gets, for each term, the rows that its matrices were multiplied with."""
    sums, dtype = _empty(sum(counts), widened(like)), like.dtype
    if not all(own):
        sums.zero_()
    for term, first in _placed(own, counts, terms):
        matrices, count = _as(term.matrices, dtype), sum(cast(Spans, term.layout).sizes)
        kept = None
        if factors is not None:
            if term.segments is not None:
                kept = _empty(count, like.new_empty(0, term.rows.shape[1]))
            factors.append(term.rows if kept is None else kept)
        for span, spans in _chunks(cast(Spans, term.layout), count):
            rows = _read(term, span, count)
            rows = _as(rows, dtype) if kept is None else kept[span].copy_(rows)
            places, is_own = _places(term, first, span, spans), term.destinations is None
            if isinstance(places, Tensor):
                sums.index_add_(0, places, _as(_multiply(rows, matrices, spans), sums.dtype))
            elif dtype == sums.dtype:
                sums[places].addmm_(rows, matrices[spans.types[0]], beta=0 if is_own else 1)
            elif is_own:
                sums[places] = _multiply(rows, matrices, spans)
            else:
                sums[places] += _multiply(rows, matrices, spans)
    return sums


def _add_gradients(
    term: Term, first: int, of_sums: Tensor, of_rows: Tensor | None, of_matrices: Tensor | None
) -> None:
    """Here `term.rows` are reduced already, while `of_rows` is for the rows as they were given."""
    dtype, layout = term.matrices.dtype, cast(Spans, term.layout)
    count = sum(layout.sizes)
    for span, spans in _chunks(layout, count):
        places = _places(term, first, span, spans)
        is_slice = isinstance(places, slice)
        of_products = of_sums[places] if is_slice else of_sums.index_select(0, cast(Tensor, places))
        of_products = _as(of_products, dtype).contiguous()
        if of_matrices is not None:
            columns = _as(term.rows[span], dtype).T.split_with_sizes(spans.sizes, 1)
            parts = zip(
                spans.types, columns, of_products.split_with_sizes(spans.sizes), strict=True
            )
            for t, left, right in parts:
                if dtype == of_matrices.dtype:
                    of_matrices[t].addmm_(left, right)
                else:
                    of_matrices[t].add_(left @ right)
        if of_rows is None:
            continue
        of_reduced = _as(_multiply(of_products, term.matrices.mT, spans), of_rows.dtype)
        if term.segments is None:
            of_rows[span].add_(of_reduced)
            continue
        segments, scales = _part(term, span, count)
        if term.operation == "mean":
            of_reduced /= segments.sizes().clamp_(min=1)[:, None]
        of_members = of_reduced.index_select(0, segments.segment_of_each())
        if scales is not None:
            of_members *= scales[:, None]
        of_rows.index_add_(0, segments.indices, of_members)


def _chunks(layout: Spans, count: int) -> Iterator[tuple[slice, Spans]]:
    """Yield some rows at a time, with their types. A type with many rows gets chunks of its own."""
    if count <= ROWS_AT_ONCE:
        yield from [(slice(0, count), layout)] * bool(count)
        return
    first, stop, spans = 0, 0, Spans([], [])
    for t, left in zip(*layout, strict=True):
        while left:
            size = min(left, ROWS_AT_ONCE)
            if stop + size > first + ROWS_AT_ONCE:
                yield slice(first, stop), spans
                first, spans = stop, Spans([], [])
            spans.types.append(t)
            spans.sizes.append(size)
            stop, left = stop + size, left - size
    yield slice(first, stop), spans


def _part(term: Term, span: slice, count: int) -> tuple[Segments, Tensor | None]:
    """Return some of a term's segments, and their members' scales."""
    segments = cast(Segments, term.segments)
    if span.stop - span.start == count:
        return segments, term.scales
    indptr = segments.indptr.numpy()[span.start : span.stop + 1]
    members = slice(indptr[0], indptr[-1])
    part = Segments(segments.indices[members], torch.from_numpy(indptr - indptr[0]))
    return part, None if term.scales is None else term.scales[members]


def _read(term: Term, span: slice, count: int) -> Tensor:
    if term.segments is None:
        return term.rows[span]
    segments, scales = _part(term, span, count)
    if scales is None and term.rows.dtype in _POOLED:  # as `segment_reduce`, less its checks
        return _bags(term.rows.detach(), segments, term.operation)
    return segment_reduce(term.rows, segments, term.operation, scales)


def _bags(rows: Tensor, segments: Segments, operation: str, scales: Tensor | None = None) -> Tensor:
    indices, indptr, _ = segments
    mode = _BAG_MODES[operation]
    return torch.embedding_bag(rows, indices, indptr, False, mode, False, scales, True)[0]


def _places(term: Term, first: int, span: slice, spans: Spans) -> slice | Tensor:
    """Return the products' destinations, as a slice if they are of one type and have no gap."""
    if term.destinations is None:
        return slice(first + span.start, first + span.stop)
    places = term.destinations[span]
    if len(spans.types) > 1:
        return places
    low, high = int(places[0]), int(places[-1])  # they ascend within a type
    return slice(low, high + 1) if high + 1 - low == len(places) else places


def _multiply(rows: Tensor, matrices: Tensor, spans: Spans) -> Tensor:
    count, width = rows.shape
    is_thin = len(spans.types) > 2 and count <= FEW_ROWS * len(spans.types)
    if is_thin and rows.dtype in _POOLED and matrices.is_contiguous():
        # A product is a weighted sum of its matrix's rows, and so one call serves all types.
        dtype = index_dtype(max(count, len(matrices)) * width)
        firsts = (np.array(spans.types, dtype) * width).repeat(spans.sizes)
        indices = (firsts[:, None] + np.arange(width, dtype=dtype)).ravel()
        indptr = np.arange(0, count * width + 1, width, dtype=dtype)
        segments = Segments(torch.from_numpy(indices), torch.from_numpy(indptr))
        return _bags(matrices.detach().flatten(0, 1), segments, "sum", rows.detach().flatten())
    products = rows.new_empty(count, matrices.shape[2])
    parts = rows.split_with_sizes(spans.sizes), products.split_with_sizes(spans.sizes)
    for t, part, product in zip(spans.types, *parts, strict=True):
        torch.mm(part, matrices[t], out=product)
    return products


def _empty(count: int, like: Tensor) -> Tensor:
    """Return memory for `count` rows like those of `like`."""
    shape = count, *like.shape[1:]
    if like.dtype not in _POOLED or count <= FEW_ROWS:
        return like.new_empty(shape)
    return torch.from_numpy(memory.empty(shape, _POOLED[like.dtype]))


def _as(tensor: Tensor, dtype: torch.dtype) -> Tensor:
    """Do as `Tensor.to` does, which is slow to find that there is nothing to do."""
    return tensor if tensor.dtype == dtype else tensor.to(dtype)
