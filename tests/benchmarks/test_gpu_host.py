import re

import pytest

from benchmarks import gpu_host
from tests.support.processes import ROOT


def test_two_checkouts_are_timed_by_turns_and_no_gpu_is_claimed(emulated, capsys):
    gpu_host.main(["--against", str(ROOT), "--turns", "1"])
    heading, *times, ratio = capsys.readouterr().out.splitlines()
    assert heading.endswith("No GPU ran any of this.")
    assert [line.partition(" ms  ")[2] for line in times] == [str(ROOT)] * 2
    assert re.fullmatch(r"The median ratio is \d+\.\d+\.", ratio)


def test_a_folder_that_is_no_checkout_is_refused(tmp_path, capsys):
    with pytest.raises(SystemExit):
        gpu_host.main(["--against", str(tmp_path)])
    assert "is no checkout" in capsys.readouterr().err
