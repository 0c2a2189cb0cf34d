"""Messages go to stderr as plain text, so that nothing in a label is read as markup."""

import errno
from collections.abc import Callable
from functools import wraps
from typing import Any

import typer

from ..core.errors import SamplingError


def visible(text: object) -> str:
    """Spell out the characters that a terminal would act on or hide, as Python does."""
    return "".join(sign if sign.isprintable() else repr(sign)[1:-1] for sign in str(text))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def say(message: str) -> None:
    typer.echo(visible(message), err=True)


def note(message: str) -> None:
    say(f"Note: {message}")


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
