import importlib
from types import SimpleNamespace

import pytest
import torch

from tests.support.processes import ROOT


def test_an_epoch_of_the_relational_example_has_the_cpus_losses(work, data_dir, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    example, data = map(importlib.import_module, ("relational_acm", "public_data"))
    g, split = data.acm(data_dir / "acm"), data.acm_split(data_dir / "acm")
    losses, cross_entropy = [], torch.nn.functional.cross_entropy

    def logged(*arguments):
        loss = cross_entropy(*arguments)
        losses.append(loss.item())
        return loss

    functional = SimpleNamespace(**vars(example.functional) | {"cross_entropy": logged})
    monkeypatch.setattr(example, "functional", functional)
    accuracies = [example.train(g, split, run=0, epochs=1)]
    assert not work.launches
    on_gpu = example.dgl.NeighborSampler([15, 15], output_device="cpu", backend="cuda")
    monkeypatch.setattr(example, "SAMPLER", on_gpu)
    accuracies.append(example.train(g, split, run=0, epochs=1))
    assert work.launches
    assert len(losses) == 6
    assert losses[3:] == pytest.approx(losses[:3], rel=1e-6)
    assert accuracies[0] == accuracies[1]
