import pytest

from cugraph_sampling.io import read_edgelist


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
