"""Print a run's tables and targets, and draw its charts, from its JSON alone."""

import argparse
from pathlib import Path

from .racing.results import Results, Row, title_of
from .racing.sections import sections
from .racing.targets import figures, losses
from .racing.tasks import CURVES


def print_row(row: Row) -> None:
    ours = next(iter(row["systems"].values()))
    print(f"\n{title_of(row)}")
    heads = f"{'ms':>10}{'ratio':>8}{'work':>12}{'ns each':>10}{'cores':>7}{'runs':>6}"
    print(f"{'':<30}{heads}{'p99 ms':>10}")
    for name, result in row["systems"].items():
        facts = ", ".join(f"{fact} {value:.4g}" for fact, value in result["facts"].items())
        print(
            f"{name:<30}{result['ms']:>10.3f}{result['ms'] / ours['ms']:>8.2f}"
            f"{result['work']:>12,}{result['ns_per_work'] or 0:>10.1f}{result['cores']:>7.1f}"
            f"{result['runs']:>6}{result['p99_ms']:>10.3f}  {facts}".rstrip(),
            flush=True,
        )


def print_work(row: Row) -> None:
    print(f"\n{title_of(row)}\n{'':<30}{'work':>12}")
    for name, result in row["systems"].items():
        print(f"{name:<30}{result['work']:>12,}", flush=True)


def print_list(heading: str, lines: list[str]) -> None:
    if lines:
        print(f"\n{heading}", *lines, sep="\n  ", flush=True)


def print_caveats(results: Results) -> None:
    print_list("Skipped", results.skipped)
    print_list("Problems", results.problems)
    # Sharing a core slows OpenMP peers far more than us, which would flatter the ratios.
    starved = [
        title_of(row)
        for row in results.of("neighbors", *CURVES, threads=1)
        if row["systems"]["ours"]["cores"] < 0.85
    ]
    print_list("The machine was busy, so do not record these races", starved)


def conclude(results: Results, folder: Path) -> None:
    from .racing.charts import draw

    aims = list(figures(results))
    if any(figure.value for figure in aims):
        print_list("Targets", list(map(str, aims)))
    print_list("Points where a peer is faster", losses(results))
    print_caveats(results)
    print_list("Charts", list(map(str, draw(results, folder))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", nargs="+", type=Path, help="later files replace earlier points")
    parser.add_argument("--charts", type=Path, help="their folder; default: the first file's")
    options = parser.parse_args()
    results = Results.read(options.json)
    for row in results.rows:
        print_row(row)
    print("", *sections(results), sep="\n\n")
    conclude(results, options.charts or options.json[0].parent)


if __name__ == "__main__":
    main()
