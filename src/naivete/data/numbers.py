"""A block of numeric columns as kernels read it: dense or sparse, and never copied."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.kernels.jit import kernel
from naivete.kernels.memory import ACROSS, ADDRESS, DTYPE, DTYPE_CODES, STEP

Test = Callable[[ndarray], ndarray]
Cell = tuple[int, int, float]  # row, column, value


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
        down, across = matrix.strides
        _lay_out(address_of(matrix), down, across, DTYPE_CODES[matrix.dtype], layout)
        return cls(matrix.T, layout, len(matrix))

    @classmethod
    def of_columns(cls, columns: Sequence[ndarray]) -> "Dense":
        columns = [readable(column) for column in columns]
        return cls(columns, _layout_of(columns), len(columns[0]))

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
def _lay_out(address: int, down: int, across: int, dtype: int, layout: ndarray) -> None:
    for j in range(len(layout)):
        layout[j, ADDRESS], layout[j, STEP], layout[j, DTYPE] = address + j * across, down, dtype
        layout[j, ACROSS] = across if 0 < across < down else 0


class Sparse:
    """Rows of a CSR matrix. `starts` counts entries from the start of the whole matrix."""

    __slots__ = ("data", "indices", "layout", "n_rows", "starts", "width")

    def __init__(self, starts: ndarray, indices: ndarray, data: ndarray, width: int) -> None:
        self.starts, self.indices, self.data = starts.astype(np.int64), indices, readable(data)
        self.n_rows, self.width = len(starts) - 1, width
        self.layout = _layout_of([self.indices, self.data])

    def buffers(self) -> tuple[ndarray, ndarray, ndarray]:
        """Room for `read_entries` to put the longest row."""
        longest = int((self.starts[1:] - self.starts[:-1]).max(initial=0)) + 8
        return np.zeros(longest), np.zeros(longest), np.zeros(self.width, np.uint32)

    def scipy(self) -> Any:
        from scipy.sparse import csr_array

        own = slice(self.starts[0], self.starts[-1])
        parts = self.data[own], self.indices[own], self.starts - self.starts[0]
        return csr_array(parts, shape=(self.n_rows, self.width))

    def matrix(self) -> ndarray:
        return self.scipy().toarray().astype(np.float64)

    def find(self, test: Test) -> Cell | None:
        values = self.data[self.starts[0] : self.starts[-1]]
        if not (hits := np.flatnonzero(test(values.astype(np.float64)))).size:
            return None
        entry = self.starts[0] + hits[0]
        row = int(np.searchsorted(self.starts, entry, side="right")) - 1
        return row, int(self.indices[entry]), values[hits[0]].item()
