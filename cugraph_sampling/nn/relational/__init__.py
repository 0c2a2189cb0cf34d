"""`RelationalConv`: the layer, how it reads its inputs, and where each type's parameters lie."""

from .layer import RelationalConv

__all__ = ["RelationalConv"]
