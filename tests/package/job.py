"""The main job, which check.py runs outside the checkout. Arguments name the installed extras."""

import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd

import cugraph_sampling as cs

EDGES = pd.DataFrame({"source": ["a", "a", "a"], "destination": ["x", "y", "z"], "type": [0, 0, 1]})
BRINGS = {"pyg": "torch", "rapids": "gpu"}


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

installed = set(sys.argv[1:])
installed |= {BRINGS[extra] for extra in installed & BRINGS.keys()}
uses = {
    "torch": lambda: cs.to_blocks(sample)[0].edge_index(0),
    "polars": lambda: sample.to_frame("polars"),
    "pyg": lambda: importlib.import_module("cugraph_sampling.interop.pyg"),
    "metis": lambda: cs.ClusterGCNSampler(cs.graph(([0, 1], [1, 0])), 2),
}
for extra, use in uses.items():
    if extra in installed:
        use()
    else:
        assert f"`{extra}` extra" in error_of(use), extra

if "plot" in installed:
    command("info built --plot plot.png")
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")
else:
    assert "`plot` extra" in command("info built --plot plot.png", status=1)

os.environ["CUDA_VISIBLE_DEVICES"] = ""  # so that a machine with a GPU answers alike
assert "`gpu` extra" in error_of(lambda: graph.to("cuda"))

if "rapids" not in installed:
    assert "`rapids` extra" in error_of(lambda: sample.to_frame("cudf"))
