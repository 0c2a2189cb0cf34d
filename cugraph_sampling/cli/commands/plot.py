"""Draws the picture of `info --plot`."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter, PercentFormatter

from ...core.files import atomic_write
from ..messages import note
from .degrees import TypeSummary

_MOST_NAMED = 40
_LONGEST_NAME = 48
_GRAY, _ORANGE, _BLUE = "#8c8c8c", "#d55e00", "#0072b2"
_STYLE: Any = {
    "text.parse_math": False,  # a name may hold dollar signs
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
}

Ranked = list[tuple[str, TypeSummary]]


def save_plot(path: Path, ranked: Ranked, direction: str, fanout: int) -> None:
    ranked = [(title, summary) for title, summary in ranked if summary.num_edges]
    with rc_context(_STYLE), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure = _by_name(ranked) if len(ranked) <= _MOST_NAMED else _by_size(ranked)
        figure.suptitle(f"What a fanout of {fanout:,} keeps of each edge type ({direction}-edges)")
        figure.legend(loc="outside lower center", ncols=2, frameon=False)
        with atomic_write(path) as file:
            figure.savefig(file, format=path.suffix[1:].lower(), dpi=150)
    if any("Glyph" in str(warning.message) for warning in caught):
        note("The plot's font lacks some letters. Choose another with font.family in matplotlibrc.")


def _series(ranked: Ranked) -> list[tuple[list[float | None], dict[str, str]]]:
    return [
        ([summary.kept_pooled for _, summary in ranked], {"label": "Pooled", "color": _ORANGE}),
        ([summary.kept_per_type for _, summary in ranked], {"label": "Per type", "color": _BLUE}),
    ]


def _by_name(ranked: Ranked) -> Figure:
    figure = Figure(figsize=(10, 1.9 + 0.3 * len(ranked)), layout="constrained")
    sizes, shares = figure.subplots(1, 2, sharey=True, width_ratios=[2, 3])
    rows, edges = np.arange(len(ranked)), [summary.num_edges for _, summary in ranked]
    bars = sizes.barh(rows, edges, height=0.6, color=_GRAY)
    sizes.bar_label(bars, [f"{count:,}" for count in edges], padding=3, fontsize="small")
    sizes.set(xlabel="Edges", xlim=(0, 1.3 * max(edges, default=1)), xticks=[])
    sizes.set_yticks(rows, [_shortened(title) for title, _ in ranked])
    sizes.set_ylim(max(len(ranked), 1) - 0.5, -0.5)
    for shift, (values, style) in zip((-0.19, 0.19), _series(ranked), strict=True):
        shares.barh(rows + shift, values, height=0.38, **style)
    shares.set(xlabel="Share of the type's edges kept", xlim=(0, 1))
    shares.xaxis.set_major_formatter(PercentFormatter(1))
    shares.grid(axis="x")
    return figure


def _by_size(ranked: Ranked) -> Figure:
    """Draw a dot for each type, since there are too many to name."""
    figure = Figure(figsize=(9, 5.5), layout="constrained")
    axes: Any = figure.subplots()
    edges = [summary.num_edges for _, summary in ranked]
    for marker, (values, style) in zip("xo", _series(ranked), strict=True):
        axes.scatter(edges, values, s=14, alpha=0.6, marker=marker, linewidths=0.8, **style)
    axes.set(xscale="log", xlabel=f"Edges of the type (a mark for each of {len(ranked):,} types)")
    axes.set(ylabel="Share of the type's edges kept", ylim=(-0.03, 1.03))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))  # the default writes mathtext
    within_a_decade = edges[0] < 10 * edges[-1]
    axes.xaxis.set_minor_formatter(EngFormatter(sep="") if within_a_decade else NullFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid()
    return figure


def _shortened(title: str) -> str:
    half = _LONGEST_NAME // 2
    return title if len(title) <= _LONGEST_NAME else f"{title[: half - 1]}…{title[-half:]}"
