"""Progress on stderr: a bar in a terminal, and plain lines in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ..io.progress import watched_by
from .messages import say

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def step(doing: str) -> Iterator[None]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    in_terminal, start = sys.stderr.isatty(), time.monotonic()
    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    bar = Progress(*columns, console=Console(stderr=True, quiet=not in_terminal), transient=True)
    task, last_lines = bar.add_task("", total=None), dict[str, float]()

    def watch(stage: str, done: int, total: int | None) -> None:
        text, now = f"{stage}: {done:,}{f' of {total:,}' if total else ''}", time.monotonic()
        if in_terminal:
            bar.update(task, description=text, completed=done, total=total)
            bar.tasks[0].finished_time = None  # or the clock would stop with the first stage
        elif stage not in last_lines or now - last_lines[stage] > _SECONDS_BETWEEN_LINES:
            last_lines[stage] = now
            say(f"  {text}")

    say(f"{doing} ...")
    with bar, watched_by(watch):
        yield
    say(f"  done in {time.monotonic() - start:,.1f} s")
