"""The `doctor` command says what is installed, and which backends give the right sample."""

import platform
from importlib import metadata, util
from typing import Annotated

import numpy as np
import typer

from ...api.build import heterograph
from ...api.graph import Graph
from ...core import devices, draws
from ...core.threads import get_num_threads
from ...engine.plan import Settings
from ...engine.rules import Onward
from ...sampling.edge_values import Names
from ...sampling.options import parse_options
from ...sampling.sample import uniform_neighbor_sample
from ..messages import counted, visible

_REQUIRED = ("cugraph-sampling", "numpy", "numba", "pyarrow", "pandas", "narwhals")
_EXTRAS = {
    "torch": "torch",
    "torch-geometric": "pyg",
    "cupy-cuda13x": "gpu",
    "numba-cuda": "gpu",
    "cudf-cu13": "rapids",
    "matplotlib": "plot",
    "polars": "polars",
    "pymetis": "metis",
}
_NODES, _EDGES_PER_TYPE = 8, 40
_GET_A_GPU = (
    'It needs an NVIDIA GPU, a driver for CUDA 13 and the `gpu` extra: pip install ".[gpu]" in a '
    "checkout. A container also needs --gpus all."
)


def doctor(
    verify: Annotated[
        bool,
        typer.Option("--verify", help="Check every mode of sampling, on the GPU if there is one."),
    ] = False,
) -> None:
    """Show versions, and check each backend against the reference."""
    system = f"{platform.system()} {platform.machine()}"
    typer.echo(f"Python {platform.python_version()}, {system}\n")
    for package in (*_REQUIRED, *_EXTRAS):
        typer.echo(f"{package:<18}{_installed_version(package)}")
    typer.echo("\nChecking the backends. The first run compiles their kernels.", err=True)
    failed = False
    for backend in ("numpy", "cpu", "cuda"):
        try:
            verdict = _verdict(backend)
        except Exception as error:  # a broken install fails in ways that nobody can list
            failed, verdict = True, f"FAILED: {type(error).__name__}: {error}"
        typer.echo(f"{backend + ' backend':<18}{visible(verdict)}")
    if verify:
        from .verify import every_mode_agrees

        failed |= not every_mode_agrees()
    raise typer.Exit(int(failed))


def _installed_version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        extra = _EXTRAS.get(package)
        return "not installed" + (f" (the `{extra}` extra)" if extra else "")


def _verdict(backend: str) -> str:
    if backend == "cuda" and not devices.gpu_available():
        cause = "CuPy finds no GPU" if util.find_spec("cupy") else "CuPy is not installed"
        return f"unavailable: {cause}. {_GET_A_GPU}"
    if backend == "numpy":
        _check_reference()
        return "works: it is the reference"
    checked = f"equals the reference in {counted(_compare(backend), 'kind')} of draw"
    if backend == "cpu":
        return f"works, on {counted(get_num_threads(), 'thread')}: {checked}"
    return f"works: {checked}"


def _check_reference() -> None:

    graph = _graph()
    seeds = dict.fromkeys(graph.ntypes, range(_NODES))
    sample = uniform_neighbor_sample(graph, seeds, [-1], backend="numpy")
    drawn = sample.edge_type * _EDGES_PER_TYPE + sample.edge_id
    if sorted(drawn) != list(range(graph.num_edges())):
        raise AssertionError("a fanout of -1 does not give every edge once")


def _compare(backend: str) -> int:
    from .sample import GivenSeeds
    from .sample import _draw as draw

    per_type = Settings((2, 2), "out", onward=Onward.EVERY_PICK)
    kinds = {
        "per type": (per_type, Names()),
        "pooled": (per_type._replace(direction="in", replace=True, per_type=False), Names()),
        "weighted": (per_type, Names(prob="value")),
        "timed": (per_type, Names(time="value")),
    }
    graph, ids = _graph(), np.array([0, 0, 1])
    for kind, (settings, names) in kinds.items():
        seeds = GivenSeeds(ids, ids, np.array([70, 40, 90]) if names.time else None)
        expected, found = (
            draw(graph, seeds, parse_options(settings._replace(backend=name), names), 7)
            for name in ("numpy", backend)
        )
        if not (len(expected) and found.equals(expected)):
            raise AssertionError(f"the {kind} draw differs from the reference")
    return len(kinds)


def _graph() -> Graph:
    triples = [("a", "r", "a"), ("a", "s", "b"), ("b", "t", "a")]
    ends = draws.integers(1, 6 * _EDGES_PER_TYPE, _NODES).reshape(3, 2, -1)
    graph = heterograph(dict(zip(triples, ends, strict=True)), dict.fromkeys("ab", _NODES))
    for key, triple in enumerate(triples):
        graph.edges[triple].data["value"] = draws.integers(key, _EDGES_PER_TYPE, 100)
    return graph
