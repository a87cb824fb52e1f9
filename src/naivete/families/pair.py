"""What columns say together, beyond what they say apart: one count table for each group.

A group's evidence is log(observed / expected), where the expected count takes its last column to
be independent of the others within the class.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import Table, compact
from naivete.families.base import Block, Evidence, HeldOut
from naivete.families.bins import Bins, check_edges
from naivete.families.categorical import Levels
from naivete.families.slots import Tables, count_slots, starts_of
from naivete.families.terms import BLANK_SLOT, FIRST_SLOT, Lookup, Term
from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import item, put

MOST_CELLS = 1024  # In one group's table.
NO_LEVEL = -(2**19)  # So low that it keeps a group's cell negative, whatever the other levels are.


@dataclass(frozen=True, eq=False)
class Pair(Block):
    """Statistics are classes x slots. A table's slot 0 takes the rows that it cannot place."""

    family = "pair"
    reads_blanks = True
    axes: Sequence[Any]  # For each feature: coarse bin edges, or a list of categories.
    blanks: Sequence[bool]  # For each feature: whether a blank is a level.
    groups: Sequence[tuple[int, ...]]  # Places in `features`.
    alpha: float

    @property
    def members(self) -> Sequence[tuple[int, ...]]:
        return [tuple(self.features[j] for j in group) for group in self.groups]

    @property
    def owners(self) -> Sequence[tuple[int, ...]]:
        return self.members

    @property
    def extra_cells(self) -> int:
        return len(self.groups)

    @cached_property
    def sizes(self) -> list[int]:
        """Each feature's number of levels."""
        return [len(a) + isinstance(a, ndarray) + b for a, b in zip(self.axes, self.blanks)]

    @cached_property
    def _shapes(self) -> list[list[int]]:
        return [[self.sizes[j] for j in group] for group in self.groups]

    @cached_property
    def _starts(self) -> ndarray:
        return starts_of([1 + math.prod(shape) for shape in self._shapes])

    @cached_property
    def _recipe(self) -> tuple[ndarray, ndarray, ndarray]:
        """Every group's members end to end, their sizes, and where each group starts."""
        members = np.array([j for group in self.groups for j in group], np.int64)
        return members, np.array(self.sizes)[members], starts_of(list(map(len, self.groups)))

    @cached_property
    def _readers(self) -> tuple[Any, ...]:
        binned = [j for j, axis in enumerate(self.axes) if isinstance(axis, ndarray)]
        named = [j for j, axis in enumerate(self.axes) if not isinstance(axis, ndarray)]
        bins = Bins(compact([self.features[j] for j in binned]), [self.axes[j] for j in binned])
        locators = [Levels(self.axes[j]).locate for j in named]
        lowest = np.where(self.blanks, BLANK_SLOT, FIRST_SLOT)
        return binned, bins, named, tuple(self.features[j] for j in named), locators, lowest

    def levels(self, table: Table) -> ndarray:
        """Features x rows, from 0 up; NO_LEVEL for a value that has none."""
        binned, bins, named, features, locators, lowest = self._readers
        levels = np.empty((len(self.axes), table.n_rows), np.int32) if named else bins.slots(table)
        if named:
            levels[named] = table.slots(features, locators)
        if named and binned:
            levels[binned] = bins.slots(table)
        _from_lowest(levels, lowest)
        return levels

    def slots(self, levels: ndarray) -> ndarray:
        """Groups x rows."""
        slots = np.zeros((len(self.groups), levels.shape[1]), np.int32)
        _combine(levels, *self._recipe, slots)
        return slots

    def size(self, n_classes: int) -> int:
        return n_classes * int(self._starts[-1])

    def empty(self, n_classes: int) -> ndarray:
        return np.zeros((n_classes, self._starts[-1]))

    def count(self, table: Table, labels: Labels) -> ndarray:
        return self.count_slots(self.slots(self.levels(table)), labels)

    def count_slots(self, slots: ndarray, labels: Labels) -> ndarray:
        return count_slots(slots, self._starts, labels)

    def _margins(self, stats: ndarray) -> Iterator[tuple[ndarray, ndarray, ndarray, ndarray]]:
        """For each group: counts, classes x leading cells x last level, and their three sums."""
        for start, stop, shape in zip(self._starts, self._starts[1:], self._shapes):
            counts = stats[:, start + 1 : stop].reshape(len(stats), -1, shape[-1])
            first, last = counts.sum(axis=2, keepdims=True), counts.sum(axis=1, keepdims=True)
            yield counts, first, last, last.sum(axis=2, keepdims=True)

    def _tables(self, stats: ndarray) -> ndarray:
        assert self.weights is not None
        tables = np.zeros_like(stats)
        for start, weight, margins in zip(self._starts, self.weights, self._margins(stats)):
            cells = _surprise(*margins, 0.0, self.alpha).reshape(len(stats), -1)
            tables[:, start + 1 : start + 1 + cells.shape[1]] = weight * cells
        return tables

    def evidence(self, stats: ndarray, class_weights: ndarray) -> Evidence:
        return Tables(lambda rows: self.slots(self.levels(rows)), self._starts, self._tables(stats))

    def held_out_slots(self, stats: ndarray, slots: ndarray, labels: Labels) -> Iterator[HeldOut]:
        """`held_out`, for rows whose slots are known."""
        k, weights = labels.codes, labels.row_weights()
        for own_slots, margins in zip(slots, self._margins(stats)):
            table = np.zeros((1 + margins[0][0].size, len(stats)))
            table[1:] = _surprise(*margins, 0.0, self.alpha).reshape(len(stats), -1).T
            cells = k * margins[0][0].size + np.maximum(own_slots - 1, 0)
            if weights.min() == weights.max() and margins[0].size < len(k):
                own = _surprise(*margins, weights[0], self.alpha).take(cells)
            else:
                count, first, last, whole = (
                    np.broadcast_to(sums, margins[0].shape).take(cells) for sums in margins
                )
                own = _surprise(count, first, last, whole, weights, self.alpha)
            yield HeldOut(table, own_slots, own * (own_slots > 0))

    def terms(self, stats: ndarray, class_weights: ndarray) -> list[Term]:
        assert self.weights is not None
        tables, terms = self._tables(stats), list[Term]()
        for at, (group, features) in enumerate(zip(self.groups, self.members)):
            cells = slice(self._starts[at] + 1, self._starts[at + 1])
            unplaced = [(FIRST_SLOT - self.blanks[j], 0) for j in group]
            evidence, counts = (
                np.pad(values[:, cells].T.reshape(*self._shapes[at], -1), [*unplaced, (0, 0)])
                for values in (tables, stats)
            )
            axes = tuple(self.axes[j] for j in group)
            terms.append(Lookup(features, float(self.weights[at]), axes, evidence, counts))
        return terms

    def _feature_at(self, place: Sequence[int]) -> int | None:
        return self.members[int(np.searchsorted(self._starts, place[-1], "right")) - 1][-1]

    def check(self) -> None:
        super().check()
        for axis, blank, _ in zip(self.axes, self.blanks, self.features, strict=True):
            if isinstance(axis, ndarray):
                check_edges(axis)
            elif len(set(axis)) != len(axis):
                raise ValueError("a category is listed twice")
            if not isinstance(blank, bool):
                raise ValueError("a flag is not true or false")
        for group, shape in zip(self.groups, self._shapes):
            fits = min(group) >= 0 and min(shape) > 1 and math.prod(shape) <= MOST_CELLS
            if self.weights is None or not fits:
                raise ValueError("a pair's table is out of range")


