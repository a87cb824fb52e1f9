"""Sums of products of several measurements, by class, from which covariances follow."""

from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import Positions, Table
from naivete.kernels.covariance import sum_products
from naivete.kernels.lanes import padded
from naivete.kernels.tolerances import DRIFT
from naivete.statistics.base import ArrayStatistics, NeverLearned


class Products(ArrayStatistics):
    """Each class's sum of outer products of (z, 1), over the rows that have no blank.

    z is a row's values, clipped and scaled to run from 0 to 1. On that scale, raw sums of products
    lose little to cancellation, and they add and subtract exactly as counts do.
    """

    @classmethod
    def empty(cls, n_classes: int, n_columns: int) -> Self:
        return cls(np.zeros((n_classes, n_columns + 1, n_columns + 1)))

    @classmethod
    def of(
        cls, table: Table, features: Positions, labels: Labels, low: ndarray, high: ndarray
    ) -> Self:
        numbers, size = table.dense(features), len(features) + 1
        lower = np.zeros((len(labels.classes), size, padded(size)))
        sum_products(numbers.layout, low, high, labels.codes, labels.sample_weight, lower)
        lower = lower[..., :size]
        return cls(np.where(_lower_triangle(size), lower, lower.swapaxes(1, 2)))

    @property
    def count(self) -> ndarray:
        """By class."""
        return self.array[:, -1, -1]

    @property
    def sums(self) -> ndarray:
        """Classes x columns."""
        return self.array[:, -1, :-1]

    @property
    def products(self) -> ndarray:
        """Classes x columns x columns."""
        return self.array[:, :-1, :-1]

    def check_removal(self, part: Self, class_count: ndarray) -> None:
        # Sums of outer products of real rows have no negative eigenvalue.
        lowest = np.linalg.eigvalsh(self.array - part.array)[:, 0]
        if (lowest < -DRIFT * self.count).any():
            raise NeverLearned(0, "its values do not match")

    def subtract(self, part: Self) -> Self:
        left = self._with(self.array - part.array)
        left.array[left.count <= DRIFT * self.count] = 0
        return left


class ClassProducts(NamedTuple):
    """An increment to one class alone."""

    k: int
    products: Products  # Of that one class.

    def add_to(self, total: Products) -> Products:
        total.array[self.k] += self.products.array[0]
        return total


@cache
def _lower_triangle(size: int) -> ndarray:
    return np.tri(size, dtype=bool)
