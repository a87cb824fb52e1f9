"""Columns of categories, each of which has a cell from its first row until it fades."""

import copy
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy import ndarray

from naivete.data.categories import Categories, match_spelling
from naivete.data.labels import Labels
from naivete.data.schema import Schema
from naivete.data.table import Positions, Table
from naivete.data.values import folded
from naivete.families.categorical import CategoryLift, check_table_size
from naivete.kernels import online as kernels
from naivete.model.fading import FADED
from naivete.model.online.clock import Clock
from naivete.model.online.learned import with_learned_evidence
from naivete.model.online.part import Estimate, Part, Weighted, divide_by_units
from naivete.partitions.categories import ByCategory
from naivete.statistics.base import NeverLearned, checked, exceeds, remainder, selected
from naivete.statistics.counts import CategoryCounts

_UNSEEN = 0  # The place of a cell that stays empty.
_FADED_SHARE = 1 / 8  # Once this share of the cells has faded, the table is built afresh.


class _Places(dict[Any, int]):
    """Where one column's values have their cells. None, the blank, comes first."""

    def __init__(self) -> None:
        self.by_spelling: dict[Hashable, Any] = {}  # As `by_folded`, with None where it is shared.

    def add(self, value: Any, place: int) -> int:
        if value is not None:
            spelling = folded(value)
            self.by_spelling[spelling] = None if spelling in self.by_spelling else value
        self[value] = place
        return place

    def __missing__(self, value: Any) -> int:
        return _UNSEEN

    def find(self, value: Any) -> int:
        """Return a value's place, matching other spellings by the rule of `data.categories`."""
        if place := self.get(value):
            return place
        match = match_spelling(value, self.by_spelling)
        return _UNSEEN if match is None else self[match]


