"""Every sampler and mode gives the bits that the last release gave."""

import json
from pathlib import Path

import pytest

from tests.released import cases

DIGESTS = json.loads((Path(__file__).parents[1] / "fixtures/sample-digests.json").read_text())


@pytest.mark.parametrize("name", cases.ON_EVERY_BACKEND)
def test_a_sampler_on_every_backend(name, backend):
    device = "cuda" if backend == "cuda" else "cpu"
    assert cases.digest(cases.ON_EVERY_BACKEND[name](device, backend)) == DIGESTS[name]


@pytest.mark.parametrize("name", cases.ON_THE_HOST)
def test_a_drop_in_or_command(name):
    assert cases.digest(cases.ON_THE_HOST[name]("cpu", None)) == DIGESTS[name]


@pytest.mark.parametrize("name", cases.ON_REAL_DATA)
def test_the_command_on_real_data(name, data_dir):
    assert cases.digest(cases.ON_REAL_DATA[name](data_dir)) == DIGESTS[name]


def test_no_two_cases_give_the_same():
    assert len(set(DIGESTS.values())) == len(DIGESTS)
