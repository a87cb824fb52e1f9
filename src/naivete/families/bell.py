"""Evidence from normal curves."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.numbers import Dense, Sparse
from naivete.data.table import Positions, Table
from naivete.families.base import Evidence
from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import HALF, WIDE, add_into, item, load, store, total, where, zeros
from naivete.kernels.memory import PANEL, TILE, fetch_ahead, read_columns, read_entries, scratch

# Curves are classes x columns x these: the log density is PEAK - ((x - MEAN) * SCALE) ** 2.
MEAN, SCALE, PEAK = range(3)
# Reaches are columns x these. A value is far out where |x - MIDDLE| * NEARNESS is over 1.
MIDDLE, NEARNESS = range(2)
FAR = 1000.0  # Deviations. Past this, squaring would round away what the classes differ by.


class Bell(Evidence):
    def __init__(
        self, features: Positions, mean: ndarray, variance: ndarray, class_weights: ndarray
    ) -> None:
        self.features = features
        self.curves, self.reaches = np.empty((*mean.shape, 3)), np.empty((len(features), 2))
        _shape(mean, variance, class_weights, self.curves, self.reaches)

    def weighted(self, weights: ndarray | None) -> "Bell":
        if weights is not None:
            self.curves[..., SCALE] *= np.sqrt(weights)
            self.curves[..., PEAK] *= weights
        return self

    def add(self, table: Table, scores: ndarray, level: ndarray) -> None:
        numbers = table.numbers(self.features)
        if isinstance(numbers, Dense):
            fine = _score_dense(numbers.layout, self.curves, self.reaches, scores, level)
        else:
            fine = self._add_sparse(numbers.by_row(), scores, level)
        if not fine:
            table.refuse_numbers(self.features)

    def by_term(self, table: Table) -> Iterator[ndarray]:
        for j in range(len(self.features)):
            scores = np.zeros((table.n_rows, len(self.curves)))
            if not self._add_some(table.dense(self.features[j : j + 1]), [j], scores, np.empty(0)):
                table.refuse_numbers(self.features)
            yield scores

    def _add_some(
        self, numbers: Dense, columns: list[int], scores: ndarray, level: ndarray
    ) -> bool:
        curves = np.ascontiguousarray(self.curves[:, columns])
        return _score_dense(numbers.layout, curves, self.reaches[columns], scores, level)

    def _add_sparse(self, numbers: Sparse, scores: ndarray, level: ndarray) -> bool:
        """Start from a row of zeros, and correct it for each stored entry.

        Where 0 is itself far out, that would cancel badly; such columns are scored as dense.
        """
        at_zero = self.curves[..., PEAK] - (self.curves[..., MEAN] * self.curves[..., SCALE]) ** 2
        filled = (self.curves[..., PEAK] - at_zero).max(axis=0) > FAR**2
        at_zero[:, filled] = 0
        scores += at_zero.sum(axis=1)
        if columns := np.flatnonzero(filled).tolist():
            matrix = numbers.scipy()[:, columns].toarray().astype(np.float64)
            if not self._add_some(Dense.of_matrix(matrix), columns, scores, level):
                return False
        arguments = numbers.entries()
        return _score_sparse(*arguments, self.curves, self.reaches, at_zero, filled, scores, level)


@kernel
def _shape(
    mean: ndarray, variance: ndarray, class_weights: ndarray, curves: ndarray, reaches: ndarray
) -> None:
    heaviest = 0
    for k in range(len(mean)):
        heaviest = k if class_weights[k] > class_weights[heaviest] else heaviest
    for j in range(mean.shape[1]):
        low, high, widest = math.inf, -math.inf, 0.0
        for k in range(len(mean)):
            # A class without rows cannot win. Given a twin's curve, it cannot crowd others out.
            like = k if class_weights[k] else heaviest
            deviation = math.sqrt(variance[like, j])
            curves[k, j, MEAN] = mean[like, j]
            curves[k, j, SCALE] = math.sqrt(0.5) / deviation if deviation else 0.0
            curves[k, j, PEAK] = -math.log(deviation * math.sqrt(2 * math.pi)) if deviation else 0.0
            low, high = min(low, mean[like, j]), max(high, mean[like, j])
            widest = max(widest, deviation)
        reaches[j, MIDDLE] = (low + high) / 2
        reaches[j, NEARNESS] = 1 / (4 * (high - low) + FAR * widest) if widest else 1e-150


@kernel
def _score_dense(
    layout: ndarray, curves: ndarray, reaches: ndarray, scores: ndarray, level: ndarray
) -> bool:
    n_rows, n_classes = scores.shape
    tile, usual = scratch(TILE), scratch(TILE)
    for top in range(0, n_rows, WIDE):
        rows = min(WIDE, n_rows - top)
        for left in range(0, len(layout), PANEL):
            width = min(PANEL, len(layout) - left)
            read_columns(layout, top, rows, left, width, tile)
            out = zeros(WIDE)
            for j in range(width):
                step = load(tile, j * WIDE, WIDE) - item(reaches, 2 * (left + j) + MIDDLE)
                step *= item(reaches, 2 * (left + j) + NEARNESS)
                out += step * step
            gaps = total(out <= 1.0) < WIDE  # A blank fails the comparison too.
            for j in range(left, left + width if gaps else left):
                at = (j - left) * WIDE
                x = load(tile, at, WIDE)
                step = (x - reaches[j, MIDDLE]) * reaches[j, NEARNESS]
                store(usual, at, step * step <= 1.0)
                for i in range(rows if total(step * step > 1.0) else 0):
                    far = not usual[at + i] and tile[at + i] == tile[at + i]
                    if far and not _add_far(
                        tile[at + i], j, curves, reaches, scores, level, top + i
                    ):
                        return False
                store(
                    tile, at, where(load(usual, at, WIDE), load(tile, at, WIDE), reaches[j, MIDDLE])
                )
            for k in range(n_classes):
                fetch_ahead(layout, top, left, width, k, n_classes)
                for at in range(0, rows, HALF):
                    score, peaks, first = zeros(HALF), 0.0, 3 * (k * len(layout) + left)
                    if gaps:
                        for j in range(width):
                            z = _standardised(tile, j * WIDE + at, curves, first + 3 * j)
                            peak = item(curves, first + 3 * j + PEAK)
                            score += (peak - z * z) * load(usual, j * WIDE + at, HALF)
                    else:
                        for j in range(width):
                            z = _standardised(tile, j * WIDE + at, curves, first + 3 * j)
                            score -= z * z
                            peaks += item(curves, first + 3 * j + PEAK)
                    add_into(
                        scores, (top + at) * n_classes + k, score + peaks, rows - at, n_classes
                    )
    return True


@helper
def _standardised(tile: ndarray, at: int, curves: ndarray, curve: int) -> Any:
    return (load(tile, at, HALF) - item(curves, curve + MEAN)) * item(curves, curve + SCALE)


@kernel
def _score_sparse(
    layout: ndarray, starts: ndarray, stops: ndarray, columns: ndarray, values: ndarray,
    places: ndarray, curves: ndarray, reaches: ndarray, at_zero: ndarray, filled: ndarray,
    scores: ndarray, level: ndarray,
) -> bool:  # fmt: skip
    for i in range(len(scores)):
        count = read_entries(layout, starts[i], stops[i], columns, values, places)
        if count < 0:
            return False
        for entry in range(count):
            j, x = int(columns[entry]), values[entry]
            if filled[j]:
                continue
            usual = abs(x - reaches[j, MIDDLE]) * reaches[j, NEARNESS] <= 1
            if x == x and not usual and not _add_far(x, j, curves, reaches, scores, level, i):
                return False
            for k in range(len(curves)):
                z = (x - curves[k, j, MEAN]) * curves[k, j, SCALE]
                scores[i, k] += (curves[k, j, PEAK] - z * z if usual else 0.0) - at_zero[k, j]
    return True


@helper
def _add_far(
    x: float, j: int, curves: ndarray, reaches: ndarray, scores: ndarray, level: ndarray, row: int
) -> bool:
    """Score a far-out value as differences between classes, so that the best class gets 0."""
    if abs(x) == math.inf:
        return False
    bound = 1e100 / reaches[j, NEARNESS]
    x, widest = min(max(x, reaches[j, MIDDLE] - bound), reaches[j, MIDDLE] + bound), 0
    for k in range(len(curves)):
        widest = k if curves[k, j, SCALE] < curves[widest, j, SCALE] else widest
    scale, best = curves[widest, j, SCALE], -math.inf
    base = (x - curves[widest, j, MEAN]) * scale
    for adding in range(2):
        for k in range(len(curves)):
            gap = x - curves[k, j, MEAN]
            narrower = curves[k, j, SCALE] - scale
            apart = (curves[k, j, MEAN] - curves[widest, j, MEAN]) * scale
            # Curves that differ only by rounding must not decide, however far out.
            lead = (gap * narrower if narrower > 1e-13 * scale else 0.0) - (
                apart if abs(apart) > 1e-13 else 0.0
            )
            score = max(curves[k, j, PEAK] - lead * (gap * curves[k, j, SCALE] + base), -1e290)
            if adding:
                scores[row, k] += score - best
            else:
                best = max(best, score)
    if len(level):
        level[row] += best - base * base
    return True
