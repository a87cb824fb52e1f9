"""A batch of rows, from any library. Families read it by column position, a slice at a time."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, NoReturn, Self

import numpy as np
from numpy import ndarray

from naivete.data.coding import Coded
from naivete.data.columns import ArrayColumn, Column, ListColumn
from naivete.data.numbers import MALFORMED, Dense, Sparse, held_and_checked, readable
from naivete.data.skipped import BLANK, FEWEST_WATCHED_ROWS, OUT_OF_RANGE, UNREADABLE, SkippedCells
from naivete.data.values import as_number, filled, plain
from naivete.errors import InputError, shown
from naivete.kernels.strays import find_suspects
from naivete.kernels.tiles import DTYPE_CODES
from naivete.kernels.tolerances import LARGEST

NEGATIVE = "but such a column cannot be negative. Correct it, or use another kind"
_PLAIN_NUMBERS = {float, int, np.float64, type(None)}

Name = Hashable
Positions = range | tuple[int, ...]
Locator = Callable[[Any], int]  # From a cell's plain value to its slot in a count table.


class Table(ABC):
    names: Sequence[Name]
    n_rows: int
    named = True  # Whether the user named the columns. If not, they match by position.
    from_dicts = False  # Dict rows may leave columns out, and may bring new ones.
    first_row = 0  # Where this slice starts in the whole source, for messages.
    # Sets a partition's rows apart, where its place in the source is not known.
    partition_offset = 0
    skipped: SkippedCells | None = None  # Without it, an unreadable cell is an error.
    marks_applied = False  # Whether a file's reader has made the user's marks blanks already.
    asked: frozenset[int] | None = None  # A question's columns, if it does not name them all.
    _codes: dict[int, Coded] | None = None

    @abstractmethod
    def column(self, position: int) -> Column: ...

    @abstractmethod
    def take(self, rows: ndarray) -> "Table": ...

    @abstractmethod
    def _narrow(self, start: int, stop: int) -> None:
        """Cut this fresh copy down to a run of rows."""

    def _describe_as(self, base: "Table") -> None:
        """For a table that shows another's rows."""
        self.n_rows, self.first_row = base.n_rows, base.first_row
        self.named, self.from_dicts = base.named, base.from_dicts
        self.partition_offset, self.skipped = base.partition_offset, base.skipped
        self.marks_applied = base.marks_applied

    @property
    def cells_per_row(self) -> int:
        return len(self.names)

    def slice(self, start: int, stop: int) -> Self:
        if start == 0 and stop >= self.n_rows:
            return self
        part, stop = copy.copy(self), min(stop, self.n_rows)
        part.n_rows, part.first_row = stop - start, self.first_row + start
        part._narrow(start, stop)
        part._codes = None
        return part

    def quietly(self) -> Self:
        """A copy that reports no skipped cells, so that a second reading counts none twice."""
        return self if self.skipped is None else self.reporting_to(SkippedCells())

    def reporting_to(self, skipped: SkippedCells | None) -> Self:
        twin = copy.copy(self)
        twin.skipped = skipped
        return twin

    def numbers(self, positions: Positions, flags: bool = False) -> Dense | Sparse:
        """Those columns, with NaN for blanks. `flags` reads yes and no as 1 and 0."""
        return Dense.of_columns([self.numbers_in(position, flags) for position in positions])

    def dense(self, positions: Positions) -> Dense:
        numbers = self.numbers(positions)
        return numbers if isinstance(numbers, Dense) else Dense.of_matrix(numbers.matrix())

    def matrix_of(self, positions: Positions) -> ndarray:
        """Those columns as float64, rows x columns in C order."""
        return np.ascontiguousarray(self.dense(positions).matrix())

    def numbers_in(self, position: int, flags: bool = False) -> ndarray:
        column = self.column(position)
        if (numbers := column.numbers()) is not None:
            return numbers
        return self.read_cells(position, partial(as_number, flags=flags), "a number", np.float64)

    def coded(self, position: int) -> Coded:
        """A column's codes. They are cached, since its own term and its pairs all need them."""
        if self._codes is None:
            self._codes = {}
        if position not in self._codes:
            self._codes[position] = self.column(position).coded()
        return self._codes[position]

    def texts(self, position: int) -> list[str]:
        """A column's cells as strings, with the empty string for a blank."""
        cells = self.column(position).cells()
        if set(map(type, cells)) <= {str}:
            return cells
        return [_as_text(plain(cell)) for cell in cells]

    def read_cells(
        self, position: int, read: Callable[[Any], Any], what: str, dtype: Any
    ) -> ndarray:
        """Read each distinct value once; `read` gives None for one that it cannot.

        A blank becomes the dtype's own: NaN or NaT.
        """
        coded = self.column(position).coded()
        meanings = [None if filled(value) is None else read(value) for value in coded.values]
        failed = [filled(v) is not None and m is None for v, m in zip(coded.values, meanings)]
        if any(failed) and (rows := np.flatnonzero(coded.translated(failed, False, bool))).size:
            if self.skipped is None:
                self.refuse(
                    position,
                    rows[0],
                    coded.values[coded.codes[rows[0]]],
                    f"which is not {what}. Correct or blank the cell, or declare the column "
                    "categorical",
                )
            self.note(position, UNREADABLE, len(rows))
        return coded.translated(meanings, None, dtype)

    def slots(self, positions: Positions, locators: Sequence[Locator]) -> ndarray:
        """Each cell's slot, columns x rows."""
        slots = np.empty((len(positions), self.n_rows), np.int32)
        for row, position, locate in zip(slots, positions, locators):
            coded = self.coded(position)
            row[:] = coded.translated(
                [locate(filled(v)) for v in coded.values], locate(None), np.int32
            )
        return slots

    @property
    def is_watched(self) -> bool:
        """Whether columns that are mostly blank or out of range should be noted."""
        return self.skipped is not None and self.n_rows >= FEWEST_WATCHED_ROWS

    def note(self, position: int, trouble: str, count: Any) -> None:
        if self.skipped is not None and count:
            self.skipped.found.append((self.names[position], trouble, int(count)))

    def note_strays(
        self, positions: Positions, numbers: Dense, low: ndarray, high: ndarray
    ) -> None:
        """Note the cells that are blank, or outside the range from `low` to `high`.

        Only columns that look wrong at a glance are counted, so this costs next to nothing.
        """
        suspects = np.empty(len(positions), np.int64)
        n_suspects = find_suspects(numbers.layout, self.n_rows, low, high, suspects)
        for j in suspects[:n_suspects].tolist():
            values = numbers.column(j)
            is_blank = values != values
            is_out_of_range = (values < low[j]) | (values > high[j])
            self.note(positions[j], BLANK, np.count_nonzero(is_blank))
            self.note(positions[j], OUT_OF_RANGE, np.count_nonzero(is_out_of_range))

    def refuse(self, position: int, row: int, value: Any, why: str) -> NoReturn:
        where = f" in row {self.first_row + row + 1}" if self.n_rows > 1 or self.first_row else ""
        raise InputError(f"Column {shown(self.names[position])} has {shown(value)}{where}, {why}.")

    def refuse_numbers(
        self, positions: Positions, lowest: float = -np.inf, most: float = LARGEST
    ) -> NoReturn:
        """Name the cell that made a kernel give up."""
        numbers = self.numbers(positions, flags=True)
        for test, why in (
            (np.isinf, "an infinite value. Blank the cell, or give it a finite number"),
            (lambda x: abs(x) > most, f"which is too large (over {most:g}). Rescale the column"),
            (lambda x: x < lowest, NEGATIVE),
        ):
            if cell := numbers.find(test):
                row, index, value = cell
                self.refuse(positions[index], row, value, why)
        if isinstance(numbers, Sparse):
            raise InputError(MALFORMED)
        raise InputError("The weighted sums overflow. Scale the weights or the values down.")


