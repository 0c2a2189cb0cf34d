"""Reads and changes the files of a store, as damage or another writer would."""

import hashlib
import json


def array_file(store, name):
    (path,) = store.glob(f"data-*/{name}.npy")
    return path


def flip_a_bit(path, at=-1):
    """In place, so that a process that has mapped the file sees it."""
    with path.open("r+b") as file:
        file.seek(at, 2)
        byte = file.read(1)[0]
        file.seek(at, 2)
        file.write(bytes([byte ^ 1]))


def write_manifest(store, manifest):
    """With a digest that fits, as a writer with a fault would give it."""
    fields = {name: value for name, value in manifest.items() if name != "sha256"}
    digest = hashlib.sha256(json.dumps(fields, separators=(",", ":")).encode()).hexdigest()
    (store / "manifest.json").write_text(json.dumps(fields | {"sha256": digest}))


def edit_manifest(store, **fields):
    write_manifest(store, json.loads((store / "manifest.json").read_text()) | fields)


def bytes_in(store):
    return b"".join(path.read_bytes() for path in store.rglob("*") if path.is_file())
