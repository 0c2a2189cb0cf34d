"""The report's limits and records, with small programs in place of its steps."""

import fcntl
import os
import re
import subprocess
import sys
import textwrap
from dataclasses import replace
from types import SimpleNamespace

import pytest

from benchmarks.fresh import ROOT
from benchmarks.gpu_report import __main__ as command
from benchmarks.gpu_report import findings, runner
from benchmarks.gpu_report.limits import run_limited
from benchmarks.gpu_report.steps import Step, all_steps
from benchmarks.gpu_report.summary import REHEARSAL, Status

PLENTY = 300  # seconds


@pytest.fixture
def step(tmp_path, monkeypatch):
    """Makes a step that runs the given code."""
    monkeypatch.setitem(runner._SETTINGS, "PYTHONPATH", f"{tmp_path}:{ROOT}")

    def make(name, code, **options):
        (tmp_path / f"step_{name}.py").write_text(textwrap.dedent(code))
        return Step(name, 1, (f"step_{name}",), findings.of_program, **options)

    return make


@pytest.fixture
def tool(tmp_path, monkeypatch):
    """Makes a shell script, in a folder that is the whole PATH."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "cuda"))

    def make(name, script):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    return make


@pytest.fixture
def limits(monkeypatch):
    """Runs no program, and moves a clock by a fraction of each limit, by default all of it."""
    seen = SimpleNamespace(now=0, used=1, seconds={}, commands={})

    def pretend(arguments, log, seconds, environment):
        seen.seconds[log.stem], seen.commands[log.stem] = seconds, arguments
        seen.now += 9 if log.stem == "machine" else seconds * seen.used
        log.write_text(log.read_text() + "done\n")
        return 0

    monkeypatch.setattr(runner, "run_limited", pretend)
    monkeypatch.setattr(runner, "time", SimpleNamespace(monotonic=lambda: seen.now))
    return seen


def report(folder, *steps, seconds=PLENTY):
    run = runner.Runner(folder, steps)
    run.run(seconds)
    return run.summary


def statuses(summary):
    return [outcome.status for outcome in summary.outcomes.values()]


def real_step(folder, name, **options):
    return next(step for step in all_steps(folder, **options) if step.name == name)


def wait_for_release(path):
    """Returns once every process that holds the file's lock has ended."""
    with path.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)


@pytest.mark.parametrize("child", ["", "setsid"], ids=["same group", "own session"])
def test_a_limit_kills_children_that_ignore_the_interrupt(tmp_path, child):
    lock, log = tmp_path / "lock", tmp_path / "log"
    holder = f"{child} flock {lock} sh -c 'echo started; sleep 60; echo survived'"
    assert run_limited(["sh", "-c", f"trap '' INT; {holder} & wait"], log, 2, os.environ) is None
    wait_for_release(lock)
    assert log.read_text() == "started\n"


def test_a_command_that_ends_leaves_no_process(tmp_path):
    lock, log = tmp_path / "lock", tmp_path / "log"
    script = f"exec 9>{lock}; flock 9; (sleep 60; echo survived) & exit 3"
    assert run_limited(["sh", "-c", script], log, PLENTY, os.environ) == 3
    wait_for_release(lock)
    assert log.read_text() == ""


def test_a_step_that_is_cut_off_keeps_its_findings_and_the_next_one_runs(tmp_path, step, tool):
    tool("slow", "trap 'echo last words; exit' INT; echo so far; /bin/sleep 60")
    slow, quick = step("slow", "", tool=("slow",)), step("quick", "print('fine')")
    summary = report(tmp_path, slow, replace(quick, share=99), seconds=PLENTY)
    assert statuses(summary) == [Status.CUT_OFF, Status.PASSED]
    assert summary.outcomes["slow"].lines == ["so far", "last words"]
    assert "last words" in summary.path.read_text()
    assert not summary.passed


def test_each_result_is_on_disk_before_the_next_step_starts(tmp_path, step):
    broken = step("broken", "print('the reason'); raise SystemExit(7)")
    reader = step("reader", f"print(open({str(tmp_path / 'summary.md')!r}).read())")
    summary = report(tmp_path, broken, reader, step("last", "print(1)"))
    assert statuses(summary) == [Status.FAILED, Status.PASSED, Status.PASSED]
    seen = (tmp_path / "reader.log").read_text()
    for text in ("status 7", "the reason", "| reader | UNFINISHED", "| last | not run"):
        assert text in seen


def test_terminating_the_report_ends_its_step_and_records_that(tmp_path, tool):
    tool("compute-sanitizer", "echo '========= so far'; kill -TERM $PPID; exec /bin/sleep 60")
    code = f"""if True:
        import runpy, sys
        from benchmarks.gpu_report import steps
        every = steps.all_steps
        steps.all_steps = lambda *options: every(*options)[1:]
        sys.argv[1:] = "memcheck", "ncu", "--out", {str(tmp_path)!r}
        runpy.run_module("benchmarks.gpu_report", run_name="__main__")
    """
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    for text in ("| memcheck | CUT OFF", "interrupted", "so far", "| ncu | not run"):
        assert text in (tmp_path / "summary.md").read_text()


