"""What is raced. Each system is `module.function[.option]` under `systems/`; ours comes first."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Task:
    systems: dict[str, str]
    workloads: tuple[str, ...] = ("mag",)
    # Systems that are shown for scale, and are meant to do another amount of work.
    unlike: tuple[str, ...] = ()
    # Each system's turn is this many runs. The first refills the caches and is not counted.
    turn: int = 6
    turns: int = 4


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
    "loader": Task(
        {
            "ours": "ours.loader",
            "ours, workers": "ours.loader_with_workers",
            "DGL": "dgl.loader",
            "DGL, workers": "dgl.loader_with_workers",
        },
        turn=2,
        turns=2,
    ),
    "weighted": Task(
        {
            "ours": "ours.weighted",
            "ours, uniform": "ours.neighbors",
            "DGL": "dgl.weighted",
            "DGL fused": "dgl.weighted_fused",
            "GraphBolt": "dgl.graphbolt_weighted",
            "pyg-lib": "pyg.weighted",
        },
        turns=2,
    ),
    "temporal": Task(
        {
            "ours": "ours.temporal",
            "ours, uniform": "ours.neighbors",
            "GraphBolt": "dgl.graphbolt_temporal",
            "pyg-lib": "pyg.temporal",
        },
        unlike=("ours, uniform",),  # it sees the future's edges too
        turns=2,
    ),
    "link": Task({"ours": "ours.link", "DGL": "dgl.link", "DGL fused": "dgl.link_fused"}, turns=2),
    "labor": Task(  # the work is the nodes reached, which is meant to differ
        {"ours, uniform": "ours.nodes_reached", "ours, LABOR": "ours.nodes_reached_by_labor"},
        unlike=("ours, LABOR",),
        turns=2,
    ),
    **{
        f"saint-{mode}": Task(
            {"ours": f"ours.saint.{mode}", "DGL": f"dgl.saint.{mode}"}, ("products",), turns=2
        )
        for mode in ("node", "edge", "walk")
    },
    "walks": Task({"ours": "ours.walks", "DGL": "dgl.walks"}, ("products",), turns=2),
    "pyg-loader": Task({"ours": "ours.pyg_loader", "PyG": "pyg.loader"}, ("mag", "kg")),
    "gpu": Task({"ours, GPU": "ours.neighbors_on_gpu", "ours": "ours.neighbors"}, EVERY_WORKLOAD),
}
