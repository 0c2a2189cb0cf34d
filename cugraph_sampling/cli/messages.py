"""Messages go to stderr as plain text, so that nothing in a label is read as markup."""

import errno
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import typer

from ..engine.errors import SamplingError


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
    """Say what is being done and how long it took. A terminal also shows a running clock."""
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    say(f"{doing} ...")
    start, console = time.perf_counter(), Console(stderr=True, quiet=not sys.stderr.isatty())
    with Progress(SpinnerColumn(), TimeElapsedColumn(), console=console, transient=True) as clock:
        clock.add_task("", total=None)
        yield
    say(f"  done in {time.perf_counter() - start:,.1f} s")


def reporting_errors(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**options: Any) -> None:
        try:
            command(**options)
        except (SamplingError, OSError, MemoryError) as error:
            if isinstance(error, OSError) and error.errno == errno.EPIPE:
                raise  # Typer ends quietly on a closed pipe
            say(f"Error: {str(error) or 'Out of memory.'}")
            raise typer.Exit(1) from None

    return run
