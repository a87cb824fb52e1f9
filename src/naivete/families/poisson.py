"""Counts of events, each column at its own rate."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import Positions, Table
from naivete.families.base import Description, Family, Smoothing, check_amounts
from naivete.families.smoothing import laplace, ratios
from naivete.statistics.sums import COUNTS, Sums
from naivete.terms.linear import Line, Linear


@dataclass(frozen=True, eq=False)
class Poisson(Family[Sums]):
    """log P(x) = x log(rate) - rate - log(x!), where a class's rate is (sum + alpha) / count."""

    name = "poisson"
    alpha: float = 1.0

    @classmethod
    def plain(cls, features: Positions, smoothing: Smoothing) -> list[Self]:
        return [cls(features, smoothing.alpha)]

    def empty(self, n_classes: int) -> Sums:
        return Sums.empty(n_classes, len(self.features))

    def count(self, table: Table, labels: Labels) -> Sums:
        return Sums.of(table, self.features, labels, COUNTS)

    def term(self, statistics: Sums, class_count: ndarray) -> Linear:
        sums, counts = _sums_and_counts(statistics)
        log_rate = laplace(sums, counts, self.alpha, alpha_sum=0.0, n_values=1.0)
        has_events = sums.any(axis=0)  # A column of zeros must favour no class.
        line = Line(log_rate.finite * has_events, -(sums + self.alpha) / counts * has_events)
        zeros = None if log_rate.zeros is None else Line(log_rate.zeros)
        shape = _WithFactorials if self.weights is None else Linear
        return shape(self.features, COUNTS, line, self.weights, zeros, statistics)

    def describe(self, statistics: Sums, index: int) -> Description:
        sums, counts = _sums_and_counts(statistics)
        return {
            "class": np.arange(len(sums)),
            "count": statistics.filled[:, index],
            "mean": ratios(statistics.sums[:, index], statistics.filled[:, index]),
            "rate_used": (sums[:, index] + self.alpha) / counts[:, index],
        }

    def check(self) -> None:
        super().check()
        check_amounts(self.alpha)


def _sums_and_counts(statistics: Sums) -> tuple[ndarray, ndarray]:
    """A class in which the column was always blank takes those of all classes together."""
    has_cells = statistics.filled > 0
    sums = np.where(has_cells, statistics.sums, statistics.sums.sum(axis=0))
    counts = np.where(has_cells, statistics.filled, statistics.filled.sum(axis=0))
    return sums, np.where(counts > 0, counts, 1.0)


class _WithFactorials(Linear):
    """log(x!) is the same for every class, so only the joint probability needs it."""

    def add_scores(self, table: Table, scores: ndarray, shared: ndarray) -> None:
        super().add_scores(table, scores, shared)
        if len(shared):
            from scipy.special import gammaln

            shared -= np.nansum(gammaln(table.numbers(self.features).matrix() + 1), axis=1)
