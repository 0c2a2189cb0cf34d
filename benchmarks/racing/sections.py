"""A run's figures in Markdown, as the sections of docs/explanation/benchmarks.md show them."""

from collections.abc import Iterator

from ..markdown import rounded, table
from .results import Results, Row, lead
from .tasks import FIELD, FLOOR, LOADERS, PER_TYPE, TASKS

LATENCY_SIZES = 1, 8, 64
ONE_RUN = {
    "loader": "an epoch of 48 `{}` batches, with 128 features gathered",
    "pyg-loader": "a `NeighborLoader` batch of `{}`",
    "weighted": "a `{}` batch, with uniform random weights",
    "temporal": "a `{}` batch whose seeds see three quarters of the edges",
    "link": "1,024 `{}` edges, with their reverses excluded and 5 negatives",
    "saint-node": "a `{}` subgraph from 8,000 nodes",
    "saint-edge": "a `{}` subgraph from 4,000 edges",
    "saint-walk": "a `{}` subgraph from 3,000 walks of 2 steps",
    "walks": "10,240 walks of 40 steps on `{}`",
}


def sections(results: Results) -> Iterator[str]:
    """Yield those for which the run has figures."""
    for title, write in {
        "Neighbor sampling": _neighbors,
        "Latency": _latency,
        "Linked tables": _tables,
        "Curves": _curves,
        "A training step": _training,
        "Other tasks": _other_tasks,
    }.items():
        if parts := list(write(results)):
            yield "\n\n".join([f"## {title}", *parts])


def _figure(row: Row, system: str, measure: str = "ms") -> float | None:
    found = row["systems"].get(system)
    return found and (found | found["facts"]).get(measure)


def _cells(row: Row, *systems: str, measure: str = "ms") -> list[str]:
    return [rounded(_figure(row, system, measure)) for system in systems]


def _ratio(above: float | None, below: float | None) -> str:
    return rounded(above / below if above and below else None)


def _bold_lead(row: Row) -> str:
    return f"**{rounded(found[1])}**" if (found := lead(row)) else "-"


def _name(row: Row) -> str:
    return f"`{row['workload']}`"


def _least(row: Row, *systems: str) -> float | None:
    return min(filter(None, (_figure(row, system) for system in systems)), default=None)


def _neighbors(results: Results) -> Iterator[str]:
    if not (rows := results.of("neighbors")):
        return
    heads = "Workload", "Threads", "Ours", *list(FIELD)[1:], "Fastest peer / ours"
    lines = []
    for row in rows:
        over_floor = _ratio(_figure(row, "ours"), _figure(row, FLOOR))
        race = *_cells(row, *FIELD), _bold_lead(row)
        lines.append([_name(row), row["threads"], *race, *_cells(row, PER_TYPE), over_floor])
    yield table([*heads, "One call per type", "Ours / floor"], lines)
    sizes = {_name(row): _cells(row, "ours", measure="adjacency_bytes_per_edge")[0] for row in rows}
    yield f"Bytes of adjacency per edge: {', '.join(map(' '.join, sizes.items()))}."


def _latency(results: Results) -> Iterator[str]:
    lines = []
    for row in results.of("batch-size", threads=1):
        if row["batch_size"] in LATENCY_SIZES:
            peer = (lead(row) or "-")[0]
            ours, theirs = (
                [*_cells(row, system), *_cells(row, system, measure="p99_ms")]
                for system in ("ours", peer)
            )
            lines.append([_name(row), row["batch_size"], *ours, peer, *theirs, _bold_lead(row)])
    heads = "Workload", "Seeds", "Our median", "Our 99th percentile", "Fastest peer", "Its median"
    if lines:
        yield table([*heads, "Its 99th percentile", "Ratio of medians"], lines)


def _tables(results: Results) -> Iterator[str]:
    lines, peers = [], list(TASKS["tables"].systems)[1:]
    for row in results.of("tables", threads=1):
        same = {name: row[name] for name in ("workload", "batch_size")}
        on_two = [_cells(two, "ours")[0] for two in results.of("tables", threads=2, **same)]
        work = f"{row['systems']['ours']['work']:,}"
        race = *_cells(row, "ours", *peers), _bold_lead(row)
        lines.append([row["batch_size"], work, *race, *(on_two or "-")])
    if lines:
        heads = "Seeds", "Rows", "Ours", *peers, "Fastest peer / ours", "Ours on 2 threads"
        yield table(heads, lines)


def _curves(results: Results) -> Iterator[str]:
    rows = results.of("edge-types", threads=1)
    if sizes := results.of("graph-size", threads=1):
        rows += sizes + results.of("neighbors", workload="products", threads=1)
    if rows:
        costs = (f"{_name(row)} {_cells(row, 'ours', measure='ns_per_work')[0]}" for row in rows)
        yield f"Our ns per sampled edge on one thread: {', '.join(costs)}."


def _training(results: Results) -> Iterator[str]:
    lines = []
    for row in results.of("training", threads=1):
        peaks = _cells(row, "ours", "DGL", measure="peak_mb")
        lines.append([_name(row), *_cells(row, "ours", "DGL", "PyG"), _bold_lead(row), *peaks])
    heads = "Workload", "Ours, ms", "DGL, ms", "PyG, ms", "Faster peer / ours"
    if lines:
        yield table([*heads, "Our peak, MB", "DGL's peak, MB"], lines)


def _other_tasks(results: Results) -> Iterator[str]:
    lines = [
        [f"`{task}`", run.format(workload), *_by_threads(results.of(task, workload=workload))]
        for task, run in ONE_RUN.items()
        for workload in dict.fromkeys(row["workload"] for row in results.of(task))
    ]
    if lines:
        yield table(["Task", "One run is", "Ours", "Fastest peer", "Ratio"], lines)
    pairs = (results.of("loader-threads", threads=count) for count in (1, 2))
    for one, two in zip(*pairs, strict=False):
        for kind, loaders in LOADERS.items():
            gain = _ratio(_least(one, *loaders), _least(two, *loaders))
            yield f"`loader-threads`, {kind}: two threads are {gain} times as fast as one."
    for row in results.of("labor"):
        uniform, labor = TASKS["labor"].systems
        nodes = " and ".join(_cells(row, labor, uniform, measure="work"))
        cost = _ratio(_figure(row, labor), _figure(row, uniform))
        yield (
            f"`labor`, threads: {row['threads']}: LABOR and uniform sampling reach {nodes} nodes, "
            f"and LABOR takes {cost} times as long."
        )


def _by_threads(rows: list[Row]) -> list[str]:
    """A loader counts with or without workers, whichever is faster, as the peer's does."""
    ours = [_least(row, *LOADERS["with features"]) for row in rows]
    peers = [(lead(row) or "-")[0] for row in rows]
    theirs = [_figure(row, peer) for row, peer in zip(rows, peers, strict=True)]
    return [
        ", ".join(map(rounded, ours)),
        f"{' or '.join(dict.fromkeys(peers))}: {', '.join(map(rounded, theirs))}",
        ", ".join(map(_ratio, theirs, ours)),
    ]
