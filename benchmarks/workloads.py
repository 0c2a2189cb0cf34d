"""Seeded, heavy-tailed graphs with the sizes of public benchmarks, and one real graph."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

Triple = tuple[str, str, str]
BATCHES = 24
SPAN = 1 << 20  # of the edges' times
ROW_SPAN = 160_000_000  # of the times of a table's rows, in seconds
DATED_TABLES = "order", "review"


def seed_times(seeds: Any) -> Any:
    """Spread over the later half, so that a seed sees three quarters of the edges on average."""
    return SPAN // 2 + seeds * 7919 % (SPAN // 2)


def user_times(users: Any) -> Any:
    """As `seed_times`, for a graph of tables."""
    return ROW_SPAN // 2 + users * 7919 % (ROW_SPAN // 2)


@dataclass(frozen=True)
class Shape:
    """Per relation: its edges, and how skewed its sources and destinations are (1 is flat)."""

    counts: dict[str, int]
    relations: dict[Triple, tuple[int, float, float]]
    mirrored: bool
    seed_type: str
    batch_size: int
    fanouts: list[int]  # per type, from the seeds outward


@dataclass(frozen=True)
class Workload:
    counts: dict[str, int]
    edges: dict[Triple, tuple[np.ndarray, np.ndarray]]
    seed_type: str
    seeds: np.ndarray  # every node of the seed type, shuffled
    batch_size: int
    fanouts: list[int]

    def batch(self, number: int, size: int) -> np.ndarray:
        """No seed comes twice until the nodes run out."""
        first = number % (len(self.seeds) // size) * size
        return self.seeds[first : first + size]

    @property
    def batches(self) -> np.ndarray:
        return np.stack([self.batch(number, self.batch_size) for number in range(BATCHES)])

    @property
    def typed(self) -> bool:
        return len(self.edges) > 1

    def weights(self) -> dict[Triple, np.ndarray]:
        """Uniform in (0, 1]."""
        rng = np.random.default_rng(1)
        return {t: 1 - rng.random(len(u), np.float32) for t, (u, _) in self.edges.items()}

    def times(self) -> dict[Triple, np.ndarray]:
        rng = np.random.default_rng(2)
        return {t: rng.integers(0, SPAN, len(u)) for t, (u, _) in self.edges.items()}

    def row_times(self) -> dict[str, np.ndarray]:
        """They rise from row to row, so that every system finds the same rows to be the latest."""
        rng = np.random.default_rng(3)
        rows = {table: self.counts[table] for table in DATED_TABLES}
        return {t: rng.integers(1, 2 * ROW_SPAN // n, n).cumsum() for t, n in rows.items()}


def zipf_sizes(edges: int, relations: int) -> np.ndarray:
    shares = 1 / np.arange(1, relations + 1)
    return np.asarray(edges * shares / shares.sum(), np.int64)


def one_type(nodes: int, edges: int, fanouts: list[int]) -> Shape:
    relations = {("node", "to", "node"): (edges, 2.0, 2.0)}
    return Shape({"node": nodes}, relations, False, "node", 1024, fanouts)


def knowledge_graph(relations: int) -> dict[Triple, tuple[int, float, float]]:
    sizes = zipf_sizes(4_000_000, relations).tolist()
    return {("entity", f"r{rank:03}", "entity"): (size, 2, 3) for rank, size in enumerate(sizes)}


SHAPES = {
    "mag": Shape(
        {"author": 1_134_649, "field": 59_965, "institution": 8_740, "paper": 736_389},
        {
            ("author", "writes", "paper"): (7_145_660, 2, 1.5),
            ("paper", "cites", "paper"): (5_416_271, 1.5, 2),
            ("paper", "has_topic", "field"): (7_505_078, 1, 4),
            ("author", "affiliated_with", "institution"): (1_043_998, 1, 4),
        },
        True,
        "paper",
        1024,
        [25, 10],
    ),
    "products": one_type(2_449_029, 61_859_140, [15, 10, 5]),
    # The same degrees, to show what depends on the graph's size.
    "products-third": one_type(816_343, 20_619_713, [15, 10, 5]),
    "products-tenth": one_type(244_903, 6_185_914, [15, 10, 5]),
    "kg": Shape({"entity": 500_000}, knowledge_graph(128), True, "entity", 256, [4, 2]),
    # With lower fanouts a sample would grow with the types, and dilute the cost of each.
    "types-1": one_type(200_000, 4_000_000, [25, 25]),
    "tiny": Shape(  # to try the harness
        {"author": 9_000, "paper": 10_000},
        {
            ("author", "writes", "paper"): (80_000, 2, 1.5),
            ("paper", "cites", "paper"): (80_000, 1.5, 2),
        },
        True,
        "paper",
        64,
        [8, 4],
    ),
}
TYPE_CURVE = {f"types-{count}": count for count in (1, 4, 16, 64, 256, 1024)}
SHOPS = {  # linked tables, and their rows
    "shop": {"item": 200_000, "order": 8_000_000, "review": 2_000_000, "user": 500_000},
    "tiny-shop": {"item": 2_000, "order": 80_000, "review": 20_000, "user": 5_000},
}
WORKLOADS = sorted({*SHAPES, *TYPE_CURVE, *SHOPS, "decagon"})
DATA = Path(__file__).parents[2] / "shared" / "data"


def generate(name: str, data: Path = DATA) -> Workload:
    """Raises FileNotFoundError for a real graph that is not in `data`."""
    if name == "decagon":
        return _decagon(data / "decagon" / "edges.parquet")
    if name in SHAPES:
        return _of_shape(SHAPES[name])
    if name in SHOPS:
        return _shop(SHOPS[name])
    return _dealt_into_types(generate("types-1"), TYPE_CURVE[name])


def _dealt_into_types(work: Workload, count: int) -> Workload:
    """The same edges and seeds. The edges are in random order, so a slice is a random share."""
    [(u, v)] = work.edges.values()
    cuts = zipf_sizes(len(u), count).cumsum()[:-1]
    parts = zip(np.split(u, cuts), np.split(v, cuts), strict=True)
    return replace(work, edges={("node", f"r{t:04}", "node"): p for t, p in enumerate(parts)})


def _decagon(path: Path) -> Workload:
    import pandas as pd

    edges = {}
    for effect, pairs in pd.read_parquet(path).astype(np.int64).groupby("type"):
        u, v = pairs["source"].to_numpy(), pairs["destination"].to_numpy()
        edges["drug", f"r{effect:04}", "drug"] = np.concatenate([u, v]), np.concatenate([v, u])
    drugs = 1 + max(int(u.max()) for u, _ in edges.values())
    seeds = np.random.default_rng(0).permutation(drugs)
    return Workload({"drug": drugs}, edges, "drug", seeds, 16, [2, 1])


def _endpoints(rng: np.random.Generator, count: int, size: int, skew: float) -> np.ndarray:
    by_popularity = (count * rng.random(size) ** skew).astype(np.int64)
    return rng.permutation(count)[by_popularity]


def _shop(counts: dict[str, int]) -> Workload:
    """Each order and each review links to an item and a user."""
    rng, edges = np.random.default_rng(0), {}
    for table in DATED_TABLES:
        rows = np.arange(counts[table])
        for target, skew in ("item", 3), ("user", 2):
            keys = _endpoints(rng, counts[target], len(rows), skew)
            edges[table, target, target] = rows, keys
            edges[target, f"rev_{target}", table] = keys, rows
    seeds = rng.permutation(counts["user"])
    return Workload(counts, dict(sorted(edges.items())), "user", seeds, 512, [32, 16, 8])


def _of_shape(shape: Shape) -> Workload:
    rng, edges = np.random.default_rng(0), {}
    for (source, relation, destination), (size, *skews) in shape.relations.items():
        pair = (
            _endpoints(rng, shape.counts[source], size, skews[0]),
            _endpoints(rng, shape.counts[destination], size, skews[1]),
        )
        edges[source, relation, destination] = pair
        if shape.mirrored:
            edges[destination, f"rev_{relation}", source] = pair[::-1]
    seeds = rng.permutation(shape.counts[shape.seed_type])
    edges = dict(sorted(edges.items()))
    return Workload(shape.counts, edges, shape.seed_type, seeds, shape.batch_size, shape.fanouts)
