import json
from dataclasses import replace

import numpy as np
import pytest

from benchmarks import edge_files, gpu, race
from benchmarks.fresh import ROOT
from benchmarks.racing import sharing, tasks, turns
from benchmarks.racing.results import Results, without_times
from benchmarks.racing.sections import sections
from benchmarks.racing.targets import figures, losses
from benchmarks.workloads import _dealt_into_types, generate


def row(task, workload, threads=1, **times):
    ms = dict.fromkeys(tasks.FIELD, 100.0) | times
    systems = {
        name: {"ms": value, "ns_per_work": value, "peer": name in list(tasks.FIELD)[1:]}
        for name, value in ms.items()
    }
    point = {"task": task, "workload": workload, "threads": threads, "batch_size": 8}
    return point | {"resized": False, "edges": 9, "edge_types": 2, "systems": systems}


def measured(*rows, **others):
    found = figures(Results(rows=list(rows), **others))
    return {f.name: (f.value, f.verdict) for f in found if f.value is not None}


def test_targets_are_judged_against_the_fastest_peer_and_in_the_right_direction():
    assert measured(
        row("neighbors", "mag", ours=10, DGL=40, floor=5),
        row("edge-types", "types-1", ours=10),
        row("edge-types", "types-1024", ours=20),
        row("loader-threads", "mag", 1, ours=30, **{"ours, workers": 36}),
        row("loader-threads", "mag", 2, ours=20, **{"ours, workers": 15}),
        startup={"import numba": 0.5, "warm": 1, "cold": 20}
        | {"import numba, pandas": 1, "README example": 3, "demo": 1},
    ) == {
        "fastest peer / ours, mag, threads: 1": (4, "MISSED"),
        "ours / floor, mag, threads: 1": (2, "met"),
        "time per edge, 1,024 types / 1 type, threads: 1": (2, "MISSED"),
        "loader with features, 1 thread / 2 threads": (2, "met"),
        "first sample with a warm cache / import numba": (2, "met"),
        "first sample with a cold cache / import numba": (40, "MISSED"),
        "README example with a cold cache / import numba, pandas": (3, "met"),
        "demo with a cold cache / import numba, pandas": (1, "met"),
    }


def test_no_lead_is_claimed_over_an_absent_peer():
    partial = row("neighbors", "mag", ours=1)
    del partial["systems"]["pyg-lib"]
    assert measured(partial) == {}


def test_a_lost_point_is_listed_and_misses_the_target():
    rows = [row("batch-size", "mag", ours=2, GraphBolt=1), row("batch-size", "kg", ours=2)]
    [loss] = losses(Results(rows=rows))
    assert "mag" in loss
    assert "GraphBolt" in loss
    assert list(measured(*rows).values()) == [(0.5, "MISSED")]


@pytest.mark.parametrize(
    ("work", "cpu_seconds", "fault"),
    [(95, 1, None), (70, 1, "0.70 times our work"), (100, 2, "2.0 cores")],
)
def test_work_is_compared_on_the_batches_that_both_ran(work, cpu_seconds, fault):
    ours = [turns.Run(1, 1, 1, 100), turns.Run(2, 1, 1, 900)]
    peer = turns.summary([turns.Run(1, 1, cpu_seconds, work)], ours, 1)
    found = turns.faults(row("neighbors", "mag") | {"systems": {"DGL": peer}}, ())
    assert [fault in line for line in found] == ([True] if fault else [])


def test_cores_are_not_judged_within_a_clock_tick_or_where_nothing_is_timed():
    def race_of(seconds, batches_per_run=1):
        runs = [turns.Run(1, seconds, 2.7 * seconds, 100)]
        ours = turns.summary(runs, runs, batches_per_run) | {"peer": False}
        return row("neighbors", "mag", threads=2) | {"systems": {"ours": ours}}

    assert "2.7 cores" in turns.faults(race_of(0.1), ())[0]
    assert "2.7 cores" in turns.faults(race_of(0.1, batches_per_run=20), ())[0]
    assert turns.faults(race_of(0.004), ()) == []
    assert turns.faults(without_times(race_of(0.1)), ()) == []


def test_small_batches_never_repeat_a_seed():
    task, work = tasks.TASKS["batch-size"], generate("tiny")
    seeds = [
        seed
        for threads in (1, 2)
        for turn in range(task.turns)
        for number in turns.batch_numbers(task, turns.Point("", "", 0, 0, 8, threads, True), turn)
        for seed in work.batch(number, 8)
    ]
    assert len(set(seeds)) == len(seeds) > 2000


def test_a_shared_workload_is_the_generated_one(tmp_path):
    sharing.save(work := generate("tiny"), tmp_path)
    shared = sharing.load(tmp_path)
    assert list(shared.edges) == list(work.edges)
    np.testing.assert_equal(vars(shared), vars(work))


