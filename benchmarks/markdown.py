"""Tables and numbers as the manual's page of benchmarks shows them."""

from collections.abc import Iterable, Sequence


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    head, *body = (f"| {' | '.join(map(str, cells))} |" for cells in (heads, *rows))
    return "\n".join([head, "|---" * len(heads) + "|", *body])


def rounded(value: float | None) -> str:
    """Return two or three digits, or more for a large number. A missing figure is a dash."""
    if value is None:
        return "-"
    return f"{value:,.{0 if value >= 30 else 1 if value >= 1 else 2 if value >= 0.1 else 3}f}"
