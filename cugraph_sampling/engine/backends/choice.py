"""Choose the backend for a snapshot. Only the one in use is imported."""

from ...core.arguments import one_of
from ...core.devices import HOST, device_named
from ..snapshot import Snapshot
from .protocol import Backend

BACKENDS = "cuda", "cpu", "numpy"


def backend_name(name: object) -> str | None:
    return None if name is None else one_of(name, "backend", BACKENDS)


def choose_backend(snapshot: Snapshot, name: str | None = None) -> Backend:
    """By default the backend follows the graph. Another device gets a copy, which is made once."""
    own: Backend | None = snapshot.own_backend(backend_name(name))
    if own:
        return own
    if name is not None and (name == "cuda") != snapshot.device.is_cuda:
        device, original = device_named("cuda") if name == "cuda" else HOST, snapshot
        snapshot = original.cache.get(device, lambda: original.to(device))
    if name == "numpy":
        from .reference.backend import ReferenceBackend

        return ReferenceBackend(snapshot)
    from . import compiling  # noqa: F401  (it announces long compiles from here on)

    if snapshot.device.is_cuda:
        from .cuda.backend import CudaBackend

        return CudaBackend(snapshot)
    from .cpu.backend import CpuBackend

    return CpuBackend(snapshot)
