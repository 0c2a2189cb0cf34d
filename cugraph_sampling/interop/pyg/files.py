"""The files that loaders keep under `save_dir`. No code in them is ever run."""

import os
import pickle
from pathlib import Path
from typing import Any

import torch
from torch_geometric.loader.cluster import Partition

from ...core.errors import InvalidValueError
from ...core.files import atomic_write
from ...io.options import PathName


def path_under(save_dir: PathName, *names: str) -> Path:
    """Return the path, and make its folder now, so that no long work ends in a failed write."""
    path = Path(os.path.expanduser(save_dir), *names)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidValueError(f"save_dir cannot be used: {error}. Name a folder.") from None
    return path


def save(value: object, path: Path) -> None:
    """In one step, since the other ranks of a job may read or write the file meanwhile."""
    with atomic_write(path) as file:
        torch.save(value, file)


def load(path: Path) -> Any:
    """Return what the file holds, or None if it cannot be read."""
    torch.serialization.add_safe_globals([Partition])
    try:
        return torch.load(path, "cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError, ValueError):
        return None


def misfit(path: Path, what: str) -> InvalidValueError:
    return InvalidValueError(f"{path} does not hold {what}. Remove it, or use another save_dir.")
