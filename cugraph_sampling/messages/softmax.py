"""A softmax over each node's edges."""

from torch import Tensor

from .bags import per_row, widened


def softmax_within(groups: Tensor, count: int, logits: Tensor) -> Tensor:
    wide = widened(logits)
    zeros, spread = wide.new_zeros(count, *wide.shape[1:]), per_row(groups, wide).expand_as(wide)
    largest = zeros.scatter_reduce(0, spread, wide.detach(), "amax", include_self=False)
    powers = (wide - largest.index_select(0, groups)).exp()
    shares = powers / zeros.index_add(0, groups, powers).index_select(0, groups)
    return shares.to(logits.dtype) if logits.is_floating_point() else shares
