"""Numbers that follow a bell curve within each class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import Table
from naivete.families import moments
from naivete.families.base import ROUNDING, Block, Evidence, NeverLearned, check_observed, remainder
from naivete.families.bell import Bell
from naivete.families.moments import COUNT, ORIGIN, SLACK, SQUARES
from naivete.families.smoothing import shares
from naivete.families.terms import Curve, Term

_PRECISION = 1e-6  # The relative error in a variance that forgetting may leave behind.


@dataclass(frozen=True, eq=False)
class Gaussian(Block):
    family = "gaussian"
    ddof: float = 0.0
    floor: float = 0.0  # Added to every variance, as a share of the largest column's.

    def empty(self, n_classes: int) -> ndarray:
        return np.zeros((n_classes, moments.FIELDS, len(self.features)))

    def count(self, table: Table, labels: Labels) -> ndarray:
        stats = moments.moments_of(table.numbers(self.features), len(self.features), labels)
        if stats is None:
            table.refuse_numbers(self.features)
        return stats

    def add(self, stats: ndarray, more: ndarray) -> ndarray:
        moments.combine(stats, more, 1.0)
        return stats

    def subtract(self, stats: ndarray, less: ndarray) -> ndarray:
        _take_out(stats, less)
        stats[:, SQUARES][stats[:, SQUARES] <= stats[:, SLACK]] = 0
        return stats

    def check_removal(self, stats: ndarray, less: ndarray, class_weights: ndarray) -> None:
        super().check_removal(stats[:, COUNT], less[:, COUNT], class_weights)
        left = stats.copy()
        _take_out(left, less)
        check_observed(left[:, COUNT], class_weights, self.features)
        count, squares, slack = left[:, COUNT], left[:, SQUARES], left[:, SLACK]
        # Where a class is emptied, the rows to forget must have had its very mean and spread.
        apart = moments.means(stats) - moments.means(less)
        misfit = abs(stats[:, SQUARES] - less[:, SQUARES]) + less[:, COUNT] * apart**2
        allowed = _PRECISION * less[:, SQUARES] + 4 * stats[:, SLACK]
        allowed += less[:, COUNT] * (ROUNDING * moments.means(less)) ** 2
        if (wrong := (squares < -slack) | ((count == 0) & (misfit > allowed))).any():
            raise NeverLearned(self.features[np.nonzero(wrong)[1][0]], "its values do not match")
        # Within its slack a spread counts as 0, which is safe only if the column has a scale
        # that dwarfs the slack, or no sign of any scale.
        squares[squares <= slack] = 0
        origins = np.where(
            count > 0, left[:, ORIGIN], left[:, ORIGIN][count.argmax(0), range(count.shape[1])]
        )
        scale = moments.spread(left) * count
        constant = ~squares.any(axis=0) & (np.ptp(origins, axis=0) == 0) & (scale <= slack.sum(0))
        lost = (slack > _PRECISION * np.where(squares > 0, squares, scale)) & ~constant
        if lost.any():
            why = "its values dwarf the rest, so precision would be lost"
            raise NeverLearned(self.features[np.nonzero(lost)[1][0]], why)

    def extra_variance(self, stats: ndarray) -> float:
        return self.floor and self.floor * float(moments.spread(stats).max())

    def estimates(self, stats: ndarray) -> tuple[ndarray, ndarray]:
        """Means and variances, classes x features."""
        shape = (len(stats), len(self.features))
        mean, variance = np.empty(shape), np.empty(shape)
        moments.estimate(stats, self.ddof, self.extra_variance(stats), mean, variance)
        return mean, variance

    def evidence(self, stats: ndarray, class_weights: ndarray) -> Evidence:
        return Bell(self.features, *self.estimates(stats), class_weights).weighted(self.weights)

    def terms(self, stats: ndarray, class_weights: ndarray) -> list[Term]:
        mean, variance = self.estimates(stats)
        return [
            Curve((feature,), weight, mean[:, j], np.sqrt(variance[:, j]))
            for j, (feature, weight) in enumerate(zip(self.features, self.term_weights.tolist()))
        ]

    def table(self, stats: ndarray, index: int) -> dict[str, Any]:
        count = stats[:, COUNT, index]
        return {
            "class": np.arange(len(stats)),
            "count": count,
            "mean": np.where(count > 0, moments.means(stats)[:, index], np.nan),
            "std": np.sqrt(shares(stats[:, SQUARES, index], count - self.ddof)),
            "std_used": np.sqrt(self.estimates(stats)[1][:, index]),
        }


def _take_out(stats: ndarray, less: ndarray) -> None:
    emptied = remainder(stats[:, COUNT], less[:, COUNT]) == 0
    moments.combine(stats, less, -1.0)
    stats.swapaxes(1, 2)[emptied] = 0
