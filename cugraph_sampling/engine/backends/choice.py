"""Choose the backend for a snapshot. Only the one in use is imported."""

from abc import abstractmethod

from ...core.arguments import one_of
from ...core.devices import HOST, Array, Device, device_named
from ..snapshot import Pinned, Snapshot, per_snapshot
from ..sources import EdgeSource
from .protocol import Backend

BACKENDS = "cuda", "cpu", "numpy"


class OnRanks(EdgeSource):
    """Edges that the ranks of a distributed job share out. Each rank draws from its own."""

    @abstractmethod
    def backend(self, graph: Snapshot, owners_backend: str | None) -> Backend:
        """Return the backend that asks the ranks."""

    @abstractmethod
    def look_up(self, lookups: dict[str, Array]) -> tuple[Array, Array]:
        """Do `pairs.look_up` on every rank. The ids count within their types."""

    @abstractmethod
    def types_holding(self, types: Array, keys: Array) -> tuple[Array, Array]:
        """Do `pairs.types_holding` on every rank."""


def backend_name(name: object) -> str | None:
    return None if name is None else one_of(name, "backend", BACKENDS)


def choose_backend(snapshot: Snapshot, name: str | None = None) -> Backend:
    """By default the backend follows the graph. Another device gets a copy, which is made once."""
    name = backend_name(name)
    if isinstance(snapshot.source, OnRanks):
        return snapshot.source.backend(snapshot, name)
    if name is not None and (name == "cuda") != snapshot.device.is_cuda:
        snapshot = _copy_on(snapshot, device_named("cuda") if name == "cuda" else HOST)
    if name == "numpy":
        from .reference.backend import ReferenceBackend

        return ReferenceBackend(snapshot)
    from . import compiling  # noqa: F401  (it announces long compiles from here on)

    if isinstance(snapshot.source, Pinned):
        from .cuda.mapped import MappedBackend

        return MappedBackend(snapshot)
    if snapshot.device.is_cuda:
        from .cuda.backend import CudaBackend

        return CudaBackend(snapshot)
    from .cpu.backend import CpuBackend

    return CpuBackend(snapshot)


@per_snapshot
def _copy_on(snapshot: Snapshot, device: Device) -> Snapshot:
    return snapshot.to(device)
