"""Names for the kinds of value that users pass and get. Importing them loads no library."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from numpy.typing import ArrayLike

from .devices import Device

if TYPE_CHECKING:
    import cudf
    import pandas
    import polars
    import pyarrow
    import torch

    Tensor: TypeAlias = torch.Tensor
    TorchDevice: TypeAlias = torch.device
    TorchDtype: TypeAlias = torch.dtype
    Frame: TypeAlias = pandas.DataFrame | cudf.DataFrame | polars.DataFrame | pyarrow.Table
    CugraphFrame: TypeAlias = pandas.DataFrame | cudf.DataFrame  # as the graph's device has it
    CugraphSeries: TypeAlias = pandas.Series | cudf.Series
else:  # annotations are evaluated, so the names must exist
    Tensor = TorchDevice = TorchDtype = Frame = CugraphFrame = CugraphSeries = Any

T = TypeVar("T")
# By node type or edge type. Keys are invariant, so a narrower one would refuse a `dict[str, T]`.
ByType: TypeAlias = Mapping[Any, T]
DeviceLike: TypeAlias = str | int | TorchDevice | Device
IdsLike: TypeAlias = Tensor | ArrayLike | Iterable[int]  # a CuPy array counts as `ArrayLike`
NodesLike: TypeAlias = IdsLike | ByType[IdsLike]
EdgesLike: TypeAlias = IdsLike | ByType[IdsLike]