def test_dealing_into_types_keeps_every_edge():
    work = generate("tiny")
    ends = work.edges["paper", "cites", "paper"]
    dealt = _dealt_into_types(replace(work, edges={"all": ends}), 16).edges
    assert len(dealt) == 16
    np.testing.assert_equal(np.concatenate(list(dealt.values()), axis=1), ends)


def timed_row(task, workload, threads=1, batch_size=8, **times):
    systems = {
        name: {"ms": ms, "p99_ms": 2 * ms, "work": 1234, "facts": {}}
        | {"peer": not name.startswith(("ours", "floor"))}
        for name, ms in times.items()
    }
    return row(task, workload, threads) | {"batch_size": batch_size, "systems": systems}


def test_figures_are_printed_under_the_heads_of_the_page():
    with_workers = {"ours, workers": 40, "DGL, workers": 300}
    rows = [
        timed_row("neighbors", "mag", ours=2, DGL=50, GraphBolt=9, floor=0.5),
        timed_row("batch-size", "kg", ours=0.25, DGL=5),
        timed_row("training", "kg", ours=100, DGL=1500, PyG=900),
        timed_row("loader", "mag", 1, ours=100, DGL=500),
        timed_row("loader", "mag", 2, ours=50, DGL=400, **with_workers),
    ]
    tables = [
        part.splitlines()
        for section in sections(Results(rows=rows))
        for part in section.split("\n\n")
        if part.startswith("|")
    ]
    page = (ROOT / "docs/explanation/benchmarks.md").read_text()
    assert all(f"{head}\n{rule}\n" in page for head, rule, _ in tables)
    assert [body for _, _, body in tables] == [
        "| `mag` | 1 | 2.0 | 50 | - | 9.0 | - | **4.5** | - | 4.0 |",
        "| `kg` | 8 | 0.25 | 0.50 | DGL | 5.0 | 10.0 | **20.0** |",
        "| `kg` | 100 | 1,500 | 900 | **9.0** | - | - |",
        "| `loader` | an epoch of 48 `mag` batches, with 128 features gathered | 100, 40 "
        "| DGL or DGL, workers: 500, 300 | 5.0, 7.5 |",
    ]


def test_a_lead_on_tables_needs_all_three_peers():
    peers = {"pyg-lib": 30, "Kumo in memory": 14}
    partial = timed_row("tables", "shop", 1, 512, ours=2, **peers)
    assert measured(partial) == {}
    one = timed_row("tables", "shop", 1, 512, ours=2, **peers, **{"Kumo on disk": 90})
    two = timed_row("tables", "shop", 2, 512, ours=1.6)
    assert measured(one, two) == {
        "fastest peer / ours, shop, seeds: 512": (7, "met"),
        "ours, shop, 1 thread / 2 threads": (1.25, "MISSED"),
    }
    [section] = sections(Results(rows=[one, two]))
    assert section.endswith("| 512 | 1,234 | 2.0 | 30 | 14.0 | 90 | **7.0** | 1.6 |")


def test_an_edge_list_is_written_once(tmp_path, monkeypatch):
    first = edge_files.made_once(tmp_path, "csv", 100)
    monkeypatch.delattr(edge_files, "write")
    assert edge_files.made_once(tmp_path, "csv", 100) == first
    assert len(first.read_text().splitlines()) == 101


def test_a_dead_peer_and_absent_data_lose_no_other_figure(tmp_path, monkeypatch):
    systems = {"ours": "plain_torch.neighbors.cpu", "DGL": "dgl.neighbors"}
    monkeypatch.setitem(tasks.TASKS, "neighbors", tasks.Task(systems, turn=3, turns=1))
    (python := tmp_path / "dgl/bin/python").parent.mkdir(parents=True)
    python.write_text("#!/bin/sh\nread question\nexit 3\n")
    python.chmod(0o755)
    places = "--peers", tmp_path, "--data", tmp_path, "--json", tmp_path / "race.json"
    with pytest.raises(SystemExit, match="problems"):
        race.main(["--workloads", "decagon", "tiny", "--threads", "1", *map(str, places)])
    found = json.loads((tmp_path / "race.json").read_text())
    [tiny] = found["rows"]
    assert tiny["absent"] == ["DGL"]
    assert tiny["systems"]["ours"]["work"] > 10_000
    assert "DGL ended with status 3" in found["problems"][0]
    assert "decagon" in found["skipped"][0]
    assert "did not run" in (tmp_path / "speed.svg").read_text()


def test_the_gpu_race_ends_at_once_without_one(monkeypatch):
    monkeypatch.setattr(gpu, "gpu_available", lambda: False)
    with pytest.raises(SystemExit, match="No GPU is usable"):
        gpu.main([])
