"""The list of commands."""

import typer

from .demo import demo
from .messages import reporting_errors
from .sample import sample

app = typer.Typer(
    help="Sample neighbors in graphs with typed edges.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (sample, demo):
    app.command()(reporting_errors(command))


def main() -> None:
    app(prog_name="cugraph-sampling")
