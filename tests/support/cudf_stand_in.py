"""pandas dressed as cuDF: numbers leave as device arrays, and copies to the host are counted.

Dtypes and nulls follow cuDF 26.10's source. A column keeps a nullable or Arrow dtype that it was
given, and `to_cupy`, `values` and `fillna` each treat such a column in their own way.
tests/interop/test_real_rapids.py compares the names and signatures here with the real cuDF's.
"""

import sys
from types import ModuleType
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from tests.support.emulated_gpu import log


class Call(NamedTuple):
    positional: int = 0
    keywords: tuple = ()


# What the package may ask for that no class below defines. None stands for an attribute.
ANSWERED_BY_PANDAS = {
    "DataFrame": {"columns": None, "ndim": None, "shape": None},
    "Index": {"astype": Call(1), "isna": Call(), "ndim": None},
    "Series": {
        "any": Call(),
        "astype": Call(1),
        "isna": Call(),
        "ndim": None,
        "rename": Call(1),
        "reset_index": Call(0, ("drop",)),
        "shape": None,
        "sort_values": Call(),
        "take": Call(1),
    },
}


def to_device(array):
    return sys.modules["cupy"].asarray(array)


def dress(value):
    if isinstance(value, pd.DataFrame):
        return DataFrame(value)
    return Series(value) if isinstance(value, pd.Series) else value


def undress(value):
    if isinstance(value, sys.modules["cupy"].ndarray):
        read = log.read_backs, log.values_read
        value = value.get()
        log.read_backs, log.values_read = read  # real cuDF would leave it on the device
    return value.host if isinstance(value, Dressed) else value


class Dressed:
    def __getattr__(self, name):
        if name in ("to_numpy", "values", "tolist", "to_list", "to_dict") or name.startswith("__"):
            raise AttributeError(f"{name} would copy to the host")
        found = getattr(self.host, name)
        is_ours = sys._getframe(1).f_globals["__name__"].startswith("cugraph_sampling.")
        listed = ANSWERED_BY_PANDAS.get(type(self).__name__, {})
        assert name in listed or not is_ours, f"list {name}, so that it is compared with cuDF"
        if name in ("iloc", "loc"):
            return Indexer(found)
        if not callable(found):
            return dress(found)

        def call(*args, **kwargs):
            assert not is_ours or listed[name] == Call(len(args), tuple(kwargs)), name
            return dress(found(*map(undress, args), **kwargs))

        return call

    def __len__(self):
        return len(self.host)

    def __getitem__(self, key):
        return dress(self.host[undress(key)])

    def to_pandas(self):
        log.values_read += self.host.size
        return self.host.copy()


class Indexer(Dressed):
    def __init__(self, host):
        self.host = host


class Series(Dressed):
    # In cuDF a NumPy integer or boolean dtype can hold nulls. Here `host` then has pandas'
    # nullable dtype, and this is the dtype that cuDF would report.
    plain_dtype = None

    def __init__(self, data, **options):
        self.host = pd.Series(undress(data), **options)

    @staticmethod
    def from_arrow(array):
        if not (array.null_count and (pa.types.is_integer(array.type) or array.type == "bool")):
            return Series(array.to_pandas())
        dtype = np.dtype(array.type.to_pandas_dtype())
        series = Series(array.to_pylist(), dtype=pd.array(np.empty(0, dtype)).dtype)
        series.plain_dtype = dtype
        return series

    @property
    def dtype(self):
        return self.host.dtype if self.plain_dtype is None else self.plain_dtype

    @property
    def values(self):
        dtype = getattr(self.dtype, "numpy_dtype", self.dtype)
        if dtype.kind not in "iufb":
            raise NotImplementedError(f"CuPy does not support {self.dtype}")
        if not self.host.hasnans:
            return to_device(self.host.to_numpy(dtype))
        if dtype.kind == "b" or not isinstance(self.dtype, np.dtype):
            raise ValueError(f"cannot convert {self.dtype} with missing values")
        return to_device(self.host.to_numpy(dtype if dtype.kind == "f" else float, na_value=np.nan))

    def to_cupy(self):
        if self.dtype.kind in "iufb":
            np.dtype(self.dtype)  # as cupy.can_cast does: a TypeError for nullable and Arrow dtypes
        return self.values

    def fillna(self, value):
        stays_null = not isinstance(self.dtype, np.dtype) and pd.isna(value)
        return Series(self.host.copy() if stays_null else self.host.fillna(undress(value)))

    def where(self, cond):
        """The other rows become nulls, and the dtype stays."""
        return Series.from_arrow(pa.array(self.host, mask=~undress(cond)))

    def to_arrow(self):
        return pa.array(self.to_pandas())

    def factorize(self):
        codes, values = self.host.factorize()
        return to_device(codes.astype(np.int64)), Index(values)


class Index(Dressed):
    """The distinct values that `factorize` gives."""

    plain_dtype = None
    dtype, values = Series.dtype, Series.values
    to_arrow, to_cupy = Series.to_arrow, Series.to_cupy

    def __init__(self, data):
        self.host = pd.Index(data)


class DataFrame(Dressed):
    def __init__(self, data):
        self.plain_dtypes = {}
        if isinstance(data, dict):
            self.plain_dtypes = {k: getattr(v, "plain_dtype", None) for k, v in data.items()}
            data = {name: undress(values) for name, values in data.items()}
        self.host = pd.DataFrame(data)

    def __getitem__(self, key):
        found = super().__getitem__(key)
        if isinstance(found, Series):
            found.plain_dtype = self.plain_dtypes.get(key)
        return found

    def __setitem__(self, name, series):
        self.host[name], self.plain_dtypes[name] = series.host, series.plain_dtype

    def to_cupy(self):
        return to_device(self.host.to_numpy())


def install(monkeypatch):
    cudf = ModuleType("cudf")
    cudf.__version__, cudf.DataFrame, cudf.Series = "26.10.0", DataFrame, Series
    cudf.from_pandas = DataFrame
    cudf.concat = lambda parts, **options: dress(pd.concat(map(undress, parts), **options))
    cudf.Index, cudf.CategoricalDtype = Index, type("Unused", (), {})
    monkeypatch.setitem(sys.modules, "cudf", cudf)
    return cudf
