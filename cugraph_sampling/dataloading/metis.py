"""Cut a graph into parts with METIS, and keep the cut in a file."""

import hashlib
import secrets
import zipfile
from pathlib import Path

import numpy as np

from ..engine.devices import Array
from ..engine.errors import InvalidValueError, import_extra
from ..engine.grouping import sorted_distinct, spread
from ..engine.ids import host_ids
from ..engine.topology import Topology


def metis_parts(graph: Topology, options: tuple[int, bool, str], path: str | Path | None) -> Array:
    u, v = (
        ends + spread(graph.node_offsets[types], graph.edge_offsets, graph.num_edges, np)
        for ends, types in zip(graph.ends("out"), graph.schema.ends("out"), strict=True)
    )
    if path is None:
        return _cut(u, v, graph.num_nodes, *options)
    digest = hashlib.sha256(repr((graph.num_nodes, options)).encode() + u.data + v.data).hexdigest()
    path = Path(path).expanduser()
    if not path.parent.is_dir():
        raise InvalidValueError(f"The folder of cache_path={path} does not exist. Make it first.")
    if not path.exists():
        parts = _cut(u, v, graph.num_nodes, *options)
        _save(path, parts, digest)
        return parts
    try:
        with np.load(path) as saved:
            if saved["version"] == 1 and saved["digest"] == digest:
                return host_ids(saved["parts"], options[0], "part")
    except (ValueError, KeyError, TypeError, EOFError, IsADirectoryError, zipfile.BadZipFile):
        pass  # not ours, or cut short
    raise InvalidValueError(
        f"{path} is not a partition of this graph with these options. Remove it, or name another."
    )


def _save(path: Path, parts: Array, digest: str) -> None:
    """In one step: every rank of a job makes the same cut, and may read or write it meanwhile."""
    draft = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with draft.open("xb") as file:
            np.savez(file, version=1, parts=parts, digest=digest)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _cut(u: Array, v: Array, count: int, k: int, balance_edges: bool, mode: str) -> Array:
    pymetis = import_extra("pymetis", "metis")
    u, v = u[u != v], v[u != v]
    rows, columns = np.divmod(
        sorted_distinct(np.append(u * count + v, v * count + u)), max(count, 1)
    )
    starts = np.searchsorted(rows, np.arange(count + 1))
    _, parts = pymetis.part_graph(
        k,
        pymetis.CSRAdjacency(starts, columns),
        vweights=np.diff(starts) + 1 if balance_edges else None,
        recursive=mode == "recursive",
        options=pymetis.Options(seed=0),
    )
    return np.array(parts, np.int64)
