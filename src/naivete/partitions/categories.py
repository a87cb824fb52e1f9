"""One table for each feature, with a cell for each category."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy import ndarray

from naivete.data.categories import Categories
from naivete.data.skipped import BLANK, UNSEEN
from naivete.data.table import Positions, Table
from naivete.kernels.lanes import WIDE
from naivete.kernels.slots import BLANK_SLOT, FIRST_SLOT, UNSEEN_SLOT, place_codes
from naivete.kernels.tolerances import LARGEST
from naivete.partitions.base import Axis, Partition, starts_of

NOWHERE = -1  # In place of a cell, for a category that a partition does not have.


class ByCategory(Partition):
    def __init__(self, features: Positions, categories: Sequence[Any]) -> None:
        self.features, self.categories = features, categories
        self.starts = starts_of([FIRST_SLOT + len(own) for own in categories])

    def cells(self, table: Table) -> ndarray:
        slots = table.slots(self.features, [own.slot_of for own in self.categories])
        if table.skipped is not None and table.n_rows and slots.min() == UNSEEN_SLOT:
            for feature, unseen in zip(self.features, (slots == UNSEEN_SLOT).sum(axis=1).tolist()):
                table.note(feature, UNSEEN, unseen)
        if table.is_watched:  # Only those that look mostly blank in a few rows are counted.
            is_blank = slots[:, :: 1 + table.n_rows // WIDE] == BLANK_SLOT
            suspects = np.flatnonzero(2 * is_blank.sum(axis=1) > is_blank.shape[1]).tolist()
            # A date's parts share its name, and its blanks.
            for j in {table.names[self.features[j]]: j for j in suspects}.values():
                table.note(self.features[j], BLANK, np.count_nonzero(slots[j] == BLANK_SLOT))
        return slots

    def axes(self, index: int) -> tuple[Axis, ...]:
        return (self.categories[index],)

    def only(self, index: int) -> Self:
        return type(self)(self.features[index : index + 1], [self.categories[index]])

    def cells_of(self, other: "ByCategory") -> ndarray:
        """Where each of the other's cells lies here, or NOWHERE."""
        cells = []
        for start, mine, theirs in zip(self.starts.tolist(), self.categories, other.categories):
            cells += [start + UNSEEN_SLOT, start + BLANK_SLOT]
            cells += [start + mine.slots[v] if v in mine.slots else NOWHERE for v in theirs.slots]
        return np.array(cells)

    def joined(self, other: "ByCategory") -> Self:
        """With the other's new categories after its own, which keep their slots."""
        categories = [
            mine
            if theirs.slots.keys() <= mine.slots.keys()
            else Categories(mine.slots | theirs.slots)
            for mine, theirs in zip(self.categories, other.categories)
        ]
        return type(self)(self.features, categories)


def discover_categories(table: Table, features: Positions) -> tuple[ByCategory, ndarray]:
    """The partition by the values that a table holds, as they are spelled, and its rows' cells."""
    found: list[dict[Any, int]] = [{None: BLANK_SLOT} for _ in features]
    locators = [
        lambda value, slots=slots: slots.setdefault(value, BLANK_SLOT + len(slots))
        for slots in found
    ]
    cells = table.slots(features, locators)
    return ByCategory(features, [Categories(list(slots)[1:]) for slots in found]), cells


class ByCode(ByCategory):
    """For categories that are numbered from 0. Each feature's are a range, seen or not."""

    def cells(self, table: Table) -> ndarray:
        n_categories = np.fromiter(map(len, self.categories), np.float64)
        return code_slots(table, self.features, n_categories, LARGEST)[0]

    def cells_of(self, other: ByCategory) -> ndarray:
        sizes = np.diff(other.starts)
        if (sizes > np.diff(self.starts)).any():
            return np.array([NOWHERE])
        return np.arange(other.starts[-1]) + np.repeat((self.starts - other.starts)[:-1], sizes)

    def joined(self, other: ByCategory) -> Self:
        longest = [max(both, key=len) for both in zip(self.categories, other.categories)]
        return type(self)(self.features, longest)


def code_slots(
    table: Table, features: Positions, n_categories: ndarray, limit: float
) -> tuple[ndarray, ndarray]:
    """Features x rows padded to whole tiles, and each feature's highest code, up to a limit."""
    slots = np.empty((len(features), table.n_rows + -table.n_rows % WIDE), np.int32)
    highest = np.full(len(features), -1.0)
    numbers = table.dense(features)  # Named, to keep a converted copy alive.
    is_valid = place_codes(numbers.layout, table.n_rows, n_categories, slots, highest)
    if not is_valid or highest.max() > limit:
        table.refuse_numbers(features, 0.0, limit)
    return slots, highest
