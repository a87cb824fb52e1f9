"""One table for each group of features, with a cell for each combination of their levels."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.categories import Categories
from naivete.data.table import Positions, Table, compact
from naivete.kernels.interactions import find_cells, slots_to_levels
from naivete.kernels.slots import BLANK_SLOT, FIRST_SLOT
from naivete.partitions.base import Axis, Partition, starts_of
from naivete.partitions.bins import ByBin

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


class ByGroup(Partition):
    """Each group lists places in `features`. Its cells follow UNPLACED_CELL, in C order."""

    def __init__(
        self, features: Positions, levels: Sequence[Levels], groups: Sequence[tuple[int, ...]]
    ) -> None:
        self.features, self.levels, self.groups = features, levels, groups
        self.shapes = [[levels[j].size for j in group] for group in groups]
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

    @property
    def members(self) -> Sequence[tuple[int, ...]]:
        return [tuple(self.features[j] for j in group) for group in self.groups]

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
