"""What the package offers. `python -m tests.support.public_names` prints a release's names."""

import importlib
import inspect
from functools import cached_property

import typer

from cugraph_sampling.cli.app import app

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
    "cugraph_sampling.io",
    "cugraph_sampling.io.parts",
    "cugraph_sampling.distributed",
    "cugraph_sampling.interop.cugraph",
    "cugraph_sampling.interop.pyg",
]
_MADE_BY_US = {"api.graph.Graph", "api.block.Block", "sampling.sample.Sample"}


def public():
    """Each module's names, with a class's members after it."""
    for path in MODULES:
        module = importlib.import_module(path)
        for name in sorted(module.__all__, key=str.casefold):
            if not inspect.ismodule(value := getattr(module, name)):
                yield path, name, value


def members(cls):
    ours = [c for c in getattr(cls, "__mro__", ()) if c.__module__.startswith("cugraph_sampling")]
    for name in sorted({name for c in ours for name in vars(c) if not name.startswith("_")}):
        member = inspect.getattr_static(cls, name)
        if isinstance(member, property | cached_property):
            yield name, member
        elif callable(getattr(cls, name)):
            yield name, getattr(cls, name)


def signature(value):
    """Without annotations and `self`; empty for what users do not call."""
    if not callable(value) or _is_made_by_us(value):
        return ""
    try:
        parameters = inspect.signature(value).parameters.values()
    except ValueError:  # an exception class
        return ""
    plain = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(plain))


def _is_made_by_us(value):
    return f"{value.__module__}.{value.__name__}".removeprefix("cugraph_sampling.") in _MADE_BY_US


def offered():
    for path, name, value in public():
        yield f"{path}.{name}{signature(value) if callable(value) else f' = {value!r}'}"
        for member, item in members(value):
            yield f"{path}.{name}.{member}{signature(item)}"
    yield from commands()


def commands():
    for name, command in sorted(typer.main.get_command(app).commands.items()):
        flags = [f for p in command.params for f in (*p.opts, *p.secondary_opts) if f[0] == "-"]
        yield from (f"cugraph-sampling {name} {flag}".strip() for flag in sorted(flags) or [""])


if __name__ == "__main__":
    print(*offered(), sep="\n")
