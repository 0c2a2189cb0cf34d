"""The main job, as a user with no extras runs it. check.py runs this outside the checkout."""

import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd

import cugraph_sampling as cs

EDGES = pd.DataFrame({"source": ["a", "a", "a"], "destination": ["x", "y", "z"], "type": [0, 0, 1]})


def command(words, status=0):
    program = Path(sys.executable).with_name("cugraph-sampling")
    run = subprocess.run([program, *words.split()], capture_output=True, text=True)
    assert run.returncode == status, run.stdout + run.stderr
    assert "Traceback" not in run.stderr
    return run.stderr if status else run.stdout


def error_of(action):
    try:
        action()
    except cs.SamplingError as error:
        return str(error)
    raise AssertionError("no error was raised")


assert Path(cs.__file__).is_relative_to(sys.prefix)
graph = cs.from_edgelist(EDGES, edge_type="type")
graph.save("saved")
sample = cs.uniform_neighbor_sample(
    cs.load("saved"), ["a"], [1], False, fanout_per_type=True, random_state=7
)
assert sample.edge_type.tolist() == [0, 1]

EDGES.to_csv("edges.csv", index=False)
command("build edges.csv built")
assert json.loads(command("info built --json"))["num_edges"] == 3
printed = command("sample built --seeds a --fanout 1 --per-type --random-state 7")
assert printed == sample.to_frame().to_csv(index=False)
command("partition edges.csv parts --parts 2")
assert "works, on" in command("doctor")

for extra, message in {
    "torch": error_of(lambda: cs.to_blocks(sample)[0].edge_index(0)),
    "polars": error_of(lambda: sample.to_frame("polars")),
    "gpu": error_of(lambda: graph.to("cuda")),
    "pyg": error_of(lambda: importlib.import_module("cugraph_sampling.interop.pyg")),
    "metis": error_of(lambda: cs.ClusterGCNSampler(cs.graph(([0, 1], [1, 0])), 2)),
    "plot": command("info built --plot plot.png", status=1),
}.items():
    assert f"`{extra}` extra" in message, (extra, message)

os.environ["NUMBA_ENABLE_CUDASIM"] = "1"  # or the absent GPU would be named first
assert "`rapids` extra" in error_of(lambda: sample.to_frame("cudf"))
