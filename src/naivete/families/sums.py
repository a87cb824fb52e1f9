"""The base of families whose statistic is a column's sum, and whose evidence is a line."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.numbers import Dense
from naivete.data.table import Table
from naivete.families.base import Block, Evidence, check_observed, remainder
from naivete.families.linear import COUNTS, Linear, Reading
from naivete.families.terms import Line, Term
from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import NARROW, WIDE, item, load, padded, put, store, total, where, zeros
from naivete.kernels.memory import (
    LARGEST,
    PANEL,
    TILE,
    fetch_ahead,
    fetch_entries,
    read_column_entries,
    read_entries,
    read_rows,
    scratch,
    tidy_entries,
)

SUM, FILLED = range(2)  # Statistics are classes x these x features.
Coefficients = tuple[ndarray, ndarray | None]  # Slopes and intercepts, classes x features.


@dataclass(frozen=True, eq=False)
class Sums(Block):
    alpha: Any = 1.0
    fields: ClassVar[int] = 2  # 1 where the weight of filled cells is not needed.

    @property
    def reading(self) -> Reading:
        return COUNTS

    @abstractmethod
    def line(self, stats: ndarray) -> Coefficients: ...

    @abstractmethod
    def zeros_line(self, stats: ndarray) -> Coefficients:
        """The line that counts factors of probability 0."""

    def empty(self, n_classes: int) -> ndarray:
        return np.zeros((n_classes, self.fields, len(self.features)))

    def count(self, table: Table, labels: Labels) -> ndarray:
        numbers, width = table.numbers(self.features, self.reading.flags), len(self.features)
        rows = (labels.codes, labels.weights, *self.reading.of(numbers))
        if isinstance(numbers, Dense):
            sums = np.zeros((len(labels.classes), self.fields, padded(width)))
            fine = _sum_dense(numbers.layout, *rows, sums)
            stats = np.ascontiguousarray(sums[..., :width])
        else:
            stats = self.empty(len(labels.classes))
            if numbers.by_column:
                fine = _sum_columns(*numbers.entries(), numbers.top, *rows, stats)
            else:
                # Class by class, the sums in use fit the cache. Short integers sort in linear time.
                order = np.argsort(
                    labels.codes.astype(np.int16) * (stats.size > 2**18), kind="stable"
                )
                fine = _sum_rows(*numbers.entries(), order, *rows, stats)
        if not fine:
            table.refuse_numbers(self.features, self.reading.lowest)
        if self.fields > FILLED:  # The kernels count blanks, which are rarer.
            stats[:, FILLED] = labels.totals()[:, None] - stats[:, FILLED]
        return stats

    def check_removal(self, stats: ndarray, less: ndarray, class_weights: ndarray) -> None:
        super().check_removal(stats, less, class_weights)
        left = remainder(stats, less)
        filled = left[:, FILLED] if self.fields > FILLED else class_weights[:, None]
        check_observed(np.broadcast_to(filled, left[:, SUM].shape), class_weights, self.features)
        check_observed(left[:, SUM] * (filled == 0), 0 * class_weights, self.features)

    def evidence(self, stats: ndarray, class_weights: ndarray) -> Evidence:
        return Linear(self.features, self.reading, *self.weighted_line(stats))

    def weighted_line(self, stats: ndarray) -> Coefficients:
        slope, intercept = self.line(stats)
        if self.weights is None:
            return slope, intercept
        return slope * self.weights, None if intercept is None else intercept * self.weights

    def impossible(self, stats: ndarray) -> Evidence | None:
        if np.all(self.alpha):
            return None
        return Linear(self.features, self.reading, *self.zeros_line(stats))

    def terms(self, stats: ndarray, class_weights: ndarray) -> list[Term]:
        def of(line: Coefficients, j: int) -> tuple[ndarray, ndarray]:
            return line[0][:, j], np.zeros(len(stats)) if line[1] is None else line[1][:, j]

        line = self.weighted_line(stats)
        marks = None if np.all(self.alpha) else self.zeros_line(stats)
        filled = stats[:, FILLED] if self.fields > FILLED else class_weights[:, None]
        mean = stats[:, SUM] / np.maximum(filled, 1e-300)
        threshold = self.reading.threshold if self.reading.flags else None
        return [
            Line((feature,), weight, *of(line, j), threshold, mean[:, j], marks and of(marks, j))
            for j, (feature, weight) in enumerate(zip(self.features, self.term_weights.tolist()))
        ]


@kernel
def _sum_dense(
    layout: ndarray, classes: ndarray, weights: ndarray, lowest: float, threshold: float,
    sums: ndarray,
) -> bool:  # fmt: skip
    tile, bad = scratch(TILE), zeros(NARROW)
    _, fields, field = sums.shape
    for top in range(0, len(classes), WIDE):
        rows = min(WIDE, len(classes) - top)
        for left in range(0, len(layout), PANEL):
            width = min(PANEL, len(layout) - left)
            read_rows(layout, top, rows, left, width, tile)
            for i in range(rows):
                fetch_ahead(layout, top, left, width, i, rows)
                if classes[top + i] < 0:
                    continue
                weight = weights[top + i] if len(weights) else 1.0
                for j in range(width, width + -width % NARROW):
                    tile[i * PANEL + j] = 0.0  # Stale cells must not count as bad.
                for j in range(0, width, NARROW):
                    at = classes[top + i] * fields * field + left + j
                    x = load(tile, i * PANEL + j, NARROW)
                    bad += (x < lowest) + (x > LARGEST)
                    value = (x > threshold) if threshold == threshold else where(x == x, x, 0.0)
                    store(sums, at, load(sums, at, NARROW) + weight * value)
                    if fields > FILLED:
                        blanks = load(sums, at + field, NARROW)
                        store(sums, at + field, blanks + where(x == x, 0.0, weight))
    return total(bad) == 0


@kernel
def _sum_rows(
    layout: ndarray, starts: ndarray, stops: ndarray, columns: ndarray, values: ndarray,
    places: ndarray, order: ndarray, classes: ndarray, weights: ndarray,
    lowest: float, threshold: float, sums: ndarray,
) -> bool:  # fmt: skip
    for turn in range(len(order)):
        i, following = order[turn], order[min(turn + 2, len(order) - 1)]
        fetch_entries(layout, starts[following], stops[following])
        count = read_entries(layout, starts[i], stops[i], columns, values, places)
        if count < 0:
            return False
        tidy, k = tidy_entries(values, count, lowest, threshold), classes[i]
        weight = weights[i] if len(weights) else 1.0
        if k >= 0 and tidy:
            for entry in range(count):
                _add(sums, k, int(item(columns, entry)), item(values, entry), weight, True)
        for entry in range(count if k >= 0 and not tidy else 0):
            x = item(values, entry)
            if not _add(sums, k, int(item(columns, entry)), x, weight, lowest <= x <= LARGEST):
                return False
    return True


@kernel
def _sum_columns(
    layout: ndarray, starts: ndarray, stops: ndarray, rows: ndarray, values: ndarray,
    places: ndarray, top: int, classes: ndarray, weights: ndarray,
    lowest: float, threshold: float, sums: ndarray,
) -> bool:  # fmt: skip
    for j in range(len(starts)):
        following = min(j + 2, len(starts) - 1)
        fetch_entries(layout, starts[following], stops[following])
        count = read_column_entries(
            layout, starts[j], stops[j], rows, values, places, top, len(classes)
        )
        if count < 0:
            return False
        tidy = tidy_entries(values, count, lowest, threshold)
        for entry in range(count):
            i, x = int(item(rows, entry)) - top, item(values, entry)
            k, weight = item(classes, i), item(weights, i) if len(weights) else 1.0
            if k >= 0 and not _add(sums, k, j, x, weight, tidy or lowest <= x <= LARGEST):
                return False
    return True


@helper
def _add(sums: ndarray, k: int, j: int, x: float, weight: float, in_range: bool) -> bool:
    _, fields, field = sums.shape
    at = k * fields * field + j
    if in_range:
        put(sums, at, item(sums, at) + weight * x)
    elif fields > FILLED:
        put(sums, at + field, item(sums, at + field) + weight)
    return in_range or x != x
