"""The drop-in joins its hops and renumbers on the GPU, and gives the host's frames."""

import numpy as np
import pandas as pd
import pytest

from cugraph_sampling.interop import cugraph
from cugraph_sampling.interop.cugraph.batches import Keywords, Starts, renumbered, sample_batches
from cugraph_sampling.interop.cugraph.graph import edges_of
from tests.support import cudf_stand_in

OPTIONS = [
    {},
    {"prior_sources_behavior": "carryover", "deduplicate_sources": True},
    {"prior_sources_behavior": "exclude", "retain_seeds": True},
]


@pytest.fixture
def graphs(emulated, monkeypatch):
    """The same edges on the host and on the GPU."""
    u, v = np.random.default_rng(0).integers(300, size=(2, 3000))
    frame = pd.DataFrame({"source": u, "destination": v, "id": range(3000), "type": (u + v) % 2})
    both = cugraph.MultiGraph(directed=True), cugraph.MultiGraph(directed=True)
    frames = frame, cudf_stand_in.install(monkeypatch).DataFrame(frame)
    for G, own in zip(both, frames, strict=True):
        G.from_cudf_edgelist(own, edge_id="id", edge_type="type")
    return both


@pytest.mark.parametrize("options", OPTIONS)
def test_warm_joins_and_renumbering_read_back_a_few_values(options, graphs, emulated):
    edges, keywords = edges_of(graphs[1]), Keywords(**options)
    starts = Starts(np.arange(60), np.arange(60) // 20, np.arange(3))
    for _ in ("cold", "warm"):
        emulated.clear()
        sampled = sample_batches(edges, edges.by(None), starts, [3, 3, 3], keywords)
        majors = renumbered(starts, sampled, keywords.retain_seeds)[0]
    assert len(majors) > 1000
    assert emulated.values_read <= 160  # counting a hop reads 65


@pytest.mark.parametrize("renumber", [False, True])
@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize(("starts", "bounds"), [([5, 9, 5, 7], [0, 2, 2, 4]), ([], [0])])
def test_the_frames_equal_the_hosts(starts, bounds, options, renumber, graphs):
    options = options | {"renumber": renumber, "return_offsets": True, "random_state": 3}
    expected, found = (
        cugraph.heterogeneous_neighbor_sample(
            G, starts, bounds, [2, 1, 0, 2, 1, 1], num_edge_types=2, **options
        )
        for G in graphs
    )
    for on_gpu, on_host in zip(found, expected, strict=True):
        pd.testing.assert_frame_equal(on_gpu.to_pandas(), on_host, check_dtype=False)
