"""Each column's sum, by class."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.numbers import Dense, Sparse
from naivete.data.table import Positions, Table
from naivete.kernels import sums as kernels
from naivete.kernels.lanes import padded
from naivete.kernels.tolerances import DRIFT
from naivete.statistics.base import (
    ArrayStatistics,
    check_filled,
    exceeds,
    refuse_where,
    remainder,
    selected,
)

_SUM, _FILLED = kernels.SUM, kernels.BLANKS
_CACHED_SUMS = 2**18  # More numbers than this, 2 MB, overflow a second-level cache.


class Domain(NamedTuple):
    """The values that a column may hold, and what is done to them first."""

    lowest: float  # Anything less is an error.
    threshold: float = math.nan  # Values become 1 above it and else 0. NaN keeps them as they are.
    are_counts: bool = False  # Whether 1 is a natural unit. Only importance depends on it.

    @property
    def is_binary(self) -> bool:
        return self.threshold == self.threshold

    def threshold_for(self, numbers: Dense | Sparse) -> float:
        """As NumPy compares: a float32 0.1 is not above a threshold of 0.1."""
        if self.threshold > 0 and numbers.is_float32:
            return float(np.float32(self.threshold))
        return self.threshold


COUNTS = Domain(lowest=0.0, are_counts=True)


class Sums(ArrayStatistics):
    """The array is classes x (sum, number of filled cells) x columns."""

    n_fields = 2

    @classmethod
    def empty(cls, n_classes: int, n_columns: int) -> Self:
        return cls(np.zeros((n_classes, cls.n_fields, n_columns)))

    @classmethod
    def of(cls, table: Table, features: Positions, labels: Labels, domain: Domain) -> Self:
        numbers, width = table.numbers(features, domain.is_binary), len(features)
        classes, weights = labels.codes, labels.sample_weight
        lowest, threshold = domain.lowest, domain.threshold_for(numbers)
        if isinstance(numbers, Dense):
            sums = np.zeros((len(labels.classes), cls.n_fields, padded(width)))
            valid = kernels.sum_dense(numbers.layout, classes, weights, lowest, threshold, sums)
            sums = np.ascontiguousarray(sums[..., :width])
        elif numbers.by_column:
            sums = np.zeros((len(labels.classes), cls.n_fields, width))
            valid = kernels.sum_csc(numbers.lines(), classes, weights, lowest, threshold, sums)
        else:
            sums = np.zeros((len(labels.classes), cls.n_fields, width))
            order = _by_class(classes) if sums.size > _CACHED_SUMS else np.arange(len(classes))
            valid = kernels.sum_csr(
                numbers.lines(), order, classes, weights, lowest, threshold, sums
            )
        if not valid:
            table.refuse_numbers(features, lowest)
        if cls.n_fields > _FILLED:  # The kernels count blanks.
            sums[:, _FILLED] = labels.class_count()[:, None] - sums[:, _FILLED]
        return cls(sums)

    @property
    def sums(self) -> ndarray:
        """Classes x columns."""
        return self.array[:, _SUM]

    @property
    def filled(self) -> ndarray:
        """The number of cells that were not blank, by weight: classes x columns."""
        return self.array[:, _FILLED]

    def means(self, class_count: ndarray) -> ndarray:
        return self.sums / np.where(self.filled > 0, self.filled, np.inf)

    def check_removal(self, part: Self, class_count: ndarray) -> None:
        refuse_where(exceeds(part.array, self.array))
        self.subtract(part)._check_remainder(class_count)

    def _check_remainder(self, class_count: ndarray) -> None:
        check_filled(self.filled, class_count)
        refuse_where((self.sums > 0) & (self.filled == 0), "its values do not match")

    def select_columns(self, sources: ndarray, features: Positions) -> Self:
        return self._with(selected(self.array, sources, axis=-1))


class YesCounts(Sums):
    """Sums of columns whose values are 0 or 1."""

    @property
    def noes(self) -> ndarray:
        return remainder(self.filled, self.sums)

    def _check_remainder(self, class_count: ndarray) -> None:
        super()._check_remainder(class_count)
        refuse_where(self.sums > self.filled * (1 + DRIFT))


class Totals(Sums):
    """Sums alone, for columns in which a blank is as good as 0. They have no `filled`."""

    n_fields = 1

    def means(self, class_count: ndarray) -> ndarray:
        return self.sums / np.where(class_count > 0, class_count, np.inf)[:, None]

    def _check_remainder(self, class_count: ndarray) -> None:
        refuse_where((self.sums > 0) & (class_count[:, None] == 0), "its values do not match")


def _by_class(classes: ndarray) -> ndarray:
    """An order of the rows that keeps one class's sums in cache. int16 sorts in linear time."""
    return np.argsort(classes.astype(np.int16), kind="stable")
