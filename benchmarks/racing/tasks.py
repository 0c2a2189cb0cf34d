"""What is raced. Each system is `module.function[.option]` under `systems/`; ours comes first."""

from dataclasses import dataclass

from ..systems import EPOCH
from ..workloads import TYPE_CURVE


@dataclass(frozen=True)
class Task:
    systems: dict[str, str]
    workloads: tuple[str, ...] = ("mag",)
    # Systems that are shown for scale, and are meant to do another amount of work.
    unlike: tuple[str, ...] = ()
    threads: tuple[int, ...] = (1, 2)  # unless the command names others
    turn: int = 6  # runs; small batches get more
    turns: int = 4
    patience: float = 1.0  # seconds after which a slow system's turn ends early
    batch_sizes: tuple[int, ...] = ()  # else the workload's own
    together: bool = False  # the workloads take turns too, so that their times can be compared
    batches_per_run: int = 1  # what the time and the work are divided by


MAIN_WORKLOADS = "mag", "products", "kg"
FIELD = {
    "ours": "ours.neighbors",
    "DGL": "dgl.neighbors",
    "DGL fused": "dgl.fused",
    "GraphBolt": "dgl.graphbolt",
    "pyg-lib": "pyg.neighbors",
}
PER_TYPE, FLOOR = "ours, one call per type", "floor"
LOADERS = {
    "with features": {"ours": "ours.loader", "ours, workers": "ours.loader_with_workers"},
    "without features": {
        "ours, no features": "ours.bare_loader",
        "ours, no features, workers": "ours.bare_loader_with_workers",
    },
}
CURVES = "batch-size", "edge-types", "graph-size"
# Tasks with the same systems follow one another, so that those stay set up.
WHOLE_RUN = "neighbors", *CURVES, "tables", "training", "loader-threads"

TASKS = {
    "neighbors": Task(
        FIELD | {PER_TYPE: "ours.one_call_per_type", FLOOR: "floor.floor"},
        (*MAIN_WORKLOADS, "decagon"),
    ),
    "training": Task(
        {"ours": "ours.training_step", "DGL": "dgl.training_step", "PyG": "pyg.training_step"},
        MAIN_WORKLOADS,
        threads=(1,),
        turn=4,
        patience=1.5,
    ),
    # The curves take their points at 1,024 seeds of `mag` and `products` from "neighbors".
    "batch-size": Task(
        FIELD,
        MAIN_WORKLOADS,
        turns=3,
        patience=0.4,
        batch_sizes=(1, 8, 64, 256, 8192),
    ),
    "edge-types": Task(FIELD, tuple(TYPE_CURVE), turns=3, patience=0.4, together=True),
    "graph-size": Task(FIELD, ("products-tenth", "products-third"), turns=3, patience=0.4),
    "tables": Task(
        {
            "ours": "ours.tables",
            "pyg-lib": "pyg.tables",
            "Kumo in memory": "kumo.in_memory",
            "Kumo on disk": "kumo.on_disk",
        },
        ("shop",),
        batch_sizes=(512, 1),
    ),
    "loader-threads": Task(
        LOADERS["with features"] | LOADERS["without features"],
        turn=2,
        turns=3,
        patience=0.2,
        batches_per_run=EPOCH,
    ),
    "loader": Task(
        LOADERS["with features"] | {"DGL": "dgl.loader", "DGL, workers": "dgl.loader_with_workers"},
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
        turns=3,
    ),
    "temporal": Task(
        {
            "ours": "ours.temporal",
            "ours, uniform": "ours.neighbors",
            "GraphBolt": "dgl.graphbolt_temporal",
            "pyg-lib": "pyg.temporal",
        },
        unlike=("ours, uniform",),  # it sees the future's edges too
        turns=3,
    ),
    "link": Task({"ours": "ours.link", "DGL": "dgl.link", "DGL fused": "dgl.link_fused"}, turns=3),
    "labor": Task(  # the work is the nodes reached, which is meant to differ
        {"ours, uniform": "ours.nodes_reached", "ours, LABOR": "ours.nodes_reached_by_labor"},
        unlike=("ours, LABOR",),
        turns=3,
    ),
    **{
        f"saint-{mode}": Task(
            {"ours": f"ours.saint.{mode}", "DGL": f"dgl.saint.{mode}"}, ("products",), turns=3
        )
        for mode in ("node", "edge", "walk")
    },
    "walks": Task({"ours": "ours.walks", "DGL": "dgl.walks"}, ("products",), turns=3),
    "pyg-loader": Task({"ours": "ours.pyg_loader", "PyG": "pyg.loader"}, ("mag", "kg")),
}


def gpu_tasks(device: str) -> dict[str, Task]:
    samplers = {
        "ours": f"ours.neighbors.{device}",
        "ours, on the CPU": "ours.neighbors",
        PER_TYPE: f"ours.one_call_per_type.{device}",
        "plain torch": f"plain_torch.neighbors.{device}",
        "cuGraph": "cugraph.neighbors",
        "DGL": f"dgl.neighbors.{device}",
    }
    loaders = {"ours": f"ours.loader.{device}", "ours, no features": f"ours.bare_loader.{device}"}
    return {
        "gpu": Task(samplers, MAIN_WORKLOADS, turn=12),
        "gpu-training": Task({"ours": f"ours.training_step.{device}"}, MAIN_WORKLOADS),
        "gpu-loader": Task(loaders, MAIN_WORKLOADS, turn=2, turns=3, batches_per_run=EPOCH),
    }
