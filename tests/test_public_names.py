"""Programs are written against these. A pinned name stays, and its signature may only grow."""

import inspect
import re

from tests.support.processes import ROOT
from tests.support.public_names import MODULES, members, offered, public


def test_the_public_names_and_signatures_are_the_pinned_ones():
    assert list(offered()) == (ROOT / "tests/fixtures/public-names.txt").read_text().splitlines()


def test_every_public_name_says_what_it_does():
    named = {f"{path}.{name}": value for path, name, value in public() if callable(value)}
    named |= {f"{n}.{m}": item for n, value in named.items() for m, item in members(value)}
    assert [name for name, value in named.items() if not inspect.getdoc(value)] == []


def test_the_api_reference_has_every_public_module():
    assert re.findall(r"(?m)^::: (\S+)", (ROOT / "docs/reference/api.md").read_text()) == MODULES
