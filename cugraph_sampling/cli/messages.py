"""Writes messages and progress to stderr as plain text, so that no label is read as markup."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from ..io.pipeline import reporting_progress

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
    """Announce a long step, and show its progress: as a bar in a terminal, and else as lines."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    console.quiet = not console.file.isatty()
    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    bar = Progress(*columns, console=console, transient=True)
    task = bar.add_task("", total=None)
    last_said: dict[str, float] = {}
    start = time.monotonic()

    def show(stage: str, done: int, total: int | None) -> None:
        text = f"{stage}: {done:,} of {total:,}" if total else f"{stage}: {done:,}"
        now = time.monotonic()
        if not console.quiet:
            bar.update(task, description=text, completed=done, total=total)
            bar.tasks[0].finished_time = None  # or the clock would stop with the first stage
        elif stage not in last_said or now - last_said[stage] > _SECONDS_BETWEEN_LINES:
            last_said[stage] = now
            say(f"  {text}")

    say(f"{doing} ...")
    with bar, reporting_progress(show):
        yield
    say(f"  done in {time.monotonic() - start:,.1f} s")
