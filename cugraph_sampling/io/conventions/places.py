"""Finds the edge type that a data set gives a file by its folder, its name or a file beside it."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path

from ..errors import option

Names = tuple[str, str, str]  # the source's type, the edge type's name, the destination's type
_YAML_WORD = r"""[\s,\[-]+['"]?(\w[^,\]'"\n#]*)['"]?"""


def plain_name(path: Path) -> str:
    return path.name.lower().removesuffix(".gz")


def placed_types(paths: Sequence[Path]) -> dict[Path, Names]:
    """Return nothing for files of one type within one id space, which need no names."""
    found = {path: names for path in paths if (names := _ogb(path) or _dgl(path))}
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


def _dgl(path: Path) -> Names | None:
    """A DGL CSV data set lists each edge file with its `etype`, in one small file of fixed form."""
    try:
        with (path.parent / "meta.yaml").open(errors="replace") as file:
            text = re.sub(r"(?m)(?:^|\s)#.*", "", file.read(1 << 24))
    except OSError:
        return None
    section = re.split(r"(?m)^\w", text.partition("edge_data:")[2])[0]
    files = [
        Path(name.strip()).name
        for name in re.findall(r"""file_name:\s*['"]?([^,}'"\n]+)""", section)
    ]
    triples = re.findall(f"etype:{_YAML_WORD * 3}", section)
    if path.name not in files or "etype:" not in section:
        return None
    if len(triples) == len(files) and files.count(path.name) == 1:
        u, name, v = map(str.strip, triples[files.index(path.name)])
        return u, name, v
    warnings.warn(
        f"The meta.yaml beside {path} does not give each file one etype, so it is not used. Name "
        f"the ends' types, as in {option('node_types', ['user', 'item'])}.",
        stacklevel=2,
    )
    return None
