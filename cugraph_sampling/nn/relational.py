"""`RelationalConv`: all edge types in one pass, straight from the sampler's segments.

Each segment's source rows are reduced (`SourceRows`), multiplied by their type's matrix, and added
to their destination, in one step of autograd (`_Products`). On the CPU, faulting in the pages of
large temporaries takes longer than the arithmetic. So the work goes in chunks that fit the cache,
and what must be large comes from the pool of recycled memory.
"""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import compress, pairwise
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from ..api.typed_edges import TypedEdges
from ..core import memory
from ..core.aliases import ByType
from ..core.arguments import one_of, whole_number
from ..core.devices import Array
from ..core.errors import InvalidValueError, listing, unknown_name
from ..core.schema import EdgeType, Schema, Triple, TypeName
from ..engine.seeds import of_type
from ..graphs.contents import Contents
from ..graphs.features.columns import composed
from ..graphs.features.sets import FeatureSet
from ..graphs.features.tensors import can_be_tensor, copied_ids, to_tensor, torch_device
from ..messages.edges import TypedSegments, checked_rows, feature_tensor, segments_of
from ..messages.segments import Segments, as_matrix, widened
from .layers.inputs import checked_contents


class RelationalConv(nn.Module):
    """For each edge type, the "mean", "sum" or "max" of a node's neighbors times a matrix.

    These are summed, with the node's own row times its node type's matrix, and the bias. `g` gives
    the types. `in_feats` may be a dict by node type, where 0 stands for a type whose rows are not
    read. With `num_bases`, the edge types of one input width mix that many shared matrices.
    """

    def __init__(
        self,
        g: TypedEdges,
        in_feats: int | ByType[int],
        out_feats: int,
        aggregator: str = "mean",
        bias: bool = True,
        num_bases: int | None = None,
    ) -> None:
        super().__init__()
        schema = checked_contents(g).schema
        self._schema = Schema(schema.node_types, schema.triples)
        self._widths = _widths(schema, in_feats)
        self.aggregator = aggregator
        out = self._out_feats = whole_number(out_feats, "out_feats", least=1)
        bases = None if num_bases is None else whole_number(num_bases, "num_bases", least=1)
        self._operation()
        # The edge types of one input width share a parameter, in which each has a slot.
        self._slots, counts = dict[Triple, int](), Counter[int]()
        for triple in schema.triples:
            self._slots[triple] = counts[self._widths[triple[0]]]
            counts[self._widths[triple[0]]] += 1
        del counts[0]
        self.weights = nn.ParameterDict(
            {str(width): torch.empty(bases or count, width, out) for width, count in counts.items()}
        )
        self.coefficients = nn.ParameterDict(
            {str(width): torch.empty(count, bases) for width, count in counts.items() if bases}
        )
        self.own_weights = nn.ParameterDict(
            {
                str(t): torch.empty(width, out)
                for t, width in enumerate(self._widths.values())
                if width
            }
        )
        self.bias = nn.Parameter(torch.empty(out)) if bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw the matrices anew, by Glorot's rule, and clear the bias."""
        for weight in (*self.weights.values(), *self.own_weights.values()):
            bound = (6 / sum(weight.shape[-2:])) ** 0.5
            nn.init.uniform_(weight, -bound, bound)
        for mix in self.coefficients.values():
            nn.init.normal_(mix, std=mix.shape[1] ** -0.5)
        if self.bias is not None:
            nn.init.zeros_(self.bias)

    def weight_of(self, type: EdgeType) -> Tensor:
        """The (in, out) matrix of a node type or an edge type. Without bases it is a view.

        A name that both have means the node type.
        """
        schema, weight = self._schema, None
        if type in schema.node_types:
            weight = self.own_weights.get(str(schema.node_type(type)))
        elif isinstance(type, tuple) or type in schema.edge_names:
            triple = schema.triples[schema.edge_type(type)]
            if (key := str(self._widths[triple[0]])) in self.coefficients:
                weight = self._matrices([triple])[0]
            elif key in self.weights:
                weight = self.weights[key][self._slots[triple]]
        else:
            raise unknown_name("type", type, dict.fromkeys(schema.node_types + schema.edge_names))
        if weight is None:
            raise InvalidValueError(f"{type!r} has no matrix, as in_feats is 0 for its input.")
        matrix: Tensor = weight
        return matrix

    def forward(self, block: TypedEdges, x: Any) -> Any:
        """`x` is a feature's name, or the sources' rows: one tensor, or a dict by node type.

        A pair of those gives the destinations' rows too. The result has rows for every node type:
        a dict, or one tensor for a graph of one node type.
        """
        contents, like = checked_contents(block), next(self.parameters())
        schema, segments, dtype = contents.schema, segments_of(contents), _working_type(like)
        self._check(contents, segments, like)
        sides = zip(contents.feature_sets, _by_side(contents, x), strict=False)
        inputs = [source_rows(contents, side, given, self._widths, like) for side, given in sides]
        counts = np.diff(contents.destination_features.offsets).tolist()
        terms = [
            rows.own_term(counts[t], self.weight_of(schema.node_types[t]), t)
            for t, rows in inputs[-1].items()
        ]
        terms += self._neighbor_terms(schema, segments, inputs[0])
        terms += [
            Term(like.new_empty(0, 0), p[None][:0], [], 0) for p in self._unused(schema, terms)
        ]
        terms = [term._replace(matrices=term.matrices.to(dtype)) for term in terms]
        sums = add_products(terms, counts, widened(like.new_empty(0, self._out_feats)))
        out = [(rows if self.bias is None else rows.add_(self.bias)).to(dtype) for rows in sums]
        return out[0] if len(out) == 1 else dict(zip(schema.node_types, out, strict=True))

    def get_extra_state(self) -> Tensor:
        """A digest of the types, since a matrix belongs to its type by its place alone."""
        digest = hashlib.sha256(repr((self._schema.node_types, self._schema.triples)).encode())
        return torch.tensor(list(digest.digest()[:8]), dtype=torch.uint8)

    def set_extra_state(self, state: Tensor) -> None:
        """Refuse the state of a layer that was made for other types."""
        if state.tolist() != self.get_extra_state().tolist():
            raise InvalidValueError(
                "This state is that of a RelationalConv for other types. Make the layer from a "
                "graph with those types, and copy matrices between layers with weight_of."
            )

    def extra_repr(self) -> str:
        widths = set(self._widths.values())
        given = widths.pop() if len(widths) == 1 else self._widths
        return f"{len(self._slots)} edge types, {given}, {self._out_feats}, {self.aggregator!r}"

    def _operation(self) -> str:
        return one_of(self.aggregator, "aggregator", ("mean", "sum", "max"))

    def _check(self, contents: Contents, segments: TypedSegments, like: Tensor) -> None:
        schema, sizes = contents.schema, np.diff(contents.source_features.offsets)
        if segments.rows.device != like.device:
            raise InvalidValueError(
                f"The layer is on {like.device}, but the edges are on {segments.rows.device}. "
                "Move one of them with to(device)."
            )
        missing: list[Any] = [
            n for n in compress(schema.node_types, sizes) if n not in self._widths
        ]
        missing += [
            schema.triples[t] for t in segments.types if schema.triples[t] not in self._slots
        ]
        if missing:
            raise InvalidValueError(
                f"The layer has no matrix for {listing(missing)}. Make it from a graph or block "
                "that has these types."
            )

    def _neighbor_terms(
        self, schema: Schema, segments: TypedSegments, inputs: Mapping[int, SourceRows]
    ) -> Iterator[Term]:
        """Reduce the segments of each source type at once, and part them by destination type."""
        triples = [schema.triples[t] for t in segments.types]
        for first, stop in pairwise(_changes([source for source, _, _ in triples])):
            if (rows := inputs.get(schema.node_type(triples[first][0]))) is None:
                continue
            own, bounds = triples[first:stop], segments.segment_offsets[first : stop + 1]
            spans = list(pairwise(_changes([target for _, _, target in own])))
            reduced = rows.reduce(segments.of_types(first, stop), self._operation())
            parts = _split(reduced, [bounds[b] - bounds[a] for a, b in spans])
            matrices = _split(self._matrices(own), [b - a for a, b in spans])
            for (a, b), part, own_matrices in zip(spans, parts, matrices, strict=True):
                sizes = [high - low for low, high in pairwise(bounds[a : b + 1])]
                target, places = schema.node_type(own[a][2]), segments.rows[bounds[a] : bounds[b]]
                yield Term(part, own_matrices, sizes, target, places)

    def _unused(self, schema: Schema, terms: list[Term]) -> list[Tensor]:
        """Return the parameters that no term reads. DistributedDataParallel needs their zeros."""
        own = {schema.node_types[term.target] for term in terms if term.destinations is None}
        widths = {str(term.rows.shape[1]) for term in terms if term.destinations is not None}
        names = self._schema.node_types
        unused = [p for t, p in self.own_weights.items() if names[int(t)] not in own]
        by_width = *self.weights.items(), *self.coefficients.items()
        return unused + [p for width, p in by_width if width not in widths]

    def _matrices(self, triples: list[Triple]) -> Tensor:
        """Return the matrices of edge types that have one input width."""
        key = str(self._widths[triples[0][0]])
        weights: Tensor = self.weights[key]
        wanted = [self._slots[triple] for triple in triples]
        if key not in self.coefficients and wanted == list(range(len(weights))):
            return weights
        slots = torch.tensor(wanted, device=weights.device)
        if key in self.coefficients:
            mixes: Tensor = self.coefficients[key].index_select(0, slots)
            return (mixes @ weights.flatten(1)).view(len(slots), *weights.shape[1:])
        return weights.index_select(0, slots)


