import re
import sys
from types import SimpleNamespace

import numba

from cugraph_sampling.core import devices
from cugraph_sampling.core.devices import gpu_available
from cugraph_sampling.engine import self_check
from cugraph_sampling.engine.backends.cpu.hops import HopKernel
from cugraph_sampling.graphs.features import tensors


def test_it_shows_versions_and_checks_each_backend(shell, cuda):
    text = shell.output("doctor")
    assert re.search(rf"^numba +{numba.__version__}$", text, re.MULTILINE)
    assert re.findall(r"(\w+) backend +works", text) == ["numpy", "cpu", "cuda"]


def test_a_wrong_backend_fails_and_an_absent_one_says_how_to_get_it(shell, monkeypatch):
    def other_key(self, inputs, seeds, key, *others):
        return run(self, inputs, seeds, key ^ 1, *others)

    run = HopKernel.run
    monkeypatch.setattr(HopKernel, "run", other_key)
    result = shell.run("doctor")
    assert result.exit_code == 1
    assert re.search(r"cpu backend +FAILED.*differs from the reference", result.stdout)
    assert gpu_available() or re.search(r"cuda backend +unavailable.*\[gpu\]", result.stdout)


def verdicts(text):
    lines = text.partition("\nVerifying")[2].split("\n\n")[0].splitlines()[1:]
    return dict(re.split(" {2,}", line, maxsplit=1) for line in lines)


def having(word, text):
    return [mode for mode, verdict in verdicts(text).items() if verdict.startswith(word)]


def test_verify_checks_every_mode_on_the_gpu(shell, cuda):
    text = shell.output("doctor --verify")
    assert set(verdicts(text).values()) == {"equals the reference"}
    assert {"pooled", "node2vec", "use_uva", "self-check: labor"} < set(verdicts(text))
    assert re.search(r"Verifying the cuda backend on .*compute capability", text)
    assert text.endswith(f"{len(verdicts(text))} modes passed, 0 failed, 0 skipped.\n")


def test_verify_names_the_wrong_modes_despite_a_remembered_pass(shell, cuda, monkeypatch, tmp_path):
    from cugraph_sampling_kernels.cuda import expand

    monkeypatch.setattr(self_check, "FunctionCache", lambda _: SimpleNamespace(cache_path=tmp_path))
    monkeypatch.setattr(self_check, "_passed", set())
    self_check.require(devices.device_named("cuda"), "labor")
    assert list(tmp_path.iterdir())
    monkeypatch.setitem(expand.PICK, "labor", expand.PICK["uniform"])
    result = shell.run("doctor --verify")
    assert result.exit_code == 1
    assert having("FAILED: differs", result.stdout) == ["LABOR", "self-check: labor"]
    assert result.stdout.endswith("2 failed, 0 skipped. Please report this output.\n")
    assert list(tmp_path.iterdir()) == []


def test_without_a_gpu_verify_checks_the_cpu_and_says_so(shell, monkeypatch):
    monkeypatch.setattr(devices, "gpu_available", lambda: False)
    text = shell.output("doctor --verify")
    assert "Verifying the cpu backend." in text
    assert having("skipped", text) == ["groups of batches", "use_uva", "feature cache"]
    assert text.endswith(
        f"{len(verdicts(text)) - 3} modes passed, 0 failed, 3 skipped. No GPU was checked.\n"
    )


def test_without_torch_verify_skips_the_modes_that_give_tensors(shell, monkeypatch):
    monkeypatch.setattr(devices, "gpu_available", lambda: False)
    monkeypatch.setitem(sys.modules, "torch", None)
    tensors.torch.cache_clear()
    skipped = having("skipped: needs the `torch` extra", shell.output("doctor --verify"))
    assert {"disjoint", "LABOR", "walks", "node2vec", "to_blocks"} <= set(skipped)
    assert not {"per type", "pooled", "weights", "time", "stores"} & set(skipped)
