"""Sets up the standard streams, so that output is either written whole or reported as lost."""

import io
import os
import select
import sys
from typing import Any

from ..io.errors import UnwritableFileError

_CLOSED = -1  # not 1, which the next file to be opened would take


class _WholeWriter(io.RawIOBase):
    """Python's unbuffered output drops the rest of a short write, and its buffer fails at exit."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def fileno(self) -> int:
        return self._descriptor

    def isatty(self) -> bool:
        return os.isatty(self._descriptor)

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data).cast("B")
        while rest:
            try:
                rest = rest[os.write(self._descriptor, rest) :]
            except BlockingIOError:
                select.select([], [self._descriptor], [])
            except BrokenPipeError:
                raise  # Typer ends quietly on a closed pipe
            except OSError as error:
                cause = "it is closed" if self._descriptor == _CLOSED else error.strerror
                raise UnwritableFileError(
                    f"Cannot write to the standard output: {cause}. The output is incomplete. "
                    "Free some space, or send it elsewhere."
                ) from None
        return len(whole)


def guard_streams() -> None:
    """Replace the process's own streams. Python sets a closed one to None."""
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    if (given := sys.stdout) is sys.__stdout__:
        if given:
            given.flush()
        writer: Any = _WholeWriter(given.fileno() if given else _CLOSED)
        encoding = given.encoding if given else "utf-8"
        sys.stdout = io.TextIOWrapper(writer, encoding, "backslashreplace", write_through=True)
