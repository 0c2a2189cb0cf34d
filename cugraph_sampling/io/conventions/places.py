"""Finds the edge type that a data set gives a file by its folder, its name or a file beside it."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path

from ..errors import option

Names = tuple[str, str, str]  # the source's type, the edge type's name, the destination's type


def plain_name(path: Path) -> str:
    """Return the file's name in small letters, less the suffix of a compression."""
    return re.sub(r"\.(gz|bz2|zst)$", "", path.name.lower())


def placed_types(paths: Sequence[Path]) -> dict[Path, Names]:
    """Return nothing for files of one type within one id space, which need no names."""
    listed = {folder: _dgl_edge_files(folder) for folder in {path.parent for path in paths}}
    found = {}
    for path in paths:
        if names := _ogb(path) or _dgl(path, listed[path.parent]):
            found[path] = names
    kinds = set(found.values())
    return found if len(kinds) > 1 or any(u != v for u, _, v in kinds) else {}


def ldbc_relation(path: Path, source_type: str) -> str | None:
    """Return "knows" for `person_knows_person_0_0.csv`, or a part in `Person_knows_Person/`."""
    pattern = rf"(?i){re.escape(source_type)}_([a-z]+)_[a-z]+(?:[_.]|$)"
    matches = (re.match(pattern, name) for name in (path.name, path.absolute().parent.name))
    return next((found[1] for found in matches if found), None)


def _ogb(path: Path) -> Names | None:
    names = path.absolute().parent.name.split("___")
    is_relation = plain_name(path) == "edge.csv" and len(names) == 3 and all(names)
    return (names[0], names[1], names[2]) if is_relation else None


def _dgl_edge_files(folder: Path) -> list[object]:
    """Return the entries in which a DGL CSV data set lists its edge files."""
    import yaml

    path = folder / "meta.yaml"
    try:
        # This loader builds no objects, and leaves names such as `on` and `007` as text.
        meta = yaml.load(path.read_bytes(), yaml.BaseLoader)
        return list(meta["edge_data"])
    except (OSError, KeyError, TypeError):  # absent, or another tool's
        return []
    except (yaml.YAMLError, RecursionError) as error:
        warnings.warn(f"{path} is not YAML, so it is not used: {error}", stacklevel=2)
        return []


def _dgl(path: Path, entries: list[object]) -> Names | None:
    etypes = []
    for entry in entries:
        match entry:
            case {"file_name": str(name), **rest} if Path(name).name == path.name:
                etypes.append(rest.get("etype"))
    match etypes:
        case [] | [None]:
            return None
        case [[str(source), str(name), str(destination)]]:
            return source, name, destination
    warnings.warn(
        f"The meta.yaml beside {path} does not give each file one etype, so it is not used. Name "
        f"the ends' types, as in {option('node_types', ['user', 'item'])}.",
        stacklevel=2,
    )
    return None
