from tests.support.processes import python

CLOSE = """if True:
    import numpy as np
    from cugraph_sampling_kernels.cpu.columns import repeat_by_runs
    for dtype in (np.int32, np.int64):
        ids = np.arange(6, dtype=dtype)
        repeat_by_runs(ids[2:], np.arange(5), out := np.empty(4, dtype))
        print(out[:3], sum(repeat_by_runs.stats.cache_hits.values()))
"""


def test_kernels_are_cached_and_files_swapped_by_a_race_are_not_run(tmp_path):
    def lines():
        return python("-c", CLOSE, NUMBA_CACHE_DIR=str(tmp_path)).stdout.splitlines()

    assert lines() == ["[2 3 4] 0", "[2 3 4] 0"]
    first, second = sorted(tmp_path.rglob("*.nbc"))
    second.write_bytes(first.read_bytes())
    assert lines() == ["[2 3 4] 1", "[2 3 4] 1"]


def test_a_later_process_compiles_nothing():
    code = """if True:
        from numba.core import event
        import cugraph_sampling as cs
        g = cs.graph(([0, 0], [1, 1]))
        g.edata["w"] = g.in_degrees() + 1
        with event.install_recorder("numba:compile") as compiled:
            cs.uniform_neighbor_sample(g, [0], [1, 1])
            cs.NeighborSampler([1], prob="w").sample(g, [1])
        print(len(compiled.buffer))
    """
    assert python("-c", code).returncode == 0
    assert python("-c", code).stdout == "0\n"
