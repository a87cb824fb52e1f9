"""Numeric columns as kernels read them: dense or sparse, and never copied."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.errors import InputError
from naivete.kernels.lanes import WIDE
from naivete.kernels.sparse import SparseLines, find_row
from naivete.kernels.tiles import (
    ADDRESS,
    DTYPE,
    DTYPE_CODES,
    LAYOUT_FIELDS,
    ROW_STRIDE,
    describe_matrix,
)

Test = Callable[[ndarray], ndarray]
Cell = tuple[int, int, float]  # row, column, value
FLOAT32 = np.dtype(np.float32)
MALFORMED = "The sparse matrix has an entry outside its shape. Build it again."


def readable(array: ndarray) -> ndarray:
    """The array itself, unless kernels cannot read its dtype."""
    return array if array.dtype in DTYPE_CODES else array.astype(np.float64)


def address_of(array: ndarray) -> int:
    return array.ctypes.data


def _layout_of(columns: Sequence[ndarray]) -> ndarray:
    fields = [(address_of(c), c.strides[0], DTYPE_CODES[c.dtype], 0) for c in columns]
    return np.array(fields, dtype=np.int64).reshape(-1, LAYOUT_FIELDS)


class Dense:
    """`layout` tells kernels where the cells lie; `columns` keeps them alive."""

    __slots__ = ("columns", "layout", "n_rows", "top")

    def __init__(self, columns: Any, layout: ndarray, n_rows: int, top: int = 0) -> None:
        self.columns, self.layout, self.n_rows, self.top = columns, layout, n_rows, top

    @classmethod
    def of_matrix(cls, matrix: ndarray) -> "Dense":
        layout = np.empty((matrix.shape[1], LAYOUT_FIELDS), np.int64)
        describe_matrix(matrix, DTYPE_CODES[matrix.dtype], layout)
        return cls(matrix.T, layout, len(matrix))

    @classmethod
    def of_columns(cls, columns: Sequence[ndarray]) -> "Dense":
        columns = [readable(column) for column in columns]
        return cls(columns, _layout_of(columns), len(columns[0]))

    @property
    def is_float32(self) -> bool:
        """Whether every column is float32."""
        return set(self.layout[:, DTYPE].tolist()) == {DTYPE_CODES[FLOAT32]}

    def slice(self, start: int, stop: int) -> "Dense":
        layout = self.layout.copy()
        layout[:, ADDRESS] += start * layout[:, ROW_STRIDE]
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


def held_and_checked(matrix: Any) -> Any:
    """A shallow copy of a sparse matrix, so that no other thread can swap its arrays.

    Kernels and SciPy both trust `indptr`, so it is checked. Kernels check the indices as they go.
    """
    if matrix.format not in ("csr", "csc"):
        return matrix.tocsr()
    held = copy.copy(matrix)
    indptr, n_lines = held.indptr, held.shape[held.format == "csc"]
    n_entries = min(len(held.indices), len(held.data))
    has_shape = indptr.shape == (n_lines + 1,) and held.indices.ndim == held.data.ndim == 1
    if not has_shape or indptr[0] < 0 or indptr[-1] > n_entries or (indptr[1:] < indptr[:-1]).any():
        raise InputError(MALFORMED)
    return held


class Sparse:
    """A run of a sparse matrix's rows, from row `top` on.

    In a CSR matrix, row i has the entries from starts[i] up to stops[i]. In a CSC matrix,
    `by_column` is true, and those are the entries of column i that lie within the run.
    """

    __slots__ = ("by_column", "layout", "n_rows", "source", "starts", "stops", "top")

    def __init__(self, source: Any, top: int, n_rows: int) -> None:
        self.source, self.top, self.n_rows = source, top, n_rows
        self.by_column = source.format == "csc"
        self.layout = _layout_of([source.indices, source.data])
        if self.by_column:
            self.starts, self.stops = np.empty((2, source.shape[1]), np.int64)
            for row, found in ((top, self.starts), (top + n_rows, self.stops)):
                if not find_row(source.indptr, source.indices, source.shape[0], row, found):
                    raise InputError(MALFORMED)
        else:
            bounds = source.indptr[top : top + n_rows + 1].astype(np.int64)
            self.starts, self.stops = bounds[:-1], bounds[1:]

    @property
    def is_float32(self) -> bool:
        return self.source.dtype == FLOAT32

    def lines(self) -> SparseLines:
        """As kernels take it."""
        room = int((self.stops - self.starts).max(initial=0)) + WIDE
        n_indices = self.n_rows if self.by_column else self.source.shape[1]
        return SparseLines(
            layout=self.layout,
            starts=self.starts,
            stops=self.stops,
            first_index=self.top if self.by_column else 0,
            n_indices=n_indices,
            indices=np.empty(room),
            values=np.empty(room),
            positions=np.zeros(n_indices, np.int32),
        )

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
