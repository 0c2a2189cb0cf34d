"""Programs are written against these. Add lines to the fixture; never change or remove one."""

import inspect
from pathlib import Path

import typer

from cugraph_sampling.cli.app import app
from docs import make_api

PINNED = Path(__file__).parent / "fixtures" / "public-names.txt"


def offered():
    for path, name, value in make_api.public():
        yield f"{path}.{name}{make_api.signature(value) if callable(value) else f' = {value!r}'}"
        for member, item in make_api.members(value):
            yield f"{path}.{name}.{member}{make_api.signature(item)}"
    for name, command in sorted(typer.main.get_command(app).commands.items()):
        flags = [f for p in command.params for f in (*p.opts, *p.secondary_opts) if f[0] == "-"]
        yield from (f"cugraph-sampling {name} {flag}".strip() for flag in sorted(flags) or [""])


def test_the_public_names_and_signatures_are_the_pinned_ones():
    assert list(offered()) == PINNED.read_text().splitlines()


def test_every_public_name_says_what_it_does():
    named = {f"{path}.{name}": value for path, name, value in make_api.public() if callable(value)}
    named |= {f"{n}.{m}": item for n, value in named.items() for m, item in make_api.members(value)}
    assert [name for name, value in named.items() if not inspect.getdoc(value)] == []


def test_the_api_reference_is_current():
    assert make_api.PAGE.read_text() == make_api.page(), "run `make api`"
