"""Seeded, heavy-tailed edge lists of any size, with a node for every ten edges."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .workloads import SHAPES, Triple

KINDS = {
    "typed": "integer labels, and a column with 8 edge types",
    "untyped": "integer labels",
    "node-types": "integer labels, and columns with the node and edge types of mag",
    "text": "text labels, and a column with 8 edge types",
    "csv": "as typed, but in CSV",
    "text-csv": "as text, but in CSV",
}
_ROWS = 1 << 20  # of a row group, as Arrow writes them by default


def shape(kind: str, edges: int) -> tuple[dict[str, int], dict[Triple, float]]:
    """The node counts, and each edge type's share of the edges."""
    counts, sizes = {"node": 1}, {("node", f"r{rank}", "node"): 1 / rank for rank in range(1, 9)}
    if kind == "untyped":
        sizes = {("node", "to", "node"): 1}
    if kind == "node-types":
        counts = SHAPES["mag"].counts
        sizes = {triple: size for triple, (size, _, _) in SHAPES["mag"].relations.items()}
    return (
        {name: count * edges // (10 * sum(counts.values())) + 1 for name, count in counts.items()},
        {triple: size / sum(sizes.values()) for triple, size in sizes.items()},
    )


def chunks(kind: str, edges: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Sources, destinations and type indices, in no order."""
    (counts, shares), rng = shape(kind, edges), np.random.default_rng(0)
    for done in range(0, edges, _ROWS):
        size = min(_ROWS, edges - done)
        types, ends = rng.choice(len(shares), size, p=list(shares.values())), []
        for end in (0, 2):
            count = np.array([counts[triple[end]] for triple in shares])[types]
            by_popularity = (count * rng.random(size) ** 2).astype(np.int64)
            ends.append(by_popularity * 2_654_435_761 % count)  # a prime scatters the popular ones
        yield ends[0], ends[1], types


def write(path: Path, kind: str, edges: int) -> None:
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyarrow import csv, parquet

    names = [pa.array(column) for column in zip(*shape(kind, edges)[1], strict=True)]
    writer = None
    for sources, destinations, types in chunks(kind, edges):
        columns = {"source": pa.array(sources), "destination": pa.array(destinations)}
        if kind.startswith("text"):
            for end, labels in columns.items():
                columns[end] = pc.binary_join_element_wise("node", labels.cast(pa.string()), "-")
        if kind != "untyped":
            columns["type"] = names[1].take(types)
        if kind == "node-types":
            columns["source_type"] = names[0].take(types)
            columns["destination_type"] = names[2].take(types)
        table = pa.table(columns)
        if writer is None and kind.endswith("csv"):
            plain = csv.WriteOptions(quoting_style="none")
            writer = csv.CSVWriter(path, table.schema, write_options=plain)
        writer = writer or parquet.ParquetWriter(path, table.schema)
        writer.write_table(table)
    assert writer
    writer.close()


def made_once(folder: Path, kind: str, edges: int) -> Path:
    """Return such a file, in the page cache. An earlier run may have left it in `folder`."""
    recipe = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:8]
    path = folder.resolve() / f"{kind}-{edges}-{recipe}"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        write(partial := path.with_suffix(".partial"), kind, edges)
        partial.rename(path)
    with path.open("rb") as file:
        while file.read(1 << 24):
            pass
    return path