class MatrixTable(Table):
    def __init__(self, matrix: ndarray, names: Sequence[Name] | None = None) -> None:
        self.matrix, self.n_rows = matrix, len(matrix)
        self.names, self.named = (range(matrix.shape[1]), False) if names is None else (names, True)

    def column(self, position: int) -> Column:
        return ArrayColumn(self.matrix[:, position])

    def take(self, rows: ndarray) -> Table:
        return MatrixTable(self.matrix[rows], self.names if self.named else None)

    def _narrow(self, start: int, stop: int) -> None:
        self.matrix = self.matrix[start:stop]

    def numbers(self, positions: Positions, flags: bool = False) -> Dense | Sparse:
        if type(positions) is not range:
            return super().numbers(positions)
        matrix = self.matrix
        if positions != range(matrix.shape[1]):
            if positions.stop > matrix.shape[1]:  # Kernels check no bounds.
                raise InputError(
                    f"X has {matrix.shape[1]} columns, but the model has {positions.stop}."
                )
            matrix = matrix[:, positions.start : positions.stop]
        return Dense.of_matrix(readable(matrix))


class SparseTable(Table):
    named = False

    def __init__(self, matrix: Any) -> None:
        matrix = held_and_checked(matrix)
        if matrix.format == "csc" and not matrix.has_sorted_indices:
            matrix = matrix.sorted_indices()
        self.matrix = matrix if matrix.dtype in DTYPE_CODES else matrix.astype(np.float64)
        self.top, self.n_rows, self.names = 0, matrix.shape[0], range(matrix.shape[1])

    @property
    def cells_per_row(self) -> int:
        return len(self.matrix.data) // max(1, self.matrix.shape[0]) + 1

    def _some(self, positions: Sequence[int]) -> Any:
        whole = self.n_rows == self.matrix.shape[0]
        rows = self.matrix if whole else self.matrix[self.top : self.top + self.n_rows]
        return rows[:, positions]

    def column(self, position: int) -> Column:
        return ArrayColumn(self._some([position]).toarray()[:, 0])

    def take(self, rows: ndarray) -> Table:
        return SparseTable(self.matrix[rows + self.top])

    def _narrow(self, start: int, stop: int) -> None:
        self.top += start

    def numbers(self, positions: Positions, flags: bool = False) -> Dense | Sparse:
        if positions == self.names:
            return Sparse(self.matrix, self.top, self.n_rows)
        return Sparse(self._some(list(positions)).tocsr(), 0, self.n_rows)


