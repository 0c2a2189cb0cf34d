"""Real processes under torchrun. The checks themselves are in job.py."""

from pathlib import Path

import pytest

import cugraph_sampling as cs
from cugraph_sampling.io.parts import write_parts
from tests.distributed.job import whole_graph
from tests.support.processes import torchrun

JOB = Path(__file__).with_name("job.py")


@pytest.fixture
def folder(tmp_path):
    whole_graph().save(tmp_path / "whole")
    for parts in (1, 2, 3):
        write_parts(tmp_path / "whole", tmp_path / f"parts-{parts}", parts)
    return tmp_path


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_batches_equal_those_of_one_process(folder, ranks):
    done = torchrun(ranks, JOB, "equal", folder)
    assert (done.returncode, done.stdout.count("passed")) == (0, ranks), done.stderr


def test_a_killed_rank_is_an_error_and_the_job_resumes(folder):
    failed = torchrun(2, JOB, "resumable", folder)
    assert failed.returncode
    assert "RankError: Another rank stopped" in failed.stderr
    resumed = torchrun(2, JOB, "resumable", folder)
    assert (resumed.returncode, resumed.stdout.count("passed")) == (0, 2), resumed.stderr


def test_a_rank_that_breaks_off_and_ends_still_answers(folder):
    done = torchrun(2, JOB, "leaving", folder)
    assert (done.returncode, done.stdout.count("passed")) == (0, 2), done.stderr


def test_loading_needs_a_process_group(tmp_path):
    with pytest.raises(cs.SamplingError, match="torchrun"):
        cs.distributed.load(tmp_path)
