from contextlib import contextmanager

import pytest

from cugraph_sampling.io import read_edgelist
from cugraph_sampling.io.parts import splitting
from cugraph_sampling.io.text import lines, parquet, sniffing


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
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def read(write):
    return lambda content, *args, **options: read_edgelist(write(content), *args, **options)


@pytest.fixture
def pairs():
    def sources_and_destinations(graph):
        edges = graph.edgelist(library="arrow").to_pylist()
        return [(edge["source"], edge["destination"]) for edge in edges]

    return sources_and_destinations
