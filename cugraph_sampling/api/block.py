"""`Block`: one hop of a mini-batch."""

from collections.abc import Hashable, MutableMapping, Sequence
from typing import Any

import numpy as np

from ..core.aliases import DeviceLike, IdsLike
from ..core.devices import device_named
from ..core.grouping import rows_in_groups
from ..core.ids import host_ids
from ..core.schema import EdgeType, TypeName
from ..graphs.contents import BlockData
from ..graphs.features.sets import Selection
from ..graphs.features.tensors import can_be_tensor, to_tensor
from ..graphs.features.views import AllTypesData
from ..graphs.one_type import OneTypeOfBlock, edge_types_at
from ..graphs.ops.joining import slice_of_block
from ..planning.past import ages_of
from .typed_edges import TypedEdges


class Block(TypedEdges):
    """Edges from source nodes to destination nodes, which are a prefix of the source nodes.

    `srcdata[NID]`, `dstdata[NID]` and `edata[EID]` hold the ids in the graph. Its other features
    are gathered on first access.
    """

    is_block = True
    _data: BlockData

    def __repr__(self) -> str:
        sources, destinations, edges = map(self._describe, self._data.feature_sets)
        return f"Block(num_src_nodes={sources}, num_dst_nodes={destinations}, num_edges={edges})"

    def num_nodes(self, ntype: TypeName | None = None) -> int:
        """As in DGL: the source nodes of a type, or with no type the nodes of both sides.

        "SRC/" or "DST/" before the type's name chooses the side.
        """
        if ntype is None:
            return self.num_src_nodes() + self.num_dst_nodes()
        if isinstance(ntype, str) and ntype not in self._data.schema.node_types:
            side, _, name = ntype.partition("/")
            if side in ("SRC", "DST"):
                return self.num_src_nodes(name) if side == "SRC" else self.num_dst_nodes(name)
        return self.num_src_nodes(ntype)

    number_of_nodes = num_nodes

    @property
    def ndata(self) -> MutableMapping[Hashable, Any]:
        """As in DGL: the source nodes' features, each a dict by type even if there is one type."""
        schema = self._data.schema
        return AllTypesData(self._data.source_features, schema.node_types, schema.node_type)

    @property
    def input_ids(self) -> Any:
        """On a loader's last block, where each seed stands in the ids given to the loader.

        For a dict of ids it is a dict, which counts within each type. Elsewhere it is None.
        """
        return self._as_tensors(self._data.input_ids)

    @property
    def seed_times(self) -> Any:
        """On the last block of a batch by time, each seed's time, in the form of `input_ids`.

        Numbers are tensors, and datetimes are NumPy arrays.
        """
        return self._as_tensors(self._data.seed_times)

    @property
    def labels(self) -> Any:
        """On the last block of a batch of `Examples`, each seed's label. Elsewhere it is None.

        Numbers and truth values are a tensor, and other labels a NumPy array.
        """
        return self._as_tensors(self._data.labels)

    def ages(self, ntype: TypeName | None = None) -> Any:
        """In a batch by time, each source row's age at its seed's time, for a type with times.

        Numbers give a tensor, and datetimes a NumPy array of timedeltas.
        """
        return self._as_tensors(ages_of(self._data, self._data.schema.node_type(ntype)))

    def _as_tensors(self, values: Any) -> Any:
        if isinstance(values, dict):
            return {name: self._as_tensors(part) for name, part in values.items()}
        if values is None:
            return None
        values = values.copy()
        return to_tensor(values).to(self.device) if can_be_tensor(values) else values

    def __getitem__(self, etype: EdgeType | tuple[TypeName | slice, ...]) -> "Block":
        """One edge type and the nodes of its ends. Assignments to its features reach this block.

        Several types that fit are joined into a copy, as in a `Graph`.
        """
        types = edge_types_at(self._data.schema, etype)
        if len(types) > 1:
            return _OneTypeBlock(slice_of_block(self._data, types))
        return _OneTypeBlock(OneTypeOfBlock(self._data, types[0]))

    def remove_edges(
        self, eids: IdsLike, etype: EdgeType | None = None, store_ids: bool = False
    ) -> None:
        """Remove edges of one type in place, by their ids in this block. The nodes stay."""
        data, edge_type = self._data, self._data.schema.edge_type(etype)
        offsets, device = data.edge_features.offsets, data.device
        gone = host_ids(eids, data.edge_features.size(edge_type), "edge") + offsets[edge_type]
        kept = np.delete(np.arange(offsets[-1]), gone)
        with device.activate():
            picks = data.picks.only(device.put(kept), device)
            ids = device.put(rows_in_groups(offsets, np)[kept])
        edges = Selection(
            data.edge_features, ids, picks.offsets, device, store_ids, serves_one_batch=True
        )
        self._data = data.changed(
            device, picks, data.source_features, data.destination_features, edges
        )

    def to(self, device: DeviceLike, **kwargs: object) -> "Block":
        """This block on "cpu" or "cuda". Features not yet gathered arrive there on access."""
        data, target = self._data, device_named(device)
        if target == data.device:
            return self._copy()
        features = (features.to(target) for features in data.feature_sets)
        return type(self)(data.changed(target, data.picks.on(target), *features))

    def cpu(self) -> "Block":
        """This block on the host."""
        return self.to("cpu") if self._data.device.is_cuda else self


class _OneTypeBlock(Block):
    """Each side has only the node type at that end of the edge type."""

    def _side(self, end: int) -> Sequence[int]:
        return [int(self._data.schema.ends("out")[end][0])]


def block_data(block: Block) -> BlockData:
    return block._data  # noqa: SLF001


def last_block(result: object) -> BlockData | None:
    """Return the seeds' block of a sampler's result, if that ends with blocks."""
    while isinstance(result, list | tuple) and result:
        result = result[-1]
    return block_data(result) if isinstance(result, Block) else None
