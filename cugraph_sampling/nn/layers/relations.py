"""R-GCN (Schlichtkrull et al., 2018), on a graph of one type whose edges carry a type number."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn

from ...api.typed_edges import TypedEdges
from ...core.arguments import one_of
from ...core.errors import InvalidValueError
from ...messages.edges import checked_rows, group_into_segments
from ...messages.segments import widened
from .inputs import both_ends, only_edges, per_edge


class TypedMatrices(nn.Module):
    """A matrix for each type: its own, a mix of shared bases, or a block-diagonal one."""

    def __init__(self, width: int, out: int, types: int, kind: str | None, bases: int) -> None:
        super().__init__()
        self._kind = None if kind is None else one_of(kind, "regularizer", ("basis", "bdd"))
        if kind == "bdd" and (width % bases or out % bases):
            raise InvalidValueError(
                f"'bdd' cuts {width} inputs and {out} outputs into {bases} blocks. "
                "Give a num_bases that divides both."
            )
        self._block = (bases, width // bases, out // bases) if kind == "bdd" else (1, width, out)
        shapes = {None: (types, width, out), "basis": (bases, width, out)}
        self.W = nn.Parameter(torch.empty(shapes.get(kind) or (types, width * out // bases)))
        if kind == "basis":
            self.coeff = nn.Parameter(torch.empty(types, bases))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        nn.init.uniform_(self.W, -(self._block[1] ** -0.5), self._block[1] ** -0.5)
        if self._kind == "basis":
            nn.init.xavier_uniform_(self.coeff, nn.init.calculate_gain("relu"))

    def forward(self, rows: Tensor, types: list[int], sizes: list[int]) -> Tensor:
        """Multiply the first `sizes[0]` rows by the matrix of `types[0]`, and so on."""
        used = torch.tensor(types or [0], device=rows.device)
        if self._kind == "bdd":
            parts = rows.unflatten(1, self._block[:2]).transpose(0, 1).split(sizes or [0], 1)
            blocks = self.W[used].unflatten(1, self._block).unbind()
            return torch.cat(list(map(torch.bmm, parts, blocks)), 1).transpose(0, 1).flatten(1)
        matrices = torch.tensordot(self.coeff[used], self.W, 1) if self._kind else self.W[used]
        return torch.cat(list(map(torch.mm, rows.split(list(sizes) or [0]), matrices.unbind())))


class RelGraphConv(nn.Module):
    """The sum of the neighbors' rows, each times the matrix of its edge's type.

    `regularizer` is "basis" for mixes of `num_bases` shared matrices, or "bdd" for matrices of
    `num_bases` diagonal blocks. For a typed graph, `RelationalConv` needs no `to_homogeneous`.
    """

    def __init__(
        self,
        in_feat: int,
        out_feat: int,
        num_rels: int,
        regularizer: str | None = None,
        num_bases: int | None = None,
        bias: bool = True,
        activation: Callable[[Tensor], Tensor] | None = None,
        self_loop: bool = True,
        dropout: float = 0.0,
        layer_norm: bool = False,
    ) -> None:
        super().__init__()
        self._types, self.activation, self.dropout = num_rels, activation, nn.Dropout(dropout)
        self.bias, self.self_loop, self.layer_norm = bias, self_loop, layer_norm
        self.linear_r = TypedMatrices(
            in_feat, out_feat, num_rels, regularizer, num_bases or num_rels
        )
        if bias:
            self.h_bias = nn.Parameter(torch.zeros(out_feat))
        if layer_norm:
            self.layer_norm_weight = nn.LayerNorm(out_feat)
        if self_loop:
            self.loop_weight = nn.Parameter(torch.empty(in_feat, out_feat))
            nn.init.xavier_uniform_(self.loop_weight, nn.init.calculate_gain("relu"))

    def forward(
        self,
        g: TypedEdges,
        feat: Tensor,
        etypes: Tensor,
        norm: Tensor | None = None,
        *,
        presorted: bool = False,
    ) -> Tensor:
        """`etypes` and `norm` have each edge's type and factor. `presorted` changes nothing."""
        edges = only_edges(g)
        sources, targets = both_ends(edges, feat, self.self_loop)
        numbers = checked_rows(etypes, len(edges), "edge", edges.sources).reshape(len(edges)).long()
        count, scales = edges.num_destinations, per_edge(edges, norm, sources)
        segments, order = group_into_segments(edges.sources, edges.destinations, numbers, count)
        for number in segments.types[:1] + segments.types[-1:]:
            if not 0 <= number < self._types:
                raise InvalidValueError(
                    f"An edge has the type {number}. Use 0 to {self._types - 1}, "
                    "or a larger num_rels."
                )
        if scales is None:
            sums = segments.neighbors.reduce(sources, "sum")
        elif scales.numel() == len(edges):
            scales = scales.flatten() if order is None else scales.flatten()[order]
            sums = segments.neighbors.reduce_scaled(sources, scales, "sum").to(sources.dtype)
        else:
            raise InvalidValueError(
                f"norm has the shape {tuple(scales.shape)}. Give one factor for each edge."
            )
        products = self.linear_r(
            sums, segments.types, [b - a for a, b in pairwise(segments.segment_offsets)]
        )
        out = widened(products)
        out = (
            out.new_zeros(count, out.shape[1]).index_add_(0, segments.rows, out).to(products.dtype)
        )
        out = self.layer_norm_weight(out) if self.layer_norm else out
        out = out + self.h_bias if self.bias else out
        out = out + targets @ self.loop_weight if self.self_loop else out
        return self.dropout(out if self.activation is None else self.activation(out))
