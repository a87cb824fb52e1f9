"""Measurements that move together: each class's mean and covariance over a group of columns."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.numbers import Dense
from naivete.data.table import Table
from naivete.families.base import Block, Evidence, NeverLearned, checked
from naivete.families.terms import TAIL, Cloud, Curve, Term
from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import (
    NARROW,
    WIDE,
    item,
    load,
    maximum,
    padded,
    put,
    store,
    where,
    zeros,
)
from naivete.kernels.memory import PANEL, TILE, fetch_ahead, read_columns, scratch

MOST_COLUMNS = PANEL - 1
# For each bell, in rows per column: its pull toward the pooled covariance, and toward the diagonal.
BELLS = ((1e12, 1.0), (1.0, 1.0), (0.1, 0.001))


@dataclass(frozen=True, eq=False)
class Joint(Block):
    """Statistics are sums of products of the scaled values and a final 1, over complete rows.

    Each column also has a curve of its own, which stands in where a row has a blank.
    """

    family = "joint"
    low: ndarray  # Values are held within these, so that one outlier cannot decide a covariance.
    high: ndarray
    unit: float  # The weight of a typical row.

    @property
    def members(self) -> Sequence[tuple[int, ...]]:
        return [*super().members, tuple(self.features)]

    @property
    def owners(self) -> Sequence[tuple[int, ...]]:
        return [*super().members, *[tuple(self.features)] * len(BELLS)]

    def size(self, n_classes: int) -> int:
        return n_classes * (len(self.features) + 1) ** 2

    def empty(self, n_classes: int) -> ndarray:
        return np.zeros((n_classes, len(self.features) + 1, len(self.features) + 1))

    def count(self, table: Table, labels: Labels) -> ndarray:
        numbers, size = table.dense(self.features), len(self.features) + 1
        sums = np.zeros((len(labels.classes), size, padded(size)))
        _sum_products(numbers.layout, self.low, self.high, labels.codes, labels.weights, sums)
        return np.tril(sums[..., :size]) + np.tril(sums[..., :size], -1).swapaxes(1, 2)

    def check_removal(self, stats: ndarray, less: ndarray, class_weights: ndarray) -> None:
        # Sums of products of real rows have no negative eigenvalue.
        lowest = np.linalg.eigvalsh(stats - less)[:, 0]
        if (lowest < -1e-9 * stats[:, -1, -1]).any():
            raise NeverLearned(self.features[0], "its values do not match")

    def subtract(self, stats: ndarray, less: ndarray) -> ndarray:
        left = stats - less
        left[left[:, -1, -1] <= 1e-9 * stats[:, -1, -1]] = 0
        return left

    def _cloud(self, stats: ndarray, weights: ndarray) -> Cloud:
        width, stats = len(self.features), stats / self.unit
        rows, whole = stats[:, -1:, -1:], stats.sum(axis=0)
        centre = whole[-1, :-1] / max(whole[-1, -1], 1e-300)
        mean = np.where(rows[:, 0] > 0, stats[:, -1, :-1] / np.maximum(rows[:, 0], 1e-300), centre)
        scatter = stats[:, :-1, :-1] - rows * mean[:, :, None] * mean[:, None, :]
        count = max(whole[-1, -1], 1.0)
        pooled = scatter.sum(axis=0) / max(count - np.count_nonzero(rows), 1.0)
        overall = np.maximum(whole.diagonal()[:-1] / count - centre**2, 0)
        diagonal = np.diag(pooled.diagonal() + 1e-3 * overall + 1e-5)

        def covariance(to_pooled: float, to_diagonal: float) -> ndarray:
            shrunk = (scatter + to_pooled * width * pooled) / (rows + to_pooled * width)
            return shrunk + diagonal * (to_diagonal * width / count + 1e-4)

        used = np.flatnonzero(weights[width:])
        used = used if len(used) else np.array([0])
        factors = np.linalg.cholesky(np.array([covariance(*BELLS[bell]) for bell in used]))
        slopes = np.tril(np.linalg.inv(factors)) / math.sqrt(TAIL)
        bells, span = weights[width:][used], self.high - self.low
        height = -bells @ np.log(factors.diagonal(axis1=2, axis2=3)).sum(axis=2)
        deviation = np.sqrt(covariance(*BELLS[1]).diagonal(axis1=1, axis2=2)) * span
        middle, limits = self.low + mean * span, zip(self.low.tolist(), self.high.tolist())
        curves = [
            Curve((feature,), float(weights[j]), middle[:, j], deviation[:, j], limit)
            for j, (feature, limit) in enumerate(zip(self.features, limits))
        ]
        return Cloud(
            tuple(self.features), float(bells.sum()), self.low, self.high, slopes,
            -(slopes @ mean[:, :, None])[..., 0], bells * (TAIL + width) / 2,
            height - height.mean(), curves,
        )  # fmt: skip

    def evidence(self, stats: ndarray, class_weights: ndarray) -> Evidence:
        assert self.weights is not None
        return _Together(self, self._cloud(stats, self.weights))

    def estimates_on(
        self, stats: ndarray, class_weights: ndarray, table: Table
    ) -> Iterator[ndarray]:
        """Here a bell stands alone, without the curves taken away."""
        cloud, numbers = self._cloud(stats, np.ones(len(self.owners))), table.dense(self.features)
        yield from _curves(cloud.curves, numbers.matrix())
        heights = np.log(cloud.slopes.diagonal(axis1=2, axis2=3)).sum(axis=2)
        for bell, height in enumerate(heights):
            scores, one = np.zeros((table.n_rows, len(stats))), slice(bell, bell + 1)
            alone = replace(
                cloud, slopes=cloud.slopes[one], shifts=cloud.shifts[one],
                powers=cloud.powers[one], height=height,
            )  # fmt: skip
            _add_bells(alone, numbers, scores)
            yield scores

    def terms(self, stats: ndarray, class_weights: ndarray) -> list[Term]:
        assert self.weights is not None
        cloud = self._cloud(stats, self.weights)
        return [*cloud.curves, cloud]

    def check(self) -> None:
        super().check()
        low, high = (checked(limit, (len(self.features),)) for limit in (self.low, self.high))
        fits = len(low) <= MOST_COLUMNS and (low < high).all() and 0 < self.unit < np.inf
        if self.weights is None or not fits:
            raise ValueError("a group of measurements is out of range")


class _Together(Evidence):
    def __init__(self, block: Joint, cloud: Cloud) -> None:
        self.features, self.cloud = block.features, cloud

    def add(self, table: Table, scores: ndarray, level: ndarray) -> None:
        numbers = table.quietly().dense(self.features)
        if (rows := _add_bells(self.cloud, numbers, scores)).size:
            values = np.array([numbers.column(j)[rows] for j in range(len(self.features))], float)
            scores[rows] += sum(_curves(self.cloud.curves, values.T))

    def by_term(self, table: Table) -> Iterator[ndarray]:
        rest = np.zeros((table.n_rows, len(self.cloud.height)))
        self.add(table, rest, np.empty(0))
        values = table.quietly().dense(self.features).matrix()
        for evidence in _curves(self.cloud.curves, values):
            rest -= evidence
            yield evidence
        rest[np.isnan(values).any(axis=1)] = 0
        yield rest


def _curves(curves: Sequence[Curve], values: ndarray) -> Iterator[ndarray]:
    for curve, column in zip(curves, values.T):
        evidence = curve.at(column)
        evidence[column != column] = 0
        yield evidence


def _add_bells(cloud: Cloud, numbers: Dense, scores: ndarray) -> ndarray:
    """Returns the rows that have a blank, and so get nothing."""
    gappy = np.empty(len(scores), np.int64)
    bells = (cloud.slopes, cloud.shifts, cloud.powers, cloud.height)
    return gappy[: _score(numbers.layout, cloud.low, cloud.high, *bells, scores, gappy)]


@helper
def _read_scaled(
    layout: ndarray, top: int, rows: int, low: ndarray, high: ndarray, tile: ndarray
) -> None:
    """Values from 0 to 1, and then a column that is 1 for a complete row and else 0."""
    read_columns(layout, top, rows, 0, len(layout), tile)
    complete = zeros(WIDE) + 1.0
    for j in range(len(layout)):
        fetch_ahead(layout, top, 0, len(layout), j, len(layout))
        z = (load(tile, j * WIDE, WIDE) - low[j]) * (1 / (high[j] - low[j]))
        complete *= z == z
        store(tile, j * WIDE, where(z > 1.0, 1.0, maximum(z, 0.0)) + 0.0)
    store(tile, len(layout) * WIDE, complete)


@kernel
def _sum_products(
    layout: ndarray, low: ndarray, high: ndarray, classes: ndarray, weights: ndarray, sums: ndarray
) -> None:
    tile, row = scratch(TILE), scratch(PANEL)
    _, size, stride = sums.shape
    for j in range(PANEL):
        row[j] = 0.0
    for top in range(0, len(classes), WIDE):
        rows = min(WIDE, len(classes) - top)
        _read_scaled(layout, top, rows, low, high, tile)
        for i in range(rows):
            if classes[top + i] < 0 or not tile[len(layout) * WIDE + i]:
                continue
            for j in range(size):
                put(row, j, item(tile, j * WIDE + i))
            weight = weights[top + i] if len(weights) else 1.0
            for b in range(0, size, NARROW):
                some, at = load(row, b, NARROW) * weight, classes[top + i] * size * stride + b
                for a in range(b, size):
                    so_far = load(sums, at + a * stride, NARROW)
                    store(sums, at + a * stride, so_far + some * item(row, a))


@kernel
def _score(
    layout: ndarray, low: ndarray, high: ndarray, slopes: ndarray, shifts: ndarray,
    powers: ndarray, height: ndarray, scores: ndarray, gappy: ndarray,
) -> int:  # fmt: skip
    tile, far, width, n_gappy = scratch(TILE), scratch(WIDE), len(layout), 0
    for top in range(0, len(scores), WIDE):
        rows = min(WIDE, len(scores) - top)
        _read_scaled(layout, top, rows, low, high, tile)
        for i in range(rows):
            if not tile[width * WIDE + i]:
                gappy[n_gappy], n_gappy = top + i, n_gappy + 1
        for bell in range(len(powers)):
            for k in range(len(height)):
                store(far, 0, zeros(WIDE) + 1.0)
                for a in range(width):
                    line = (bell * len(height) + k) * width + a
                    white = zeros(WIDE) + item(shifts, line)
                    for b in range(a + 1):
                        white += load(tile, b * WIDE, WIDE) * item(slopes, line * width + b)
                    store(far, 0, load(far, 0, WIDE) + white * white)
                for i in range(rows):
                    evidence = (0.0 if bell else height[k]) - powers[bell] * math.log(far[i])
                    scores[top + i, k] += evidence * tile[width * WIDE + i]
    return n_gappy
