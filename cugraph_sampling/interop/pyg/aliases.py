"""Names for the kinds of value that PyG's loaders take and give."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from torch_geometric.data import Data, FeatureStore, GraphStore, HeteroData
from torch_geometric.sampler import HeteroSamplerOutput, SamplerOutput

from ...api.graph import Graph

PygData: TypeAlias = Data | HeteroData
GraphInput: TypeAlias = PygData | tuple[FeatureStore, GraphStore] | Graph
Output: TypeAlias = SamplerOutput | HeteroSamplerOutput
NumNeighbors: TypeAlias = Sequence[int] | Mapping[str | tuple[str, str, str], Sequence[int]]
