import re
from dataclasses import replace

import numba

from cugraph_sampling.engine.backends.cpu import CpuBackend
from cugraph_sampling.engine.devices import gpu_available


def test_it_shows_versions_and_checks_each_backend(shell, cuda):
    text = shell.output("doctor")
    assert re.search(rf"^numba +{numba.__version__}$", text, re.MULTILINE)
    assert re.findall(r"(\w+) backend +works", text) == ["numpy", "cpu", "cuda"]
    assert ("simulator only" in text) != gpu_available()


def test_a_wrong_backend_fails_and_an_absent_one_says_how_to_get_it(shell, monkeypatch):
    def other_key(self, frontier, hop):
        return pick(self, frontier, replace(hop, key=hop.key ^ 1))

    pick = CpuBackend.pick
    monkeypatch.setattr(CpuBackend, "pick", other_key)
    monkeypatch.setenv("NUMBA_ENABLE_CUDASIM", "0")
    result = shell.run("doctor")
    assert result.exit_code == 1
    assert re.search(r"cpu backend +FAILED.*differs from the reference", result.stdout)
    assert gpu_available() or re.search(r"cuda backend +unavailable.*\[gpu\]", result.stdout)
