"""Writes messages and progress to stderr as plain text, so that no label is read as markup."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from ..io.pipeline import watched_by

_SECONDS_BETWEEN_LINES = 10


def visible(text: object) -> str:
    """Spell out the characters that a terminal would act on or hide, as Python does."""
    return "".join(sign if sign.isprintable() else repr(sign)[1:-1] for sign in str(text))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def say(message: str) -> None:
    typer.echo(visible(message), err=True)


def note(message: str) -> None:
    say(f"Note: {message}")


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
