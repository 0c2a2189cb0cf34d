"""Every CUDA kernel, with the argument types that the backend really launches it with."""

import importlib
import importlib.metadata
import pickle
import pkgutil
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytest
import torch

import cugraph_sampling as cs
from tests.support.graphs import graph_g, graph_h
from tests.support.processes import python

pytestmark = pytest.mark.skipif(not find_spec("numba_cuda"), reason="numba-cuda is not installed")


def launch_everything():
    g, seeds = graph_h().to("cuda"), {"item": [0, 0]}
    cs.to_blocks(cs.uniform_neighbor_sample(g, seeds, [2, 2], edge_dir="in"))
    g.edata["x"] = dict.fromkeys(g.canonical_etypes, np.arange(1, 4))
    for sampler in (
        cs.NeighborSampler([2, 2]),
        cs.NeighborSampler([2], prob="x"),
        cs.LaborSampler([2]),
    ):
        sampler.sample(g, seeds, {"buys": [0]})
    cs.NeighborSampler([2], time="x", temporal_strategy="last").sample(g, seeds, seed_time=9)
    negatives = cs.negative_sampler.Uniform(1)
    links = cs.as_edge_prediction_sampler(cs.NeighborSampler([1]), negative_sampler=negatives)
    links.sample(g, {"buys": [0]})
    loop = cs.graph(([0], [0]), device="cuda")
    cs.NeighborSampler([1]).sample(loop, torch.tensor([0]).to("cuda"))
    cs.SAINTSampler("node", 1, output_device=None).sample(loop)
    cs.sampling.random_walk(loop, [0], length=2)
    cs.sampling.node2vec_random_walk(loop, [0], 1, 1, 2)
    host = graph_g()
    host.ndata["words"], host.ndata["bytes"] = torch.ones(6, 2), torch.ones(6, dtype=torch.bool)
    sampler = cs.NeighborSampler([1], prefetch_node_feats=["words", "bytes"])
    list(cs.DataLoader(host, [0], sampler, use_uva=True, gpu_cache={"node": {"words": 2}}))


def all_kernels():
    from cugraph_sampling_kernels import cuda
    from cugraph_sampling_kernels.cuda.runtime import Kernel

    names = [found.name for found in pkgutil.iter_modules(cuda.__path__, f"{cuda.__name__}.")]
    values = [v for name in names for v in vars(importlib.import_module(name)).values()]
    values += [v for table in values if isinstance(table, dict) for v in table.values()]
    return {value for value in values if isinstance(value, Kernel)}


def assemble(ptx, architecture):
    files = importlib.metadata.files("nvidia-cuda-nvcc")
    ptxas = next(file.locate() for file in files if file.name == "ptxas")
    command = [ptxas, "-v", f"-arch={architecture}", ptx, "-o", f"{ptx}.{architecture}"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


def run_apart(script, folder):
    settings = {"NUMBA_BOUNDSCHECK": "0", "NUMBA_CACHE_DIR": str(folder)}
    done = python("-m", f"tests.support.{script}", folder, **settings)
    assert done.returncode == 0, done.stderr


def test_every_kernel_assembles_without_spills_or_floats(emulated, request, tmp_path):
    launch_everything()
    request.getfixturevalue("wide_ids")
    launch_everything()
    never_launched = all_kernels() - {kernel for kernel, _ in emulated.launches}
    assert not [kernel.body.__name__ for kernel in never_launched]
    launches = {
        (kernel, kinds): (kernel.body.__module__, kernel.body.__name__, kinds)
        for kernel, kinds in emulated.launches
    }
    (tmp_path / "launches").write_bytes(pickle.dumps(list(launches.values())))

    run_apart("compile_cuda", tmp_path)

    sources = sorted(tmp_path.glob("*.ptx"))
    assert len(sources) == len(launches)
    for source in sources:
        assert ".entry" in source.read_text()
        floats = re.findall(r"\s([a-z0-9]*)(?:\.\w+)*\.f(?:64|32)\b", source.read_text())
        if source.name.startswith("node2vec"):  # a fused multiply-add would change its bits
            floats = {"fma", "mad", "add", "sub"}.intersection(floats)
        if source.name.startswith("weigh_runs"):
            floats = {"fma", "mad"}.intersection(floats)
        assert not floats, source.name
    jobs = [(source, sm) for source in sources for sm in ("sm_80", "sm_90", "sm_100")]
    with ThreadPoolExecutor(2) as pool:
        for job, report in zip(jobs, pool.map(lambda job: assemble(*job), jobs), strict=True):
            assert set(re.findall(r"(\d+) bytes spill", report)) == {"0"}, job
