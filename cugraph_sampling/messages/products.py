"""Multiply rows by their types' matrices and add them to their nodes, as one step of autograd.

On the CPU, faulting in the pages of large temporaries takes longer than the arithmetic. So the work
goes in chunks that fit the cache, and what must be large comes from the pool of recycled memory.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from ..core import memory
from .segments import Segments

ROWS_AT_ONCE = 2048
_POOLED = {torch.float32: "f4", torch.float64: "f8"}


class Term(NamedTuple):
    """The first `sizes[0]` rows go with the first matrix, and so on. Further rows are not read."""

    rows: Tensor
    matrices: Tensor
    sizes: list[int]
    target: int  # the result that the products are added to
    destinations: Tensor | None = None  # each row's place there; by default its own
    ids: Tensor | None = None  # if given, `rows[ids]` is read, in each pass anew to save memory

    def read(self, span: slice) -> Tensor:
        rows = self.rows[span] if self.ids is None else self.rows.index_select(0, self.ids[span])
        return rows.to(self.matrices.dtype)


def add_products(terms: Sequence[Term], counts: Sequence[int], like: Tensor) -> tuple[Tensor, ...]:
    """Return, for each target, `counts[target]` rows of sums. `like` has their width and type."""
    tensors = (tensor for term in terms for tensor in term[:2])
    plans = [term[2:] for term in terms]
    sums: tuple[Tensor, ...] = _Products.apply(plans, counts, like, *tensors)  # type: ignore[no-untyped-call]
    return sums


def is_pooled(like: Tensor) -> bool:
    return like.device.type == "cpu" and like.dtype in _POOLED


def empty_rows(count: int, like: Tensor) -> Tensor:
    """Return memory for `count` rows like those of `like`."""
    shape = count, *like.shape[1:]
    if not is_pooled(like):
        return like.new_empty(shape)
    return torch.from_numpy(memory.empty(shape, _POOLED[like.dtype]))


def reduce_in_chunks(segments: Segments, rows: Tensor, operation: str) -> Tensor:
    """Do as `Segments.reduce_matrix` does, with no gradient, into recycled memory."""
    if (count := len(segments.indptr) - 1) <= ROWS_AT_ONCE:
        return segments.reduce_matrix(rows, operation)
    out = empty_rows(count, rows)
    for first in range(0, count, ROWS_AT_ONCE):
        indptr = segments.indptr[first : first + ROWS_AT_ONCE + 1]
        some = Segments(segments.indices[indptr[0] : indptr[-1]], indptr - indptr[0])
        out[first : first + ROWS_AT_ONCE] = some.reduce_matrix(rows, operation)
    return out


class _Products(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, plans: Any, counts: Any, like: Tensor, *tensors: Tensor) -> Any:
        ctx.plans = plans
        ctx.save_for_backward(*tensors)
        ctx.set_materialize_grads(False)
        sums = [empty_rows(count, like).zero_() for count in counts]
        for term in _terms(plans, tensors):
            matrices, out = term.matrices.unbind(), sums[term.target]
            for span, types, sizes in _chunks(term):
                products = term.matrices.new_empty(span.stop - span.start, out.shape[1])
                parts = zip(types, term.read(span).split(sizes), products.split(sizes), strict=True)
                for t, rows, product in parts:
                    torch.mm(rows, matrices[t], out=product)
                if term.destinations is None:
                    out[span].add_(products)
                else:
                    out.index_add_(0, term.destinations[span], products.to(out.dtype))
        return tuple(sums)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *of_sums: Tensor | None) -> Any:
        found: list[Tensor | None] = [None] * 3
        for term in _terms(ctx.plans, ctx.saved_tensors):
            found += _gradients(term, of_sums[term.target], ctx.needs_input_grad[len(found)])
        return tuple(found)


def _gradients(term: Term, of_sums: Tensor | None, with_rows: bool) -> list[Tensor | None]:
    """Return those of the term's rows and of its matrices."""
    if of_sums is None:  # zeros keep a parameter in step across ranks, and are few
        return [None, torch.zeros_like(term.matrices)]
    of_matrices = empty_rows(len(term.matrices), term.matrices).zero_()
    like = term.matrices.new_empty(0, term.rows.shape[1])
    of_rows = empty_rows(len(term.rows), like) if with_rows else None
    matrices, of_each = term.matrices.unbind(), of_matrices.unbind()
    for span, types, sizes in _chunks(term):
        places = term.destinations
        of_products = of_sums[span] if places is None else of_sums.index_select(0, places[span])
        parts = of_products.to(term.matrices.dtype).split(sizes)
        for t, rows, part in zip(types, term.read(span).T.split(sizes, 1), parts, strict=True):
            of_each[t].addmm_(rows, part)
        if of_rows is not None:
            for t, out, part in zip(types, of_rows[span].split(sizes), parts, strict=True):
                torch.mm(part, matrices[t].T, out=out)
    if of_rows is not None:
        of_rows[sum(term.sizes) :] = 0
    return [of_rows, of_matrices]


def _terms(plans: Any, tensors: Sequence[Tensor]) -> Iterator[Term]:
    pairs = zip(tensors[::2], tensors[1::2], plans, strict=True)
    return (Term(rows, matrices, *plan) for rows, matrices, plan in pairs)


def _chunks(term: Term) -> Iterator[tuple[slice, list[int], list[int]]]:
    """Yield some rows at a time, with the types that they have and how many of each."""
    most = ROWS_AT_ONCE if is_pooled(term.matrices) else sum(term.sizes)
    first, stop, types, sizes = 0, 0, list[int](), list[int]()
    for t, left in enumerate(term.sizes):
        while left:
            types.append(t)
            sizes.append(size := min(left, first + most - stop))
            stop, left = stop + size, left - size
            if stop == first + most:
                yield slice(first, stop), types, sizes
                first, types, sizes = stop, [], []
    if types:
        yield slice(first, stop), types, sizes
