"""What we ask pip for is enough to import what it installs."""

import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parents[1]
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
DEVELOPMENT = (ROOT / "requirements-dev.txt").read_text().splitlines()


def limits_on(package, lines, extras=()):
    """Every limit that `lines` put on `package`, directly or through installed CUDA packages."""
    limits = set()
    for wanted in (Requirement(line) for line in lines if line[:1].isalpha()):
        if wanted.marker and not any(wanted.marker.evaluate({"extra": e}) for e in ("", *extras)):
            continue
        if wanted.name == package:
            limits |= set(wanted.specifier)
        elif wanted.name in ("cuda-core", "numba-cuda"):
            # A package may ask for another of its own extras, so this follows those too.
            limits |= limits_on(package, metadata.requires(wanted.name), wanted.extras)
    return limits


@pytest.mark.parametrize("lines", [EXTRAS["gpu"], DEVELOPMENT], ids=["gpu", "development"])
def test_pip_is_told_which_bindings_cuda_core_needs(lines):
    """Otherwise pip keeps the older ones that torch brought, and cuda-core refuses to import."""
    try:
        needed = limits_on("cuda-bindings", ["cuda-core[cu13]"])
        told = limits_on("cuda-bindings", lines)
    except metadata.PackageNotFoundError as missing:
        pytest.skip(f"{missing.name} is not installed")
    assert needed
    assert needed <= told
