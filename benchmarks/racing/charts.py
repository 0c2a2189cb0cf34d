"""Draw the README's chart and the curves."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from .results import Results, Row, lead

# Okabe and Ito's colors. Bars are named and lines have markers, so color carries nothing alone.
LOOKS = {
    "ours": ("#0072B2", "o"),
    "DGL": ("#E69F00", "s"),
    "DGL fused": ("#D55E00", "D"),
    "GraphBolt": ("#009E73", "^"),
    "pyg-lib": ("#CC79A7", "v"),
}
LABELS = {"ours": "cugraph-sampling"}
STYLE: Any = {
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "svg.hashsalt": "",  # the same figures give the same file
}


@dataclass(frozen=True)
class Curve:
    title: str
    rows: list[Row]
    x: str
    y: str = "ms"


AXES = {
    "edge_types": "edge types",
    "batch_size": "seeds in a batch",
    "edges": "edges in the graph",
    "ms": "ms per batch",
    "ns_per_work": "ns per sampled edge",
}


def draw(results: Results, folder: Path, suffix: str = ".svg") -> list[Path]:
    """Only the charts for which there are figures."""
    paths = []
    with mpl.rc_context(STYLE):
        for name, figure in ("speed", _speed(results)), ("curves", _curves(results)):
            if figure:
                folder.mkdir(parents=True, exist_ok=True)
                paths.append(folder / f"{name}{suffix}")
                figure.savefig(paths[-1], metadata={"Date": None})
    return paths


def _threads(count: int) -> str:
    return f"{count} thread{'s' * (count > 1)}"


def _speed(results: Results) -> Figure | None:
    rows = results.of("neighbors")
    if not rows:
        return None
    workloads = list(dict.fromkeys(row["workload"] for row in rows))
    threads = sorted({row["threads"] for row in rows})
    size = max(1.4 + 2.3 * len(workloads), 7), 0.6 + 2.0 * len(threads)
    figure = Figure(size, layout="constrained")
    figure.suptitle(
        f"Milliseconds from seeds to blocks on {results.machine}, and our lead on the fastest peer"
    )
    grid = figure.subplots(len(threads), len(workloads), sharey=True, sharex="col", squeeze=False)
    for row in rows:
        line = threads.index(row["threads"])
        axes = grid[line, workloads.index(row["workload"])]
        title = _threads(row["threads"])
        if found := lead(row):
            title += f": {found[1]:.1f}\N{MULTIPLICATION SIGN} as fast"
        if line == 0:
            types = f"{row['edge_types']:,} edge type{'s' * (row['edge_types'] > 1)}"
            place: Any = {"xy": (0, 1), "xycoords": "axes fraction", "textcoords": "offset points"}
            axes.annotate(f"{row['workload']}, {types}", xytext=(0, 24), weight="bold", **place)
        axes.set_title(title)
        _bars(axes, row)
    grid[0, 0].set_yticks(range(len(LOOKS)), [LABELS.get(name, name) for name in LOOKS])
    grid[0, 0].set_ylim(len(LOOKS) - 0.4, -0.6)
    return figure


def _bars(axes: Any, row: Row) -> None:
    for place, name in enumerate(LOOKS):
        if name in row["systems"]:
            ms, ours = row["systems"][name]["ms"], name == "ours"
            bar = axes.barh(place, ms, 0.7, color=LOOKS[name][0] if ours else "#B0B0B0")
            label = f"{ms:,.0f}" if ms >= 100 else f"{ms:.1f}"
            axes.bar_label(bar, [label], padding=3, weight="bold" if ours else "normal")
        else:
            axes.annotate(
                "did not run", (0, place), (3, 0), textcoords="offset points", va="center"
            )
    axes.margins(x=0.25)
    axes.set_xticks([])
    axes.tick_params(left=False)
    axes.spines["bottom"].set_visible(False)


def _curves_of(results: Results) -> Iterator[Curve]:
    if types := results.of("edge-types"):
        yield Curve("Edge types", types, "edge_types")
        yield Curve("Edge types, per edge", types, "edge_types", "ns_per_work")
    for workload in dict.fromkeys(row["workload"] for row in results.of("batch-size")):
        rows = results.of("batch-size", "neighbors", workload=workload)
        yield Curve(f"Batch size, {workload}", rows, "batch_size")
    if sizes := results.of("graph-size"):
        yield Curve("Graph size", sizes + results.of("neighbors", workload="products"), "edges")


def _curves(results: Results) -> Figure | None:
    curves = list(_curves_of(results))
    if not curves:
        return None
    threads = sorted({row["threads"] for curve in curves for row in curve.rows})
    figure = Figure((max(4.2 * len(threads), 7.5), 0.4 + 2.4 * len(curves)), layout="constrained")
    grid = figure.subplots(len(curves), len(threads), sharey="row", squeeze=False)
    lines: dict[str, Any] = {}
    for curve, panels in zip(curves, grid, strict=True):
        panels[0].set_ylabel(AXES[curve.y])
        for count, axes in zip(threads, panels, strict=True):
            axes.set_title(f"{curve.title}, {_threads(count)}")
            rows = [row for row in curve.rows if row["threads"] == count]
            lines |= _lines(axes, curve, sorted(rows, key=lambda row: row[curve.x]))
    figure.legend(lines.values(), list(lines), loc="outside upper center", ncols=5, frameon=False)
    return figure


def _lines(axes: Any, curve: Curve, rows: list[Row]) -> dict[str, Any]:
    lines = {}
    for name, (color, marker) in LOOKS.items():
        if points := [
            (r[curve.x], r["systems"][name][curve.y]) for r in rows if name in r["systems"]
        ]:
            look = {"color": color, "marker": marker, "linewidth": 2.5 if name == "ours" else 1.2}
            [lines[LABELS.get(name, name)]] = axes.loglog(*zip(*points, strict=True), ms=5, **look)
    places = [row[curve.x] for row in rows]
    axes.set_xticks(places, [f"{x / 1e6:.0f} M" if x >= 1e6 else f"{x:,}" for x in places])
    axes.set_xlabel(AXES[curve.x])
    if lines:
        low, high = axes.get_ylim()
        axes.yaxis.set_major_locator(LogLocator(subs=(1,) if high > 300 * low else (1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:,g}")
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_minor_locator(NullLocator())
    axes.grid(axis="y", color="#E5E5E5")
    return lines
