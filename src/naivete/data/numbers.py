"""A block of numeric columns as kernels read it: dense or sparse, and never copied."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.errors import InputError
from naivete.kernels.jit import kernel
from naivete.kernels.lanes import WIDE
from naivete.kernels.memory import ACROSS, ADDRESS, DTYPE, DTYPE_CODES, STEP

Test = Callable[[ndarray], ndarray]
Cell = tuple[int, int, float]  # row, column, value
SINGLE = np.dtype(np.float32)


def readable(array: ndarray) -> ndarray:
    """The array itself, unless kernels cannot read its dtype."""
    return array if array.dtype in DTYPE_CODES else array.astype(np.float64)


def address_of(array: ndarray) -> int:
    return array.ctypes.data


def _layout_of(columns: Sequence[ndarray]) -> ndarray:
    fields = [(address_of(c), c.strides[0], DTYPE_CODES[c.dtype], 0) for c in columns]
    return np.array(fields, dtype=np.int64).reshape(-1, 4)


class Dense:
    """`layout` tells kernels where the cells lie; `columns` keeps them alive."""

    __slots__ = ("columns", "layout", "n_rows", "top")

    def __init__(self, columns: Any, layout: ndarray, n_rows: int, top: int = 0) -> None:
        self.columns, self.layout, self.n_rows, self.top = columns, layout, n_rows, top

    @classmethod
    def of_matrix(cls, matrix: ndarray) -> "Dense":
        layout = np.empty((matrix.shape[1], 4), np.int64)
        _lay_out(matrix, DTYPE_CODES[matrix.dtype], layout)
        return cls(matrix.T, layout, len(matrix))

    @classmethod
    def of_columns(cls, columns: Sequence[ndarray]) -> "Dense":
        columns = [readable(column) for column in columns]
        return cls(columns, _layout_of(columns), len(columns[0]))

    @property
    def single(self) -> bool:
        """Whether every column is float32."""
        return set(self.layout[:, DTYPE].tolist()) == {DTYPE_CODES[SINGLE]}

    def slice(self, start: int, stop: int) -> "Dense":
        layout = self.layout.copy()
        layout[:, ADDRESS] += start * layout[:, STEP]
        return Dense(self.columns, layout, stop - start, self.top + start)

    def column(self, index: int) -> ndarray:
        return self.columns[index][self.top : self.top + self.n_rows]

    def matrix(self) -> ndarray:
        """A float64 copy, rows x columns."""
        return np.array([self.column(j) for j in range(len(self.layout))], dtype=np.float64).T

    def find(self, test: Test) -> Cell | None:
        """The first cell that meets the test."""
        hits = []
        for index in range(len(self.layout)):
            values = self.column(index)
            if (rows := np.flatnonzero(test(values.astype(np.float64)))).size:
                hits.append((int(rows[0]), index, values[rows[0]].item()))
        return min(hits, default=None)


@kernel
def _lay_out(matrix: ndarray, dtype: int, layout: ndarray) -> None:
    """Compiled for each dtype, but tiny. Asking NumPy for an address costs more than a row."""
    address, (down, across) = np.int64(matrix.ctypes.data), matrix.strides
    for j in range(len(layout)):
        layout[j, ADDRESS], layout[j, STEP], layout[j, DTYPE] = address + j * across, down, dtype
        layout[j, ACROSS] = across if 0 < across < down else 0


class Sparse:
    """Rows of a CSR matrix: row i has the entries from starts[i] up to stops[i].

    `by_column` turns that round, for a run of a CSC matrix's rows from `top` on.
    """

    __slots__ = ("by_column", "layout", "n_rows", "source", "starts", "stops", "top")

    def __init__(self, source: Any, top: int, n_rows: int) -> None:
        self.source, self.top, self.n_rows = source, top, n_rows
        self.by_column = source.format == "csc"
        self.layout = _layout_of([source.indices, source.data])
        if self.by_column:
            self.starts, self.stops = np.empty((2, source.shape[1]), np.int64)
            entries = source.indptr, source.indices, source.shape[0]
            if not (
                _find_rows(*entries, top, self.starts)
                and _find_rows(*entries, top + n_rows, self.stops)
            ):
                raise InputError(
                    "The sparse matrix has an entry outside its shape. Build it again."
                )
        else:
            bounds = source.indptr[top : top + n_rows + 1].astype(np.int64)
            self.starts, self.stops = bounds[:-1], bounds[1:]

    @property
    def single(self) -> bool:
        return self.source.dtype == SINGLE

    def entries(self) -> tuple[ndarray, ...]:
        """What a kernel needs to call `read_entries`, with room for the longest row."""
        room = int((self.stops - self.starts).max(initial=0)) + WIDE
        places = np.zeros(self.source.shape[not self.by_column], np.int32)
        return self.layout, self.starts, self.stops, np.empty(room), np.empty(room), places

    def scipy(self) -> Any:
        return self.source[self.top : self.top + self.n_rows].tocsr()

    def by_row(self) -> "Sparse":
        return Sparse(self.scipy(), 0, self.n_rows) if self.by_column else self

    def matrix(self) -> ndarray:
        return self.scipy().toarray().astype(np.float64)

    def find(self, test: Test) -> Cell | None:
        cells = self.scipy().tocoo()
        if not (hits := np.flatnonzero(test(cells.data.astype(np.float64)))).size:
            return None
        return int(cells.row[hits[0]]), int(cells.col[hits[0]]), cells.data[hits[0]].item()


@kernel
def _find_rows(bounds: ndarray, rows: ndarray, height: int, row: int, found: ndarray) -> bool:
    """In each column, the first entry at or below that row. False if one is outside the matrix."""
    for j in range(len(found)):
        low, high = np.int64(bounds[j]), np.int64(bounds[j + 1])
        if low < high and (rows[low] < 0 or rows[high - 1] >= height):
            return False
        if low < high and rows[high - 1] < row:
            low = high
        while low < high and rows[low] < row:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if rows[middle] < row else (low + 1, middle)
        found[j] = low
    return True
