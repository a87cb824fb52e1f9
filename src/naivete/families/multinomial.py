"""Counts that share out one total across several columns, such as the words of a document."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import Positions, Table
from naivete.families.base import Description, Family, Smoothing, check_amounts
from naivete.families.candidate import Candidate, TuningRows, at_weight_one
from naivete.families.smoothing import LogProbabilities, laplace, ratios
from naivete.kernels.tolerances import TINY
from naivete.statistics.sums import COUNTS, Totals
from naivete.terms.linear import Line, Linear


@dataclass(frozen=True, eq=False)
class Multinomial(Family[Totals]):
    """Each column adds x log (n(j, c) + alpha) / (n(c) + alpha V) (McCallum and Nigam, 1998)."""

    name = "multinomial"
    shares_one_weight = True  # The columns make one distribution.
    alpha: Any = 1.0  # For all features, or for each.

    @classmethod
    def plain(cls, features: Positions, smoothing: Smoothing) -> list[Self]:
        return [cls(features, smoothing.alpha)]

    def empty(self, n_classes: int) -> Totals:
        return Totals.empty(n_classes, len(self.features))

    def count(self, table: Table, labels: Labels) -> Totals:
        return Totals.of(table, self.features, labels, COUNTS)

    def parameters(self, totals: Totals) -> LogProbabilities:
        return self._smoothed(totals.sums)

    def _smoothed(self, counts: ndarray) -> LogProbabilities:
        width = len(self.features)
        alpha_sum = self.alpha.sum() if isinstance(self.alpha, ndarray) else self.alpha * width
        return laplace(counts, counts.sum(axis=1, keepdims=True), self.alpha, alpha_sum, width)

    def term(self, statistics: Totals, class_count: ndarray) -> Linear:
        return self.term_of(self.parameters(statistics), statistics)

    def term_of(self, parameters: LogProbabilities, training: Totals | None = None) -> Linear:
        line, zeros = (
            Line(parameters.finite),
            None if parameters.zeros is None else Line(parameters.zeros),
        )
        return Linear(self.features, COUNTS, line, self.weights, zeros, training)

    def describe(self, statistics: Totals, index: int) -> Description:
        counts, totals = statistics.sums[:, index], statistics.sums.sum(axis=1)
        return {
            "class": np.arange(len(counts)),
            "count": counts,
            "total": totals,
            "probability": ratios(counts, totals),
            "smoothed": np.exp(self.parameters(statistics).logs()[:, index]),
        }

    def candidate(self, rows: TuningRows) -> Candidate:
        return _MultinomialCandidate(at_weight_one(self), rows)

    def check(self) -> None:
        super().check()
        check_amounts(self.alpha)


class _MultinomialCandidate(Candidate):
    is_calibrated = False  # Counts in one row are far from independent.


@dataclass(frozen=True, eq=False)
class Complement(Multinomial):
    """Evidence against all other classes together is evidence for a class (Rennie et al., 2003).

    Only ComplementNB uses it, so no model file names it.
    """

    norm: bool = False  # Whether each class's coefficients are scaled to sum to 1.

    def parameters(self, totals: Totals) -> LogProbabilities:
        others = self._smoothed(np.maximum(totals.sums.sum(axis=0) - totals.sums, 0))
        slopes, zeros = -others.finite, others.zeros
        if not self.norm:
            return LogProbabilities(slopes, None if zeros is None else -zeros)
        if zeros is not None:  # The infinite slopes share out the whole sum.
            slopes = np.where(zeros.any(axis=1, keepdims=True), zeros, slopes)
        return LogProbabilities(slopes / np.maximum(slopes.sum(axis=1, keepdims=True), TINY))