def _widths(schema: Schema, in_feats: int | ByType[int]) -> dict[TypeName, int]:
    if not isinstance(in_feats, Mapping):
        return dict.fromkeys(schema.node_types, whole_number(in_feats, "in_feats", least=1))
    for name in in_feats:
        schema.node_type(name)
    if missing := [name for name in schema.node_types if name not in in_feats]:
        raise InvalidValueError(
            f"in_feats omits {listing(missing)}. Give 0 for a node type that has no features."
        )
    if not any(in_feats.values()):
        raise InvalidValueError("in_feats is 0 for every node type. Give one of them features.")
    return {t: whole_number(in_feats[t], f"in_feats of {t!r}", least=0) for t in schema.node_types}


def _by_side(contents: Contents, x: Any) -> tuple[Any, ...]:
    """Return the sources' input, and then the destinations' unless they are the first sources."""
    if isinstance(x, tuple) or contents.has_prefix:
        return x if isinstance(x, tuple) else (x,)
    if isinstance(x, str | int):
        return x, x
    raise InvalidValueError(
        "This block's sources need not start with its destinations. Give a feature's name, or "
        "the pair (source rows, destination rows)."
    )


def _working_type(like: Tensor) -> torch.dtype:
    """Return the type of a product of `like`, which autocast may narrow."""
    nothing = like.new_empty(0, 0)
    return (nothing @ nothing).dtype


