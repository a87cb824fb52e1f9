"""Evidence that is linear in a column's value."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.numbers import Dense, Sparse
from naivete.data.table import Positions, Table
from naivete.families.base import Evidence
from naivete.families.slots import by_class
from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import (
    HALF,
    NARROW,
    WIDE,
    add_into,
    item,
    load,
    store,
    total,
    where,
    zeros,
)
from naivete.kernels.memory import (
    ACROSS,
    LARGEST,
    LINE,
    PANEL,
    TILE,
    fetch_ahead,
    fetch_entries,
    prefetch,
    read_column_entries,
    read_columns,
    read_entries,
    read_rows,
    scratch,
    tidy_entries,
)


class Reading(NamedTuple):
    lowest: float  # Anything less is an error.
    threshold: float  # Values become 1 above it and else 0. NaN keeps them as they are.

    @property
    def flags(self) -> bool:
        return self.threshold == self.threshold

    def of(self, numbers: Dense | Sparse) -> "Reading":
        """As NumPy compares: a float32 0.1 is not above a threshold of 0.1."""
        if self.threshold > 0 and numbers.single:
            return self._replace(threshold=float(np.float32(self.threshold)))
        return self


COUNTS = Reading(lowest=0.0, threshold=float("nan"))


class Linear(Evidence):
    """intercept + slope x value for each filled cell; both are given as classes x features."""

    def __init__(
        self, features: Positions, reading: Reading, slope: ndarray, intercept: ndarray | None
    ) -> None:
        self.features, self.reading, self.slope = features, reading, by_class(slope)
        # Every row starts with all intercepts, and each blank gives its own back.
        self.intercept = np.empty((0, 0)) if intercept is None else np.ascontiguousarray(intercept)
        self.start = np.zeros(len(slope) + WIDE)[: len(slope)]  # Vectors run past its end.
        if intercept is not None:
            intercept.sum(axis=1, out=self.start)

    def add(self, table: Table, scores: ndarray, level: ndarray) -> None:
        numbers = table.numbers(self.features, self.reading.flags)
        line = (*self.reading.of(numbers), self.slope, self.intercept, self.start, scores)
        if isinstance(numbers, Dense):
            fine = _score_dense(numbers.layout, *line)
        elif numbers.by_column:
            scores += self.start
            fine = _score_columns(*numbers.entries(), numbers.top, *line)
        else:
            fine = _score_rows(*numbers.entries(), *line)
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
            # The tile keeps the order that the cells already have, where they fill it.
            if width == PANEL and layout[left, ACROSS]:
                read_rows(layout, top, rows, left, width, tile)
                cells, down, along = rows * PANEL, PANEL, 1
            else:
                read_columns(layout, top, rows, left, width, tile)
                cells, down, along = width * WIDE, 1, WIDE
            least, squares = zeros(HALF), zeros(HALF)
            for at in range(0, cells, HALF):
                x = load(tile, at, HALF)
                least, squares = where(x < least, x, least), squares + x * x
            if total((least >= lowest) * (squares <= LARGEST**2)) < HALF:  # As a blank does.
                for at in range(cells):
                    if tile[at] < lowest or tile[at] > LARGEST:
                        return False
                    if tile[at] != tile[at]:
                        tile[at] = min(threshold, 0.0) if threshold == threshold else 0.0
                        row = at // down % WIDE
                        if row < rows:
                            _give_back(intercept, left + at // along % PANEL, scores, top + row)
            for at in range(0, cells if threshold == threshold else 0, HALF):
                store(tile, at, load(tile, at, HALF) > threshold)
            if down == 1 and n_classes < 8:  # Too few for a vector, so run across the rows.
                for k in range(n_classes):
                    fetch_ahead(layout, top, left, width, k, n_classes)
                    score = zeros(WIDE) + (0.0 if left else start[k])
                    for j in range(width):
                        score += load(tile, j * WIDE, WIDE) * item(
                            slope, (left + j) * n_classes + k
                        )
                    add_into(scores, top * n_classes + k, score, rows, n_classes)
                continue
            for k in range(0, n_classes, 8):
                for i in range(0, rows, 4):
                    if k == 0:
                        fetch_ahead(layout, top, left, width, i // 4, WIDE // 4)
                    block = (
                        tile,
                        i * down,
                        down,
                        along,
                        slope,
                        left,
                        width,
                        start,
                        scores,
                        top + i,
                        k,
                    )
                    if n_classes - k > 4:
                        _add_four_rows(zeros(8), *block)
                    else:
                        _add_four_rows(zeros(4), *block)
    return True


@helper
def _add_four_rows(
    first: Any, tile: ndarray, at: int, down: int, along: int, slope: ndarray, left: int,
    width: int, start: ndarray, scores: ndarray, row: int, k: int,
) -> None:  # fmt: skip
    """Classes from k on. Four rows share each load of their slopes."""
    n_rows, n_classes = scores.shape
    if left == 0:
        first = load(start, k, first)
    second = third = fourth = first
    for j in range(width):
        slopes, cell = load(slope, (left + j) * n_classes + k, first), at + j * along
        first += slopes * item(tile, cell)
        second += slopes * item(tile, cell + down)
        third += slopes * item(tile, cell + 2 * down)
        fourth += slopes * item(tile, cell + 3 * down)
    for below, score in enumerate((first, second, third, fourth)):
        if row + below < n_rows:
            add_into(scores, (row + below) * n_classes + k, score, n_classes - k, 1)


@kernel
def _score_rows(
    layout: ndarray, starts: ndarray, stops: ndarray, columns: ndarray, values: ndarray,
    places: ndarray, lowest: float, threshold: float,
    slope: ndarray, intercept: ndarray, start: ndarray, scores: ndarray,
) -> bool:  # fmt: skip
    n_classes = len(start)
    for i in range(len(scores)):
        count = read_entries(layout, starts[i], stops[i], columns, values, places)
        if count < 0:
            return False
        for entry in range(0 if tidy_entries(values, count, lowest, threshold) else count):
            if not _mend(values, entry, lowest, intercept, int(columns[entry]), scores, i):
                return False
        k, columns[count] = 0, 0
        while k < n_classes:
            if n_classes - k > 8:
                k += _add_slopes(zeros(16), columns, values, count, slope, scores, i, k, 16)
            elif n_classes - k > 4:
                k += _add_slopes(zeros(8), columns, values, count, slope, scores, i, k, 8)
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
    """Two sums, so that neither waits for the other. An odd count meets the zero after it."""
    n_classes, other, ahead = scores.shape[1], score, np.int64(slope.ctypes.data) + 8 * width
    for entry in range(0, count, 2):
        first = int(item(columns, entry)) * n_classes + k
        second = int(item(columns, entry + 1)) * n_classes + k
        for offset in range(LINE - 8, 8 * min(width, n_classes - k - width) + LINE - 8, LINE):
            prefetch(ahead + 8 * first + offset)
            prefetch(ahead + 8 * second + offset)
        score += load(slope, first, score) * item(values, entry)
        other += load(slope, second, score) * item(values, entry + 1)
    add_into(scores, row * n_classes + k, score + other, n_classes - k, 1)
    return width


@kernel
def _score_columns(
    layout: ndarray, starts: ndarray, stops: ndarray, rows: ndarray, values: ndarray,
    places: ndarray, top: int, lowest: float, threshold: float,
    slope: ndarray, intercept: ndarray, start: ndarray, scores: ndarray,
) -> bool:  # fmt: skip
    n_classes = len(start)
    for j in range(len(starts)):
        following = min(j + 4, len(starts) - 1)
        fetch_entries(layout, starts[following], stops[following])
        count = read_column_entries(
            layout, starts[j], stops[j], rows, values, places, top, len(scores)
        )
        if count < 0:
            return False
        for entry in range(0 if tidy_entries(values, count, lowest, threshold) else count):
            if not _mend(values, entry, lowest, intercept, j, scores, int(rows[entry]) - top):
                return False
        for k in range(0, n_classes, NARROW):
            slopes = load(slope, j * n_classes + k, NARROW)
            for entry in range(count):
                at = (int(item(rows, entry)) - top) * n_classes + k
                add_into(scores, at, slopes * item(values, entry), n_classes - k, 1)
    return True


@helper
def _mend(
    values: ndarray, entry: int, lowest: float, intercept: ndarray, j: int, scores: ndarray, i: int
) -> bool:
    """Skip a blank entry. False if the entry is out of range."""
    if values[entry] != values[entry]:
        values[entry] = 0.0
        _give_back(intercept, j, scores, i)
    return lowest <= values[entry] <= LARGEST


@helper
def _give_back(intercept: ndarray, column: int, scores: ndarray, row: int) -> None:
    for k in range(len(intercept)):
        scores[row, k] -= intercept[k, column]
