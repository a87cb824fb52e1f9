"""One column, from any library, in the form that a family asks for."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.coding import Coded, code_array, code_keys, code_objects
from naivete.data.times import allow_fixed_offsets, as_local, zone_of
from naivete.data.values import plain
from naivete.errors import InputError

DURATION = "duration"
Rows = slice | ndarray
_FEW_ROWS = 200  # A call into polars costs as much as coding this many cells in Python.


class Column(ABC):
    # What the column is known to hold. It is "number" or "datetime" if the dtype says so,
    # "category" if the user did, "words" if a file's reader found no numbers, and else "other".
    holds = "other"
    # The column's own memory, if it is plain numbers.
    array: ndarray | None = None
    # DURATION or a time zone, if converting the values lost one. The SQL export needs it.
    storage = ""

    @abstractmethod
    def take(self, rows: Rows) -> "Column": ...

    @abstractmethod
    def coded(self) -> Coded: ...

    @abstractmethod
    def cells(self) -> list[Any]: ...

    def numbers(self) -> ndarray | None:
        """Numbers with NaN for blanks, or None where cells must be read one by one."""
        return self.array

    def datetimes(self) -> ndarray | None:
        """Local datetime64 values, or None where cells must be read one by one."""
        return None


class ArrayColumn(Column):
    def __init__(self, values: ndarray) -> None:
        if values.dtype.kind == "c":
            raise InputError("Complex data not supported. Give the parts as separate columns.")
        if values.dtype.kind == "m":
            values, self.storage = values / np.timedelta64(1, "s"), DURATION
        elif values.dtype.kind == "M":
            values, self.holds = values.astype("datetime64[us]", copy=False), "datetime"
        self.values = values
        if values.dtype.kind in "fiub":
            self.array = values
            self.holds = "category" if values.dtype == bool else "number"

    def take(self, rows: Rows) -> Column:
        return ArrayColumn(self.values[rows])

    def coded(self) -> Coded:
        return code_array(self.values)

    def cells(self) -> list[Any]:
        return self.values.tolist()

    def datetimes(self) -> ndarray | None:
        return self.values if self.holds == "datetime" else None


class ListColumn(Column):
    def __init__(self, values: Sequence[Any]) -> None:
        self.values = values

    def take(self, rows: Rows) -> Column:
        if isinstance(rows, slice):
            return ListColumn(self.values[rows])
        return ListColumn([self.values[row] for row in rows.tolist()])

    def coded(self) -> Coded:
        return code_objects(self.values)

    def cells(self) -> list[Any]:
        return list(self.values)


class CodedColumn(Column):
    holds = "category"

    def __init__(self, values: Coded) -> None:
        self.values = values

    def take(self, rows: Rows) -> Column:
        codes, values = self.values.codes[rows], self.values.values
        if len(values) > len(codes) / 4:  # Values that no row has any more must not pile up.
            codes, used = code_array(codes)
            values = [values[code] if code >= 0 else None for code in used]
        return CodedColumn(Coded(codes, values))

    def coded(self) -> Coded:
        return self.values

    def cells(self) -> list[Any]:
        return self.values.cells()


class PolarsColumn(Column):
    def __init__(self, series: Any) -> None:
        import polars as pl

        dtype = series.dtype
        if dtype == pl.Duration:
            series, self.storage = series.dt.total_microseconds() / 1e6, DURATION
        elif zone := zone_of(series):
            series, self.storage = as_local(series), zone
        elif dtype.is_decimal():
            series = series.cast(pl.Float64)
        self.series = series
        if series.dtype.is_numeric():
            self.holds = "number"
            if series.n_chunks() == 1 and not series.has_nulls():
                self.array = self.numbers()
        elif dtype in (pl.Date, pl.Datetime):
            self.holds = "datetime"
        elif dtype in (pl.Categorical, pl.Enum, pl.Boolean):
            self.holds = "category"

    def take(self, rows: Rows) -> Column:
        if isinstance(rows, slice):
            return PolarsColumn(self.series.slice(rows.start, rows.stop - rows.start))
        return PolarsColumn(self.series.gather(rows))

    def coded(self) -> Coded:
        import polars as pl

        series = self.series
        if self.array is not None:
            return code_array(self.array)
        if len(series) < _FEW_ROWS or series.dtype not in (pl.String, pl.Categorical, pl.Enum):
            if series.dtype.is_float() or (series.dtype == pl.Boolean and not series.has_nulls()):
                return code_array(series.to_numpy())
            return code_objects(series.to_list())
        # Hashing is several times quicker than polars' own coding, and 64 bits do not collide.
        keys = series.hash() if series.dtype == pl.String else series.to_physical().hash()
        codes, firsts = code_keys(keys.to_numpy())
        return Coded(codes, series.gather(firsts).to_list())

    def cells(self) -> list[Any]:
        return self.series.to_list()

    def numbers(self) -> ndarray | None:
        if self.array is not None or self.holds != "number":
            return self.array
        wide = str(self.series.dtype).endswith("128")
        return (self.series.cast(float) if wide else self.series).to_numpy()

    def datetimes(self) -> ndarray | None:
        if self.holds != "datetime":
            return None
        return self.series.to_numpy().astype("datetime64[us]")


class PandasColumn(Column):
    """One of pandas's own array types: strings, categories, nullable numbers."""

    def __init__(self, values: Any) -> None:
        self.values = values
        if values.dtype.name == "category" or values.dtype.kind == "b":
            self.holds = "category"
        elif values.dtype.kind in "fiu":
            self.holds = "number"

    def take(self, rows: Rows) -> Column:
        return PandasColumn(self.values[rows])

    def coded(self) -> Coded:
        codes, values = self.values.factorize()
        return Coded(codes, [plain(value) for value in values.tolist()])

    def cells(self) -> list[Any]:
        return self.values.to_numpy(dtype=object, na_value=None).tolist()

    def numbers(self) -> ndarray | None:
        return self.values.to_numpy(float, na_value=np.nan) if self.holds == "number" else None


def library_of(value: Any) -> str:
    """The package behind a value's class, or behind the class that it extends."""
    homes = [kind.__module__.partition(".")[0] for kind in type(value).__mro__]
    return next((home for home in homes if home in ("pandas", "polars", "pyarrow", "scipy")), "")


def as_column(values: Any) -> Column:
    if isinstance(values, np.ma.MaskedArray):
        return ListColumn(values.tolist())
    if isinstance(values, ndarray):
        return ArrayColumn(values)
    if isinstance(values, list | tuple | range):
        return ListColumn(values)
    library = library_of(values)
    if library == "pandas":
        if getattr(values.dtype, "tz", None) is not None:
            column = ArrayColumn(values.array.tz_localize(None).to_numpy())
            column.storage = str(values.dtype.tz)
            return column
        if isinstance(values.dtype, np.dtype):
            return ArrayColumn(values.to_numpy())
        return PandasColumn(getattr(values, "array", values))
    if library in ("polars", "pyarrow"):
        import polars as pl

        allow_fixed_offsets()
        return PolarsColumn(values if library == "polars" else pl.Series(values))
    if hasattr(values, "__array__"):
        return ArrayColumn(np.asarray(values))
    return ListColumn(list(values))
