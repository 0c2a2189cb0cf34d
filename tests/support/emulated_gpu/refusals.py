"""Operators that torch runs on the CPU and refuses on CUDA, among those that suit a layer.

The types come from the operator table of torch 2.13's own tests, and the rest from the list in the
docstring of `torch.use_deterministic_algorithms`.
"""

import torch

_PRODUCTS = {"mm", "bmm", "addmm", "matmul", "linear", "tensordot"}


def refuse_as_cuda_does(name, args, options, result):
    """Raise now, or in the backward pass if it is the gradient that CUDA lacks."""
    name = name.strip("_")  # in place, or as an operator
    words = {value for value in (*args, *options.values()) if isinstance(value, str)}
    is_product = name in _PRODUCTS
    compares = name == "scatter_reduce" and not words & {"sum", "mean"}
    if (is_product and not _is_inexact(result)) or (compares and result.dtype == torch.bool):
        _lacks(name, result.dtype)
    elif (
        name in ("put", "histc")
        or (name in ("cumsum", "bincount") and _is_inexact(result))
        or (name == "scatter_reduce" and "prod" in words)
    ):
        _is_not_deterministic(name)
    elif name == "embedding_bag" and "max" in words and result.requires_grad:
        result.register_hook(_gradient_of_max)


def _gradient_of_max(gradient):
    _is_not_deterministic("embedding_bag_backward_cuda_max")
    if gradient.dtype == torch.bfloat16:
        _lacks("embedding_bag_backward_cuda_max", gradient.dtype)


def _is_inexact(tensor):
    return tensor.is_floating_point() or tensor.is_complex()


def _lacks(name, dtype):
    raise NotImplementedError(f"{name} is not implemented for {dtype} on CUDA")


def _is_not_deterministic(name):
    only_warns = torch.is_deterministic_algorithms_warn_only_enabled()
    if torch.are_deterministic_algorithms_enabled() and not only_warns:
        raise RuntimeError(f"{name} does not have a deterministic implementation")