def _changes(names: Sequence[Hashable]) -> list[int]:
    """Return where each stretch of equal names starts, and where the last one ends."""
    return [n for n, name in enumerate(names) if not n or name != names[n - 1]] + [len(names)]


def _split(rows: Tensor, sizes: list[int]) -> Sequence[Tensor]:
    """As `Tensor.split`, whose gradient would be copied even for one part."""
    return rows.split(sizes) if len(sizes) > 1 else [rows]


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
    layouts = [term[2:] for term in terms]
    sums: tuple[Tensor, ...] = _Products.apply(layouts, counts, like, *tensors)  # type: ignore[no-untyped-call]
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
    def forward(
        ctx: Any, layouts: Any, counts: Sequence[int], like: Tensor, *tensors: Tensor
    ) -> Any:
        ctx.layouts = layouts
        ctx.save_for_backward(*tensors)
        ctx.set_materialize_grads(False)
        sums = [empty_rows(count, like).zero_() for count in counts]
        for term in _terms(layouts, tensors):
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
        for term in _terms(ctx.layouts, ctx.saved_tensors):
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


def _terms(layouts: Any, tensors: Sequence[Tensor]) -> Iterator[Term]:
    pairs = zip(tensors[::2], tensors[1::2], layouts, strict=True)
    return (Term(rows, matrices, *layout) for rows, matrices, layout in pairs)