class ColumnTable(Table):
    def __init__(self, columns: Sequence[Column], n_rows: int, names: Sequence[Name] | None):
        self.columns, self.n_rows, self.whole_rows, self.top = columns, n_rows, n_rows, 0
        self.names, self.named = (range(len(columns)), False) if names is None else (names, True)
        self._in_place: dict[Positions, Dense | None] = {}  # Shared by all slices.

    def column(self, position: int) -> Column:
        column = self.columns[position]
        if self.n_rows == self.whole_rows:
            return column
        return column.take(slice(self.top, self.top + self.n_rows))

    def take(self, rows: ndarray) -> Table:
        columns = [column.take(rows + self.top) for column in self.columns]
        taken = ColumnTable(columns, len(rows), self.names if self.named else None)
        taken.from_dicts, taken.marks_applied = self.from_dicts, self.marks_applied
        return taken

    def _narrow(self, start: int, stop: int) -> None:
        self.top += start

    def numbers(self, positions: Positions, flags: bool = False) -> Dense | Sparse:
        if positions not in self._in_place:
            arrays = [a for p in positions if (a := self.columns[p].array) is not None]
            whole = len(arrays) == len(positions)
            self._in_place[positions] = Dense.of_columns(arrays) if whole else None
        if (in_place := self._in_place[positions]) is None:
            return super().numbers(positions, flags)
        return in_place.slice(self.top, self.top + self.n_rows)


class RowTable(Table):
    """One row of Python values, read without building columns."""

    n_rows = 1

    def __init__(self, cells: list[Any], names: Sequence[Name]) -> None:
        self.cells, self.names = cells, names

    def column(self, position: int) -> Column:
        return ListColumn([self.cells[position]])

    def take(self, rows: ndarray) -> Table:
        columns = [self.column(position).take(rows) for position in range(len(self.names))]
        return ColumnTable(columns, len(rows), self.names)

    def _narrow(self, start: int, stop: int) -> None:
        """One row has no parts."""

    def numbers(self, positions: Positions, flags: bool = False) -> Dense | Sparse:
        matrix = self._matrix(positions, flags)
        return super().numbers(positions, flags) if matrix is None else Dense.of_matrix(matrix)

    def matrix_of(self, positions: Positions) -> ndarray:
        matrix = self._matrix(positions, False)
        return super().matrix_of(positions) if matrix is None else matrix

    def _matrix(self, positions: Positions, flags: bool) -> ndarray | None:
        """None if some cell needs the general way, with its messages."""
        cells = self.cells
        if type(positions) is range:
            cells = cells[positions.start : positions.stop]
        else:
            cells = [cells[position] for position in positions]
        if not _PLAIN_NUMBERS.issuperset(map(type, cells)):
            cells = [as_number(plain(cell), flags) for cell in cells]
            if None in cells:
                return None
        try:
            return np.array([cells], np.float64)
        except OverflowError:
            return None

    def slots(self, positions: Positions, locators: Sequence[Locator]) -> ndarray:
        try:
            found = [locate(filled(plain(self.cells[p]))) for p, locate in zip(positions, locators)]
        except TypeError:
            return super().slots(positions, locators)
        return np.array(found, np.int32).reshape(-1, 1)


def _as_text(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value)


def compact(positions: Sequence[int]) -> Positions:
    """A range where the positions are consecutive: tables have a faster way with those."""
    if isinstance(positions, range):
        return positions
    if not len(positions):
        return range(0)
    run = range(positions[0], positions[0] + len(positions))
    return run if list(run) == list(positions) else tuple(positions)
