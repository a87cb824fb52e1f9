"""The user's own marks of a blank cell, such as -999 or 'unknown'."""

from collections.abc import Collection, Iterable
from typing import Any, Self

import numpy as np
from numpy import ndarray

from naivete.data.coding import Coded, tidied
from naivete.data.columns import Column, Rows
from naivete.data.skipped import SkippedCells
from naivete.data.table import Table
from naivete.data.values import as_number, is_number


class BlankMarks:
    """A mark matches text as it is spelled, but for outer spaces, and any number that equals it."""

    def __init__(self, marks: Iterable[str] = ()) -> None:
        self.texts = tuple(marks)
        numbers = map(as_number, self.texts)
        self.numbers = tuple(n for n in numbers if n is not None and n == n)

    def __bool__(self) -> bool:
        return bool(self.texts)

    def blanked(self, value: Any) -> Any:
        """The value, or None if it is a mark."""
        if isinstance(value, str):
            return None if value.strip() in self.texts else value
        return None if is_number(value) and value in self.numbers else value


class WithoutMarks(Table):
    """A table in which the marks are blanks, except in the columns that are `spared`."""

    def __init__(self, base: Table, marks: BlankMarks, spared: Collection[int | None]) -> None:
        self.base, self.marks, self.spared, self.names = base, marks, spared, base.names
        self._describe_as(base)

    def reporting_to(self, skipped: SkippedCells | None) -> Self:
        twin = super().reporting_to(skipped)
        twin.base = self.base.reporting_to(skipped)
        return twin

    def column(self, position: int) -> Column:
        column = self.base.column(position)
        return column if position in self.spared else _ColumnWithoutMarks(column, self.marks)

    def take(self, rows: ndarray) -> Table:
        return WithoutMarks(self.base.take(rows), self.marks, self.spared)

    def _narrow(self, start: int, stop: int) -> None:
        self.base = self.base.slice(start, stop)


class _ColumnWithoutMarks(Column):
    def __init__(self, written: Column, marks: BlankMarks) -> None:
        self.written, self.marks, self.holds = written, marks, written.holds

    def take(self, rows: Rows) -> Column:
        return _ColumnWithoutMarks(self.written.take(rows), self.marks)

    def coded(self) -> Coded:
        codes, values = self.written.coded()
        return tidied(codes, list(map(self.marks.blanked, values)))

    def cells(self) -> list[Any]:
        return self.coded().cells()

    def numbers(self) -> ndarray | None:
        numbers = self.written.numbers()
        if numbers is None:
            return None
        return np.where(np.isin(numbers, self.marks.numbers), np.nan, numbers)

    def datetimes(self) -> ndarray | None:
        return self.written.datetimes()
