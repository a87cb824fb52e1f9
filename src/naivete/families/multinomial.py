"""Counts that share out one total across a block of columns, such as words in a document."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.families.smoothing import is_impossible, log_share, shares, smoothed
from naivete.families.sums import SUM, Coefficients, Sums


@dataclass(frozen=True, eq=False)
class Multinomial(Sums):
    family = "multinomial"
    fields = 1
    calibrated = False

    def _counts(self, stats: ndarray) -> ndarray:
        return stats[:, SUM]

    def line(self, stats: ndarray) -> Coefficients:
        counts, width = self._counts(stats), len(self.features)
        alpha_sum = self.alpha.sum() if isinstance(self.alpha, ndarray) else self.alpha * width
        return log_share(counts, counts.sum(1, keepdims=True), self.alpha, alpha_sum, width), None

    def zeros_line(self, stats: ndarray) -> Coefficients:
        counts = self._counts(stats)
        return is_impossible(counts, counts.sum(1, keepdims=True), self.alpha), None

    def table(self, stats: ndarray, index: int) -> dict[str, Any]:
        counts, totals = stats[:, SUM, index], stats[:, SUM].sum(axis=1)
        return {
            "class": np.arange(len(stats)),
            "count": counts,
            "total": totals,
            "probability": shares(counts, totals),
            "smoothed": smoothed(self.line(stats)[0][:, index], counts, totals, self.alpha),
        }


@dataclass(frozen=True, eq=False)
class Complement(Multinomial):
    """Evidence for a class is evidence against all the others taken together."""

    norm: bool = False

    def _counts(self, stats: ndarray) -> ndarray:
        return np.maximum(stats[:, SUM].sum(axis=0) - stats[:, SUM], 0)

    def line(self, stats: ndarray) -> Coefficients:
        weights = -super().line(stats)[0]
        if not self.norm:
            return weights, None
        # Without smoothing, the infinite weights share out the whole sum.
        infinite = super().zeros_line(stats)[0]
        weights = np.where(infinite.any(axis=1, keepdims=True), infinite, weights)
        return weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300), None

    def zeros_line(self, stats: ndarray) -> Coefficients:
        return super().zeros_line(stats)[0] * (0.0 if self.norm else -1.0), None
