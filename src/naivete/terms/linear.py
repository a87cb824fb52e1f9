"""Evidence that is linear in a column's value."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.numbers import Dense
from naivete.data.table import Positions, Table
from naivete.kernels import linear as kernels
from naivete.kernels.lanes import MEDIUM
from naivete.statistics.sums import Domain, Sums, Totals
from naivete.terms.base import Examples, Term, example_classes, flat_by_class

_NO_INTERCEPTS = np.empty((0, 0))
_EXAMPLE_CLASSES = 50  # More would cost their square, and change an importance little.


class Line(NamedTuple):
    """Both are classes x features. None stands for intercepts of 0."""

    slope: ndarray
    intercept: ndarray | None = None

    def scaled(self, weights: ndarray | None) -> "Line":
        if weights is None:
            return self
        return Line(
            self.slope * weights, None if self.intercept is None else self.intercept * weights
        )

    def only(self, index: int) -> "Line":
        one = slice(index, index + 1)
        return Line(self.slope[:, one], None if self.intercept is None else self.intercept[:, one])


class Linear(Term):
    """weight x (intercept + slope x value), for each filled cell.

    Parameters
    ----------
    domain : Domain
        The values that are allowed, and the threshold that they first pass through, if any.
    weights : ndarray of shape (n_features,) or (1,), optional
    zeros : Line, optional
        Counts a row's factors of probability 0.
    training : Sums, optional
        Importances and plots need it. Only the scikit-learn classes, which have none, omit it.
    """

    zeros: "Linear | None"

    def __init__(
        self,
        features: Positions,
        domain: Domain,
        line: Line,
        weights: ndarray | None = None,
        zeros: Line | None = None,
        training: Sums | None = None,
    ) -> None:
        self.features, self.domain = features, domain
        self.weights, self.training = weights, training
        self.unweighted_line, self.line = line, line.scaled(weights)
        self.zeros = None if zeros is None else Linear(features, domain, zeros)
        slope, intercept = self.line
        intercept_sums = np.zeros(len(slope) + MEDIUM)
        if intercept is not None:
            intercept.sum(axis=1, out=intercept_sums[: len(slope)])
        self._coefficients = kernels.Coefficients(
            flat_by_class(slope, MEDIUM),
            _NO_INTERCEPTS if intercept is None else np.ascontiguousarray(intercept),
            intercept_sums,
        )

    def add_scores(self, table: Table, scores: ndarray, shared: ndarray) -> None:
        numbers = table.numbers(self.features, self.domain.is_binary)
        coefficients = self._coefficients
        lowest, threshold = self.domain.lowest, self.domain.threshold_for(numbers)
        if isinstance(numbers, Dense):
            valid = kernels.score_dense(numbers.layout, lowest, threshold, coefficients, scores)
        elif numbers.by_column:
            scores += coefficients.intercept_sums[: scores.shape[1]]
            valid = kernels.score_csc(numbers.lines(), lowest, threshold, coefficients, scores)
        else:
            valid = kernels.score_csr(numbers.lines(), lowest, threshold, coefficients, scores)
        if not valid:
            table.refuse_numbers(self.features, lowest)

    def typical_shares(self, class_count: ndarray) -> ndarray:
        assert self.training is not None
        (slope, intercept), n_rows = self.line, class_count.sum()
        typical = slope * (self.training.sums.sum(axis=0) / n_rows)
        if intercept is not None:
            typical += intercept * (self.training.filled.sum(axis=0) / n_rows)
        return typical.T

    def split(self) -> Sequence["Linear"]:
        return [self._only(index) for index in range(len(self.features))]

    def _only(self, index: int) -> "Linear":
        one, weights, training = slice(index, index + 1), self.weights, self.training
        return type(self)(
            self.features[one],
            self.domain,
            self.unweighted_line.only(index),
            weights=weights if weights is None or len(weights) == 1 else weights[one],
            zeros=None if self.zeros is None else self.zeros.line.only(index),
            training=None if training is None else type(training)(training.array[..., one]),
        )

    @property
    def weight(self) -> float:
        return 1.0 if self.weights is None else float(self.weights[0])

    @property
    def slope(self) -> ndarray:
        """By class."""
        return self.line.slope[:, 0]

    @property
    def intercept(self) -> ndarray:
        if self.line.intercept is None:
            return np.zeros_like(self.slope)
        return self.line.intercept[:, 0]

    def training_means(self, class_count: ndarray) -> ndarray:
        """By class. With a threshold, that is the share of values above it."""
        assert self.training is not None
        return self.training.means(class_count)[:, 0]

    def blank_share(self, class_count: ndarray) -> float | None:
        if self.training is None or isinstance(self.training, Totals):
            return None
        return max(1 - self.training.filled.sum() / class_count.sum(), 0.0)

    def examples(self, class_count: ndarray) -> Examples:
        """0 and 1 for a flag or a rare count, and else each class's mean."""
        means = self.training_means(class_count)
        mean = means @ class_count / class_count.sum()
        if mean <= 1 and (self.domain.is_binary or self.domain.are_counts):
            frequency, values = np.array([1 - mean, mean]), np.array([0.0, 1.0])
        else:
            classes, frequency = example_classes(class_count, _EXAMPLE_CLASSES)
            values = means[classes]
        return Examples(frequency, self.intercept + self.slope * values[:, None])
