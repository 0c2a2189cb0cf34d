"""Names for the kinds of value that users pass and get. Importing them does not import torch."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from numpy.typing import ArrayLike

from .schema import EdgeType, TypeName

if TYPE_CHECKING:
    import torch

    Tensor: TypeAlias = torch.Tensor
    TorchDevice: TypeAlias = torch.device
    TorchDtype: TypeAlias = torch.dtype
else:  # annotations are evaluated, so the names must exist
    Tensor = TorchDevice = TorchDtype = Any

DeviceLike: TypeAlias = str | int | TorchDevice
IdsLike: TypeAlias = Tensor | ArrayLike | Iterable[int]  # a CuPy array counts as `ArrayLike`
NodesLike: TypeAlias = IdsLike | Mapping[TypeName, IdsLike] | Mapping[str, IdsLike]
EdgesLike: TypeAlias = IdsLike | Mapping[EdgeType, IdsLike] | Mapping[str, IdsLike]
