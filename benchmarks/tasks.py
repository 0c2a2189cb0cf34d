"""What is raced. Each system is `module.function` under `systems/`; ours comes first."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Task:
    systems: dict[str, str]
    workloads: tuple[str, ...] = ("mag",)
    # How far a system's work may differ from ours. PyG expands new nodes only, so it does less.
    tolerance: float = 0.15


EVERY_WORKLOAD = "mag", "products", "kg"

TASKS = {
    "neighbors": Task(
        {
            "ours": "ours.neighbors",
            "ours, one call per type": "ours.one_call_per_type",
            "DGL": "dgl.neighbors",
            "DGL fused": "dgl.fused",
            "GraphBolt": "dgl.graphbolt",
            "pyg-lib": "pyg.neighbors",
        },
        EVERY_WORKLOAD,
    ),
    "gpu": Task({"ours, GPU": "ours.neighbors_on_gpu", "ours": "ours.neighbors"}, EVERY_WORKLOAD),
}
