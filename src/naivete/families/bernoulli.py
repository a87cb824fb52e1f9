"""Yes-or-no columns, where absence is evidence too."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.families.base import NeverLearned, remainder
from naivete.families.linear import COUNTS, Reading
from naivete.families.smoothing import is_impossible, log_share, shares, smoothed
from naivete.families.sums import FILLED, SUM, Coefficients, Sums
from naivete.kernels.memory import LARGEST


@dataclass(frozen=True, eq=False)
class Bernoulli(Sums):
    family = "bernoulli"
    threshold: float | None = 0.0  # None takes values as they are.

    @property
    def reading(self) -> Reading:
        return COUNTS if self.threshold is None else Reading(-LARGEST, self.threshold)

    def _log_share(self, counts: ndarray, stats: ndarray) -> ndarray:
        return log_share(counts, stats[:, FILLED], self.alpha, 2 * self.alpha, 2)

    def log_yes(self, stats: ndarray) -> ndarray:
        return self._log_share(stats[:, SUM], stats)

    def line(self, stats: ndarray) -> Coefficients:
        log_no = self._log_share(_noes(stats), stats)
        return self.log_yes(stats) - log_no, log_no

    def zeros_line(self, stats: ndarray) -> Coefficients:
        no = is_impossible(_noes(stats), stats[:, FILLED], self.alpha)
        return is_impossible(stats[:, SUM], stats[:, FILLED], self.alpha) - no, no

    def check_removal(self, stats: ndarray, less: ndarray, class_weights: ndarray) -> None:
        super().check_removal(stats, less, class_weights)
        left = remainder(stats, less)
        if (over := left[:, SUM] > left[:, FILLED] * (1 + 1e-9)).any():
            raise NeverLearned(self.features[np.nonzero(over)[1][0]])

    def table(self, stats: ndarray, index: int) -> dict[str, Any]:
        counts, totals = stats[:, SUM, index], stats[:, FILLED, index]
        return {
            "class": np.arange(len(stats)),
            "count": counts,
            "total": totals,
            "probability": shares(counts, totals),
            "smoothed": smoothed(self.log_yes(stats)[:, index], counts, totals, self.alpha),
        }


def _noes(stats: ndarray) -> ndarray:
    return remainder(stats[:, FILLED], stats[:, SUM])
