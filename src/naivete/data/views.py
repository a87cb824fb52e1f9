"""A table rearranged to suit a plan: its columns in the plan's order, then derived ones."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy import ndarray

from naivete.data.columns import ArrayColumn, Column
from naivete.data.numbers import Dense, Sparse
from naivete.data.table import Doubts, Name, Positions, Table, compact
from naivete.data.values import as_moment

Source = tuple[int | None, str | None]  # A position, or None for a blank column; a transform.

# The columns that a kind is counted through, where it is not counted as it stands.
TRANSFORMS = {"lognormal": ("log",), "date": ("weekday", "month", "hour")}


class View(Table):
    def __init__(self, base: Table, sources: Sequence[Source], names: Sequence[Name]) -> None:
        self.base, self.sources, self.names = base, sources, names
        self.n_rows, self.first_row, self.doubts = base.n_rows, base.first_row, base.doubts
        self.named, self.from_dicts = base.named, base.from_dicts
        self.ticket_base = base.ticket_base
        self._moments: dict[int, ndarray] = {}

    @property
    def cells_per_row(self) -> int:
        return self.base.cells_per_row

    def doubting(self, doubts: Doubts | None) -> Self:
        twin = super().doubting(doubts)
        twin.base = self.base.doubting(doubts)
        return twin

    def take(self, rows: ndarray) -> Table:
        return View(self.base.take(rows), self.sources, self.names)

    def _narrow(self, start: int, stop: int) -> None:
        self.base, self._moments = self.base.slice(start, stop), {}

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
        if source not in self._moments:
            moments = self.base.column(source).moments()
            if moments is None:
                moments = self.base.read_cells(source, as_moment, "a date")(None, "datetime64[us]")
            self._moments[source] = moments
        moments = self._moments[source]
        # Counts start at 1970-01-01, which was a Thursday.
        unit, shift, period, first = {
            "weekday": ("D", 3, 7, 1),
            "month": ("M", 0, 12, 1),
            "hour": ("h", 0, 24, 0),
        }[part]
        values = (moments.astype(f"datetime64[{unit}]").view(np.int64) + shift) % period + first
        blank = np.isnat(moments)
        return np.where(blank, np.nan, values) if blank.any() else values


def without(table: Table, dropped: Sequence[int]) -> Table:
    kept = [position for position in range(len(table.names)) if position not in dropped]
    names = tuple(table.names[p] for p in kept) if table.named else range(len(kept))
    return View(table, [(position, None) for position in kept], names)
