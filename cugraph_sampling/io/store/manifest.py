"""Writes and reads a store's manifest. It names the arrays' folder, so it switches all at once."""

import contextlib
import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ...core.errors import InvalidTypeError, InvalidValueError, SamplingError, StoreError
from ..errors import MissingFileError, UnreadableFileError, UnwritableFileError
from ..options import PathName, as_path
from .arrays import ArrayReader, ArrayWriter, Record, damaged
from .folders import DATA, MANIFEST, delete_arrays, holds_arrays, is_data_folder, locked, opened

T = TypeVar("T")


class StoreFormat(NamedTuple):
    name: str
    version: int
    opened_by: str


GRAPH = StoreFormat("cugraph-sampling graph", 3, "cugraph_sampling.load")


def is_store(path: PathName) -> bool:
    return (_as_path(path) / MANIFEST).is_file()


def write_store(
    path: PathName,
    kind: StoreFormat,
    fill: Callable[[ArrayWriter], Record],
    on_commit: Callable[[Record], None] = lambda manifest: None,
) -> None:
    """Replace a store in one step. `fill` writes the arrays and returns the manifest's fields.

    No other writer comes between the start of `fill` and the end of `on_commit`.
    """
    store = _as_path(path)
    try:
        if not store.is_dir():
            require_free(store, kind)
        with locked(store) as lock:
            require_free(store, kind)  # only now, since another writer may have gone first
            old = _sound_manifest(store)
            try:
                _remove_unused(store)  # what a killed writer left may have filled the disk
                on_commit(_commit(store, kind, fill))
                os.fsync(lock)
                if old:
                    _delete_replaced(store / old["data"])
            finally:
                _remove_unused(store)
    except OSError as error:
        if isinstance(error, SamplingError):  # such as that of an input
            raise
        raise UnwritableFileError(
            f"Cannot save to {store}: {error.strerror or error}. A store that was there is "
            "unchanged. Free some space, or choose another path."
        ) from error


def require_free(store: Path, kind: StoreFormat) -> None:
    """Refuse to write where something of the user's could be lost."""
    if store.is_dir():
        found = ""
        if is_store(store):
            with contextlib.suppress(ValueError, KeyError, TypeError):
                found = str(_manifest(store)["format"])
        if found == kind.name:
            return
        if found.startswith("cugraph-sampling"):
            raise InvalidValueError(
                f"{store} holds {found!r}, which writing {kind.name!r} there would replace. "
                "Give another folder, or delete this one first."
            )
        if _is_empty_or_remains(store):
            return
    elif not store.exists():
        return
    raise InvalidValueError(f"{store} exists and is not a store. Give a new or empty folder.")


def _is_empty_or_remains(store: Path) -> bool:
    """Tell whether a folder is empty, or is what a killed writer or damage left of a store."""
    entries = list(store.iterdir())
    if store / MANIFEST in entries:
        try:
            _manifest(store)
        except ValueError:
            return any(map(holds_arrays, entries))
        except OSError:
            pass
        return False  # another program's manifest
    return all(map(is_data_folder, entries)) or any(map(holds_arrays, entries))


def read_store(
    path: PathName, kind: StoreFormat, verify: bool, build: Callable[[Record, ArrayReader], T]
) -> T:
    store = _as_path(path)
    if not store.exists():
        raise MissingFileError(f"There is no store {store}. Check the path.")
    if not is_store(store):
        raise StoreError(
            f"{store} is not a store: it has no {MANIFEST}. Give a folder that `save` or `build` "
            "wrote. Read an edge list with read_edgelist, and DGL's file with DGL and from_dgl."
        )
    try:
        while True:
            manifest = _checked(store, kind, _manifest(store))
            try:
                return build(manifest, ArrayReader(store, store / manifest["data"], verify))
            except FileNotFoundError as error:
                if _manifest(store) == manifest:  # else it was saved again meanwhile
                    raise damaged(store, f"{Path(error.filename).name} is missing") from None
    except SamplingError:
        raise
    except OSError as error:
        raise UnreadableFileError(f"Cannot read {store}: {error.strerror or error}.") from error
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise damaged(store, f"its manifest cannot be read ({error!r})") from error


def _checked(store: Path, kind: StoreFormat, manifest: Any) -> Record:
    if manifest["format"] != kind.name:
        raise StoreError(
            f"{store} has the format {manifest['format']!r}, but {kind.opened_by} opens "
            f"{kind.name!r}. Stores open with load, and partitions with distributed.load."
        )
    if manifest["version"] > kind.version:
        raise StoreError(
            f"{store} has format version {manifest['version']}, but this release reads up to "
            f"{kind.version}. Upgrade cugraph-sampling."
        )
    if manifest["sha256"] != _digest(manifest):
        raise damaged(store, "its manifest does not match its digest")
    if manifest["version"] < 1 or not DATA.fullmatch(manifest["data"]):
        raise damaged(store, "its manifest has no valid version or data folder")
    return dict(manifest)


def _commit(store: Path, kind: StoreFormat, fill: Callable[[ArrayWriter], Record]) -> Record:
    data = store / f"data-{secrets.token_hex(8)}"
    data.mkdir()
    manifest = {"format": kind.name, "version": kind.version, "data": data.name}
    manifest |= fill(ArrayWriter(data))
    with (data / MANIFEST).open("w") as file:
        json.dump(manifest | {"sha256": _digest(manifest)}, file)
        file.flush()
        os.fsync(file.fileno())
    with opened(data) as folder:
        os.fsync(folder)
    (data / MANIFEST).replace(store / MANIFEST)
    return manifest


def _delete_replaced(data: Path) -> None:
    """The old arrays may hold rows that were removed, so it is an error if they stay."""
    try:
        delete_arrays(data)
    except OSError as error:
        raise UnwritableFileError(
            f"{data.parent} is saved, but its old data cannot be deleted: "
            f"{error.strerror or error}. Delete {data} yourself."
        ) from error


def _remove_unused(store: Path) -> None:
    """Delete the folders that the manifest does not name. Whoever has mapped them keeps them."""
    manifest = _sound_manifest(store)
    if manifest is None and is_store(store):
        return  # which folder is in use cannot be told
    used = manifest and manifest["data"]
    for entry in store.iterdir():
        if entry.name != used and is_data_folder(entry):
            shutil.rmtree(entry, ignore_errors=True)


def _sound_manifest(store: Path) -> Record | None:
    """Return the manifest, or None if there is none or it is damaged."""
    with contextlib.suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        manifest: Record = _manifest(store)
        if manifest["sha256"] == _digest(manifest):
            return manifest
    return None


def current_digest(store: Path) -> str | None:
    """Return the `content_digest` of the store that is there now, if one is."""
    manifest = _sound_manifest(store)
    return None if manifest is None else content_digest(manifest)


def content_digest(manifest: Record) -> str:
    """Return a digest that is the same whenever the same content is written."""
    return _digest({key: value for key, value in manifest.items() if key != "data"})


def _digest(manifest: Record) -> str:
    others = {key: value for key, value in manifest.items() if key != "sha256"}
    return hashlib.sha256(json.dumps(others, separators=(",", ":")).encode()).hexdigest()


def _manifest(store: Path) -> Any:
    return json.loads((store / MANIFEST).read_bytes())


def _as_path(path: PathName) -> Path:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise InvalidTypeError(f"Expected the path of a folder, not {path!r:.60}.")
    return as_path(path)
