from typer.testing import CliRunner

from cugraph_sampling.cli.app import app
from tests.support.processes import python


def test_after_a_warmup_no_mode_compiles_in_a_new_process():
    result = CliRunner().invoke(app, ["warmup"], catch_exceptions=False)
    assert result.exit_code == 0
    assert "node2vec" in result.stdout
    script = """
from cugraph_sampling.cli.commands.doctor import every_mode_agrees
from numba.core import event
with event.install_recorder("numba:compile") as compiled:
    assert every_mode_agrees()
functions = {record.data["dispatcher"].py_func for _, record in compiled.buffer}
assert not [f for f in functions if f.__module__.startswith("cugraph_sampling")], functions
"""
    done = python("-c", script, CUDA_VISIBLE_DEVICES="")
    assert done.returncode == 0, done.stdout + done.stderr
