"""What a released manual shows keeps working. New names, arguments and defaults are free."""

import ast
import inspect
import pkgutil
import re

from tests.support.processes import ROOT
from tests.support.public_names import MODULES, commands, members, public

RELEASED = (ROOT / "tests/fixtures/public-names.txt").read_text().splitlines()


def require_old_calls(value, released):
    """Each argument keeps its name and place, and none is newly needed."""
    old, new = ast.parse(f"def f{released}: pass").body[0].args, inspect.signature(value)
    new = new.replace(parameters=[p for p in new.parameters.values() if p.name != "self"])
    in_order = [argument.arg for argument in old.posonlyargs + old.args]
    named = {argument.arg: None for argument in old.kwonlyargs}
    needed = zip(named, old.kw_defaults, strict=True)
    needed = {name: None for name, default in needed if default is None}
    new.bind(*in_order[: len(in_order) - len(old.defaults)], **needed)
    bound = new.bind(*in_order, **named).arguments
    assert all(bound.get(argument.arg) == argument.arg for argument in old.args)


def test_the_released_names_still_take_the_released_calls():
    broken = []
    for line in RELEASED:
        if line.startswith("cugraph_sampling."):
            name, signature = re.fullmatch(r"([\w.]+)(\(.*\))?(?: = .*)?", line).groups()
            try:
                value = pkgutil.resolve_name(name)
                if signature:
                    require_old_calls(value, signature)
            except (AssertionError, AttributeError, TypeError) as error:
                broken.append((name, error))
    assert broken == []


def test_the_released_commands_keep_their_options():
    assert {line for line in RELEASED if line.startswith("cugraph-sampling")} <= set(commands())


def test_every_public_name_says_what_it_does():
    named = {f"{path}.{name}": value for path, name, value in public() if callable(value)}
    named |= {f"{n}.{m}": item for n, value in named.items() for m, item in members(value)}
    assert [name for name, value in named.items() if not inspect.getdoc(value)] == []


def test_the_api_reference_has_every_public_module():
    assert re.findall(r"(?m)^::: (\S+)", (ROOT / "docs/reference/api.md").read_text()) == MODULES
