"""Compares every mode of the public API with the reference, for `doctor --verify`."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import typer

from ...api.block import Block
from ...api.build import heterograph
from ...api.graph import Graph
from ...core import devices
from ...core.devices import Array, Gpu
from ...core.draws import integers
from ...core.errors import MissingExtraError
from ...core.ids import is_tensor
from ...dataloading import DataLoader, LaborSampler, NeighborSampler
from ...engine import self_check
from ...graphs.features.sets import EID, NID, SEED
from ...graphs.features.tensors import torch
from ...sampling import node2vec_random_walk, random_walk, sample_neighbors
from ...sampling.sample import to_blocks, uniform_neighbor_sample
from ..messages import counted, visible

Mode = Callable[[str], Iterable[Any]]  # from a backend's name to the arrays of its result

_TRIPLES = ("a", "r", "a"), ("a", "s", "b"), ("b", "t", "a")
_NODES = 600  # per type, which fills several thread blocks
_EDGES_PER_NODE, _STATE = 4, 7


def every_mode_agrees() -> bool:
    """Print a line per mode, for the GPU if there is one and otherwise for the CPU."""
    backend = "cuda" if devices.gpu_available() else "cpu"
    device = devices.device_named(backend)
    gpu = device if isinstance(device, Gpu) else None
    where = f" on {self_check.describe(gpu)}" if gpu else ""
    typer.echo(f"\nVerifying the {backend} backend{visible(where)}.")

    checks = {name: partial(_agrees, mode, backend) for name, mode in (_MODES | _LOADERS).items()}
    if gpu:
        checks |= {f"self-check: {m}": partial(self_check.agrees, gpu, m) for m in self_check.MODES}
    verdicts = []
    with self_check.suspended(device):  # its first failure would hide which modes differ
        for name, check in checks.items():
            runs = gpu or name not in _LOADERS
            verdicts.append(_verdict(check) if runs else "skipped: needs a GPU")
            typer.echo(f"{name:<26}{visible(verdicts[-1])}")

    failed, skipped = (sum(v.startswith(word) for v in verdicts) for word in ("FAILED", "skipped"))
    passed = counted(len(verdicts) - failed - skipped, "mode")
    advice = " Please report this output." * bool(failed) + " No GPU was checked." * (not gpu)
    typer.echo(f"\n{passed} passed, {failed} failed, {skipped} skipped.{advice}")
    if failed and gpu:
        self_check.forget(gpu)
    return not failed


def _verdict(check: Callable[[], bool]) -> str:
    try:
        return "equals the reference" if check() else "FAILED: differs from the reference"
    except MissingExtraError:
        return "skipped: needs the `torch` extra"
    except Exception as error:  # the other modes may still tell where the fault lies
        return f"FAILED: {type(error).__name__}: {error}"


def _agrees(mode: Mode, backend: str) -> bool:
    def on_host(array: Any) -> Array:
        return array.cpu().numpy() if is_tensor(array) else devices.to_host(array)

    right, got = (list(map(on_host, mode(name))) for name in ("numpy", backend))
    return len(got) == len(right) and all(map(np.array_equal, got, right))


def _graph(types: int = len(_TRIPLES), skew: int = 3) -> Graph:
    """A `skew` above 1 gives the first nodes most of the edges."""
    nodes, triples = _NODES, _TRIPLES[:types]
    edges = _EDGES_PER_NODE * nodes
    ends = integers(1, 2 * types * edges, nodes) ** skew // nodes ** (skew - 1)
    pairs = dict(zip(triples, ends.reshape(types, 2, edges), strict=True))
    graph = heterograph(pairs, {triple[2]: nodes for triple in triples})
    for key, triple in enumerate(triples):
        graph.edges[triple].data["value"] = integers(2 + key, edges, 100)
    return graph


def _seeds() -> dict[str, Array]:
    return {name: integers(ord(name), _NODES // 2, _NODES) for name in "ab"}


def _sample(backend: str, replace: bool = False, per_type: bool = True) -> Any:
    options: dict[str, Any] = {"fanout_per_type": per_type, "random_state": _STATE}
    return uniform_neighbor_sample(_graph(), _seeds(), [3, 2], replace, backend=backend, **options)


def _edges(backend: str, **options: bool) -> list[Array]:
    sample = _sample(backend, **options)
    return [sample.sources, sample.destinations, sample.edge_type, sample.edge_id, sample.hop]


def _one_hop(backend: str, **options: Any) -> list[Array]:
    drawn = sample_neighbors(_graph(), _seeds(), 2, random_state=_STATE, backend=backend, **options)
    frame = drawn.cpu().edgelist(library="pandas")
    return [frame[column].to_numpy() for column in frame]


def _timed(backend: str, **options: Any) -> list[Array]:
    times = {name: ids % 100 for name, ids in _seeds().items()}
    return _one_hop(backend, time="value", seed_time=times, **options)


def _excluding(backend: str) -> list[Array]:
    every_third = np.arange(0, _EDGES_PER_NODE * _NODES, 3)
    return _one_hop(backend, exclude_edges=dict.fromkeys(_TRIPLES, every_third))


def _block_arrays(blocks: list[Block]) -> Iterator[Any]:
    for block in blocks:
        for triple in block.canonical_etypes:
            yield from (*block.edges(etype=triple), block.edges[triple].data[EID])
        for name in block.srctypes:
            data = block.srcnodes[name].data
            yield from (data[key] for key in (NID, SEED, "x") if key in data)


def _blocks(sampler: type[NeighborSampler], backend: str, **options: Any) -> Iterator[Any]:
    drawing = sampler([2, 3], random_state=_STATE, backend=backend, **options)
    return _block_arrays(drawing.sample_blocks(_graph(), _seeds())[2])


def _walks(backend: str) -> Iterator[Any]:
    options: dict[str, Any] = {"return_eids": True, "random_state": _STATE, "backend": backend}
    walk = partial(random_walk, _graph(skew=1), np.arange(_NODES), metapath=["r", "s", "t"])
    yield from walk(restart_prob=0.1, **options)
    yield from walk(prob="value", **options)


def _node2vec(backend: str) -> Iterator[Any]:
    options: dict[str, Any] = {"return_eids": True, "random_state": _STATE, "backend": backend}
    for prob in (None, "value"):
        yield from node2vec_random_walk(
            _graph(1, skew=1), np.arange(_NODES), 0.5, 2, 3, prob, **options
        )


def _epoch(backend: str, **options: Any) -> Iterator[Any]:
    """The reference's loader stays on the host, and so samples each batch alone."""
    graph, nodes, on_gpu = _graph(), _NODES, backend == "cuda"
    for name in graph.ntypes:
        rows = integers(ord(str(name)), 3 * nodes, 2**20).reshape(nodes, 3)
        graph.nodes[name].data["x"] = torch().from_numpy(rows.astype(np.float32))
    if on_gpu and not options:  # each option is for a graph that stays on the host
        graph = graph.to("cuda")
    options = {"device": "cuda", **options} if on_gpu else {}
    sampler = NeighborSampler([2, 3], backend=backend)
    loader = DataLoader(
        graph, _seeds(), sampler, batch_size=nodes // 4, random_state=_STATE, **options
    )
    for _, _, blocks in loader:
        yield from _block_arrays(blocks)


_MODES: dict[str, Mode] = {
    "per type": _edges,
    "pooled": partial(_edges, per_type=False),
    "replacement": partial(_edges, replace=True),
    "weights": partial(_one_hop, prob="value"),
    "time": partial(_timed, window=60),
    "last": partial(_timed, temporal_strategy="last"),
    "exclusion": _excluding,
    "disjoint": partial(_blocks, NeighborSampler, disjoint=True),
    "LABOR": partial(_blocks, LaborSampler),
    "walks": _walks,
    "node2vec": _node2vec,
    "to_blocks": lambda backend: _block_arrays(to_blocks(_sample(backend))),
}
_LOADERS: dict[str, Mode] = {
    "groups of batches": _epoch,
    "use_uva": partial(_epoch, use_uva=True),
    "feature cache": partial(_epoch, gpu_cache={"node": {"x": 64}}),
}
