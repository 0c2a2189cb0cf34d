"""Read what a step found from its log, which may end anywhere."""

import csv
import re
from collections import Counter, defaultdict
from dataclasses import dataclass

KERNEL_TIME = "gpu__time_duration.sum"
_MOST_LINES = 40
_TEST = re.compile(r"^(\S+::.*?) (PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)\b", re.MULTILINE)
_SANITIZER_TOTAL = re.compile(r"^=+ ((?:ERROR|RACECHECK) SUMMARY: (\d+) .*)", re.MULTILINE)
_NANOSECONDS = {"ns": 1.0, "nsecond": 1.0, "us": 1e3, "usecond": 1e3, "ms": 1e6, "msecond": 1e6}


@dataclass(frozen=True)
class Findings:
    """A step passes only if its program succeeds and its log is `convincing` as well."""

    lines: list[str]
    convincing: bool


def of_program(log: str) -> Findings:
    lines = log.strip().splitlines()
    return Findings(lines[-_MOST_LINES:], bool(lines))


def of_benchmark(log: str) -> Findings:
    return Findings(log.strip().splitlines(), "\nours " in log)


def of_tests(log: str) -> Findings:
    """A run in which every test was skipped has shown nothing."""
    results = _TEST.findall(log)
    counts = Counter(outcome for _, outcome in results)
    if not counts:
        return Findings(["No test finished.", *of_program(log).lines], False)
    total = ", ".join(f"{count} {outcome.lower()}" for outcome, count in counts.items())
    if selected := re.search(r"(\d+) selected", log):
        total += f", of {selected[1]} selected"
    bad = [f"ERROR {name}" for name in re.findall(r"^_+ Not collected: (\S+)", log, re.MULTILINE)]
    bad += [f"{outcome} {name}" for name, outcome in results if outcome in ("FAILED", "ERROR")]
    return Findings([total, *bad[:_MOST_LINES]], counts["PASSED"] > 0 and not bad)


def of_sanitizer(log: str) -> Findings:
    """Without its closing count the tool has not watched the program to the end."""
    totals = _SANITIZER_TOTAL.findall(log)
    if totals and not any(int(count) for _, count in totals):
        return Findings([line for line, _ in totals], True)
    first = [line for line in log.splitlines() if re.match(r"=+ \S", line)][:_MOST_LINES]
    printed = [line for line in log.strip().splitlines() if not line.startswith("=")]
    closing = [line for line, _ in totals] or ["compute-sanitizer gave no closing count."]
    return Findings([*closing, *first, *printed[-5:]], False)


def of_profile(log: str) -> Findings:
    times = _kernel_microseconds(log)
    everything = [time for launches in times.values() for time in launches]
    if not sum(everything):
        return Findings(["ncu timed no kernel.", *of_program(log).lines], False)
    lines = re.findall(r"^Sampled .*", log, re.MULTILINE)
    lines.append(f"{'launches':>8}{'total us':>12}{'mean us':>10}{'share':>8}  kernel")
    ranked = sorted(times.items(), key=lambda item: -sum(item[1]))
    for name, launches in [*ranked, ("all kernels", everything)]:
        count, total = len(launches), sum(launches)
        share = total / sum(everything)
        lines.append(f"{count:>8}{total:>12.1f}{total / count:>10.1f}{share:>8.1%}  {name}")
    return Findings(lines, True)


def _kernel_microseconds(log: str) -> dict[str, list[float]]:
    """Read ncu's CSV rows from among the other output, and leave out a row that was cut short."""
    rows = [line for line in log.splitlines() if line.startswith('"') and line.count('"') % 2 == 0]
    times = defaultdict(list)
    for row in csv.DictReader(rows, restval=""):
        value = row.get("Metric Value", "").replace(",", "")
        if row.get("Metric Name") == KERNEL_TIME and re.fullmatch(r"\d+(\.\d+)?", value):
            scale = _NANOSECONDS.get(row["Metric Unit"])
            if scale:
                times[_plain_name(row["Kernel Name"])].append(float(value) * scale / 1e3)
    return times


def _plain_name(kernel: str) -> str:
    """Drop Numba's tags, and the digest that our kernels carry for the disk cache."""
    return re.sub(r"\[abi:[^\]]*\]|_[0-9a-f]{12}(?![0-9a-z])", "", kernel)
