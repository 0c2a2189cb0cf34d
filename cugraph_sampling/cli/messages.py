"""Messages go to stderr as plain text, so that nothing in a label is read as markup."""

import errno
from collections.abc import Callable
from functools import wraps
from typing import Any

import typer

from ..engine.errors import SamplingError


def note(message: str) -> None:
    typer.echo(f"Note: {message}", err=True)


def reporting_errors(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**options: Any) -> None:
        try:
            command(**options)
        except (SamplingError, OSError, MemoryError) as error:
            if isinstance(error, OSError) and error.errno == errno.EPIPE:
                raise  # Typer ends quietly on a closed pipe
            typer.echo(f"Error: {str(error) or 'Out of memory.'}", err=True)
            raise typer.Exit(1) from None

    return run