def _surprise(count: Any, first: Any, last: Any, whole: Any, less: Any, alpha: float) -> Any:
    """log(observed / expected), once the weight `less` is taken out of the cell."""
    expected = np.maximum(first - less, 0.0) * np.maximum(last - less, 0.0)
    expected = expected / np.maximum(whole - less, 1e-9 * alpha)
    return np.log((np.maximum(count - less, 0.0) + alpha) / (expected + alpha))


_surprise_of_cell = helper(_surprise)


@kernel
def _from_lowest(slots: ndarray, lowest: ndarray) -> None:
    for j in range(len(slots)):
        row, least = slots[j], lowest[j]
        for i in range(len(row)):
            row[i] = row[i] - least if row[i] >= least else NO_LEVEL


@kernel
def _combine(
    levels: ndarray, members: ndarray, sizes: ndarray, starts: ndarray, slots: ndarray
) -> None:
    for group in range(len(slots)):
        cells = slots[group]
        for at in range(starts[group], starts[group + 1]):
            row, size = levels[members[at]], np.int32(sizes[at])
            for i in range(len(cells)):
                cells[i] = cells[i] * size + row[i]
        for i in range(len(cells)):
            cells[i] = max(cells[i] + 1, 0)


@kernel
def score_tests(
    levels: ndarray, sizes: ndarray, candidates: ndarray, classes: ndarray, weights: ndarray,
    alpha: float, rows: ndarray, row_weights: ndarray, bounds: ndarray, rivals: ndarray,
    chances: ndarray, counts: ndarray, margins: ndarray, found: ndarray,
) -> None:  # fmt: skip
    """For each candidate, two rows of `levels`: the loss's fall and curvature in its weight.

    Its table is counted over every row, and tried on `rows`, each held out. Row q's likely wrong
    classes, and their probabilities, run from bounds[q] to bounds[q + 1]. `counts` and `margins`
    are room to work in, with the classes last.
    """
    n_rows, n_classes = levels.shape[1], counts.shape[1]
    for at in range(len(candidates)):
        first, last = candidates[at, 0], candidates[at, 1]
        height, width = sizes[first], sizes[last]
        for cell in range(height * width * n_classes):
            put(counts, cell, 0.0)
        for cell in range((height + width + 1) * n_classes):
            put(margins, cell, 0.0)
        for i in range(n_rows):
            cell = item(levels, first * n_rows + i) * width + item(levels, last * n_rows + i)
            if cell >= 0:
                cell = cell * n_classes + item(classes, i)
                put(counts, cell, item(counts, cell) + item(weights, i))
        for a in range(height):
            for b in range(width):
                for k in range(n_classes):
                    count = item(counts, (a * width + b) * n_classes + k)
                    for place in (a * n_classes + k, (height + b) * n_classes + k):
                        put(margins, place, item(margins, place) + count)
            for k in range(n_classes):
                margins[height + width, k] += margins[a, k]
        fall, curvature = 0.0, 0.0
        for q in range(len(rows)):
            a, b = levels[first, rows[q]], levels[last, rows[q]]
            own, mean, square = 0.0, 0.0, 0.0
            for entry in range(bounds[q] - 1, bounds[q + 1] if min(a, b) >= 0 else -1):
                is_own = entry < bounds[q]
                k = classes[rows[q]] if is_own else rivals[entry]
                evidence = _surprise_of_cell(
                    counts[a * width + b, k], margins[a, k], margins[height + b, k],
                    margins[height + width, k], weights[rows[q]] * is_own, alpha,
                )  # fmt: skip
                if is_own:
                    own = evidence
                else:
                    mean += chances[entry] * (evidence - own)
                    square += chances[entry] * (evidence - own) ** 2
            fall -= row_weights[q] * mean
            curvature += row_weights[q] * (square - mean * mean)
        found[at, 0], found[at, 1] = fall, curvature
