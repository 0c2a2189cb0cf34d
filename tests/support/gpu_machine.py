"""Run pytest as on a GPU machine, which has only the packages that GPU tests may rely on."""

import sys
from importlib import metadata
from importlib.machinery import PathFinder

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

PACKAGES = [
    *("cugraph-sampling", "cupy-cuda13x", "numba", "numba-cuda", "torch", "torch-geometric"),
    *("narwhals", "networkx", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy"),
    *("hypothesis", "matplotlib", "pytest", "rich", "tqdm", "typer"),
]


def with_dependencies(packages):
    installed = {canonicalize_name(found.name): found for found in metadata.distributions()}
    reached, waiting = set(), list(packages)
    while waiting:
        name = canonicalize_name(waiting.pop())
        if name in installed and name not in reached:
            needs = map(Requirement, installed[name].requires or ())
            waiting += [need.name for need in needs if not need.marker or need.marker.evaluate()]
        reached.add(name)
    return reached


def hide_other_packages():
    kept = with_dependencies(PACKAGES)
    hidden = {
        module
        for module, packages in metadata.packages_distributions().items()
        if kept.isdisjoint(map(canonicalize_name, packages))
    }

    class Finder(PathFinder):
        @classmethod
        def find_spec(cls, name, path=None, target=None):
            return None if name in hidden else super().find_spec(name, path, target)

    sys.meta_path[sys.meta_path.index(PathFinder)] = Finder


if __name__ == "__main__":
    hide_other_packages()

    import pytest

    sys.exit(pytest.main(["--disable-plugin-autoload", *sys.argv[1:]]))
