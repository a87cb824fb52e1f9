"""One table for each group of features, with a cell for each combination of their levels."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.categories import Categories
from naivete.data.table import Positions, Table, compact
from naivete.kernels.interactions import find_cells, slots_to_levels
from naivete.kernels.slots import BLANK_SLOT, FIRST_SLOT, MOST_EDGES
from naivete.partitions.base import Axis, Partition, starts_of
from naivete.partitions.bins import ByBin
from naivete.partitions.edges import check_edges

UNPLACED_CELL = 0  # Of each table, for rows in which some feature has no level.


class Levels(NamedTuple):
    """The few ways in which one feature divides the rows."""

    axis: ndarray | list[Any]  # Bin edges, or categories.
    has_blank: bool  # Whether a blank is a level. It is then level 0.

    @property
    def is_binned(self) -> bool:
        return isinstance(self.axis, ndarray)

    @property
    def size(self) -> int:
        return len(self.axis) + self.is_binned + self.has_blank

    def check(self, most_edges: int = MOST_EDGES) -> None:
        """For levels that were read from a file."""
        if isinstance(self.axis, ndarray):
            check_edges(self.axis, most_edges)
        elif len(set(self.axis)) != len(self.axis):
            raise ValueError("a category is listed twice")
        if not isinstance(self.has_blank, bool):
            raise ValueError("a flag is not true or false")


class ByGroup(Partition):
    """Each group lists places in `features`. Its cells follow UNPLACED_CELL, in C order."""

    def __init__(
        self, features: Positions, levels: Sequence[Levels], groups: Sequence[tuple[int, ...]]
    ) -> None:
        self.features, self.levels, self.groups = features, levels, groups
        self.shapes = self._shapes()
        self.starts = starts_of([1 + math.prod(shape) for shape in self.shapes])
        self._places = np.array([j for group in groups for j in group], np.int64)
        self._sizes = np.array([size for shape in self.shapes for size in shape], np.int64)
        self._group_starts = starts_of(list(map(len, groups)))
        self._first_slots = np.array(
            [BLANK_SLOT if own.has_blank else FIRST_SLOT for own in levels]
        )
        self._axes: list[Any] = [
            own.axis if own.is_binned else Categories(own.axis) for own in levels
        ]
        self._binned = [j for j, own in enumerate(levels) if own.is_binned]
        self._named = [j for j, own in enumerate(levels) if not own.is_binned]
        self._bins = ByBin(
            compact([features[j] for j in self._binned]), [self._axes[j] for j in self._binned]
        )

    def _shapes(self) -> list[list[int]]:
        return [[self.levels[j].size for j in group] for group in self.groups]

    @property
    def members(self) -> Sequence[tuple[int, ...]]:
        return [tuple(self.features[j] for j in group) for group in self.groups]

    @cached_property
    def margin_places(self) -> ndarray:
        """3 x cells: the places of each one's row total, column total and grand total.

        A table's columns are its last feature's levels. Unplaced cells share place 0.
        """
        places, first = np.zeros((3, self.starts[-1]), np.int32), 1
        for index, shape in enumerate(self.shapes):
            rows, columns = np.divmod(np.arange(math.prod(shape)), shape[-1])
            n_rows, placed = rows[-1] + 1, places[:, self.span(index)][:, 1:]
            placed[0], placed[1] = first + rows, first + n_rows + columns
            placed[2] = first + n_rows + shape[-1]
            first += n_rows + shape[-1] + 1
        return places

    def cells(self, table: Table) -> ndarray:
        return self.cells_at(self.levels_in(table))

    def levels_in(self, table: Table) -> ndarray:
        """Features x rows, from 0 up; NO_LEVEL for a value that has none."""
        if self._named:
            slots = np.empty((len(self.features), table.n_rows), np.int32)
            features = tuple(self.features[j] for j in self._named)
            slots[self._named] = table.slots(features, [self._axes[j].slot_of for j in self._named])
            if self._binned:
                slots[self._binned] = self._bins.cells(table)
        else:
            slots = self._bins.cells(table)
        slots_to_levels(slots, self._first_slots)
        return slots

    def cells_at(self, levels: ndarray) -> ndarray:
        """As `cells`, for rows whose levels are known."""
        cells = np.zeros((len(self.groups), levels.shape[1]), np.int32)
        find_cells(levels, self._places, self._sizes, self._group_starts, cells)
        return cells

    # A *widened* level is one higher, so that 0 can stand for a value that has no level. Such a row
    # gets no evidence, but its columns still differ in how they came to that.

    def widened_cells(self, table: Table) -> ndarray:
        """As `cells`, in C order over each group's widened levels, from 0."""
        levels = np.maximum(self.levels_in(table) + 1, 0)
        cells = np.zeros((len(self.groups), table.n_rows), np.int32)
        find_cells(levels, self._places, self._sizes + 1, self._group_starts, cells)
        cells -= 1
        return cells

    def widened_levels_of(self, feature: int, table: Table) -> ndarray:
        alone = ByGroup((feature,), [self.levels[self.features.index(feature)]], [(0,)])
        return alone.widened_cells(table)[0]

    def within(self, index: int, place: int, widened_levels: ndarray) -> ndarray:
        """Where those levels lie on one axis of one table."""
        return widened_levels

    def widened(self, index: int, by_cell: ndarray) -> ndarray:
        """Turn one table's classes x cells into an axis for each feature, and then the classes."""
        shape = self.shapes[index]
        widened = np.zeros((*(size + 1 for size in shape), len(by_cell)))
        widened[(slice(1, None),) * len(shape)] = by_cell[:, 1:].T.reshape(*shape, -1)
        return widened

    def levels_of_slots(self, index: int) -> list[ndarray]:
        """For each of one table's features, the widened level of each slot."""
        first_slots, sizes = self._first_slots[list(self.groups[index])], self.shapes[index]
        return [np.r_[[0] * first, 1 : size + 1] for first, size in zip(first_slots, sizes)]

    def may_be_unplaced(self, index: int) -> list[int]:
        """The axes of one table on which a row is likeliest to have no level.

        Those are the longest lists of categories, since rare ones are left out. Without any, it
        must be for a blank that tuning never saw.
        """
        levels = [self.levels[j] for j in self.groups[index]]
        lengths = [0 if own.is_binned else len(own.axis) for own in levels]
        return [axis for axis, length in enumerate(lengths) if length == max(lengths)]

    def axes(self, index: int) -> tuple[Axis, ...]:
        return tuple(self._axes[j] for j in self.groups[index])

    def only(self, index: int) -> Partition:
        levels = [self.levels[j] for j in self.groups[index]]
        features = tuple(self.features[j] for j in self.groups[index])
        return ByGroup(features, levels, [tuple(range(len(levels)))])

    def by_slot(self, index: int, by_cell: ndarray) -> ndarray:
        by_level = by_cell[:, 1:].T.reshape(*self.shapes[index], -1)
        slots_without_level = [(self._first_slots[j], 0) for j in self.groups[index]]
        return np.pad(by_level, [*slots_without_level, (0, 0)])
