"""pandas dressed as cuDF: numbers leave as device arrays, and copies to the host are counted."""

import sys
from types import ModuleType

import numpy as np
import pandas as pd

from tests.support import cupy_stand_in
from tests.support.cupy_stand_in import DeviceArray, log


def dress(value):
    if isinstance(value, pd.DataFrame):
        return DataFrame(value)
    return Series(value) if isinstance(value, pd.Series) else value


def undress(value):
    return value.host if isinstance(value, Dressed | DeviceArray) else value


class Dressed:
    def __getattr__(self, name):
        if name in ("to_numpy", "values", "tolist", "to_list", "to_dict") or name.startswith("__"):
            raise AttributeError(f"{name} would copy to the host")
        found = getattr(self.host, name)
        if not callable(found) or name in ("iloc", "loc"):
            return dress(found)
        return lambda *args, **kwargs: dress(found(*map(undress, args), **kwargs))

    def __len__(self):
        return len(self.host)

    def __getitem__(self, key):
        return dress(self.host[undress(key)])

    def to_pandas(self):
        log.values_read += self.host.size
        return self.host.copy()


class Series(Dressed):
    def __init__(self, values, **options):
        self.host = pd.Series(undress(values), **options)

    @staticmethod
    def from_arrow(array):
        return Series(array.to_pandas())

    def to_cupy(self):
        return cupy_stand_in.asarray(self.host.to_numpy())

    def to_arrow(self):
        import pyarrow as pa

        return pa.array(self.to_pandas())

    def factorize(self):
        codes, values = self.host.factorize()
        return cupy_stand_in.asarray(codes.astype(np.int32)), Series(values)


class DataFrame(Dressed):
    def __init__(self, columns):
        if isinstance(columns, dict):
            columns = {name: undress(values) for name, values in columns.items()}
        self.host = pd.DataFrame(columns)


def install(monkeypatch):
    cudf = ModuleType("cudf")
    cudf.__version__, cudf.DataFrame, cudf.Series = "26.10.0", DataFrame, Series
    cudf.from_pandas = DataFrame
    cudf.Index = cudf.CategoricalDtype = type("Unused", (), {})
    monkeypatch.setitem(sys.modules, "cudf", cudf)
    return cudf
