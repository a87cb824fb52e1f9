"""Counts of rows by class, in each cell of a partition's tables."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy import ndarray

from naivete.data.categories import Categories
from naivete.data.labels import Labels
from naivete.data.table import Positions
from naivete.kernels.slots import BLANK_SLOT, FIRST_SLOT, UNSEEN_SLOT
from naivete.kernels.tables import count_cells
from naivete.partitions.base import Partition
from naivete.partitions.categories import NOWHERE, ByCategory
from naivete.partitions.groups import ByGroup
from naivete.statistics.base import (
    ArrayStatistics,
    NeverLearned,
    checked,
    exceeds,
    remainder,
    selected,
)


class Counts(ArrayStatistics):
    """The array is classes x cells, for a partition that is fixed in advance."""

    def __init__(self, array: ndarray, partition: Any) -> None:
        self.array, self.partition = array, partition

    @classmethod
    def empty(cls, n_classes: int, partition: Partition) -> Self:
        return cls(np.zeros((n_classes, partition.starts[-1])), partition)

    @classmethod
    def of(cls, partition: Partition, cells: ndarray, labels: Labels) -> Self:
        """`cells` is as `partition.cells` gives it."""
        counts = cls.empty(len(labels.classes), partition)
        counts.add_cells(cells, labels)
        return counts

    def add_cells(self, cells: ndarray, labels: Labels) -> None:
        count_cells(cells, self.partition.starts, labels.codes, labels.sample_weight, self.array)

    def _with(self, array: ndarray) -> Self:
        return type(self)(array, self.partition)

    def table(self, index: int) -> ndarray:
        """One table's counts, classes x cells."""
        return self.array[:, self.partition.span(index)]

    def class_count(self) -> ndarray:
        """Every row falls in some cell of each table, so any of them gives this."""
        return self.table(0).sum(axis=1)

    def check_removal(self, part: Self, class_count: ndarray) -> None:
        part._refuse_cells(exceeds(part.array, self.array))

    def _refuse_cells(self, wrong: ndarray) -> None:
        if (cells := np.flatnonzero(wrong.any(axis=0))).size:
            table = int(np.searchsorted(self.partition.starts, cells[0], "right")) - 1
            raise NeverLearned(self.partition.features.index(self.partition.members[table][-1]))


class CountedCells(NamedTuple):
    """An increment that goes straight into the total, with no table of its own."""

    cells: ndarray
    labels: Labels

    def add_to(self, total: Counts) -> Counts:
        total.add_cells(self.cells, self.labels)
        return total


class GroupCounts(Counts):
    """Counts in two-way tables. Their margins are kept up to date while single rows are added."""

    partition: ByGroup
    _margins: ndarray | None = None

    @property
    def margins(self) -> ndarray:
        """Classes x the places of `ByGroup.margin_places`."""
        if (margins := self._margins) is None:
            places = self.partition.margin_places
            margins = np.array([np.bincount(places.ravel(), np.tile(own, 3)) for own in self.array])
            self._margins = margins
        return margins

    def __getstate__(self) -> dict[str, Any]:
        return {"array": self.array, "partition": self.partition}

    def add_cells(self, cells: ndarray, labels: Labels) -> None:
        super().add_cells(cells, labels)
        if self._margins is not None:
            places = self.partition.margin_places[:, cells + self.partition.starts[:-1, None]]
            places = places.reshape(-1, len(labels.codes))
            starts = np.zeros(len(places), np.int64)
            count_cells(places, starts, labels.codes, labels.sample_weight, self._margins)

    def add_to(self, total: Self) -> Self:
        total._margins = None
        return super().add_to(total)

    def scale(self, factor: float) -> None:
        self._margins = None
        super().scale(factor)


class CategoryCounts(Counts):
    """Counts whose partition gains each category as it arrives, until it is forgotten."""

    partition: ByCategory

    def add_to(self, total: Self) -> Self:
        cells = total.partition.cells_of(self.partition)
        if cells.min() == NOWHERE:
            total = total._widened(total.partition.joined(self.partition))
            cells = total.partition.cells_of(self.partition)
        total.array[:, cells] += self.array
        return total

    def _widened(self, partition: ByCategory) -> Self:
        """Under a partition in which each table has grown at its end."""
        starts, wider = self.partition.starts, self.empty(len(self.array), partition)
        moves = np.repeat(partition.starts[:-1] - starts[:-1], np.diff(starts))
        wider.array[:, moves + np.arange(len(moves))] = self.array
        return wider

    def check_removal(self, part: Self, class_count: ndarray) -> None:
        mine = selected(self.array, self.partition.cells_of(part.partition), axis=1)
        part._refuse_cells(exceeds(part.array, mine))

    def subtract(self, part: Self) -> Self:
        cells = self.partition.cells_of(part.partition)
        self.array[:, cells] = remainder(self.array[:, cells], part.array)
        return self.without_empty_categories()

    def without_empty_categories(self) -> Self:
        return self._with_only(np.asarray(self.array.any(axis=0)))

    def without_faded(self, least: float) -> Self:
        return self._with_only(self.array.sum(axis=0) >= least)

    def _with_only(self, kept: ndarray) -> Self:
        """`kept` is by cell."""
        starts = self.partition.starts
        kept[starts[:-1] + UNSEEN_SLOT] = kept[starts[:-1] + BLANK_SLOT] = True
        if kept.all():
            return self
        categories = [
            Categories(value for value, slot in own.slots.items() if kept[start + slot])
            for own, start in zip(self.partition.categories, starts)
        ]
        partition = ByCategory(self.partition.features, categories)
        return type(self)(np.ascontiguousarray(self.array[:, kept]), partition)

    def select_columns(self, sources: ndarray, features: Positions) -> Self:
        no_counts, own = np.zeros((len(self.array), FIRST_SLOT)), self.partition.categories
        categories = [own[source] if source >= 0 else Categories() for source in sources]
        tables = [self.table(source) if source >= 0 else no_counts for source in sources]
        return type(self)(np.ascontiguousarray(np.hstack(tables)), ByCategory(features, categories))

    def to_data(self) -> Any:
        return {"counts": self.array, "categories": list(map(list, self.partition.categories))}

    def from_data(self, data: Any) -> Self:
        features, stored = self.partition.features, data["categories"]
        partition = ByCategory(features, list(map(Categories, stored)))
        if len(stored) != len(features):
            raise ValueError("the categories do not match the columns")
        if list(map(len, partition.categories)) != list(map(len, stored)):
            raise ValueError("a category is listed twice")
        shape = (len(self.array), int(partition.starts[-1]))
        return type(self)(checked(data["counts"], shape), partition)