def test_without_a_gpu_nothing_runs_and_no_old_log_remains(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("OUT", str(tmp_path))
    (tmp_path / "tests.log").write_text("of an earlier run")
    assert command.main([]) == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["machine.log", "summary.md"]
    assert "No GPU is usable" in (text := (tmp_path / "summary.md").read_text())
    assert "| tests | not run" in text


def test_the_default_steps_end_within_nine_minutes_if_each_uses_its_limit(tmp_path, limits, tool):
    tool("ncu", "")
    tool("cuda/bin/compute-sanitizer", "")
    command.main(["--out", str(tmp_path)])
    order = ["machine", "verify", "tests", "memcheck", "racecheck", "benchmark", "ncu"]
    assert list(limits.seconds) == order
    assert limits.now < 9 * 60
    assert limits.seconds["verify"] > 90  # it compiles the kernels
    assert float(limits.commands["benchmark"][-1].split("=")[1]) < limits.seconds["benchmark"]
    assert {"--clock-control=none", "--pipeline-boost-state=dynamic"} < set(limits.commands["ncu"])


def test_a_whole_report_has_at_most_eight_files(tmp_path, limits):
    folder = tmp_path / "report"
    command.main(["--rehearse", "--out", str(folder)])
    assert len(limits.commands) == len(all_steps(folder))
    named = re.findall(rf"{re.escape(str(folder))}/([\w.]+)", str(limits.commands))
    assert named == ["benchmark.json"]  # which no program has run to write
    assert len([*folder.iterdir(), *named]) <= 8
    assert "## machine: passed\n\n    done" in (folder / "summary.md").read_text()


def test_chosen_steps_share_the_time_and_pass_on_what_they_leave(tmp_path, limits):
    limits.used = 0
    command.main(["benchmark", "--out", str(tmp_path), "verify", "--seconds", "109"])
    assert list(limits.seconds) == ["machine", "verify", "benchmark"]
    assert limits.seconds["verify"] < limits.seconds["benchmark"] == 100
    assert command.main(["verify", "--out", str(tmp_path)]) == 0


def test_an_unknown_step_is_refused(capsys):
    with pytest.raises(SystemExit):
        command.main(["memchek"])
    assert "Choose from machine, verify" in capsys.readouterr().err


def test_a_rehearsal_names_no_time_and_says_that_the_tools_did_not_run(tmp_path, limits):
    assert command.main(["--rehearse", "memcheck", "ncu", "--out", str(tmp_path)]) == 0
    for arguments in limits.commands.values():
        assert arguments[:3] == [sys.executable, "-m", "tests.support.emulated_gpu"]
    for name in ("memcheck", "ncu"):
        assert (tmp_path / f"{name}.log").read_text().startswith(REHEARSAL)
    text = (tmp_path / "summary.md").read_text()
    assert "compute-sanitizer did not run" in text
    assert "| ncu | program passed, tool not run |" in text
    assert not any(character.isdigit() for character in text)


@pytest.mark.parametrize(
    ("script", "status"),
    [
        (None, Status.NO_TOOL),
        ("echo '========= ERROR SUMMARY: 0 errors'", Status.PASSED),
        ("echo '========= ERROR SUMMARY: 0 errors'; exit 1", Status.FAILED),
        ("echo '========= ERROR SUMMARY: 10 errors'", Status.FAILED),
        ("echo '========= Error: Device not supported'", Status.FAILED),
    ],
)
def test_a_tool_passes_only_if_it_ran_to_a_clean_end(tmp_path, tool, script, status):
    if script:
        tool("compute-sanitizer", script)
    summary = report(tmp_path, real_step(tmp_path, "memcheck"))
    assert statuses(summary) == [status]
    assert summary.passed == (status == Status.PASSED)


def test_tests_that_die_or_cannot_be_collected_lose_no_other_result(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    (suite := tmp_path / "suite").mkdir()
    (suite / "pytest.ini").write_text("[pytest]\nmarkers = gpu\n")
    (suite / "test_absent.py").write_text("import a_module_that_is_absent")
    code = """
        import os, pytest
        @pytest.mark.gpu
        @pytest.mark.parametrize("case", ["is good", "is bad", "dies", "never starts"])
        def test_it(case):
            if case == "dies":
                os.kill(os.getpid(), 9)
            assert case == "is good", "the reason"
        def test_unmarked():
            assert False
    """
    (suite / "test_some.py").write_text(textwrap.dedent(code))
    summary = report(tmp_path, real_step(tmp_path, "tests", tests=[str(suite)]))
    total, absent, failed = summary.outcomes["tests"].lines
    assert statuses(summary) == [Status.FAILED]
    assert total == "1 passed, 1 failed, of 4 selected"
    assert absent.endswith("test_absent.py")
    assert failed.endswith("test_it[is bad]")
    assert "AssertionError: the reason" in (log := (tmp_path / "tests.log").read_text())
    assert "a_module_that_is_absent" in log