class CategoryTables(Part):
    """All columns share one array of cells, which has room to grow at its end."""

    def __init__(self, schema: Schema, features: Positions, clock: Clock) -> None:
        super().__init__(schema, features, clock)
        blank = np.zeros((1, *clock.class_totals.shape))
        self._fill([([None], blank)] * len(features))

    def _fill(self, tables: Sequence[tuple[Sequence[Any], ndarray]]) -> None:
        """Replace the contents with `tables`, which holds each column's values and their cells."""
        self.places, self.n_cells = [_Places() for _ in tables], _UNSEEN + 1
        by_column = [cells for _, cells in tables]
        unseen_cell = 0 * by_column[0][:1]
        self.cells = np.concatenate([unseen_cell, *by_column])
        for places, (values, _) in zip(self.places, tables):
            for value in values:
                self.n_cells = places.add(value, self.n_cells) + 1
        self._as_spelled = [places.__getitem__ for places in self.places]

    def table(self, j: int) -> tuple[list[Any], ndarray]:
        """One column's values, of which None is the first, and their cells."""
        return list(self.places[j]), self.cells[list(self.places[j].values())]

    def _tables(self) -> list[tuple[list[Any], ndarray]]:
        return list(map(self.table, range(len(self.features))))

    def estimates(self) -> Sequence[Estimate]:
        return [own for f in self.features for own in self._by_half_life(f, "category", 1.0)]

    def read(self, table: Table) -> ndarray | None:
        """Each value's place, or None if some value has no cell under its own spelling."""
        places = table.slots(self.features, self._as_spelled)
        return places if np.count_nonzero(places) == places.size else None

    def check(self, table: Table) -> None:
        """Refuse rows that could make a table too large."""
        has_unseen = (table.slots(self.features, self._as_spelled) == _UNSEEN).any(axis=1)
        n_values = [len(table.coded(feature).values) for feature in self.features]
        # If any of a column's values is new, allow for all of them being new.
        sizes = has_unseen * n_values + list(map(len, self.places))
        check_table_size(table, self.features, sizes * self.clock.class_totals.size)

    def estimate(self, table: Table, read: ndarray | None, first: int, estimates: ndarray) -> None:
        if read is None:
            read = table.slots(self.features, [places.find for places in self.places])
        kernels.estimate_categories(read, self.cells, self.clock.scales, first, estimates)

    def count(self, table: Table, read: ndarray | None, labels: Labels, amounts: ndarray) -> None:
        """Count each value as it is spelled, giving it a new cell if it has none."""
        if read is None:
            read = table.slots(self.features, [partial(self._cell_for, own) for own in self.places])
        kernels.count_categories(read, labels.codes, amounts, self.cells)

    def _cell_for(self, places: _Places, value: Any) -> int:
        if value in places:
            return places[value]
        if self.n_cells == len(self.cells):
            self.cells = np.concatenate([self.cells, np.zeros_like(self.cells)])
        self.n_cells += 1
        return places.add(value, self.n_cells - 1)

    def reset_units(self) -> None:
        divide_by_units(self.cells, self.clock.units)
        least = FADED * self.clock.mean_weight
        n_faded = np.count_nonzero(self.cells[: self.n_cells, 0].sum(axis=1) < least)
        n_permanent = len(self.features) + 1  # Each column's blank cell, and the unseen one.
        if n_faded - n_permanent > _FADED_SHARE * self.n_cells:
            self._keep(least)

    def _keep(self, least: float) -> None:
        """Keep only the blanks, and the categories whose count is more than `least`."""
        tables = []
        for values, cells in self._tables():
            kept = np.flatnonzero(np.r_[True, cells[1:, 0].sum(axis=1) > least])
            tables.append(([values[at] for at in kept.tolist()], cells[kept]))
        self._fill(tables)

    def select_classes(self, classes: tuple[Any, ...], sources: ndarray) -> None:
        self.cells = selected(self.cells, sources, axis=-1)

    def take_over(self, earlier: Self) -> None:
        all_blank = [None], self.clock.class_totals[None]
        places = self._places_in(earlier)
        self._fill([all_blank if j is None else earlier.table(j) for j in places])

    def add(self, other: Self) -> None:
        for mine, (values, cells) in zip(self.places, other._tables()):
            places = [self._cell_for(mine, value) for value in values]
            self.cells[places] += cells

    def subtract(self, other: Self) -> None:
        for j, (mine, (values, cells)) in enumerate(zip(self.places, other._tables())):
            places = [mine[value] for value in values]
            if exceeds(cells, self.cells[places]).any():
                raise NeverLearned(j)
            self.cells[places] = remainder(self.cells[places], cells)
        self._keep(0.0)

    def blank_counts(self) -> ndarray:
        return self.cells[[places[None] for places in self.places], 0].sum(axis=1)

    def weighted(self, weights: ndarray) -> Sequence[Weighted]:
        clock, categories, counts, evidence = self.clock, [], [], []
        for own, own_weights in zip(self.places, weights.reshape(len(self.features), -1)):
            # A frame may list categories that none of its rows has.
            sizes = self.cells[list(own.values()), 0].sum(axis=1).tolist()
            values = [value for value, size in zip(own, sizes) if size and value is not None]
            places = np.array([[_UNSEEN, own[None], *map(own.__getitem__, values)]], np.int32)
            estimates = np.empty((places.size, *clock.scales.shape))
            kernels.estimate_categories(places, self.cells, clock.scales, 0, estimates)
            categories.append(Categories(values))
            counts.append(self.cells[places[0], 0] / clock.units[0])
            evidence.append(own_weights @ estimates)
        partition = ByCategory(self.features, categories)
        statistics = CategoryCounts(np.concatenate(counts).T.copy(), partition)
        family = CategoryLift(self.features, clock.m)
        return [with_learned_evidence(family, statistics, np.concatenate(evidence).T)]

    def to_data(self) -> Any:
        return self._tables()

    def restore(self, data: Any) -> None:
        for (values, cells), _ in zip(data, self.features, strict=True):
            checked(cells, (len(set(values)), *self.clock.class_totals.shape))
            if len(values) != len(cells) or values[0] is not None:
                raise ValueError("the categories do not match their counts")
        self._fill(data)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Fill a new part, since a copied `_as_spelled` would stay bound to this one's places."""
        twin = type(self)(self.schema, self.features, copy.deepcopy(self.clock, memo))
        twin._fill(self._tables())
        return twin
