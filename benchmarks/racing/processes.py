"""Start, question and stop the processes that hold the systems."""

import contextlib
import json
import select
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..fresh import ROOT, environment

EMULATOR = "-m", "tests.support.emulated_gpu"  # goes between `python` and a program
LONGEST_SILENCE = 300  # seconds
# The modules of `systems/` that hold a peer, and the library that each needs.
PEERS = {
    "dgl": "dgl",
    "pyg": "pyg_lib",
    "cugraph": "pylibcugraph",
    "plain_torch": "torch",
    "kumo": "diskgraph",
}
_INSTALLED_APART = "dgl", "pyg"


def module_of(system: str) -> str:
    return system.split(".")[0]


class Stopped(Exception):
    """A system's process ended, hung or never started."""


class Worker:
    """The other end of `worker.py`. Its process starts with the first question."""

    def __init__(self, python: Path, system: str, env: dict[str, str], emulated: bool) -> None:
        program = *(EMULATOR if emulated else ()), "-m", "benchmarks.racing.worker", system
        self._command = [str(python), "-W", "ignore", *program]
        self._env = env
        self._scratch = contextlib.ExitStack()
        self._process: subprocess.Popen[str] | None = None

    def ask(self, *call: Any) -> Any:
        try:
            process = self._process = self._process or self._start()
            print(json.dumps(call), file=process.stdin, flush=True)
            assert process.stdout
            if not select.select([process.stdout], [], [], LONGEST_SILENCE)[0]:
                reason = f"gave no answer in {LONGEST_SILENCE} s"
            elif line := process.stdout.readline():
                return json.loads(line)
            else:
                reason = f"ended with status {process.wait()}; any error of its own is above"
        except OSError as error:
            reason = f"could not be reached: {error}"
        self.stop()
        raise Stopped(reason)

    def _start(self) -> subprocess.Popen[str]:
        """The process will be killed, so its temporary files go into a folder of ours."""
        folder = self._scratch.enter_context(
            tempfile.TemporaryDirectory(prefix="cugraph-sampling-", ignore_cleanup_errors=True)
        )
        pipe, env = subprocess.PIPE, self._env | {"TMPDIR": folder}
        return subprocess.Popen(
            self._command, stdin=pipe, stdout=pipe, text=True, cwd=ROOT, env=env
        )

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with contextlib.suppress(BrokenPipeError), process:  # closes its pipes, and waits
                process.kill()
        self._scratch.close()


class Crew:
    """A worker per system, kept from race to race, so that its library is imported once."""

    def __init__(self, peers: Path | None, most_threads: int, emulated: bool = False) -> None:
        self._peers, self._most_threads, self._emulated = peers, most_threads, emulated
        self._workers: dict[str, Worker] = {}

    def lacks(self, system: str) -> str | None:
        """The library that the system needs, if there is nowhere to import it from."""
        library = PEERS.get(module_of(system))
        is_there = (
            not library or self._apart(system) or self._packages(system) or find_spec(library)
        )
        return None if is_there else library

    def worker(self, system: str) -> Worker:
        if system not in self._workers:
            self._workers[system] = self.fresh(system)
        return self._workers[system]

    def fresh(self, system: str) -> Worker:
        python = self._apart(system) or Path(sys.executable)
        limits = dict.fromkeys(("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"), str(self._most_threads))
        return Worker(python, system, environment(*self._packages(system)) | limits, self._emulated)

    def keep(self, now: Iterable[str] = (), later: Iterable[str] = ()) -> None:
        """Free the graphs of the systems that are not needed now, and stop those that are done."""
        for system in self._workers.keys() - set(now):
            if system in later:
                with contextlib.suppress(Stopped):  # it starts anew for its next race
                    self._workers[system].ask("hold", [])
            else:
                self._workers.pop(system).stop()

    def _packages(self, system: str) -> list[Path]:
        """Kumo's wheels need no interpreter of their own, so they lie in a plain folder."""
        is_kumo = module_of(system) == "kumo"
        return list(self._peers.glob("kumo")) if self._peers and is_kumo else []

    def _apart(self, system: str) -> Path | None:
        if self._peers and module_of(system) in _INSTALLED_APART:
            return self._peers / module_of(system) / "bin" / "python"
        return None
