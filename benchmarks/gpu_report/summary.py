"""The report's one page, which is rewritten whenever a step starts or ends."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

REHEARSAL = "A rehearsal on CPU threads: no GPU ran any of this."


class Status(StrEnum):
    NOT_RUN = "not run"
    UNFINISHED = "UNFINISHED"  # it is running, or the report was killed while it was
    PASSED = "passed"
    FAILED = "FAILED"
    CUT_OFF = "CUT OFF"
    NO_TOOL = "TOOL MISSING"
    WITHOUT_TOOL = "program passed, tool not run"  # in a rehearsal only


@dataclass(frozen=True)
class Outcome:
    status: Status
    remark: str = ""
    lines: list[str] = field(default_factory=list)
    seconds: float | None = None


class Summary:
    def __init__(self, path: Path, names: Iterable[str], rehearsal: bool) -> None:
        self.path, self._rehearsal = path, rehearsal
        self.outcomes = dict.fromkeys(names, Outcome(Status.NOT_RUN))

    @property
    def passed(self) -> bool:
        good = Status.PASSED, Status.WITHOUT_TOOL
        return all(outcome.status in good for outcome in self.outcomes.values())

    def record(self, name: str, outcome: Outcome) -> None:
        self.outcomes[name] = outcome
        partial = self.path.with_suffix(".partial")
        partial.write_text(self.text(), "utf-8")
        partial.replace(self.path)

    def table(self) -> str:
        lines = ["| Step | Result |", "|---|---|"]
        for name, outcome in self.outcomes.items():
            timed = outcome.seconds is not None and not self._rehearsal
            took = f", after {outcome.seconds:.0f} s" if timed else ""
            lines.append(f"| {name} | {outcome.status}{took} |")
        return "\n".join(lines)

    def text(self) -> str:
        parts = ["# GPU rehearsal", REHEARSAL] if self._rehearsal else ["# GPU report"]
        parts.append(self.table())
        for name, outcome in self.outcomes.items():
            if outcome.status != Status.NOT_RUN:
                parts += [f"## {name}: {outcome.status}", outcome.remark]
                parts.append("\n".join(f"    {line}".rstrip() for line in outcome.lines))
        return "\n\n".join(filter(None, parts)) + "\n"
