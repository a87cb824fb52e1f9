"""Each column's count, mean and spread, by class."""

import math
from typing import Self

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.numbers import Dense, Sparse
from naivete.data.table import Positions, Table
from naivete.kernels import moments as kernels
from naivete.kernels.lanes import padded
from naivete.kernels.moments import COUNT, ERROR, FIELDS, OFFSET, ORIGIN, SQUARES, SUM_FIELDS
from naivete.kernels.tiles import TILE_COLUMNS
from naivete.kernels.tolerances import ROUNDING, TINY
from naivete.statistics.base import (
    ArrayStatistics,
    check_filled,
    exceeds,
    refuse_where,
    remainder,
    selected,
)

_PRECISION = 1e-6  # The relative error in a variance that forgetting may leave behind.


class Moments(ArrayStatistics):
    """`kernels.moments` describes the array. Each property is classes x columns."""

    @classmethod
    def empty(cls, n_classes: int, n_columns: int) -> Self:
        return cls(np.zeros((n_classes, FIELDS, n_columns)))

    @classmethod
    def with_values(cls, count: ndarray, mean: ndarray, variance: ndarray) -> Self:
        array = np.zeros((len(mean), FIELDS, mean.shape[1]))
        array[:, COUNT], array[:, ORIGIN], array[:, SQUARES] = count, mean, variance * count
        return cls(array)

    @classmethod
    def of(cls, table: Table, features: Positions, labels: Labels) -> Self:
        numbers = table.numbers(features)
        numbers = numbers.by_row() if isinstance(numbers, Sparse) else numbers
        moments = cls(np.empty((len(labels.classes), FIELDS, len(features))))
        outcome = moments._fill(numbers, labels, origins=math.nan)
        if outcome == kernels.CANCELLED:
            # The first value was far from the rest, and weighed little. Sum again about the mean.
            outcome = moments._fill(numbers, labels, origins=moments.mean)
        if outcome == kernels.OVERFLOWED:
            table.refuse_numbers(features)
        return moments

    def _fill(self, numbers: Dense | Sparse, labels: Labels, origins: float | ndarray) -> int:
        """Sum about those origins, where NaN means the first value met."""
        n_classes, _, width = self.array.shape
        sums = np.zeros((n_classes, SUM_FIELDS, padded(width)))
        sums[:, ORIGIN, :width] = origins
        if isinstance(numbers, Dense):
            complete = np.zeros((n_classes, -(-width // TILE_COLUMNS)))
            kernels.sum_dense(numbers.layout, labels.codes, labels.sample_weight, sums, complete)
            return kernels.centre(sums, self.array)
        stored = np.zeros((n_classes, width))
        if not kernels.sum_csr(numbers.lines(), labels.codes, labels.sample_weight, sums, stored):
            return kernels.OVERFLOWED
        outcome = kernels.centre(sums, self.array)
        if outcome == kernels.CANCELLED and np.ndim(origins) == 0:
            return outcome  # The zeros would spoil the means that become the new origins.
        zeros = np.zeros_like(self.array)
        # Both are summed in row order, so a column with every cell stored leaves exactly 0.
        zeros[:, COUNT] = labels.class_count()[:, None] - stored
        kernels.combine(self.array, zeros, 1.0)
        return outcome

    @property
    def count(self) -> ndarray:
        """Of the cells that were not blank, by weight."""
        return self.array[:, COUNT]

    @property
    def mean(self) -> ndarray:
        return self.array[:, ORIGIN] + self.array[:, OFFSET]

    @property
    def squares(self) -> ndarray:
        """The sum of squared deviations from the mean."""
        return self.array[:, SQUARES]

    @property
    def _error(self) -> ndarray:
        return self.array[:, ERROR]

    def overall(self) -> tuple[ndarray, ndarray, ndarray]:
        """The count, mean and variance by column, over all classes."""
        whole = self.array[:1].copy()
        for k in range(1, len(self.array)):
            kernels.combine(whole, self.array[k : k + 1].copy(), 1.0)
        count, mean = whole[0, COUNT], whole[0, ORIGIN] + whole[0, OFFSET]
        return count, mean, whole[0, SQUARES] / np.maximum(count, TINY)

    def total_variance(self) -> ndarray:
        return self.overall()[2]

    def add_to(self, total: Self) -> Self:
        kernels.combine(total.array, self.array, 1.0)
        return total

    def scale(self, factor: float) -> None:
        self.array[:, [COUNT, SQUARES, ERROR]] *= factor

    def without_faded(self, least: float) -> Self:
        """A class that has all but gone would get a variance that overflows."""
        self.array.swapaxes(1, 2)[self.count < ROUNDING * least] = 0
        return self

    def subtract(self, part: Self) -> Self:
        return self._minus(part)._without_error()

    def _minus(self, part: Self) -> Self:
        left = self.array.copy()
        kernels.combine(left, part.array, -1.0)
        left.swapaxes(1, 2)[remainder(self.count, part.count) == 0] = 0
        return self._with(left)

    def _without_error(self) -> Self:
        """In place, make a spread 0 where it is no larger than its rounding error."""
        self.squares[self.squares <= self._error] = 0
        return self

    def check_removal(self, part: Self, class_count: ndarray) -> None:
        refuse_where(exceeds(part.count, self.count))
        left = self._minus(part)
        check_filled(left.count, class_count)
        is_negative = left.squares < -left._error
        is_emptied = left.count == 0
        refuse_where(is_negative | (is_emptied & self._differs(part)), "its values do not match")
        why = "its values dwarf the rest, so precision would be lost"
        refuse_where(left._without_error()._is_imprecise(), why)

    def _differs(self, other: Self) -> ndarray:
        """Where the other's mean or spread is not this one's, beyond rounding."""
        gap = abs(self.squares - other.squares) + other.count * (self.mean - other.mean) ** 2
        allowed = _PRECISION * other.squares + 4 * self._error  # Both sides' errors, and a margin.
        return gap > allowed + other.count * (ROUNDING * other.mean) ** 2

    def _is_imprecise(self) -> ndarray:
        """Where the rounding error is not small beside the spread.

        A spread of 0 is judged beside the whole column's. It is safe too in a constant column.
        """
        count, origins = self.count, self.array[:, ORIGIN]
        of_largest_class = origins[count.argmax(axis=0), range(count.shape[1])]
        same_origins = np.ptp(np.where(count > 0, origins, of_largest_class), axis=0) == 0
        column_squares = self.total_variance() * count
        is_constant = ~self.squares.any(axis=0) & same_origins
        is_constant = is_constant & (column_squares <= self._error.sum(axis=0))
        scale = np.where(self.squares > 0, self.squares, column_squares)
        return (self._error > _PRECISION * scale) & ~is_constant

    def select_columns(self, sources: ndarray, features: Positions) -> Self:
        return self._with(selected(self.array, sources, axis=-1))
