import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("script", "flags", "figure", "least"),
    [
        ("sage_cora.py", "--runs 5", "test accuracy", 0.78),
        ("relational_acm.py", "--runs 5", "test Micro-F1", 0.88),
        ("pyg_acm.py", "", "test Micro-F1", 0.85),
        ("saint_cora.py", "--runs 5", "test accuracy", 0.765),
        ("saint_acm.py", "", "test Micro-F1", 0.86),
        ("links_hetionet.py", "", "test AUROC", 0.85),
        ("links_bitcoin.py", "--epochs 1", "test AUROC", 0.7),
    ],
)
def test_an_example_reaches_its_figure(data_dir, script, flags, figure, least):
    done = subprocess.run(
        [sys.executable, EXAMPLES / script, "--data", data_dir, *flags.split()],
        env=os.environ | {"NUMBA_BOUNDSCHECK": "0"},  # as users run it
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert float(re.search(rf"{figure}: ([\d.]+)", done.stdout)[1]) >= least
