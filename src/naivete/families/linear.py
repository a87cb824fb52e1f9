"""Evidence that is linear in a column's value."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.numbers import Dense, address_of
from naivete.data.table import Positions, Table
from naivete.families.base import Evidence
from naivete.families.slots import by_class
from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import WIDE, add_into, load, store, total, where, zeros
from naivete.kernels.memory import (
    LARGEST,
    LINE,
    PANEL,
    TILE,
    fetch_ahead,
    prefetch,
    read_columns,
    read_entries,
    scratch,
)


class Reading(NamedTuple):
    lowest: float  # Anything less is an error.
    threshold: float  # Values become 1 above it and else 0. NaN keeps them as they are.

    @property
    def flags(self) -> bool:
        return self.threshold == self.threshold


COUNTS = Reading(lowest=0.0, threshold=float("nan"))


class Linear(Evidence):
    """intercept + slope x value for each filled cell; both are given as classes x features."""

    def __init__(
        self, features: Positions, reading: Reading, slope: ndarray, intercept: ndarray | None
    ) -> None:
        self.features, self.reading, self.slope = features, reading, by_class(slope)
        # Every row starts with all intercepts, and each blank gives its own back.
        self.intercept = np.empty((0, 0)) if intercept is None else np.ascontiguousarray(intercept)
        self.start = np.zeros(len(slope)) if intercept is None else intercept.sum(axis=1)

    def add(self, table: Table, scores: ndarray, level: ndarray) -> None:
        numbers = table.numbers(self.features, self.reading.flags)
        line = (*self.reading, self.slope, self.intercept, self.start, scores)
        if isinstance(numbers, Dense):
            fine = _score_dense(numbers.layout, *line)
        else:
            arguments = numbers.layout, numbers.starts, *numbers.buffers()
            fine = _score_sparse(*arguments, address_of(self.slope), *line)
        if not fine:
            table.refuse_numbers(self.features, self.reading.lowest)

    def by_term(self, table: Table) -> Iterator[ndarray]:
        n_classes = len(self.start)
        for j in range(len(self.features)):
            slope = self.slope[j * n_classes : (j + 1) * n_classes, None]
            intercept = self.intercept[:, j : j + 1] if self.intercept.size else None
            scores = np.zeros((table.n_rows, n_classes))
            alone = Linear(self.features[j : j + 1], self.reading, slope, intercept)
            alone.add(table, scores, np.empty(0))
            yield scores


@kernel
def _score_dense(
    layout: ndarray, lowest: float, threshold: float,
    slope: ndarray, intercept: ndarray, start: ndarray, scores: ndarray,
) -> bool:  # fmt: skip
    n_rows, n_classes = scores.shape
    tile = scratch(TILE)
    for top in range(0, n_rows, WIDE):
        rows = min(WIDE, n_rows - top)
        for left in range(0, len(layout), PANEL):
            width = min(PANEL, len(layout) - left)
            read_columns(layout, top, rows, left, width, tile)
            for j in range(width):
                x = load(tile, j * WIDE, WIDE)
                if total((x >= lowest) * (x <= LARGEST)) < WIDE:
                    if total((x < lowest) + (x > LARGEST)):
                        return False
                    for i in range(rows):
                        if tile[j * WIDE + i] != tile[j * WIDE + i]:
                            _give_back(intercept, left + j, scores, top + i)
                x = load(tile, j * WIDE, WIDE)
                value = (x > threshold) if threshold == threshold else where(x == x, x, 0.0)
                store(tile, j * WIDE, value)
            for k in range(n_classes):
                fetch_ahead(layout, top, left, width, k, n_classes)
                score = zeros(WIDE) + (0.0 if left else start[k])
                for j in range(width):
                    score += (
                        load(tile, j * WIDE, WIDE) * slope[np.uint64((left + j) * n_classes + k)]
                    )
                add_into(scores, top * n_classes + k, score, rows, n_classes)
    return True


@kernel
def _score_sparse(
    layout: ndarray, starts: ndarray, columns: ndarray, values: ndarray, places: ndarray,
    slope_address: int, lowest: float, threshold: float,
    slope: ndarray, intercept: ndarray, start: ndarray, scores: ndarray,
) -> bool:  # fmt: skip
    n_classes = len(start)
    for i in range(len(scores)):
        count = read_entries(layout, starts[i], starts[i + 1], columns, values, places)
        if count < 0:
            return False
        for entry in range(count):
            j, x = int(columns[entry]), values[entry]
            for offset in range(0, 8 * min(n_classes, 32), LINE):
                prefetch(slope_address + 8 * j * n_classes + offset)
            if lowest <= x <= LARGEST:
                values[entry] = x if threshold != threshold else x > threshold
            elif x == x:
                return False
            else:
                values[entry] = 0.0
                _give_back(intercept, j, scores, i)
        k = 0
        while k < n_classes:
            if n_classes - k > 12:
                k += _add_slopes(zeros(24), columns, values, count, slope, scores, i, k, 24)
            elif n_classes - k > 4:
                k += _add_slopes(zeros(12), columns, values, count, slope, scores, i, k, 12)
            else:
                k += _add_slopes(zeros(4), columns, values, count, slope, scores, i, k, 4)
        for k in range(n_classes):
            scores[i, k] += start[k]
    return True


@helper
def _add_slopes(
    score: Any, columns: ndarray, values: ndarray, count: int, slope: ndarray,
    scores: ndarray, row: int, k: int, width: int,
) -> int:  # fmt: skip
    n_classes = scores.shape[1]
    for entry in range(count):
        score += load(slope, int(columns[entry]) * n_classes + k, score) * values[entry]
    add_into(scores, row * n_classes + k, score, n_classes - k, 1)
    return width


@helper
def _give_back(intercept: ndarray, column: int, scores: ndarray, row: int) -> None:
    for k in range(len(intercept)):
        scores[row, k] -= intercept[k, column]
