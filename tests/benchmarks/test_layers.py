import pytest

from benchmarks import layers
from tests.support.processes import ROOT


def test_it_reports_one_seed_and_each_layer_with_and_without_weights(capsys):
    layers.main(["--workload", "tiny", "--turns", "1"])
    lines = capsys.readouterr().out.splitlines()
    timed = [line.split(" ms  ") for line in lines if " ms  " in line]
    assert [name for _, name in timed] == [str(ROOT), *["with edge weights", "without"] * 2]
    assert all(float(milliseconds) > 0 for milliseconds, _ in timed)


def test_a_folder_that_is_no_checkout_is_refused(tmp_path, capsys):
    with pytest.raises(SystemExit):
        layers.main(["--against", str(tmp_path)])
    assert "is no checkout" in capsys.readouterr().err
