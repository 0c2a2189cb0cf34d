"""Race cugraph-sampling against its peers. With no task or workload named, run the whole proof."""

from pathlib import Path

from . import cold_store, startup
from .fresh import ROOT
from .racing import schedule
from .racing.tasks import TASKS, WHOLE_RUN
from .report import conclude


def main(arguments: list[str] | None = None) -> None:
    parser = schedule.parser_for(__doc__, "race.json")
    parser.add_argument("--tasks", nargs="+", choices=[*TASKS, "startup"])
    parser.add_argument(
        "--charts",
        type=Path,
        help="their folder; default: docs for the whole run with peers, else beside the JSON",
    )
    options = parser.parse_args(arguments)
    whole = not (options.tasks or options.workloads)
    names = [*WHOLE_RUN, "startup"] if whole else options.tasks or ["neighbors"]
    results = schedule.run({name: TASKS[name] for name in names if name != "startup"}, options)
    if "startup" in names:
        results.startup = startup.measure()
        results.write(options.json)
    for_docs = whole and options.peers and not results.problems
    conclude(results, options.charts or (ROOT / "docs" if for_docs else options.json.parent))
    if whole:
        cold_store.main([])
    if results.problems:
        raise SystemExit("Some races failed or were unfair; see the problems above.")


if __name__ == "__main__":
    main()
