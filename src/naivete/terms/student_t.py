"""Evidence from multivariate Student's t densities over several measurements."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy import ndarray

from naivete.data.numbers import Dense
from naivete.data.table import Table
from naivete.kernels.covariance import Densities, score_complete_rows
from naivete.kernels.tolerances import TINY
from naivete.terms.base import Examples, Term, commonest_classes
from naivete.terms.imputation import Imputation
from naivete.terms.normal import Limits, Normal

_EXAMPLE_CLASSES, _EXAMPLES_A_CLASS = 30, 16  # Enough to rank the terms' importances.


class StudentT(Term):
    """A weighted sum of log densities, each with a mean and a scale matrix for every class.

    `kernels.covariance` gives the formula. Values are scaled so that the limits are 0 and 1, and
    one that is then farther than `reach` from 1/2 counts as a blank. A row's few blanks are filled
    in by the imputation, which is made only when it is first needed. Where they are more, the
    `marginals` stand in: one normal density for each feature.
    """

    def __init__(
        self,
        limits: Limits,
        reach: float,
        densities: Densities,
        marginals: Normal,
        weights: ndarray,
        degrees_of_freedom: float,
        make_imputation: Callable[[], Imputation | None],
    ) -> None:
        self.features, self.limits, self.densities = marginals.features, limits, densities
        self.reach, self.marginals, self.weights = reach, marginals, weights
        self.degrees_of_freedom, self._make_imputation = degrees_of_freedom, make_imputation

    @cached_property
    def imputation(self) -> Imputation | None:
        return self._make_imputation()

    @property
    def members(self) -> Sequence[tuple[int, ...]]:
        return [*self.marginals.members, tuple(self.features)]

    def add_scores(self, table: Table, scores: ndarray, shared: ndarray) -> None:
        numbers = table.quietly().dense(self.features)  # Each column's own term reports bad cells.
        if (incomplete := self.add_densities(numbers, scores)).size:
            scores[incomplete] += self.marginals.scores_at(_values_in(numbers, incomplete))

    def add_densities(self, numbers: Dense, scores: ndarray) -> ndarray:
        """Returns the rows that have too many blanks, and so get nothing."""
        incomplete = self._add_to_complete_rows(numbers, scores)
        if not incomplete.size or self.imputation is None:
            return incomplete
        (low, high), values = self.limits, _values_in(numbers, incomplete)
        scaled = (values - low) / (high - low)
        scaled = np.where(abs(scaled - 0.5) <= self.reach, scaled.clip(0, 1), np.nan)
        has_few = np.isnan(scaled).sum(axis=1) <= self.imputation.most_blanks
        scaled = self.imputation.filled(scaled[has_few]).clip(0, 1)
        filled = Dense.of_matrix(low + scaled * (high - low))
        their_scores = np.zeros((len(scaled), scores.shape[1]))
        self._add_to_complete_rows(filled, their_scores)
        scores[incomplete[has_few]] += their_scores
        return incomplete[~has_few]

    def _add_to_complete_rows(self, numbers: Dense, scores: ndarray) -> ndarray:
        low, high = self.limits
        incomplete = np.empty(len(scores), np.int64)
        count = score_complete_rows(
            numbers.layout, low, high, self.reach, self.densities, scores, incomplete
        )
        return incomplete[:count]

    def split(self) -> Sequence[Term]:
        return [*self.marginals.split(), Dependence(self)]

    def scores_by_member(self, table: Table, n_classes: int) -> Iterator[ndarray]:
        return super().scores_by_member(table.quietly(), n_classes)

    @property
    def weight(self) -> float:
        return float(self.weights.sum())

    def examples(self, class_count: ndarray) -> Examples:
        """Seeded draws from each class's last density, taken as normal."""
        frequency, values = self.draw(class_count)
        scores = np.zeros((len(values), len(class_count)))
        self.add_densities(Dense.of_matrix(values), scores)
        return Examples(frequency, scores)

    def draw(self, class_count: ndarray) -> tuple[ndarray, ndarray]:
        """The examples' frequencies, and their values."""
        (low, high), densities = self.limits, self.densities
        common = commonest_classes(class_count, _EXAMPLE_CLASSES)
        noise = np.random.default_rng(0).normal(size=(len(common), len(low), _EXAMPLES_A_CLASS))
        whitened = noise / np.sqrt(self.degrees_of_freedom) - densities.shift[-1, common, :, None]
        scaled = np.linalg.solve(densities.whitening[-1, common], whitened).swapaxes(1, 2)
        values = low + scaled.reshape(-1, len(low)) * (high - low)
        return np.repeat(class_count[common], _EXAMPLES_A_CLASS), values


def _values_in(numbers: Dense, rows: ndarray) -> ndarray:
    return np.array([numbers.column(j)[rows] for j in range(len(numbers.layout))], np.float64).T


class Dependence(Term):
    """What a StudentT says beyond its marginals: their difference, or 0 where they stand in."""

    def __init__(self, joint: StudentT) -> None:
        self.joint, self.features = joint, joint.features

    @property
    def members(self) -> Sequence[tuple[int, ...]]:
        return [tuple(self.features)]

    def add_scores(self, table: Table, scores: ndarray, shared: ndarray) -> None:
        scores += self._scores_at(table.dense(self.features).matrix())

    def _scores_at(self, values: ndarray) -> ndarray:
        scores = -self.joint.marginals.scores_at(values)
        scores[self.joint.add_densities(Dense.of_matrix(values), scores)] = 0
        return scores

    def split(self) -> Sequence[Term]:
        return [self]

    @property
    def weight(self) -> float:
        return self.joint.weight

    def examples(self, class_count: ndarray) -> Examples:
        frequency, values = self.joint.draw(class_count)
        return Examples(frequency, self._scores_at(values))

    def feature_shares(self) -> ndarray:
        """By how much a feature's linear and quadratic coefficients differ between classes."""
        whitening, shift, exponent, _ = self.joint.densities
        precision = whitening.swapaxes(2, 3) @ whitening
        covariance = np.linalg.inv(precision)
        linear = (whitening.swapaxes(2, 3) @ shift[..., None])[..., 0]
        centre = -(covariance @ linear[..., None]).mean(axis=1, keepdims=True)
        variance = covariance.diagonal(axis1=2, axis2=3).mean(axis=1)
        by_slope = (linear + (precision @ centre)[..., 0]).var(axis=1) * variance
        by_curvature = (precision.var(axis=1) * variance[:, None]).sum(axis=2) * variance
        shares = exponent @ (by_slope + by_curvature / self.joint.degrees_of_freedom) + TINY
        return shares / shares.sum()
