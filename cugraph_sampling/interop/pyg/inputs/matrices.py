"""Edges that PyG holds as `adj_t` or `adj`: a sparse torch tensor, or torch-sparse's own class.

An edge's id is its place among the stored values, which is how edge attributes are aligned.
"""

import copy
from operator import methodcaller
from typing import Any

import torch
from torch_geometric.data.storage import BaseStorage
from torch_geometric.index import index2ptr, ptr2index

from ....core.aliases import Tensor
from ....core.errors import InvalidValueError
from ....core.ids import is_tensor
from ..aliases import PygData

_NAMES = "adj_t", "adj"
# Only these read a COO tensor that has not been coalesced, which would renumber its edges.
_CELLS, _VALUES = methodcaller("_indices"), methodcaller("_values")


def edge_stores(data: PygData) -> list[tuple[Any, Any]]:
    """Return each edge type and its store. That of a `Data` is None."""
    return list(data.edge_items()) if hasattr(data, "edge_types") else [(None, data._store)]


def matrices_in(store: BaseStorage) -> list[str]:
    """Return the names of a store's sparse adjacencies."""
    found = [name for name in _NAMES if name in store]
    sparse = [name for name in found if _is_sparse(store[name])]
    if found and not sparse and "edge_index" not in store:
        raise InvalidValueError(
            f"{found[0]} is not a sparse matrix in COO, CSR or CSC layout. Convert it with "
            "to_sparse_csr(), or give an edge_index."
        )
    return sparse


def edges_of(store: BaseStorage, name: str) -> Tensor:
    """Return the `edge_index` of a matrix."""
    matrix = store[name]
    if not is_tensor(matrix):
        cells = matrix.coo()[:2]
    elif matrix.layout == torch.sparse_coo:
        cells = tuple(_CELLS(matrix))
    elif matrix.layout == torch.sparse_csr:
        cells = ptr2index(matrix.crow_indices()), matrix.col_indices()
    else:
        cells = matrix.row_indices(), ptr2index(matrix.ccol_indices())
    return torch.stack(cells[::-1] if name == "adj_t" else cells).long()


def values_of(matrix: Any) -> Any:
    if not is_tensor(matrix):
        return matrix.storage.value()
    is_loose = matrix.layout == torch.sparse_coo and not matrix.is_coalesced()
    return _VALUES(matrix) if is_loose else matrix.values()


def with_edge_lists(data: PygData, blank: bool = False) -> PygData:
    """Return a shallow copy that has an `edge_index` in place of each matrix.

    The values become `edge_weight`. A `blank` list has only its length, and costs nothing.
    """
    result = copy.copy(data)
    for key, store in edge_stores(result):
        if not (names := matrices_in(store)):
            continue
        matrix, values = store[names[0]], values_of(store[names[0]])
        sizes = [matrix.size(0), matrix.size(1)][:: -1 if names[0] == "adj_t" else 1]
        if key is None:
            store.num_nodes = store.num_nodes
        else:
            for end, size in zip(key[::2], sizes, strict=True):
                nodes = result.get_node_store(end)
                if not nodes or nodes.num_nodes is None:
                    nodes.num_nodes = size
        if "edge_index" not in store and blank:
            own = is_tensor(matrix)
            count, device = (len(values), matrix.device) if own else (matrix.nnz(), matrix.device())
            store.edge_index = torch.zeros(2, 1, dtype=torch.long, device=device).expand(2, count)
        elif "edge_index" not in store:
            store.edge_index = edges_of(store, names[0])
            if values is not None and "edge_weight" not in store:
                store.edge_weight = values
        for name in names:
            del store[name]
    return result


def storage_order(store: BaseStorage, name: str, sources: Tensor, destinations: Tensor) -> Tensor:
    """Return the order in which a matrix like this one keeps these edges."""
    major, minor = sources, destinations
    if (name == "adj_t") != (getattr(store[name], "layout", None) == torch.sparse_csc):
        major, minor = minor, major
    return torch.argsort((major.long() << 32) + minor, stable=True)


def matrix_like(
    store: BaseStorage, name: str, edge_index: Tensor, ids: Tensor, sizes: tuple[int, int]
) -> Any:
    """Return a batch's edges as a matrix of the same kind, with the values of the edges `ids`."""
    whole, order = store[name], storage_order(store, name, *edge_index)
    step = -1 if name == "adj_t" else 1
    (rows, columns), shape = tuple(edge_index[:, order])[::step], sizes[::step]
    values = None if ids is None else values_of(whole)
    if values is not None:
        values = values[ids.to(order.device)[order].to(values.device)].to(rows.device)
    if not is_tensor(whole):
        return type(whole)(
            row=rows, col=columns, value=values, sparse_sizes=shape, is_sorted=True, trust_data=True
        )
    if values is None:  # PyG has merged edges, which so lost their ids
        values = torch.ones(len(rows), dtype=whole.dtype, device=rows.device)
    options: dict[str, Any] = {"size": (*shape, *values.shape[1:]), "check_invariants": False}
    if whole.layout == torch.sparse_csr:
        return torch.sparse_csr_tensor(index2ptr(rows, shape[0]), columns, values, **options)
    if whole.layout == torch.sparse_csc:
        return torch.sparse_csc_tensor(index2ptr(columns, shape[1]), rows, values, **options)
    cells = torch.stack([rows, columns])
    are_distinct = bool(cells.diff().any(0).all())
    return torch.sparse_coo_tensor(cells, values, is_coalesced=are_distinct, **options)


def _is_sparse(matrix: object) -> bool:
    if not is_tensor(matrix):
        return hasattr(matrix, "coo") and hasattr(matrix, "storage")
    layouts = torch.sparse_coo, torch.sparse_csr, torch.sparse_csc
    return matrix.layout in layouts and matrix.dim() - matrix.dense_dim() == 2
