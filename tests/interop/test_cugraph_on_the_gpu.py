"""The drop-in samples, renumbers and compresses on the GPU, and gives the host's frames."""

import numpy as np
import pandas as pd
import pytest

from cugraph_sampling.interop import cugraph
from tests.support import cudf_stand_in

WHOLE = {"prior_sources_behavior": "exclude", "renumber": True}
PER_HOP = {"prior_sources_behavior": "carryover", "renumber": True, "compress_per_hop": True}
OPTIONS = [
    {},
    {"renumber": True, "with_biases": True},
    {"prior_sources_behavior": "carryover", "deduplicate_sources": True},
    WHOLE | {"retain_seeds": True},
    WHOLE | {"compression": "CSR", "retain_seeds": True},
    WHOLE | {"compression": "CSC"},
    WHOLE | {"compression": "DCSR"},
    WHOLE | {"compression": "DCSC", "deduplicate_sources": True},
    PER_HOP | {"compression": "CSR", "deduplicate_sources": True},
    PER_HOP | {"compression": "CSC", "retain_seeds": True},
]


@pytest.fixture
def graphs(emulated, monkeypatch):
    """The same edges on the host and on the GPU."""
    u, v = np.random.default_rng(0).integers(300, size=(2, 3000))
    frame = pd.DataFrame({"source": 2 * u + 1, "destination": 2 * v + 1}, dtype=np.int32)
    frame = frame.assign(w=1.0 + u % 3, id=range(3000), type=(u + v) % 2)
    both = cugraph.MultiGraph(directed=True), cugraph.MultiGraph(directed=True)
    frames = frame, cudf_stand_in.install(monkeypatch).DataFrame(frame)
    for G, own in zip(both, frames, strict=True):
        G.from_cudf_edgelist(own, edge_attr=["w", "id", "type"])
    return both


@pytest.mark.parametrize("options", OPTIONS)
def test_a_warm_call_reads_back_a_few_values(options, graphs, emulated):
    for _ in ("cold", "warm"):
        emulated.clear()
        frames = cugraph.homogeneous_neighbor_sample(
            graphs[1], range(1, 120, 2), [0, 20, 40, 60], [3, 3, 3], return_offsets=True, **options
        )
    assert len(frames[0]) > 900
    assert emulated.values_read <= 170


def test_the_graphs_members_read_back_a_few_values(graphs, emulated):
    G = graphs[1]
    emulated.clear()
    frames = G.view_edge_list(), G.edgelist.edgelist_df, G.decompress_to_edgelist()
    series = G.select_random_vertices(0, 100), G.nodes(), G.out_degree()
    assert list(map(len, frames + series)) == [3000, 3000, 3000, 100, 300, 300]
    assert emulated.values_read <= 5


@pytest.mark.parametrize("return_offsets", [False, True])
@pytest.mark.parametrize("options", OPTIONS)
def test_the_frames_equal_the_hosts(options, return_offsets, graphs):
    options = options | {"return_offsets": return_offsets, "random_state": 3}
    for starts, bounds in ([5, 9, 5, 7], [0, 2, 2, 4]), ([], [0]):
        expected, found = (
            cugraph.heterogeneous_neighbor_sample(
                G, starts, bounds, [2, 1, 0, 2, 1, 1], num_edge_types=2, **options
            )
            for G in graphs
        )
        if not isinstance(expected, tuple):
            expected, found = [expected], [found]
        for on_gpu, on_host in zip(found, expected, strict=True):
            pd.testing.assert_frame_equal(on_gpu.to_pandas(), on_host)


def test_text_vertices_types_and_batches_are_padded_on_the_gpu_too(emulated, monkeypatch):
    rows = {"source": ["a", "b"], "destination": ["b", "c"], "type": ["p", "q"]}
    options = WHOLE | {"compression": "CSR", "with_batch_ids": True, "return_offsets": True}
    frame, G = cudf_stand_in.install(monkeypatch).DataFrame, cugraph.Graph(directed=True)
    G.from_cudf_edgelist(frame(rows), edge_type="type")
    starts = frame({"start": ["a"], "batch": ["x"]})
    frames = cugraph.uniform_neighbor_sample(G, starts, [1, 1], **options)
    edges, offsets, mapping = (own.to_pandas() for own in frames)
    assert edges["edge_type"].fillna("").tolist() == ["p", "q", ""]
    assert offsets["batch_id"].fillna("").tolist() == ["x", "", ""]
    assert mapping["renumber_map"].tolist() == ["a", "b", "c"]
    old = cugraph.uniform_neighbor_sample(G, ["b"], [1], do_fanout_per_type=True).to_pandas()
    assert old.to_numpy().tolist() == [["b", "c", "q"]]
