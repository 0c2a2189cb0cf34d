from contextlib import contextmanager

import pytest
from typer.testing import CliRunner

from cugraph_sampling.api.files import read_edgelist
from cugraph_sampling.cli.app import app
from cugraph_sampling.io import parquet
from cugraph_sampling.io.conventions import sniffing
from cugraph_sampling.io.parts import splitting
from cugraph_sampling.io.text import lines


@pytest.fixture
def chunks_of():
    """Within `with chunks_of(n)`, files are read about `n` rows at a time."""

    @contextmanager
    def chunks(rows):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(lines, "CHUNK_CHARACTERS", 8 * rows - 7)
            patch.setattr(sniffing, "SAMPLED_LINES", 3)  # the first chunk holds the sample
            patch.setattr(parquet, "CHUNK_ROWS", rows)
            patch.setattr(splitting, "CHUNK_BYTES", 16 * rows)
            yield

    return chunks


@pytest.fixture
def write(tmp_path):
    def write_file(content, name="edges.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def read(write):
    return lambda content, *args, **options: read_edgelist(write(content), *args, **options)


@pytest.fixture
def build(tmp_path):
    """Run the `build` command, which writes `tmp_path / "store"`."""
    return lambda paths, *flags: CliRunner().invoke(
        app, ["build", *map(str, paths), str(tmp_path / "store"), *flags], catch_exceptions=False
    )


@pytest.fixture
def spelled():
    """Write each edge as `type:source name type:destination values`, less the default names."""

    def as_list(values):
        if values.ndim > 1:
            return [str(row).replace(" ", "") for row in values.tolist()]
        # pandas 2 reads dates as nanoseconds, which NumPy lists as integers.
        return (values.astype("M8[us]") if values.dtype == "M8[ns]" else values).tolist()

    def edges(graph):
        found = []
        for triple in graph.canonical_etypes:
            u, name, v = ("" if part in ("_N", "_E") else part for part in triple)
            data = graph.edges[triple].data
            ends = zip(triple[::2], graph.edges(etype=triple), strict=True)
            columns = [graph.node_labels(t)[ids.numpy()].tolist() for t, ids in ends]
            columns += [as_list(data[k]) for k in sorted(data, reverse=True)]
            for a, b, *values in zip(*columns, strict=True):
                words = f"{u}:{a}".lstrip(":"), name, f"{v}:{b}".lstrip(":"), *values
                found.append(" ".join(str(word) for word in words if word != ""))
        return found

    return edges


@pytest.fixture
def pairs():
    def sources_and_destinations(graph):
        edges = graph.edgelist(library="arrow").to_pylist()
        return [(edge["source"], edge["destination"]) for edge in edges]

    return sources_and_destinations


@pytest.fixture
def large_files(monkeypatch):
    """Every file of a store is mapped unread, as a large one is."""
    monkeypatch.setattr("cugraph_sampling.io.store.arrays._SMALL", 0)
