"""`RelationalGNN`: a stack of `RelationalConv` layers with norms, and a linear head."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..api.typed_edges import TypedEdges
from ..core.arguments import number_up_to, whole_number
from ..core.errors import InvalidValueError
from .layers.inputs import GraphLike
from .relational import RelationalConv


class RelationalGNN(nn.Module):
    """One `RelationalConv` per block, each with a layer norm and a ReLU, and then a linear map.

    It takes rows of `width` numbers, as `TableEncoder` gives them, and gives rows of `out_feats`,
    which is `width` by default. In training, `dropout` is the share of the input rows that are
    dropped whole, and of the numbers that are dropped after each layer.
    """

    def __init__(
        self,
        g: TypedEdges,
        width: int,
        out_feats: int | None = None,
        num_layers: int = 2,
        aggregator: str = "sum",
        dropout: float = 0.2,
    ) -> None:
        super().__init__()
        layers = range(whole_number(num_layers, "num_layers", least=1))
        self.dropout = number_up_to(dropout, "dropout", 1)
        self.convs = nn.ModuleList(RelationalConv(g, width, width, aggregator) for _ in layers)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in layers)
        out = width if out_feats is None else whole_number(out_feats, "out_feats", least=1)
        self.head = nn.Linear(width, out)

    def forward(self, blocks: Sequence[GraphLike], x: Any) -> Any:
        """`blocks` may be their `tensors()`, and `x` has the first one's source rows.

        Rows are one tensor or a dict by node type. The result has the last block's destinations.
        """
        if len(blocks) != len(self.convs):
            raise InvalidValueError(
                f"There are {len(blocks)} blocks for {len(self.convs)} layers. Give the sampler "
                "one fanout per layer, or change num_layers."
            )
        x = _each(x, self._drop_rows)
        for block, conv, norm in zip(blocks, self.convs, self.norms, strict=True):
            x = _each(conv(block, x), norm, torch.relu, self._drop)
        return _each(x, self.head)

    def _drop_rows(self, rows: Tensor) -> Tensor:
        if not self.training:
            return rows
        return rows * functional.dropout(rows.new_ones(rows.shape[0], 1), self.dropout)

    def _drop(self, rows: Tensor) -> Tensor:
        return functional.dropout(rows, self.dropout, self.training)


def _each(x: Any, *steps: Callable[[Tensor], Tensor]) -> Any:
    if isinstance(x, Mapping):
        return {name: _each(rows, *steps) for name, rows in x.items()}
    for step in steps:
        x = step(x)
    return x
