"""Seeded, heavy-tailed graphs with the sizes of public benchmarks."""

from dataclasses import dataclass
from typing import Any

import numpy as np

Triple = tuple[str, str, str]
BATCHES = 24
SPAN = 1 << 20  # of the edges' times


def seed_times(seeds: Any) -> Any:
    """Spread over the later half, so that a seed sees three quarters of the edges on average."""
    return SPAN // 2 + seeds * 7919 % (SPAN // 2)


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
    batches: np.ndarray
    fanouts: list[int]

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


def knowledge_graph(relations: int) -> dict[Triple, tuple[int, float, float]]:
    shares = 1 / np.arange(1, relations + 1)
    sizes = (4_000_000 * shares / shares.sum()).astype(int).tolist()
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
    "products": Shape(
        {"node": 2_449_029},
        {("node", "to", "node"): (61_859_140, 2, 2)},
        False,
        "node",
        1024,
        [15, 10, 5],
    ),
    "products-tenth": Shape(  # the same degrees, to show what depends on the graph's size
        {"node": 244_903},
        {("node", "to", "node"): (6_185_914, 2, 2)},
        False,
        "node",
        1024,
        [15, 10, 5],
    ),
    "kg": Shape({"entity": 500_000}, knowledge_graph(128), True, "entity", 256, [4, 2]),
}


def generate(name: str) -> Workload:
    shape, rng, edges = SHAPES[name], np.random.default_rng(0), {}

    def endpoints(node_type: str, size: int, skew: float) -> np.ndarray:
        count = shape.counts[node_type]
        by_popularity = (count * rng.random(size) ** skew).astype(np.int64)
        return rng.permutation(count)[by_popularity]

    for (source, relation, destination), (size, *skews) in shape.relations.items():
        pair = endpoints(source, size, skews[0]), endpoints(destination, size, skews[1])
        edges[source, relation, destination] = pair
        if shape.mirrored:
            edges[destination, f"rev_{relation}", source] = pair[::-1]
    seeds = rng.permutation(shape.counts[shape.seed_type])[: BATCHES * shape.batch_size]
    batches = seeds.reshape(BATCHES, shape.batch_size)
    return Workload(
        shape.counts, dict(sorted(edges.items())), shape.seed_type, batches, shape.fanouts
    )
