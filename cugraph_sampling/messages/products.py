"""`typed_matmul`: each row times the matrix of its type.

A CPU does one product for each type, over `Spans`. On a GPU that would be a launch for each type,
and a compiler would need its size. So there each type's rows are padded to whole `Tiles`, and one
batched product serves all types.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..core.devices import Array
from .segments import add_rows, count_members


class Spans(NamedTuple):
    """The first `sizes[0]` rows have the type `types[0]`, and so on."""

    types: list[int]
    sizes: list[int]

    def renumbered(self, numbers: Sequence[int]) -> "Spans":
        return Spans([numbers[t] for t in self.types], self.sizes)

    def types_at(self, rows: Tensor) -> Tensor:
        types, sizes = (torch.tensor(values, dtype=torch.int64) for values in self)
        return types.repeat_interleave(sizes).index_select(0, rows)


class Tiles(NamedTuple):
    """Each `size` rows have one type."""

    types: Tensor
    size: int

    def renumbered(self, numbers: Sequence[int]) -> "Tiles":
        return Tiles(uploaded(numbers, self.types.device).index_select(0, self.types), self.size)

    def types_at(self, rows: Tensor) -> Tensor:
        return self.types.index_select(0, rows // self.size)


def spans_at(offsets: Array) -> Spans:
    """`offsets` say where each type's rows start. Types without rows are left out."""
    sizes = offsets[1:] - offsets[:-1]
    types = sizes.nonzero()[0]
    return Spans(types.tolist(), sizes[types].tolist())


def mixed(
    coefficients: Tensor, bases: Tensor, layout: Spans | Tiles
) -> tuple[Tensor, Spans | Tiles]:
    """Return the types' mixes of the bases, and their layout. Spans need only their own types'."""
    if isinstance(layout, Spans):
        coefficients = coefficients[layout.types or [0]]
        layout = Spans(list(range(len(layout.types))), layout.sizes)
    matrices = coefficients @ bases.flatten(1)
    return matrices.view(len(coefficients), *bases.shape[1:]), layout


def tile_size(num_types: int) -> int:
    """Each tile costs a copy of its matrix, and each type half a tile of padding."""
    return 128 if num_types <= 32 else 32


def uploaded(numbers: Sequence[int], device: torch.device) -> Tensor:
    """Return the numbers on a device, without waiting for it."""
    return torch.tensor(numbers, dtype=torch.int64).to(device, non_blocking=True)


def typed_matmul(rows: Tensor, matrices: Tensor, layout: Spans | Tiles) -> Tensor:
    """Multiply (rows, in) by (types, in, out).

    Rows in blocks, (rows, blocks, in), take (types, blocks, in, out). The blocks' products are
    joined side by side.
    """
    if rows.ndim == 2 and matrices.shape[0] == 1:
        return rows @ matrices[0]
    if isinstance(layout, Tiles):
        return _by_tiles(rows, matrices.index_select(0, layout.types), layout.size)
    chosen, sizes = matrices[layout.types or [0]].unbind(), layout.sizes or [0]
    if rows.ndim == 2:
        return torch.cat(list(map(torch.mm, rows.split(sizes), chosen)))
    parts = rows.transpose(0, 1).split(sizes, 1)
    return torch.cat(list(map(torch.bmm, parts, chosen)), 1).transpose(0, 1).flatten(1)


def _by_tiles(rows: Tensor, matrices: Tensor, size: int) -> Tensor:
    count, width, out = matrices.shape[0], *matrices.shape[-2:]
    if rows.ndim == 2:
        return torch.bmm(rows.reshape(count, size, width), matrices).reshape(count * size, out)
    blocks = rows.shape[1]
    tiles = rows.reshape(count, size, blocks, width).transpose(1, 2).flatten(0, 1)
    products = torch.bmm(tiles, matrices.flatten(0, 1)).reshape(count, blocks, size, out)
    return products.transpose(1, 2).reshape(count * size, blocks * out)


def tiles_for(types: Tensor, num_types: int) -> tuple[Tiles, Tensor]:
    """Return tiles for rows of any `types`, and each row's place in them.

    The tiles are as many as any counts could need, so that a GPU is not asked for the counts.
    """
    size, count = tile_size(num_types), types.shape[0]
    sizes = count_members(types, num_types)
    own_tiles = (sizes + (size - 1)) // size
    tile_stops = own_tiles.cumsum(0)
    shifts = (tile_stops - own_tiles) * size - (sizes.cumsum(0) - sizes)
    # Any order within a type would do. Distinct keys make it the same on every device.
    numbers = torch.arange(count, device=types.device)
    order = (types * count + numbers).argsort()
    places = add_rows(shifts.index_select(0, types), order, numbers)
    tile_types = count_members(tile_stops, count // size + num_types + 1).cumsum(0)
    return Tiles(tile_types.clamp(max=num_types - 1), size), places
