"""Read the examples' public data sets. docs/how-to/train.md says where each comes from."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse
import torch
from torch.nn import functional

import cugraph_sampling as cs


def arguments(
    description: str | None, folder: str, epochs: int, runs: bool = False
) -> argparse.Namespace:
    def data_folder(text: str) -> Path:
        for path in (Path(text) / folder, Path(text)):
            if path.is_dir():
                return path
        raise argparse.ArgumentTypeError(f"{text} is not a folder")

    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--data", type=data_folder, required=True, help=f"the {folder} folder, or its parent"
    )
    parser.add_argument("--epochs", type=int, default=epochs)
    if runs:
        parser.add_argument("--runs", type=int, default=1, help="each with its own random state")
    return parser.parse_args()


def cora(folder: Path) -> cs.Graph:
    papers = pd.read_csv(next(folder.glob("cora.content*")), sep="\t", header=None, index_col=0)
    citations = pd.read_csv(folder / "cora.cites", sep="\t", header=None)
    pairs = pd.DataFrame(np.sort(citations, axis=1)).drop_duplicates()  # some cite each other
    g = cs.from_edgelist(pairs, 0, 1, nodes=papers.index, undirected=True)
    g.ndata["words"] = torch.tensor(papers.iloc[:, :-1].to_numpy(), dtype=torch.float32)
    g.ndata["topic"] = torch.tensor(pd.factorize(papers.iloc[:, -1], sort=True)[0])
    return g


def cora_split(g: cs.Graph, run: int) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """20 training papers per topic, 500 for validation and 1,000 for the test."""
    topics = g.ndata["topic"]
    parts = [
        cs.split(ids := torch.where(topics == topic)[0], [20, len(ids) - 20], random_state=run)
        for topic in topics.unique()
    ]
    train, rest = ([paper for part in side for paper in part] for side in zip(*parts, strict=True))
    valid, test, _ = cs.split(rest, [500, 1000, len(rest) - 1500], random_state=run)
    return torch.tensor(train), torch.tensor(valid), torch.tensor(test)


def acm(folder: Path) -> cs.Graph:
    edges = {
        ("paper", "by", "author"): np.loadtxt(folder / "pa.txt", np.int64).T,
        ("paper", "about", "subject"): np.loadtxt(folder / "ps.txt", np.int64).T,
    }
    g = cs.heterograph(edges, add_reverse=True)
    words = scipy.sparse.load_npz(folder / "p_feat.npz").toarray()
    g.nodes["paper"].data["words"] = functional.normalize(torch.tensor(words).float())
    g.nodes["paper"].data["label"] = torch.tensor(np.load(folder / "labels.npy")).long()
    return g


def acm_split(folder: Path) -> list[torch.Tensor]:
    """The published split with 60 training papers per class."""
    return [torch.tensor(np.load(folder / f"{part}_60.npy")) for part in ("train", "val", "test")]


def hetionet(folder: Path) -> cs.Graph:
    edges, nodes = folder / "edges-5k.sif.gz", folder / "hetionet-v1.0-nodes.tsv"
    return cs.read_edgelist(edges, nodes=nodes, add_reverse=True)
