"""Weighted count, mean and spread per class and column, which add and subtract accurately.

Moments are classes x fields x columns. A mean is held as an origin, which is one of the values,
plus an offset. That keeps 1e9 + noise as precise as the noise alone, and a constant's spread
exactly 0.
"""

import math
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.numbers import Dense, Sparse
from naivete.families.base import ROUNDING
from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import HALF, NARROW, WIDE, load, padded, store, total, where, zeros
from naivete.kernels.memory import (
    LARGEST,
    PANEL,
    TILE,
    fetch_ahead,
    read_entries,
    read_rows,
    scratch,
)

# SQUARES sums squared deviations from the mean. SLACK bounds the error that subtraction left there.
COUNT, ORIGIN, OFFSET, SQUARES, SLACK = range(5)
FIELDS = 5
EPSILON = 2.0**-52
_FINE, _OVERFLOW, _CANCELLED = range(3)


def moments_of(numbers: Dense | Sparse, width: int, labels: Labels) -> ndarray | None:
    """None if a value is infinite or too large."""
    n_classes = len(labels.classes)
    numbers = numbers.by_row() if isinstance(numbers, Sparse) else numbers
    moments = np.empty((n_classes, FIELDS, width))
    origins: float | ndarray = math.nan  # The first value met.
    for _ in range(2):
        sums = np.zeros((n_classes, 4, padded(width)))
        sums[:, ORIGIN, :width] = origins
        if isinstance(numbers, Dense):
            full = np.zeros((n_classes, -(-width // PANEL)))
            _sum_dense(numbers.layout, labels.codes, labels.weights, sums, full)
        else:
            stored = np.zeros((n_classes, width))
            if not _sum_sparse(*numbers.entries(), labels.codes, labels.weights, sums, stored):
                return None
        outcome = _centre(sums, moments)
        if outcome != _CANCELLED:
            break
        origins = means(moments)  # The first value was far from the rest, and weighed little.
    if outcome == _OVERFLOW:
        return None
    if isinstance(numbers, Sparse):
        unstored = np.zeros_like(moments)
        # Both are summed in row order, so a column with every cell stored leaves exactly 0.
        unstored[:, COUNT] = labels.totals()[:, None] - stored
        combine(moments, unstored, 1.0)
    return moments


def means(moments: ndarray) -> ndarray:
    return moments[:, ORIGIN] + moments[:, OFFSET]


@kernel
def _sum_dense(
    layout: ndarray, classes: ndarray, weights: ndarray, sums: ndarray, full: ndarray
) -> None:
    """Sum weights, deviations from the origin, and their squares.

    Stores are the limit here, so a stretch of a row without blanks is counted once, in `full`.
    """
    tile, field = scratch(TILE), sums.shape[2]
    for at in range(0, min(WIDE, len(classes)) * PANEL, HALF):
        store(tile, at, zeros(HALF))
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
                first, gaps = classes[top + i] * 4 * field + left, zeros(NARROW)
                for j in range(0, width, NARROW):
                    origin = load(sums, first + ORIGIN * field + j, NARROW)
                    gaps += load(tile, i * PANEL + j, NARROW) - origin
                if total(gaps == gaps) == NARROW:
                    full[classes[top + i], left // PANEL] += weight
                    for j in range(0, width, NARROW):
                        origin = load(sums, first + ORIGIN * field + j, NARROW)
                        gap = load(tile, i * PANEL + j, NARROW) - origin
                        _add_gaps(sums, first + j, field, gap, weight)
                    continue
                for j in range(0, width, NARROW):
                    at = first + j
                    x = load(tile, i * PANEL + j, NARROW)
                    origin = load(sums, at + ORIGIN * field, NARROW)
                    # Adding 0 keeps this from becoming a masked store, which AMD runs slowly.
                    origin = where(origin == origin, origin, x) + 0.0
                    store(sums, at + ORIGIN * field, origin)
                    store(sums, at, load(sums, at, NARROW) + where(x == x, weight, 0.0))
                    _add_gaps(sums, at, field, where(x == x, x - origin, 0.0), weight)
    for k in range(len(sums)):
        for j in range(len(layout)):
            sums[k, COUNT, j] += full[k, j // PANEL]


@helper
def _add_gaps(sums: ndarray, at: int, field: int, gaps: Any, weight: float) -> None:
    offsets, squares = at + OFFSET * field, at + SQUARES * field
    store(sums, offsets, load(sums, offsets, NARROW) + weight * gaps)
    store(sums, squares, load(sums, squares, NARROW) + weight * gaps * gaps)


@kernel
def _sum_sparse(
    layout: ndarray, starts: ndarray, stops: ndarray, columns: ndarray, values: ndarray,
    places: ndarray, classes: ndarray, weights: ndarray, sums: ndarray, stored: ndarray,
) -> bool:  # fmt: skip
    """As `_sum_dense`, over stored entries; `stored` gets their weight, blank or not."""
    for i in range(len(classes)):
        k, weight = classes[i], weights[i] if len(weights) else 1.0
        count = read_entries(layout, starts[i], stops[i], columns, values, places)
        if count < 0:
            return False
        for entry in range(count if k >= 0 else 0):
            j, x = int(columns[entry]), values[entry]
            stored[k, j] += weight
            if x == x:
                if sums[k, ORIGIN, j] != sums[k, ORIGIN, j]:
                    sums[k, ORIGIN, j] = x
                gap = x - sums[k, ORIGIN, j]
                sums[k, COUNT, j] += weight
                sums[k, OFFSET, j] += weight * gap
                sums[k, SQUARES, j] += weight * gap * gap
    return True


@kernel
def _centre(sums: ndarray, moments: ndarray) -> int:
    outcome = _FINE
    for k in range(len(moments)):
        for j in range(moments.shape[2]):
            count, raw = sums[k, COUNT, j], sums[k, SQUARES, j]
            origin, offset = (
                (sums[k, ORIGIN, j], sums[k, OFFSET, j] / count) if count else (0.0, 0.0)
            )
            squares = raw - offset * sums[k, OFFSET, j]
            if not (abs(origin) + abs(offset) <= LARGEST and raw < 1e305):
                return _OVERFLOW
            if raw > 1e5 * squares:
                outcome = _CANCELLED
            _put(moments, k, j, count, origin, offset, max(squares, 0.0), 0.0)
    return outcome


@helper
def _put(
    moments: ndarray, k: int, j: int,
    count: float, origin: float, offset: float, squares: float, slack: float,
) -> None:  # fmt: skip
    moments[k, COUNT, j], moments[k, ORIGIN, j], moments[k, OFFSET, j] = count, origin, offset
    moments[k, SQUARES, j], moments[k, SLACK, j] = squares, slack


@kernel
def combine(moments: ndarray, other: ndarray, sign: float) -> None:
    """Add the other moments in place, or subtract them (Chan, Golub and LeVeque's update)."""
    for k in range(len(moments)):
        for j in range(moments.shape[2]):
            mine, theirs = moments[k, COUNT, j], sign * other[k, COUNT, j]
            if theirs == 0:
                continue
            count = mine + theirs
            origin = moments[k, ORIGIN, j] if mine else other[k, ORIGIN, j]
            gap = (other[k, ORIGIN, j] - origin) + (other[k, OFFSET, j] - moments[k, OFFSET, j])
            if count <= -ROUNDING * theirs:
                _put(moments, k, j, 0.0, 0.0, 0.0, 0.0, 0.0)
                continue
            between = gap * gap * (mine / count) * theirs
            squares = moments[k, SQUARES, j] + sign * other[k, SQUARES, j] + between
            slack = moments[k, SLACK, j] + other[k, SLACK, j]
            if sign < 0:
                size = abs(moments[k, OFFSET, j]) + abs(other[k, OFFSET, j]) + abs(gap)
                scale = moments[k, SQUARES, j] + size * size * abs(theirs)
                slack += 16 * EPSILON * scale * (mine / count)
            offset = moments[k, OFFSET, j] + gap * (theirs / count)
            _put(moments, k, j, count, origin, offset, squares, slack)


@kernel
def estimate(moments: ndarray, ddof: float, extra: float, mean: ndarray, variance: ndarray) -> None:
    """Each class's mean and variance, plus `extra`. A constant column's variances are all 0.

    A variance that is undefined, or zero to within rounding, is borrowed from the same column,
    so that units never matter: the pooled variance, else the total, over the class's count.
    """
    for j in range(moments.shape[2]):
        count, origin, centre, within, freedom, size = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
        for k in range(len(moments)):
            n, mean[k, j] = moments[k, COUNT, j], moments[k, ORIGIN, j] + moments[k, OFFSET, j]
            origin = origin if count else moments[k, ORIGIN, j]
            count += n
            centre += n * (moments[k, ORIGIN, j] - origin + moments[k, OFFSET, j])
            size = max(size, abs(mean[k, j]))
            squares = moments[k, SQUARES, j]
            real = squares > n * (8 * EPSILON * mean[k, j]) ** 2 + moments[k, SLACK, j]
            variance[k, j] = squares / (n - ddof if n > ddof else n) if real else 0.0
            within += squares if real else 0.0
            freedom += n - ddof if n >= ddof else n
        centre = centre / count if count else 0.0
        between = 0.0
        for k in range(len(moments)):
            gap = moments[k, ORIGIN, j] - origin + moments[k, OFFSET, j] - centre
            between += moments[k, COUNT, j] * gap * gap
        between = between if between > count * (8 * EPSILON * size) ** 2 else 0.0
        overall = (within + between) / count if count else 0.0
        lent = within / (freedom if freedom else count) if within else overall
        for k in range(len(moments)):
            n = moments[k, COUNT, j]
            if not n:
                mean[k, j], variance[k, j] = origin + centre, overall
            variance[k, j] += extra
            if not variance[k, j]:
                variance[k, j] = lent / max(n, 1.0)


def spread(moments: ndarray) -> ndarray:
    """Each column's variance over all classes."""
    whole = moments[:1].copy()
    for k in range(1, len(moments)):
        combine(whole, moments[k : k + 1], 1.0)
    return whole[0, SQUARES] / np.maximum(whole[0, COUNT], 1e-300)
