"""The last step of a batch: move it, and gather its marked features."""

from collections.abc import Mapping
from typing import Any

from ..graphs.graph import Graph
from ..graphs.lazy import gather_marked


def delivered(result: Any, graph: Graph, device: Any) -> Any:
    """`result` on `device`, if one is given, with its marked features gathered."""
    if device is None and getattr(graph, "_gathers_once_moved", False):
        return result  # the loader gathers, or rows cached on the GPU would go there by the host
    result = result if device is None else on_device(result, device)
    gather_marked(result, graph)
    return result


def on_device(value: Any, device: Any) -> Any:
    if hasattr(value, "to"):
        return value.to(device)
    if isinstance(value, Mapping):
        return {key: on_device(part, device) for key, part in value.items()}
    if isinstance(value, list | tuple):
        parts = [on_device(part, device) for part in value]
        return value._make(parts) if hasattr(value, "_make") else type(value)(parts)
    return value
