"""Point a program that asks for a name of DGL's that we lack to the manual's page on moving."""

import sys
from typing import NoReturn

from .errors import SamplingError


class AbsentNameError(SamplingError, AttributeError):
    pass


class AbsentModuleError(SamplingError, ModuleNotFoundError):
    pass


def _message(owner: str, name: str) -> str:
    return (
        f'{owner}.{name} is not part of cugraph-sampling. If it is DGL\'s, "Move from DGL" in '
        "the manual (docs/how-to/dgl.md) says what is absent and what to use in its place."
    )


def absent_attribute(owner: str, name: str) -> AttributeError:
    if name.startswith("_"):
        return AttributeError(f"{owner} has no attribute {name!r}")
    return AbsentNameError(_message(owner, name))


class _LastFinder:
    """Refuses the submodules of `modules` that no other finder has found.

    `from module import name` discards the error of a module's `__getattr__`, and then looks for a
    submodule. So this is where that statement gets its message too.
    """

    def __init__(self) -> None:
        self.modules = set[str]()

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> None:
        owner, _, name = fullname.rpartition(".")
        if owner in self.modules and not name.startswith("_"):
            raise AbsentModuleError(_message(owner, name))  # Python discards one that has `name=`


sys.meta_path.append(_finder := _LastFinder())


def stands_in_for_dgl(module_name: str) -> None:
    """Make a module explain the names that it lacks, whether they are read or imported."""

    def refuse(name: str) -> NoReturn:
        raise absent_attribute(module_name, name)

    names = vars(sys.modules[module_name])
    names.setdefault("__getattr__", refuse)
    names.setdefault("__path__", [])  # or Python would not look for a submodule
    _finder.modules.add(module_name)
