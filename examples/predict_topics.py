"""The predictor's default settings on two graphs without time: papers' topics in ACM and Cora."""

import statistics
from collections.abc import Sequence

import pandas as pd
import public_data
from torch import Tensor

import cugraph_sampling as cs


def accuracy(
    g: cs.Graph, ntype: str | None, label: str, split: Sequence[Tensor], run: int, epochs: int
) -> float:
    """The labels also lie in the graph, where the predictor hides them by their name."""
    labels = g.nodes[ntype].data[label]
    train, valid, test = (
        pd.DataFrame({"paper": g.node_labels(ntype, ids), label: labels[ids]}) for ids in split
    )
    model = cs.Predictor(g, ntype, key="paper", label=label, task="multiclass", random_state=run)
    chances = model.fit(train, valid, epochs=epochs).predict(test)
    return float(
        (pd.DataFrame(chances, columns=model.classes).idxmax(axis=1) == test[label]).mean()
    )


def report(figure: str, scores: list[float]) -> None:
    print(f"{figure}: {statistics.mean(scores):.3f} ({', '.join(f'{s:.3f}' for s in scores)})")


if __name__ == "__main__":
    options = public_data.arguments(__doc__, "acm", epochs=50, runs=True)
    runs, epochs = range(options.runs), options.epochs
    acm, parts = public_data.acm(options.data), public_data.acm_split(options.data)
    report(
        "ACM test Micro-F1", [accuracy(acm, "paper", "label", parts, run, epochs) for run in runs]
    )
    cora = public_data.cora(options.data.parent / "cora")
    splits = [public_data.cora_split(cora, run) for run in runs]
    report(
        "Cora test accuracy", [accuracy(cora, None, "topic", splits[r], r, epochs) for r in runs]
    )
