"""Counts of events, each column at its own rate."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.table import Table
from naivete.families.base import Evidence
from naivete.families.linear import Linear
from naivete.families.smoothing import is_impossible, log_share, shares
from naivete.families.sums import FILLED, SUM, Coefficients, Sums


@dataclass(frozen=True, eq=False)
class Poisson(Sums):
    """A class's rate is (sum + alpha) / count."""

    family = "poisson"

    def _sums_and_counts(self, stats: ndarray) -> tuple[ndarray, ndarray]:
        """A class that never had the column filled takes all classes' together."""
        filled = np.where(stats[:, FILLED:] > 0, stats, stats.sum(axis=0))
        # A column that no class has filled must favour none.
        return filled[:, SUM], np.where(filled[:, FILLED] > 0, filled[:, FILLED], 1.0)

    def line(self, stats: ndarray) -> Coefficients:
        sums, counts = self._sums_and_counts(stats)
        informative = sums.any(axis=0)
        slope = log_share(sums, counts, self.alpha, 0.0, 1.0)
        return slope * informative, -(sums + self.alpha) / counts * informative

    def zeros_line(self, stats: ndarray) -> Coefficients:
        return is_impossible(*self._sums_and_counts(stats), self.alpha), None

    def evidence(self, stats: ndarray, class_weights: ndarray) -> Evidence:
        kind = _WithFactorials if self.weights is None else Linear
        return kind(self.features, self.reading, *self.weighted_line(stats))

    def table(self, stats: ndarray, index: int) -> dict[str, Any]:
        sums, counts = self._sums_and_counts(stats)
        return {
            "class": np.arange(len(stats)),
            "count": stats[:, FILLED, index],
            "mean": shares(stats[:, SUM, index], stats[:, FILLED, index]),
            "rate_used": (sums[:, index] + self.alpha) / counts[:, index],
        }


class _WithFactorials(Linear):
    def add(self, table: Table, scores: ndarray, level: ndarray) -> None:
        super().add(table, scores, level)
        if len(level):
            from scipy.special import gammaln

            level -= np.nansum(gammaln(table.numbers(self.features).matrix() + 1), axis=1)
