"""The `warmup` command fills the kernel cache, so that no later sample waits for the compiler."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import typer

from ...api.build import heterograph
from ...api.graph import Graph, data_of
from ...core import devices, draws
from ...engine.backends.cpu.rows import gather_bytes
from ...engine.batch import Nodes
from ...engine.growth import grow
from ...engine.plan import Plan, Restrictions, Settings, backend_for
from ...engine.rules import EdgeValues, Onward, Walk
from ...engine.seeds import Seeds
from ...engine.snapshot import Snapshot

_NODES, _EDGES_PER_TYPE = 8, 40


def warmup() -> None:
    """Compile every mode ahead of time, for the CPU and for a GPU if there is one."""
    from ...engine.backends.compiling import listener

    listener.announces = False
    graph = data_of(_graph()).snapshot
    for backend in ("cpu", "cuda") if devices.gpu_available() else ("cpu",):
        for name, mode in _MODES.items():
            typer.echo(f"{backend:<6}{name:<16}", nl=False)
            start = time.monotonic()
            mode(graph, backend)
            typer.echo(f"{time.monotonic() - start:5.1f} s")


def _graph() -> Graph:
    ends = draws.integers(1, 4 * _EDGES_PER_TYPE, _NODES).reshape(2, 2, -1)
    return heterograph({("n", "r", "n"): ends[0], ("n", "s", "n"): ends[1]}, {"n": _NODES})


def _nodes(*ids: int) -> Nodes:
    return Nodes(np.array(ids, np.int64), np.array([0, len(ids)], np.int64))


def _hops(method: str, graph: Snapshot, backend: str) -> None:
    """Run one rule with and without times, and with each way of numbering the nodes."""
    keys = np.arange(graph.num_edges)
    weights = keys + 1.0 if method == "weighted" else None
    plain = None if weights is None else EdgeValues(2, weights=weights)
    timed = EdgeValues(2, keys % 3 > 0, weights, keys)
    shared = Settings((2, 2), method=method, backend=backend)
    cases = [
        (shared, plain, None),
        (shared._replace(onward=Onward.DISTINCT_PICKS, per_type=False), None, None),
        (shared._replace(disjoint=True), timed, Restrictions(keys[::5].copy(), None, keys[-3:])),
    ]
    if method != "uniform":  # all rules share the numbering, and "last" needs times
        cases = cases[2:] if method == "last" else cases[::2]
    for settings, values, restrictions in cases:
        plan = Plan(graph, settings, values)
        for seeds in (Seeds(_nodes(0, 1, 2), False), Seeds(_nodes(0, 0, 1), True)):
            with plan.backend.active():
                for layer in plan.run(seeds, 0, restrictions).layers:
                    _ = layer.picks.rows  # a kernel makes them on access


def _walks(factors: tuple[float, float, float] | None, graph: Snapshot, backend: str) -> None:
    steps, zeros = backend_for(graph, backend, "node2vec" if factors else "walks"), np.zeros(2, int)
    for values in (None, EdgeValues(2, weights=np.ones(graph.num_edges))):
        steps.walk(Walk(np.arange(_NODES), 0, zeros, zeros, 0, values, factors), True)


def _subgraphs(graph: Snapshot, backend: str) -> None:
    backend_for(graph, backend).induce(_nodes(0, 1, 2))


def _stores(graph: Snapshot, backend: str) -> None:
    from ...api.files import load

    with tempfile.TemporaryDirectory(prefix="cugraph-sampling-") as folder:
        _graph().save(path := Path(folder, "graph"))
        _hops("uniform", data_of(load(path)).snapshot, backend)


def _growth(graph: Snapshot, backend: str) -> None:
    from ...engine.backends.inheritance import inherit_adjacency

    old = backend_for(graph, backend).snapshot
    more = {old.schema.triples[0]: old.ends_of(0)}
    inherit_adjacency(grow(old, {"n": _NODES}, more, old.naming), "in")


def _feature_rows(graph: Snapshot, backend: str) -> None:
    if backend == "cuda":
        from ...engine import self_check

        self_check.require(devices.device_named(backend), "feature rows")
    else:
        gather_bytes(np.zeros((_NODES, 4), np.uint8), np.arange(_NODES))


_MODES: dict[str, Callable[[Snapshot, str], None]] = {
    **{method: partial(_hops, method) for method in ("uniform", "weighted", "last", "labor")},
    "walks": partial(_walks, None),
    "node2vec": partial(_walks, (0.25, 0.5, 1.0)),
    "subgraphs": _subgraphs,
    "stores": _stores,
    "append": _growth,
    "feature rows": _feature_rows,
}