def _chunks(term: Term) -> Iterator[tuple[slice, list[int], list[int]]]:
    """Yield some rows at a time, with the types that they have and how many of each."""
    most = ROWS_AT_ONCE if is_pooled(term.matrices) else sum(term.sizes)
    first, stop, types, sizes = 0, 0, list[int](), list[int]()
    for t, left in enumerate(term.sizes):
        while left:
            types.append(t)
            size = min(left, first + most - stop)
            sizes.append(size)
            stop, left = stop + size, left - size
            if stop == first + most:
                yield slice(first, stop), types, sizes
                first, types, sizes = stop, [], []
    if types:
        yield slice(first, stop), types, sizes


class SourceRows(NamedTuple):
    """One node type's rows: `table[ids]`, or all of `table`."""

    table: Tensor
    ids: Tensor | None = None

    def own_term(self, count: int, matrix: Tensor, target: int) -> Term:
        """Return the first `count` rows times `matrix`."""
        table, ids = self
        if ids is not None and (table.is_inference() or not self._is_plain()):
            table, ids = table.index_select(0, ids[:count]), None
        return Term(table, matrix[None], [count], target, ids=ids)

    def reduce(self, segments: Segments, operation: str) -> Tensor:
        table = widened(self.table) if self.ids is None else self.table
        if self.ids is not None:
            segments = segments._replace(indices=self.ids.index_select(0, segments.indices))
        if self._is_plain():
            return reduce_in_chunks(segments, table.detach(), operation)
        return segments.reduce_matrix(table, operation)

    def _is_plain(self) -> bool:
        """Return whether results need no gradient, and so may lie in recycled memory."""
        return is_pooled(self.table) and not (self.table.requires_grad and torch.is_grad_enabled())


def source_rows(
    contents: Contents, features: FeatureSet, given: Any, widths: Mapping[Any, int], like: Tensor
) -> dict[int, SourceRows]:
    """Read a feature's name, one tensor or a dict by type. Types without rows are left out."""
    names, found = contents.schema.node_types, {}
    is_name = isinstance(given, str | int)
    if not is_name and not isinstance(given, Mapping):
        if len(names) != 1:
            raise InvalidValueError(
                f"Give a feature's name, or rows as a dict by node type: {listing(names)}."
            )
        given = {names[0]: given}
    for name in () if is_name else given:
        contents.schema.node_type(name)
    for t, name in enumerate(names):
        count, what = features.size(t), of_type("node", name)
        if not widths.get(name) or not (count or (not is_name and name in given)):
            continue
        if is_name:
            rows = _in_place(features, given, t) or SourceRows(feature_tensor(features, given, t))
        elif name in given:
            rows = SourceRows(checked_rows(given[name], count, what, like))
        else:
            raise InvalidValueError(
                f"There are no rows for the node type {name!r}. Give them, or make the layer with "
                "in_feats as a dict that has 0 for this type."
            )
        if rows.table.ndim > 2 or (table := as_matrix(rows.table)).shape[1] != widths[name]:
            raise InvalidValueError(
                f"Each {what} has a row of the shape {tuple(rows.table.shape[1:])}, but in_feats "
                f"is {widths[name]}. Make the two agree."
            )
        found[t] = SourceRows(table, rows.ids)
    return found


def _in_place(features: FeatureSet, name: Hashable, group: int) -> SourceRows | None:
    """Return where an inherited feature's rows lie, if they can be reduced there."""
    origin, links = features.column(name, group).origin()
    values = origin.values
    values = to_tensor(values) if links and can_be_tensor(values) else values
    if not (links and isinstance(values, Tensor) and values.is_floating_point()):
        return None
    if values.dtype == torch.float16:  # its sums would overflow
        return None
    if values.device != torch_device(features.device) or not values.is_contiguous():
        return None
    ids = cast(Array, composed(links))
    is_ready = not values.is_cuda and isinstance(ids, np.ndarray) and ids.itemsize == 8
    return SourceRows(
        values, torch.from_numpy(ids) if is_ready else copied_ids(ids).to(values.device)
    )
