"""A table rearranged to suit a schema: its columns in the schema's order, then derived ones."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy import ndarray

from naivete.data.columns import ArrayColumn, Column
from naivete.data.numbers import Dense, Sparse
from naivete.data.skipped import SkippedCells
from naivete.data.table import Name, Positions, Table, compact
from naivete.data.values import as_datetime

# Where a view's column comes from: a position, or None for a blank column; and a transform.
_Source = tuple[int | None, str | None]


class Feature(NamedTuple):
    column: int
    transform: str | None  # "log", or one of the parts of a date.


class _DatePart(NamedTuple):
    unit: str  # NumPy's, which counts from 1970-01-01.
    shift: int
    period: int
    first: int


_DATE_PARTS = {
    "weekday": _DatePart("D", shift=3, period=7, first=1),  # 1970-01-01 was a Thursday.
    "month": _DatePart("M", shift=0, period=12, first=1),
    "hour": _DatePart("h", shift=0, period=24, first=0),
}


class View(Table):
    def __init__(self, base: Table, sources: Sequence[_Source], names: Sequence[Name]) -> None:
        self.base, self.sources, self.names = base, sources, names
        self._describe_as(base)
        self._datetimes: dict[int, ndarray] = {}

    @property
    def cells_per_row(self) -> int:
        return self.base.cells_per_row

    def reporting_to(self, skipped: SkippedCells | None) -> Self:
        twin = super().reporting_to(skipped)
        twin.base = self.base.reporting_to(skipped)
        return twin

    def take(self, rows: ndarray) -> Table:
        return View(self.base.take(rows), self.sources, self.names)

    def _narrow(self, start: int, stop: int) -> None:
        self.base, self._datetimes = self.base.slice(start, stop), {}

    def column(self, position: int) -> Column:
        source, transform = self.sources[position]
        if source is None:
            return ArrayColumn(np.full(self.n_rows, np.nan))
        if transform is None:
            return self.base.column(source)
        return ArrayColumn(
            self._log(source) if transform == "log" else self._part(source, transform)
        )

    def numbers(self, positions: Positions, flags: bool = False) -> Dense | Sparse:
        sources = (self.sources[position] for position in positions)
        direct = [source for source, transform in sources if source is not None and not transform]
        if len(direct) == len(positions):
            return self.base.numbers(compact(direct), flags)
        return super().numbers(positions, flags)

    def _log(self, source: int) -> ndarray:
        values = self.base.numbers_in(source).astype(np.float64)
        if (rows := np.flatnonzero(values <= 0)).size:
            why = "but a lognormal column must be above 0. Blank the cell, or use another kind"
            self.base.refuse(source, rows[0], values[rows[0]], why)
        return np.log(values)

    def _part(self, source: int, part: str) -> ndarray:
        """Weekday from Monday as 1, month from January as 1, or hour from 0."""
        if source not in self._datetimes:
            datetimes = self.base.column(source).datetimes()
            if datetimes is None:
                datetimes = self.base.read_cells(source, as_datetime, "a date", "datetime64[us]")
            self._datetimes[source] = datetimes
        datetimes = self._datetimes[source]
        unit, shift, period, first = _DATE_PARTS[part]
        values = (datetimes.astype(f"datetime64[{unit}]").view(np.int64) + shift) % period + first
        blank = np.isnat(datetimes)
        return np.where(blank, np.nan, values) if blank.any() else values


def without(table: Table, dropped: Sequence[int]) -> Table:
    kept = [position for position in range(len(table.names)) if position not in dropped]
    names = tuple(table.names[p] for p in kept) if table.named else range(len(kept))
    return View(table, [(position, None) for position in kept], names)
