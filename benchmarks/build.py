"""Time and peak memory from an edge list to a first batch, then to save and to open again.

Each figure comes from a fresh process, and leaves out the time to import. Peaks are those of the
whole process. DGL starts from arrays in memory that are already numbered and grouped by type.
"""

import argparse
import importlib
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from . import edge_files
from .fresh import measure
from .markdown import rounded, table

_IMPORTS = (
    "cugraph_sampling.io.edges.passes",
    "cugraph_sampling.engine.backends.cpu.backend",
    "pandas",
)
_FILES = {"typed": "With edge types", "untyped": "One type"}
_HEADS = "File", "Edges", "Read", "Build", "DGL", "Peak, MB", "Save", "Open and first batch"


def _imported() -> Any:
    for module in _IMPORTS:
        importlib.import_module(module)
    return importlib.import_module("cugraph_sampling")


def _first_batch(cs: Any, g: Any) -> None:
    ntype = g.canonical_etypes[0][2]
    seeds = {ntype: g.node_labels(ntype)[:1024]}
    sample = cs.uniform_neighbor_sample(
        g, seeds, [10, 5], edge_dir="in", fanout_per_type=True, with_replacement=False
    )
    assert len(sample.edge_id)


def build(path: str) -> dict[str, float]:
    cs, start = _imported(), time.perf_counter()
    g = cs.read_edgelist(path)
    read = time.perf_counter() - start
    _first_batch(cs, g)
    return {"read": read, "seconds": time.perf_counter() - start, "edges": g.num_edges()}


def read(path: str, checkout: str | None = None) -> dict[str, float]:
    """Read only, with this code or that of another checkout."""
    sys.path[:0] = [checkout, f"{checkout}/kernels"] if checkout else []
    for module in ("pandas", "pyarrow.compute", "pyarrow.csv", "pyarrow.parquet"):
        importlib.import_module(module)
    cs, start = importlib.import_module("cugraph_sampling"), time.perf_counter()
    assert str(cs.__file__).startswith(checkout or "")
    edges = cs.read_edgelist(path).num_edges()
    return {"seconds": time.perf_counter() - start, "edges": edges}


def against_checkout(kind: str, edges: int, folder: Path, checkout: Path) -> str:
    """The best of three turns each."""
    path = edge_files.made_once(folder, kind, edges)
    turns = [[measure("build.read", path, code) for code in (None, checkout)] for _ in range(3)]
    ours, other = (min(own, key=lambda run: run["seconds"]) for own in zip(*turns, strict=True))
    assert ours["edges"] == other["edges"] == edges
    return (
        f"{kind}, {edges:,} edges: {ours['seconds']:.2f} s and {ours['peak'] / 1e6:,.0f} MB, "
        f"against {other['seconds']:.2f} s and {other['peak'] / 1e6:,.0f} MB"
    )


def save(path: str, store: str) -> dict[str, float]:
    """Saving builds both adjacencies."""
    g, start = _imported().read_edgelist(path), time.perf_counter()
    g.save(store)
    return {"seconds": time.perf_counter() - start}


def reopen(store: str) -> dict[str, float]:
    cs, start = _imported(), time.perf_counter()
    _first_batch(cs, cs.load(store))
    return {"seconds": time.perf_counter() - start}


def build_in_dgl(kind: str, edges: int) -> dict[str, float]:
    import dgl
    import torch

    counts, shares = edge_files.shape(kind, edges)
    *ends, types = map(np.concatenate, zip(*edge_files.chunks(kind, edges), strict=True))
    data = {
        triple: tuple(torch.from_numpy(end[types == t]) for end in ends)
        for t, triple in enumerate(shares)
    }
    del ends, types
    start = time.perf_counter()
    g = dgl.heterograph(data, counts).formats("csc")
    g.create_formats_()
    return {"seconds": time.perf_counter() - start, "edges": g.num_edges()}


def compare(path: Path, kind: str, edges: int, store: Path, peers: Path | None) -> list[str]:
    ours, saved = measure("build.build", path), measure("build.save", path, store)
    opened, in_dgl = measure("build.reopen", store), None
    assert ours["edges"] == edges
    if peers:
        dgl = measure("build.build_in_dgl", kind, edges, python=peers.resolve() / "dgl/bin/python")
        assert dgl["edges"] == edges
        in_dgl = dgl["seconds"]
    figures = ours["read"], ours["seconds"], in_dgl, ours["peak"] / 1e6
    figures_of_store = saved["seconds"], opened["seconds"]
    return [_FILES.get(kind, kind), f"{edges / 1e6:g} M", *map(rounded, figures + figures_of_store)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    kinds = "; ".join(f"{name}: {meaning}" for name, meaning in edge_files.KINDS.items())
    parser.add_argument(
        "--kinds", nargs="+", choices=edge_files.KINDS, default=["typed"], help=kinds
    )
    parser.add_argument("--millions", nargs="+", type=float, default=[5, 50], help="of edges")
    parser.add_argument("--peers", type=Path, help="the folder that peers.sh filled")
    parser.add_argument("--folder", type=Path, help="for the files; default: the system's")
    parser.add_argument("--inputs", type=Path, help="keeps the edge lists for later runs")
    parser.add_argument("--against", type=Path, help="time only reading, beside this checkout")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        folder = Path(name).resolve()
        if options.against:
            for kind, millions in product(options.kinds, options.millions):
                print(
                    against_checkout(kind, int(millions * 1e6), folder, options.against.resolve())
                )
            return
        cases = [(kind, int(n * 1e6)) for kind, n in product(options.kinds, options.millions)]
        small = edge_files.made_once(folder, "typed", 100_000)
        compare(small, "typed", 100_000, folder / "store", None)  # compiles the kernels
        rows = []
        for kind, edges in cases:
            path = edge_files.made_once(options.inputs or folder, kind, edges)
            rows.append(compare(path, kind, edges, folder / "store", options.peers))
        print(table(_HEADS, rows))


if __name__ == "__main__":
    main()
