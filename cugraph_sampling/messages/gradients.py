"""Second derivatives for steps whose own gradient cannot be differentiated.

A backward pass runs with gradients enabled only under `create_graph=True`. Then the step is done
again with plain operators, and autograd differentiates those. Other passes pay nothing.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor


def with_second_derivative(
    result: Tensor, plainly: Callable[..., Tensor], inputs: Sequence[Tensor]
) -> Tensor:
    """Return `result`, which is new and equals `plainly(*inputs)`."""
    if not result.requires_grad:
        return result
    same: Tensor = _Twice.apply(result, plainly, *inputs)  # type: ignore[no-untyped-call]
    return same


def plain_gradients(
    plainly: Callable[..., Tensor], inputs: Sequence[Tensor], of_result: Tensor
) -> list[Tensor | None]:
    """Return each input's gradient, as a differentiable tensor."""
    # Without aliases, an input that was computed from another would count twice for that one.
    aliases = [tensor.view_as(tensor) for tensor in inputs]
    wanted = [alias for alias in aliases if alias.requires_grad]
    found = iter(
        torch.autograd.grad(
            plainly(*aliases), wanted, of_result, create_graph=True, allow_unused=True
        )
    )
    return [next(found) if alias.requires_grad else None for alias in aliases]


class _Twice(torch.autograd.Function):
    @staticmethod
    def forward(result: Tensor, plainly: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
        return result

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        result, ctx.plainly, *tensors = inputs
        ctx.count = len(tensors)
        ctx.mark_dirty(result)  # or it would be a view that users cannot write to
        ctx.save_for_backward(*tensors)

    @staticmethod
    def backward(ctx: Any, of_result: Tensor) -> tuple[Tensor | None, ...]:
        if not torch.is_grad_enabled():
            return of_result, None, *[None] * ctx.count
        return None, None, *plain_gradients(ctx.plainly, ctx.saved_tensors, of_result)
