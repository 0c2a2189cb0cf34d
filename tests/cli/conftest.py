import csv
import io

import pytest
from typer.testing import CliRunner

from cugraph_sampling.cli.app import app


class Shell:
    """Runs commands in an empty folder."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, name, content):
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def run(self, words, *more):
        return CliRunner().invoke(app, [*words.split(), *more], catch_exceptions=False)

    def output(self, words, *more):
        result = self.run(words, *more)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    def sample(self, words, *more):
        text = self.output(f"sample --backend numpy {words}", *more)
        return list(csv.DictReader(io.StringIO(text)))

    def error(self, words, *more):
        result = self.run(words, *more)
        assert (result.exit_code, result.stdout) == (1, ""), result.stderr
        return result.stderr


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Shell(tmp_path)
