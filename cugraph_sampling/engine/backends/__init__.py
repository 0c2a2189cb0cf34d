"""Backends supply the steps of the hop loop, and all give the same bits."""

from functools import cache
from typing import cast

from ...core.arguments import one_of
from ...core.devices import HOST, device_named
from ..snapshot import Snapshot
from .protocol import Backend

BACKENDS = "cuda", "cpu", "numpy"


def backend_for(topology: Snapshot, name: str | None = None) -> Backend:
    """By default the backend follows the graph. Another device gets a copy, made once."""
    if own := topology.own_backend(name):
        return cast(Backend, own)
    if name is None:
        name = "cuda" if topology.device.is_cuda else "cpu"
    elif (one_of(name, "backend", BACKENDS) == "cuda") != topology.device.is_cuda:
        device, original = device_named("cuda") if name == "cuda" else HOST, topology
        topology = original.cache.get(device, lambda: original.to(device))
    return _backend_class(name)(topology)


@cache
def _backend_class(name: str) -> type[Backend]:
    """Imported here so that only the backend in use is loaded."""
    if name == "cpu":
        from .cpu.backend import CpuBackend

        return CpuBackend
    if name == "cuda":
        from .cuda.backend import CudaBackend

        return CudaBackend
    from .reference.backend import ReferenceBackend

    return ReferenceBackend
