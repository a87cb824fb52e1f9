"""Recognise what the user passed as X."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from operator import itemgetter
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.columns import ArrayColumn, Column, ListColumn, as_column, library_of
from naivete.data.table import ColumnTable, MatrixTable, Name, SparseTable, Table
from naivete.data.times import allow_fixed_offsets
from naivete.data.values import plain
from naivete.errors import InputError, counted, listed

_NUMBERS = {float, int, np.float64, np.float32, np.int64, np.int32}
_STRETCH_CELLS = 20_000  # So many Python objects fit a second-level cache.
_FEW_CELLS = 50_000  # Copying this many costs less than visiting the columns one by one.


def is_path(value: Any) -> bool:
    """One path, or a list of Path objects; a list of plain strings is text."""
    if isinstance(value, list | tuple):
        return bool(value) and all(isinstance(one, os.PathLike) for one in value)
    return isinstance(value, str | os.PathLike)


def as_table(X: Any) -> Table:
    if type(X) is ndarray:
        return _from_array(X)
    if isinstance(X, Table):
        return X
    if isinstance(X, list | tuple | Iterator):
        return _from_rows(X if isinstance(X, list) else list(X))
    library = library_of(X)
    if library == "scipy":
        if X.ndim != 2 or X.dtype.kind == "c":
            raise InputError("A sparse X must have two dimensions and hold real numbers.")
        return SparseTable(X)
    if isinstance(X, Mapping):
        return _from_mapping(X)
    if library and not hasattr(X, "columns") and hasattr(X, "__len__"):
        return _from_series(as_column(X), len(X))
    if library == "pandas":
        return _from_pandas(X)
    if library == "polars" or hasattr(X, "__arrow_c_stream__"):
        return _from_polars(X)
    if isinstance(X, np.ma.MaskedArray):
        return _from_rows(X.tolist())
    if hasattr(X, "__array__"):
        return _from_array(np.asarray(X))
    raise InputError(
        f"X cannot be a {type(X).__name__}. Give a data frame, an array, a sparse matrix, or a "
        "list of rows, dicts or strings. For one row, use predict_one or learn_one."
    )


def _from_array(array: ndarray) -> Table:
    if array.ndim == 2:
        if array.dtype.kind in "fiub":
            return MatrixTable(array)
        return ColumnTable([_typed(column) for column in array.T], len(array), None)
    if array.ndim == 1 and array.dtype.names:
        return _from_mapping({name: array[name] for name in array.dtype.names})
    if array.ndim == 1:
        return _from_series(ArrayColumn(array), len(array))
    raise InputError(f"X must have two dimensions, rows and columns, not {array.ndim}.")


def _from_series(column: Column, n_rows: int) -> Table:
    """One-dimensional input is one column only if it holds strings: numbers could be one row."""
    head = (plain(cell) for cell in column.take(slice(0, min(n_rows, 100))).cells())
    if not all(cell is None or isinstance(cell, str) for cell in head):
        raise InputError(
            "Expected a 2D table, got one dimension. Reshape your data with X.reshape(-1, 1) if "
            "it is one column, or X.reshape(1, -1) if it is one row."
        )
    return ColumnTable([column], n_rows, None)


def _from_rows(rows: list[Any]) -> Table:
    first: Any = rows[0] if rows else None
    if isinstance(first, Mapping):
        if not all(issubclass(kind, Mapping) for kind in set(map(type, rows))):
            raise InputError("X mixes dicts with other rows. Give every row in the same form.")
        names, cells = _cells_of_dicts(rows)
        columns = _columns_of(cells, len(names))
        table = ColumnTable(columns, len(rows), names)
        table.from_dicts = True
        return table
    if isinstance(first, str) or not hasattr(first, "__len__"):
        return _from_series(ListColumn(rows), len(rows))
    if not (set(map(type, rows)) <= {list, tuple} and len(set(map(len, rows))) == 1):
        _check_lengths(rows)
    columns = _columns_of(chain.from_iterable(rows), len(first))
    return ColumnTable(columns, len(rows), getattr(first, "_fields", None))


def _check_lengths(rows: list[Any]) -> None:
    for number, row in enumerate(rows, start=1):
        size = 1 if isinstance(row, str) or not hasattr(row, "__len__") else len(row)
        if size != len(rows[0]):
            raise InputError(
                f"Row {number} has {counted(size, 'cell')}, but row 1 has {len(rows[0])}. "
                "Use None for a missing cell."
            )


def _cells_of_dicts(rows: list[Any]) -> tuple[tuple[Name, ...], Iterable[Any]]:
    """The names, and every cell row by row."""
    names = tuple(rows[0])
    if len(names) > 1 and set(map(len, rows)) == {len(names)} and set(map(type, rows)) == {dict}:
        with suppress(KeyError):
            return names, list(chain.from_iterable(map(itemgetter(*names), rows)))
    names = tuple(dict.fromkeys(chain.from_iterable(rows)))
    return names, chain.from_iterable(map(row.get, names) for row in rows)


def _columns_of(cells: Iterable[Any], width: int) -> list[Column]:
    """Columns, from cells row by row. Typing a stretch at a time keeps its objects in cache."""
    cells = iter(cells)
    parts_by_column: list[list[Any]] = [[] for _ in range(width)]
    rows_per_stretch = max(16, _STRETCH_CELLS // max(1, width))
    while stretch := list(islice(cells, width * rows_per_stretch)):
        for at, parts in enumerate(parts_by_column):
            parts.append(_as_numbers(stretch[at::width]))
    return [_joined_column(parts) for parts in parts_by_column]


def _joined_column(parts: list[Any]) -> Column:
    """One column from its stretches, each of which is an array or a list."""
    are_arrays = all(isinstance(part, ndarray) for part in parts)
    if are_arrays and len({part.dtype for part in parts}) == 1:
        return ArrayColumn(np.concatenate(parts))
    lists = (part if isinstance(part, list) else part.tolist() for part in parts)
    return _typed(list(chain.from_iterable(lists)))


def _as_numbers(cells: Any) -> Any:
    """An array, if every cell is a Python number; else the cells."""
    if len(cells) and type(cells[0]) in _NUMBERS and (types := set(map(type, cells))) <= _NUMBERS:
        array = np.fromiter(cells, float, len(cells)) if types == {float} else np.array(list(cells))
        return cells if array.dtype == object else array
    return cells


def _typed(cells: Sequence[Any] | ndarray) -> Column:
    """Python numbers become an array at once; other cells wait until their use is known."""
    is_typed = isinstance(cells, ndarray) and cells.dtype != object
    return as_column(cells if is_typed else _as_numbers(cells))


def _from_mapping(columns: Mapping[Name, Any]) -> Table:
    sizes = {
        len(c) if hasattr(c, "__len__") and not isinstance(c, str) else -1 for c in columns.values()
    }
    if len(sizes) != 1 or -1 in sizes:
        raise InputError(
            "A dict given as X must hold columns of one length. For one row, use predict_one "
            "or learn_one."
        )
    typed = [_typed(c) if isinstance(c, list | tuple) else as_column(c) for c in columns.values()]
    return ColumnTable(typed, sizes.pop(), tuple(columns))


def _from_pandas(frame: Any) -> Table:
    names = tuple(frame.columns.tolist())
    if len(set(names)) < len(names):
        twice = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(f"Several columns are called {listed(twice)}. Give each its own name.")
    dtypes = set(frame.dtypes.tolist())
    if len(dtypes) == 1 and isinstance(dtype := dtypes.pop(), np.dtype) and dtype.kind in "fiub":
        # Two conversions share memory only if the frame is one block, which converts for free.
        head = frame if frame.size <= _FEW_CELLS else frame.iloc[:2]
        if head is frame or np.may_share_memory(head.to_numpy(), head.to_numpy()):
            return MatrixTable(frame.to_numpy(), names)
    return ColumnTable([as_column(series) for _, series in frame.items()], len(frame), names)


def _from_polars(source: Any) -> Table:
    import polars as pl

    allow_fixed_offsets()
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    frame = source if isinstance(source, pl.DataFrame) else pl.DataFrame(source)
    names = tuple(frame.columns)
    if 0 < frame.height * frame.width <= _FEW_CELLS and set(frame.dtypes) == {pl.Float64}:
        return MatrixTable(frame.to_numpy(), names)
    return ColumnTable([as_column(series) for series in frame.get_columns()], frame.height, names)
