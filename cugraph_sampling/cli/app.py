"""The list of commands."""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Any

import typer

from .commands.build import build, partition
from .commands.demo import demo
from .commands.doctor import doctor
from .commands.info import info
from .commands.sample import sample
from .messages import reporting_errors


def _in_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each parameter that is a dataclass as its fields, and gather them again."""
    groups, shown = dict[str, Any](), list[inspect.Parameter]()
    for name, parameter in inspect.signature(command, eval_str=True).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            shown += inspect.signature(groups[name]).parameters.values()
        else:
            shown.append(parameter)

    @wraps(command)
    def run(**options: Any) -> None:
        for name, group in groups.items():
            options[name] = group(**{f.name: options.pop(f.name) for f in fields(group)})
        command(**options)

    named = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in shown]
    vars(run)["__signature__"] = inspect.Signature(named)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in shown}
    return run


app = typer.Typer(
    help="Sample neighbors in graphs with typed edges.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (sample, build, info, partition, doctor, demo):
    app.command()(reporting_errors(_in_groups(command)))


def main() -> None:
    app(prog_name="cugraph-sampling")
