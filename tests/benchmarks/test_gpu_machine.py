"""A GPU machine has fewer packages than a developer's, and one failed import stops every test."""

import re

from tests.support.processes import ROOT, python


def collect(*arguments):
    options = "--collect-only", "-q", "-p", "no:cacheprovider"
    return python("-m", "tests.support.gpu_machine", *options, *arguments)


def test_the_gpu_tests_are_collected_with_the_packages_of_a_gpu_machine():
    done = collect("-m", "gpu", ROOT / "tests")
    assert done.returncode == 0, done.stdout[-3000:]
    assert re.search(r"\d+/\d+ tests collected", done.stdout)


def test_the_other_packages_are_hidden(tmp_path):
    (tmp_path / "test_needs_polars.py").write_text("import polars")
    assert "No module named 'polars'" in collect(tmp_path).stdout
