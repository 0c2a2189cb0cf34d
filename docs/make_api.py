"""Write api.md from the docstrings: `make api`."""

import importlib
import inspect
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

PAGE = Path(__file__).with_name("api.md")
MODULES = [
    "cugraph_sampling",
    "cugraph_sampling.sampling",
    "cugraph_sampling.dataloading",
    "cugraph_sampling.dataloading.negative_sampler",
    "cugraph_sampling.nn",
    "cugraph_sampling.function",
    "cugraph_sampling.ops",
    "cugraph_sampling.random",
    "cugraph_sampling.utils",
    "cugraph_sampling.distributed",
    "cugraph_sampling.interop.cugraph",
    "cugraph_sampling.interop.pyg",
]
_MADE_BY_US = {"graphs.graph.Graph", "graphs.block.Block", "sampling.sample.Sample"}
_INTRODUCTION = """# API reference

These names and signatures are all that is public, and later releases keep them working. Anything
else, also where it can be imported, may change. `make api` writes this page from the docstrings.
"""


def public() -> Iterator[tuple[str, str, Any]]:
    """Each module's names, with a class's members after it."""
    for path in MODULES:
        module = importlib.import_module(path)
        for name in sorted(module.__all__, key=str.casefold):
            if not inspect.ismodule(value := getattr(module, name)):
                yield path, name, value


def members(cls: Any) -> Iterator[tuple[str, Any]]:
    ours = [c for c in getattr(cls, "__mro__", ()) if c.__module__.startswith("cugraph_sampling")]
    for name in sorted({name for c in ours for name in vars(c) if not name.startswith("_")}):
        member = inspect.getattr_static(cls, name)
        if isinstance(member, property | cached_property):
            yield name, member
        elif callable(getattr(cls, name)):
            yield name, getattr(cls, name)


def signature(value: Any) -> str:
    """Without annotations and `self`; empty for what users do not call."""
    if not callable(value) or _is_made_by_us(value):
        return ""
    try:
        parameters = inspect.signature(value).parameters.values()
    except ValueError:  # an exception class
        return ""
    plain = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(plain))


def _is_made_by_us(value: Any) -> bool:
    return f"{value.__module__}.{value.__name__}".removeprefix("cugraph_sampling.") in _MADE_BY_US


def page() -> str:
    parts, seen, section = [_INTRODUCTION], dict[int, str](), ""
    constants, entries = list[str](), list(public())
    for path, name, value in entries:  # a sampler belongs under dataloading, an alias nowhere
        if callable(value) and value.__name__ == name:
            seen[id(value)] = f"{path}.{name}"
    for path, name, value in entries:
        if path != section:
            parts.append(f"## `{(section := path)}`\n")
        if not callable(value):
            constants.append(f"`{name}`")
        elif (home := seen[id(value)]) == f"{path}.{name}":
            parts.append(_entry(name, value))
        elif home.rsplit(".", 1)[1] != name and not (path == MODULES[0] and home.count(".") > 1):
            parts.append(f"### `{name}`\n\nAnother name for `{value.__name__}`.\n")
    parts.insert(
        2,
        f"{', '.join(constants)} name the features that hold a batch's ids, types and "
        "seeds. Every name of `dataloading` is also here.\n",
    )
    return "\n".join(parts)


def _entry(name: str, value: Any) -> str:
    lines = [f"### `{name}`\n"]
    if call := signature(value):
        lines.append(f"`{name}{call}`\n")
    lines.append(f"{inspect.getdoc(value)}\n")
    rows = [
        f"| `{member}{signature(item)}` | {' '.join((inspect.getdoc(item) or '').split())} |"
        for member, item in members(value)
    ]
    if rows:
        lines.append("\n".join(["| Member | Meaning |", "|---|---|", *rows, ""]))
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page())
