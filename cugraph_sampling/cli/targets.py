"""Checks a command's output file before the work, and replaces it in one step afterwards."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ..core.errors import InvalidValueError


def checked_target(path: Path, suffixes: Sequence[str], inputs: Iterable[Path | None]) -> Path:
    path = path.expanduser()
    if path.suffix.lower() not in suffixes:
        raise InvalidValueError(
            f"The name {path} does not say which format to write. End it with "
            f"{' or '.join(suffixes)}."
        )
    if not path.parent.is_dir():
        raise InvalidValueError(f"There is no folder {path.parent} to write in. Create it first.")
    if path.exists() and not path.is_file():
        raise InvalidValueError(f"{path} is not a plain file. Choose another name.")
    if any(path.resolve() == source.expanduser().resolve() for source in inputs if source):
        raise InvalidValueError(f"{path} is also an input, and would be lost. Choose another name.")
    return path


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once it is complete. A link is followed."""
    target = path.resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(f"Cannot write {path}: {error.strerror or error}. It is unchanged.") from None
    finally:
        draft.unlink(missing_ok=True)
