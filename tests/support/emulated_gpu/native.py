"""Compile the emulator's C and C++ once, and keep the results where git ignores them."""

import hashlib
import os
import subprocess
import threading
from pathlib import Path

CACHE = Path(__file__).parent / "__pycache__" / "native"


def digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def build(path, command, source=""):
    """Make `path` unless it is there, which processes may do at once. `source` is the input."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
        command = [*command, "-o", draft]
        done = subprocess.run(command, input=source, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"The emulator could not compile {path.name}:\n{done.stderr[:4000]}")
        draft.replace(path)
    return path


def c_library(source, *options):
    """The path of the shared library that is built from the C file `source`."""
    command = ["cc", "-O2", "-shared", "-fPIC", *options]
    path = CACHE / f"{source.stem}-{digest(source.read_text(), command)}.so"
    return build(path, [*command, source])
