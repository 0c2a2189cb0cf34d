"""The graph convolution of Kipf and Welling (2017)."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from ...core.arguments import one_of
from ...core.errors import InvalidValueError
from ...messages.segments import per_row
from .inputs import GraphLike, NeedsInEdges, both_ends, gather_and_map, only_edges, per_edge


class GraphConv(NeedsInEdges):
    """The sum of the neighbors' rows, times a matrix.

    `norm` divides by the destination's in-degree ("right"), by the source's out-degree ("left"),
    by the square roots of both, or by nothing ("none").
    """

    def __init__(
        self,
        in_feats: int,
        out_feats: int,
        norm: str = "both",
        weight: bool = True,
        bias: bool = True,
        activation: Callable[[Tensor], Tensor] | None = None,
        allow_zero_in_degree: bool = False,
    ) -> None:
        super().__init__()
        self._norm = one_of(norm, "norm", ("none", "both", "right", "left"))
        self._in_feats, self._out_feats, self._activation = in_feats, out_feats, activation
        self._allow_zero_in_degree = allow_zero_in_degree
        self.weight = nn.Parameter(torch.empty(in_feats, out_feats)) if weight else None
        self.bias = nn.Parameter(torch.empty(out_feats)) if bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw the matrix anew, and clear the bias."""
        if self.weight is not None:
            nn.init.xavier_uniform_(self.weight)
        if self.bias is not None:
            nn.init.zeros_(self.bias)

    def forward(
        self,
        graph: GraphLike,
        feat: Tensor | tuple[Tensor, Tensor],
        weight: Tensor | None = None,
        edge_weight: Tensor | None = None,
    ) -> Tensor:
        """`weight` is the matrix, for a layer that was made without one."""
        edges = only_edges(graph)
        self._require_in_edges(edges)
        if weight is not None and self.weight is not None:
            raise InvalidValueError(
                "This layer has a matrix of its own. Make it with weight=False, or pass none."
            )
        matrix = self.weight if weight is None else weight
        rows, _ = both_ends(edges, feat, needs_targets=False)
        power = -0.5 if self._norm == "both" else -1.0
        scales = per_edge(edges, edge_weight, rows)
        if self._norm in ("left", "both") and not edges.can_be_skipped:
            rows = _normalized(rows, edges.out_degrees(), power)
        operation = "mean" if self._norm == "right" else "sum"
        if matrix is None:
            out = edges.gather(rows, operation, scales)
        else:
            narrows = self._in_feats > self._out_feats
            out = gather_and_map(edges, rows, operation, scales, lambda x: x @ matrix, narrows)
        if self._norm == "both":
            out = _normalized(out, edges.neighbors.sizes(), power)
        out = out if self.bias is None else out + self.bias
        return out if self._activation is None else self._activation(out)

    def extra_repr(self) -> str:
        return f"{self._in_feats}, {self._out_feats}, norm={self._norm!r}"


def _normalized(rows: Tensor, degrees: Tensor, power: float) -> Tensor:
    wide = degrees.clamp(min=1).to(torch.promote_types(rows.dtype, torch.float32))
    return rows * per_row(wide.pow(power).to(rows.dtype), rows)
