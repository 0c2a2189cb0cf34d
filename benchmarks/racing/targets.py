"""The figures that the project aims for, beside what a run measured."""

from collections.abc import Iterator
from dataclasses import dataclass

from .results import Results, Row, lead, title_of
from .tasks import CURVES, FLOOR, LOADERS, PER_TYPE, TASKS

LEADS = {"mag": 10, "products": 10, "kg": 30}  # on one thread
TRAINING_LEADS = {"mag": 2.5, "products": 2, "kg": 12}
LEADS_FOR_ONE_SEED = {"mag": 5, "products": 2.5, "kg": 40}
LEADS_ON_TABLES = {512: 6, 1: 1}  # by the number of seeds


@dataclass(frozen=True)
class Figure:
    name: str
    value: float | None
    bound: float
    at_most: bool = False

    @property
    def verdict(self) -> str:
        if self.value is None:
            return "not measured"
        met = self.value <= self.bound if self.at_most else self.value >= self.bound
        return "met" if met else "MISSED"

    def __str__(self) -> str:
        value = "" if self.value is None else f"{self.value:.2f}"
        target = f"{'at most' if self.at_most else 'at least'} {self.bound:g}"
        return f"{self.name:<68}{value:>8}  {target:<14}{self.verdict}"


def losses(results: Results) -> list[str]:
    """Every point at which a peer is faster."""
    return [
        f"{title_of(row)}: {name} takes {result['ms']:.3f} ms, and ours {ours:.3f}"
        for row in results.of("neighbors", "tables", *CURVES)
        for name, result in row["systems"].items()
        if result["peer"] and result["ms"] < (ours := row["systems"]["ours"]["ms"])
    ]


def figures(results: Results) -> Iterator[Figure]:
    for workload, bound in LEADS.items():
        rows = results.of("neighbors", workload=workload, threads=1)
        yield Figure(
            f"fastest peer / ours, {workload}, threads: 1", next(map(_lead, rows), None), bound
        )
    for workload, factor in LEADS_FOR_ONE_SEED.items():
        rows = results.of("batch-size", workload=workload, threads=1, batch_size=1)
        yield Figure(
            f"fastest peer / ours, {workload}, one seed", next(map(_lead, rows), None), factor
        )
    for size, bound in LEADS_ON_TABLES.items():
        rows = results.of("tables", workload="shop", threads=1, batch_size=size)
        yield Figure(
            f"fastest peer / ours, shop, seeds: {size}", next(map(_lead, rows), None), bound
        )
    for task, workload in ("neighbors", "mag"), ("neighbors", "products"), ("tables", "shop"):
        one, two = (
            _best(results.of(task, workload=workload, threads=t, resized=False), "ours")
            for t in (1, 2)
        )
        yield Figure(f"ours, {workload}, 1 thread / 2 threads", _ratio(one, two), 1.6)
    for workload, least_lead in TRAINING_LEADS.items():
        rows = results.of("training", workload=workload, threads=1)
        peers, ours = _best(rows, "DGL", "PyG"), _best(rows, "ours")
        yield Figure(
            f"faster peer / ours, a training step, {workload}", _ratio(peers, ours), least_lead
        )
    for threads in 1, 2:
        yield from _at(results, threads)
    leads = [_lead(row) for row in results.of("neighbors", *CURVES)]
    whole = all(results.of(curve) for curve in CURVES) and None not in leads
    least = min(filter(None, leads), default=None)
    # One lost point is a miss, but only all of the curves can show that there is none.
    least = least if whole or (least and least < 1) else None
    yield Figure(f"fastest peer / ours, least of {len(leads)} points", least, 1)
    for kind, loaders in LOADERS.items():
        one, two = (_best(results.of("loader-threads", threads=t), *loaders) for t in (1, 2))
        yield Figure(f"loader {kind}, 1 thread / 2 threads", _ratio(one, two), 1.6)
    yield from startup_figures(results.startup)


def startup_figures(seconds: dict[str, float]) -> Iterator[Figure]:
    for cache, bound in ("warm", 3), ("cold", 30):
        ratio = _ratio(seconds.get(cache), seconds.get("import numba"))
        yield Figure(f"first sample with a {cache} cache / import numba", ratio, bound, True)
    for name in "README training loop", "README example", "demo":
        ratio = _ratio(seconds.get(name), seconds.get("import numba, pandas"))
        yield Figure(f"{name} with a cold cache / import numba, pandas", ratio, 5, True)


def _at(results: Results, threads: int) -> Iterator[Figure]:
    def rows(task: str, workload: str) -> list[Row]:
        return results.of(task, workload=workload, threads=threads, resized=False)

    where = f"threads: {threads}"
    for workload in "mag", "products":
        ours, floor = (_best(rows("neighbors", workload), name) for name in ("ours", FLOOR))
        yield Figure(f"ours / floor, {workload}, {where}", _ratio(ours, floor), 2.5, True)
    each, ours = (_best(rows("neighbors", "kg"), name) for name in (PER_TYPE, "ours"))
    yield Figure(f"one call per type / one call, kg, {where}", _ratio(each, ours), 20)
    many, one = (
        _best(rows("edge-types", workload), "ours", measure="ns_per_work")
        for workload in ("types-1024", "types-1")
    )
    yield Figure(f"time per edge, 1,024 types / 1 type, {where}", _ratio(many, one), 1.5, True)


def _lead(row: Row) -> float | None:
    """None if a peer is absent, since it might have been the fastest."""
    found = lead(row)
    entered = TASKS[row["task"]].systems.keys() - {PER_TYPE, FLOOR}
    return found[1] if found and entered <= row["systems"].keys() else None


def _best(rows: list[Row], *names: str, measure: str = "ms") -> float | None:
    systems = rows[0]["systems"] if rows else {}
    return min(systems[name][measure] for name in names) if systems.keys() >= {*names} else None


def _ratio(above: float | None, below: float | None) -> float | None:
    return above / below if above and below else None
