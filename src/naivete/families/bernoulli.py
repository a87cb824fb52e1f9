"""Yes-or-no columns, where a no is evidence too (McCallum and Nigam, 1998)."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import Positions, Table
from naivete.families.base import Description, Family, Smoothing, check_amounts
from naivete.families.smoothing import LogProbabilities, laplace, ratios
from naivete.kernels.tolerances import LARGEST
from naivete.statistics.sums import COUNTS, Domain, YesCounts
from naivete.terms.linear import Line, Linear


class YesAndNo(NamedTuple):
    yes: LogProbabilities
    no: LogProbabilities


@dataclass(frozen=True, eq=False)
class Bernoulli(Family[YesCounts]):
    """log P(x) = log P(no) + x (log P(yes) - log P(no)), with (count + alpha) / (n + 2 alpha)."""

    name = "bernoulli"
    alpha: Any = 1.0  # For all features, or for each.
    threshold: float | None = 0.0  # A value above it is a yes. None takes values as they are.

    @classmethod
    def plain(cls, features: Positions, smoothing: Smoothing) -> list[Self]:
        return [cls(features, smoothing.alpha)]

    @property
    def _domain(self) -> Domain:
        return COUNTS if self.threshold is None else Domain(-LARGEST, self.threshold)

    def empty(self, n_classes: int) -> YesCounts:
        return YesCounts.empty(n_classes, len(self.features))

    def count(self, table: Table, labels: Labels) -> YesCounts:
        return YesCounts.of(table, self.features, labels, self._domain)

    def parameters(self, counts: YesCounts) -> YesAndNo:
        return YesAndNo(
            yes=laplace(counts.sums, counts.filled, self.alpha, 2 * self.alpha, n_values=2),
            no=laplace(counts.noes, counts.filled, self.alpha, 2 * self.alpha, n_values=2),
        )

    def term(self, statistics: YesCounts, class_count: ndarray) -> Linear:
        return self.term_of(self.parameters(statistics), statistics)

    def term_of(self, parameters: YesAndNo, training: YesCounts | None = None) -> Linear:
        (yes, no), zeros = parameters, None
        if yes.zeros is not None and no.zeros is not None:
            zeros = Line(yes.zeros - no.zeros, no.zeros)
        line = Line(yes.finite - no.finite, no.finite)
        return Linear(self.features, self._domain, line, self.weights, zeros, training)

    def describe(self, statistics: YesCounts, index: int) -> Description:
        counts, totals = statistics.sums[:, index], statistics.filled[:, index]
        return {
            "class": np.arange(len(counts)),
            "count": counts,
            "total": totals,
            "probability": ratios(counts, totals),
            "smoothed": np.exp(self.parameters(statistics).yes.logs()[:, index]),
        }

    def check(self) -> None:
        super().check()
        check_amounts(self.alpha)
