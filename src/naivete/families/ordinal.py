"""Categories that are already numbered from 0, as scikit-learn's CategoricalNB takes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import Table
from naivete.families.base import RUN_CELLS
from naivete.families.categorical import Categorical, Counts, starts_for
from naivete.families.terms import BLANK_SLOT, FIRST_SLOT, UNSEEN_SLOT
from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import WIDE, largest, load, maximum, store, total, where, zeros
from naivete.kernels.memory import LARGEST, PANEL, TILE, fetch_ahead, read_columns, scratch

_MOST_CODES = 100_000_000


@dataclass(frozen=True, eq=False)
class Ordinal(Categorical):
    """A column's levels are a range, up to its highest code, whether or not each code was seen."""

    fewest: Any = 0  # Levels, for all columns or for each.

    run_cells = RUN_CELLS

    def _slots(self, table: Table, sizes: ndarray, most: float) -> tuple[ndarray, ndarray]:
        slots = np.empty((len(sizes), table.n_rows + -table.n_rows % WIDE), np.int32)
        highest = np.full(len(sizes), -1.0)
        numbers = table.dense(self.features)  # Named, to keep a converted copy alive.
        fine = _place(numbers.layout, table.n_rows, sizes, slots, highest)
        if not fine or highest.max() > most:
            table.refuse_numbers(self.features, 0.0, most)
        return slots, highest

    def count(self, table: Table, labels: Labels) -> Counts:
        slots, highest = self._slots(
            table, np.full(len(self.features), _MOST_CODES + 1.0), _MOST_CODES
        )
        if labels.codes.min() < 0:  # A row of weight 0 is absent, and so brings no category.
            counted = slots[:, : table.n_rows][:, labels.codes >= 0]
            highest = counted.max(axis=1, initial=BLANK_SLOT) - FIRST_SLOT
        sizes = np.maximum(highest + 1, self.fewest).astype(np.int64)
        return self._counted(table, slots, list(map(range, sizes.tolist())), labels)

    def slots_of(self, levels: Sequence[Any], table: Table) -> ndarray:
        return self._slots(table, np.fromiter(map(len, levels), np.float64), LARGEST)[0]

    def _places(self, stats: Counts, other: Counts) -> ndarray:
        sizes = np.diff(other.starts)
        if (sizes > np.diff(stats.starts)).any():
            return np.array([-1])
        return np.arange(other.starts[-1]) + np.repeat((stats.starts - other.starts)[:-1], sizes)

    def _joined(self, mine: Any, theirs: Any) -> Any:
        return max(mine, theirs, key=len)

    def empty(self, n_classes: int) -> Counts:
        levels = [range(0)] * len(self.features)
        return Counts(np.zeros((n_classes, FIRST_SLOT * len(levels))), starts_for(levels), levels)


@kernel
def _place(layout: ndarray, n_rows: int, sizes: ndarray, slots: ndarray, highest: ndarray) -> bool:
    tile = scratch(TILE)
    for top in range(0, n_rows, WIDE):
        for left in range(0, len(layout), PANEL):
            width, negative = min(PANEL, len(layout) - left), zeros(WIDE)
            read_columns(layout, top, min(WIDE, n_rows - top), left, width, tile)
            for j in range(left, left + width):
                fetch_ahead(layout, top, left, width, j - left, width)
                x = load(tile, (j - left) * WIDE, WIDE)
                negative += x < 0.0
                x = _floor(x)  # Else 0.3 / 0.1 + FIRST_SLOT rounds up, and out of the table.
                highest[j] = largest(maximum(x, highest[j]))
                other = where(x == x, UNSEEN_SLOT, BLANK_SLOT)
                store(slots, j * slots.shape[1] + top, where(x < sizes[j], x + FIRST_SLOT, other))
            if total(negative):
                return False
    return True


@helper
def _floor(x: Any) -> Any:
    nearest = x + 2.0**52 - 2.0**52
    return nearest - (nearest > x)
