import os
import re
import subprocess
import sys

from typer.testing import CliRunner

from cugraph_sampling.cli.app import EXAMPLES, app
from cugraph_sampling.core.devices import gpu_available


def test_the_demo_shows_the_rare_type_drowned_and_names_its_backend():
    result = CliRunner().invoke(app, ["demo"], catch_exceptions=False)
    assert f"on the {'cuda backend' if gpu_available() else 'CPU'}." in result.stdout
    pooled, per_type = re.search(r"treats\W+(\d+)\W+(\d+)\W", result.stdout).groups()
    assert int(pooled) < 20
    assert int(per_type) == 100


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "cugraph_sampling.cli", "sample", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "fanout" in run.stdout
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert imported & {"typer", "numba", "torch", "pyarrow", "pandas", "matplotlib"} == {"typer"}


def test_each_help_shows_flags_as_flags_and_an_example_that_works(shell):
    shell.write("edges.csv", "source,type,target\nann,likes,bo\n")
    shell.write("more.csv", "source,type,target\nbo,likes,cy\n")
    assert "bool" not in shell.output("--help")
    for name in (command.__name__ for command in EXAMPLES):
        text = " ".join(shell.output(f"{name} --help").split())
        assert "bool" not in text.lower()
        example = text.split("Example: cugraph-sampling ")[1]
        assert example.startswith(name)
        if name not in ("doctor", "warmup"):  # their own tests run them, which takes long
            shell.output(example)


def test_no_command_imports_torch(shell):
    shell.write("e.csv", "source,type,target,weight,time\na,r,b,1,1\na,s,c,2,2\n")
    script = """
import sys
from cugraph_sampling.cli.app import app
sample = "sample g --seeds a --fanout 1,1 --weighted --seed-time 2 -o o.parquet"
for command in ("build e.csv g", "info g", "partition g p --parts 2", sample, "demo"):
    assert not app(command.split(), standalone_mode=False)
assert "torch" not in sys.modules
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
