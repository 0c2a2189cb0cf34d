"""Locks a store's folder, and tells what a writer left there from what is the user's."""

import contextlib
import fcntl
import os
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

MANIFEST = "manifest.json"
DATA = re.compile(r"data-[0-9a-f]{16}")
_ARRAY = re.compile(
    r"((part|graph)-\d+-)?(sources|destinations|edge_ids|(in|out)-(node_runs|runs|entries)"
    r"|(ndata|edata|labels|labels-graph)-\d+(-offsets|-utf8|-missing|-order)?"
    r"|waiting-\d+-(rows|keys)-(offsets|utf8)"
    r"|prepared-\d+-[a-z_]+)\.npy"
)
_SCRATCH = re.compile(r"tmp\w{8}|\.nfs[0-9a-f]+|\.DS_Store")  # of tempfile, NFS and macOS
_MANIFEST_START = b'{"format": "cugraph-sampling'


def is_data_folder(entry: Path) -> bool:
    """Tell whether a writer made this folder, finished or not. Its name alone does not show it."""
    if not DATA.fullmatch(entry.name) or entry.is_symlink():
        return False
    try:
        return all(map(_is_writers_file, entry.iterdir()))
    except FileNotFoundError:  # a writer has just removed it
        return True
    except OSError:
        return False


def holds_arrays(entry: Path) -> bool:
    return is_data_folder(entry) and any(entry.glob("*.npy"))


def delete_arrays(data: Path) -> None:
    """Delete the arrays of a data folder, even if it holds another program's files too."""
    if DATA.fullmatch(data.name) and not data.is_symlink():
        for file in data.glob("*.npy"):
            if _ARRAY.fullmatch(file.name):
                file.unlink()


def _is_writers_file(file: Path) -> bool:
    if file.is_dir():
        return False
    if file.name == MANIFEST:
        with file.open("rb") as stream:
            return _MANIFEST_START.startswith(stream.read(len(_MANIFEST_START)))
    return bool(_ARRAY.fullmatch(file.name) or _SCRATCH.fullmatch(file.name))


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[int]:
    """Make a folder and admit one writer at a time. Folders made here go again if left empty."""
    while True:
        made = list(takewhile(lambda path: not path.exists(), [folder, *folder.parents]))
        folder.mkdir(parents=True, exist_ok=True)
        with opened(folder) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # a kill releases it
            if not (folder.exists() and os.path.samestat(os.fstat(lock), folder.stat())):
                continue  # the writer before this one failed, and removed it
            try:
                yield lock
            except BaseException:
                with contextlib.suppress(OSError):
                    for path in made:
                        path.rmdir()
                raise
            return


@contextlib.contextmanager
def opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
