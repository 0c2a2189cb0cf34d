"""What the report reads from its logs, and what the GPU benchmark leaves out."""

import json
from types import SimpleNamespace

import pytest

from benchmarks import gpu
from benchmarks.gpu_report import findings
from benchmarks.racing import processes, schedule, tasks


def launch(kernel, value, unit="ns"):
    return f'"0","{kernel}","(256, 1, 1)","gpu__time_duration.sum","{unit}","{value}"\n'


PROFILE = (
    "==PROF== Connected to process 7\nSampled 3 batches of mag.\n"
    '"ID","Kernel Name","Block Size","Metric Name","Metric Unit","Metric Value"\n'
    + launch("Scan<int, 2>", "2.00", "us")
    + launch("gather_0123456789ab[abi:v1][abi:cw51]", "5,000")
    + launch("gather_0123456789ab[abi:v2][abi:cw51]", "3,000")
    + launch("lost", "n/a")
)


def test_kernel_times_are_added_by_name_and_ranked():
    found = findings.of_profile(PROFILE)
    assert found.convincing
    assert found.lines[0] == "Sampled 3 batches of mag."
    assert [line.split(maxsplit=4) for line in found.lines[2:]] == [
        ["2", "8.0", "4.0", "80.0%", "gather"],
        ["1", "2.0", "2.0", "20.0%", "Scan<int, 2>"],
        ["3", "10.0", "3.3", "100.0%", "all kernels"],
    ]


def test_a_profile_cut_anywhere_in_a_row_keeps_the_rows_before():
    row = launch("late", "123,456").strip()
    for length in range(len(row)):
        assert findings.of_profile(PROFILE + row[:length]) == findings.of_profile(PROFILE)


@pytest.mark.parametrize(
    ("read", "log"),
    [
        (findings.of_profile, "==WARNING== No kernels were profiled."),
        (findings.of_tests, "a.py::test_a SKIPPED (needs a GPU)"),
        (findings.of_tests, "collected 0 items"),
        (findings.of_benchmark, "Skipped\n  mag: too little time was left."),
        (findings.of_sanitizer, "========= COMPUTE-SANITIZER\nuniform: "),
        (findings.of_program, "\n"),
    ],
)
def test_a_log_in_which_nothing_was_checked_is_no_pass(read, log):
    assert not read(log).convincing


@pytest.mark.parametrize("hazards", [0, 2])
def test_racecheck_passes_without_hazards_only(hazards):
    total = f"RACECHECK SUMMARY: {hazards} hazards displayed (0 errors, {hazards} warnings)"
    found = findings.of_sanitizer(f"========= COMPUTE-SANITIZER\n========= {total}\n")
    assert (found.lines[0], found.convincing) == (total, not hazards)


def test_a_graph_is_raced_only_if_the_slowest_so_far_would_fit(monkeypatch):
    clock = iter([0, 0, 30, 50, 75, 75])
    monkeypatch.setattr(schedule, "time", SimpleNamespace(monotonic=clock.__next__))
    pace = schedule.Pace(100)
    assert [pace.allows_another() for _ in range(5)] == [True, True, True, False, False]


def test_an_emulated_race_keeps_no_time_and_lists_what_did_not_fit(tmp_path, monkeypatch, capsys):
    task = tasks.Task({"ours": "plain_torch.neighbors.cpu"}, turn=2, turns=1)
    monkeypatch.setattr(gpu, "gpu_tasks", lambda device: {"gpu": task})
    monkeypatch.setattr(processes, "EMULATOR", ())
    path = tmp_path / "gpu.json"
    gpu.main(["--emulated", "--within=0", f"--json={path}", "--workloads", "tiny", "products"])
    results, printed = json.loads(path.read_text()), capsys.readouterr().out
    [row] = results["rows"]
    assert set(row["systems"]["ours"]) == {"work", "work_ratio", "peer"}
    assert results["skipped"] == ["products: too little time was left."]
    assert findings.of_benchmark(printed).convincing
    assert not {"ms", "ns", "s"} & set(printed.split())
