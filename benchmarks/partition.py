"""Time and peak memory of partitioning an edge list, and each part's share of the edges."""

import argparse
import tempfile
import time
from pathlib import Path

from cugraph_sampling.io.parts import write_parts
from cugraph_sampling.io.parts.reading import read_part

from . import edge_files
from .fresh import measure


def partition(path: str, out: str, parts: int) -> dict[str, float]:
    start = time.perf_counter()
    write_parts(path, out, parts)
    return {"seconds": time.perf_counter() - start}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kind", choices=edge_files.KINDS, default="typed")
    parser.add_argument("--millions", type=float, default=200, help="of edges")
    parser.add_argument("--parts", type=int, default=4)
    parser.add_argument("--folder", type=Path, help="needs about 40 bytes per edge")
    parser.add_argument("--inputs", type=Path, help="keeps the edge list for later runs")
    options = parser.parse_args()
    edges = int(options.millions * 1e6)
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        path = edge_files.made_once(options.inputs or Path(name), options.kind, edges)
        out = Path(name).resolve() / "parts"
        figures = measure("partition.partition", path, out, options.parts)
        sizes = [read_part(out, index).graph.snapshot.num_edges for index in range(options.parts)]
        nodes = read_part(out, 0).graph.snapshot.num_nodes
        written = sum(file.stat().st_size for file in out.glob("*/*"))
    assert sum(sizes) == edges
    print(f"{edges:,} edges, {nodes:,} nodes: {edge_files.KINDS[options.kind]}")
    print(f"time {figures['seconds']:.1f} s, peak resident memory {figures['peak'] / 1e9:.2f} GB")
    print(f"on disk {written / edges:.1f} bytes per edge")
    print("shares of the edges:", ", ".join(f"{size / edges:.2%}" for size in sizes))


if __name__ == "__main__":
    main()
