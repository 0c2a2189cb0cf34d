"""What one would write without a sampling library: tensor operations, type by type."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..workloads import Triple, Workload
from . import Contender, as_tensors, finished


class Block(NamedTuple):
    nodes: dict[str, Tensor]  # the source nodes; the destination nodes are a prefix
    edges: dict[Triple, tuple[Tensor, Tensor, Tensor]]  # source row, destination row, edge id


def distinct_picks(degrees: Tensor, fanout: int) -> tuple[Tensor, Tensor]:
    """Floyd's algorithm on all rows at once. Returns each pick's row, and its place in the row."""
    steps = torch.arange(fanout, device=degrees.device)
    tops = (degrees - fanout).clamp(min=0)[:, None] + steps
    picks = (torch.rand_like(tops, dtype=torch.float64) * (tops + 1)).long()
    for step in range(1, fanout):
        taken = (picks[:, :step] == picks[:, step, None]).any(1)
        picks[:, step] = torch.where(taken, tops[:, step], picks[:, step])
    picks = torch.where(degrees[:, None] <= fanout, steps, picks)
    rows, columns = (steps < degrees[:, None]).nonzero(as_tuple=True)
    return rows, picks[rows, columns]


class Sampler:
    def __init__(self, work: Workload, device: str) -> None:
        self._seed_type, self._fanouts, self._inward = work.seed_type, work.fanouts, {}
        for triple, (u, v) in as_tensors(work.edges).items():
            ends, edge_ids = v.to(device).sort(stable=True)
            nodes = torch.arange(work.counts[triple[2]] + 1, device=device)
            self._inward[triple] = torch.searchsorted(ends, nodes), u.to(device)[edge_ids], edge_ids
        self._rows = {t: torch.full((n,), -1, device=device) for t, n in work.counts.items()}

    def sample(self, seeds: Tensor) -> list[Block]:
        """From distinct seeds outward."""
        nodes, blocks = dict.fromkeys(self._rows, seeds[:0]), []
        nodes[self._seed_type] = self._with_new(self._seed_type, seeds[:0], seeds)
        for fanout in self._fanouts:
            drawn = {}
            for triple, (starts, sources, edge_ids) in self._inward.items():
                if len(frontier := nodes[triple[2]]):
                    firsts = starts[frontier]
                    rows, places = distinct_picks(starts[frontier + 1] - firsts, fanout)
                    places += firsts[rows]
                    drawn[triple] = sources[places], rows, edge_ids[places]
            nodes = dict(nodes)
            for ntype in {triple[0] for triple in drawn}:
                found = torch.cat([part[0] for t, part in drawn.items() if t[0] == ntype])
                new = found[self._rows[ntype][found] < 0].unique()
                nodes[ntype] = self._with_new(ntype, nodes[ntype], new)
            edges = {t: (self._rows[t[0]][u], rows, ids) for t, (u, rows, ids) in drawn.items()}
            blocks.append(Block(nodes, edges))
        for ntype, ids in nodes.items():
            self._rows[ntype][ids] = -1
        return blocks

    def _with_new(self, ntype: str, known: Tensor, new: Tensor) -> Tensor:
        self._rows[ntype][new] = len(known) + torch.arange(len(new), device=new.device)
        return torch.cat([known, new])


def neighbors(work: Workload, device: str) -> Contender:
    sampler = Sampler(work, device)
    return Contender(
        lambda seeds: finished(sampler.sample(seeds), device),
        lambda blocks: sum(len(part[0]) for block in blocks for part in block.edges.values()),
        prepare=lambda seeds: seeds.to(device),
    )
