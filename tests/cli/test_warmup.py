from typer.testing import CliRunner

from cugraph_sampling.cli.app import app
from tests.support.processes import python


def test_after_a_warmup_no_mode_compiles_in_a_new_process():
    result = CliRunner().invoke(app, ["warmup"], catch_exceptions=False)
    assert result.exit_code == 0
    assert "node2vec" in result.stdout
    script = """
from cugraph_sampling.cli.commands.doctor import every_mode_agrees
from cugraph_sampling.engine.backends.compiling import listener
with listener.refusing():
    assert every_mode_agrees()
"""
    done = python("-c", script, CUDA_VISIBLE_DEVICES="")
    assert done.returncode == 0, done.stdout + done.stderr
