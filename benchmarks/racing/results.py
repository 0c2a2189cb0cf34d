"""What a run found, as its JSON file holds it."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

Row = dict[str, Any]  # a `turns.Point`, with each system's figures and the names of absent ones


@dataclass
class Results:
    machine: str = ""
    rows: list[Row] = field(default_factory=list)
    startup: dict[str, float] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def skip(self, reason: str) -> None:
        if reason not in self.skipped:
            self.skipped.append(reason)

    def of(self, *tasks: str, **wanted: Any) -> list[Row]:
        return [row for row in self.rows if row["task"] in tasks and wanted.items() <= row.items()]

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(asdict(self), indent=1))
        partial.replace(path)

    @classmethod
    def read(cls, paths: Iterable[Path]) -> "Results":
        """Where several files hold a point, the last one counts."""
        merged, rows = cls(), {}
        for path in paths:
            part = cls(**json.loads(path.read_text()))
            rows.update({title_of(row): row for row in part.rows})
            merged.machine, merged.startup = part.machine, part.startup or merged.startup
            merged.skipped += part.skipped
            merged.problems += part.problems
        merged.rows = list(rows.values())
        return merged


def title_of(row: Row) -> str:
    return (
        f"{row['task']}, {row['workload']}, seeds: {row['batch_size']}, threads: {row['threads']}"
    )


def without_times(row: Row) -> Row:
    """Keep only what each system drew, for a run whose times would mislead."""
    kept = "work", "work_ratio", "peer"
    systems = {name: {key: found[key] for key in kept} for name, found in row["systems"].items()}
    return row | {"systems": systems}


def lead(row: Row) -> tuple[str, float] | None:
    """The fastest peer, and its time over ours."""
    peers = {name: result["ms"] for name, result in row["systems"].items() if result["peer"]}
    if not peers:
        return None
    fastest = min(peers, key=peers.__getitem__)
    return fastest, peers[fastest] / next(iter(row["systems"].values()))["ms"]
