import re

import pytest

from tests.support.processes import ROOT, python, torchrun


def reported(done, figure):
    assert done.returncode == 0, done.stderr
    return float(re.search(rf"{figure}: ([\d.]+)", done.stdout)[1])


@pytest.mark.parametrize(
    ("script", "flags", "figure", "least"),
    [
        ("sage_cora.py", "", "test accuracy", 0.78),
        ("pyg_acm.py", "", "test Micro-F1", 0.85),
        ("saint_cora.py", "", "test accuracy", 0.765),
        ("saint_acm.py", "", "test Micro-F1", 0.86),
        ("links_hetionet.py", "", "test AUROC", 0.85),
        ("links_bitcoin.py", "--epochs 1", "test AUROC", 0.7),
    ],
)
def test_an_example_reaches_its_figure(data_dir, script, flags, figure, least):
    done = python(ROOT / "examples" / script, "--data", data_dir, *flags.split())
    assert reported(done, figure) >= least


def test_two_ranks_reach_the_accuracy_of_one_process(data_dir):
    flags = "--data", data_dir
    one = python(ROOT / "examples/relational_acm.py", *flags)
    two = torchrun(2, ROOT / "examples/ddp_acm.py", *flags)
    assert reported(one, "test Micro-F1") >= 0.88
    assert reported(two, "test Micro-F1") >= reported(one, "test Micro-F1") - 0.02
