"""The relational layer that reduces the sampler's segments directly, all edge types in one pass."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..core.arguments import one_of, whole_number
from ..core.errors import InvalidValueError, listing, unknown_name
from ..core.schema import Schema, Triple, TypeName
from ..graphs.contents import Contents
from ..messages.edges import TypedSegments, segments_of
from ..messages.products import Term, add_products
from ..messages.segments import widened
from .layers.inputs import checked_contents
from .sources import SourceRows, source_rows


class RelationalConv(nn.Module):
    """For each edge type, the "mean", "sum" or "max" of a node's neighbors times a matrix.

    These are summed, with the node's own row times its node type's matrix, and the bias. `g` gives
    the types. `in_feats` may be a dict by node type, where 0 stands for a type whose rows are not
    read. With `num_bases`, the edge types of one input width mix that many shared matrices.
    """

    def __init__(
        self,
        g: Any,
        in_feats: int | Mapping[Any, int],
        out_feats: int,
        aggregator: str = "mean",
        bias: bool = True,
        num_bases: int | None = None,
    ) -> None:
        super().__init__()
        schema = checked_contents(g).schema
        self._schema, self._widths = (
            Schema(schema.node_types, schema.triples),
            _widths(schema, in_feats),
        )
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

    def weight_of(self, type: Any) -> Tensor:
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

    def forward(self, block: Any, x: Any) -> Any:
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
        """These get a gradient of zeros, as DistributedDataParallel needs one for each."""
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


def _widths(schema: Schema, in_feats: Any) -> dict[TypeName, int]:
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
    if isinstance(x, tuple) or getattr(contents, "has_prefix", True):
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


def _changes(names: list[Any]) -> list[int]:
    """Return where each stretch of equal names starts, and where the last one ends."""
    return [n for n, name in enumerate(names) if not n or name != names[n - 1]] + [len(names)]


def _split(rows: Tensor, sizes: list[int]) -> Sequence[Tensor]:
    """As `Tensor.split`, whose gradient would be copied even for one part."""
    return rows.split(sizes) if len(sizes) > 1 else [rows]
