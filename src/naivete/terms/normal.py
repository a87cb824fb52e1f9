"""Evidence from a normal density for each class and column."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.numbers import Dense, Sparse
from naivete.data.table import Positions, Table
from naivete.kernels import gaussian as kernels
from naivete.kernels.gaussian import FAR, FURTHEST, MEAN, PEAK, SAME_CURVE, SCALE
from naivete.statistics.moments import Moments
from naivete.terms.base import Examples, Term, example_classes

# The middles of a standard normal distribution's eight equally likely parts.
_NORMAL_OCTILES = np.array([-1.534, -0.887, -0.489, -0.157, 0.157, 0.489, 0.887, 1.534])
_USUAL_DEVIATIONS = 4.0  # Of normal values, 1 in 16,000 lies farther from the mean.
_EXAMPLE_CLASSES = 50  # More would cost their square, and change an importance little.


class Limits(NamedTuple):
    """Values are clipped to these, by feature."""

    low: ndarray
    high: ndarray


class Factored(NamedTuple):
    """One normal term, in a form that keeps the classes' differences however far out a value is.

    With x clipped to `low` and `high`, and d = x - mean, a class's evidence is
    peak - (d x scale_gap - mean_gap) x (d x scale_sum + mean_gap). That is its own, less a square
    that all classes share: see `kernels.gaussian`. The arrays are by class.
    """

    low: float
    high: float
    mean: ndarray
    peak: ndarray
    scale_gap: ndarray
    mean_gap: ndarray
    scale_sum: ndarray


class Normal(Term):
    """weight x log N(value; mean, variance), for each filled cell.

    Parameters
    ----------
    mean, variance : ndarray of shape (n_classes, n_features)
        A feature whose variances are 0 is no evidence.
    class_count : ndarray of shape (n_classes,)
        Only where it is 0 matters: such a class has no density of its own.
    weights : ndarray of shape (n_features,) or (1,), optional
    training : Moments, optional
        Reasons need it. The scikit-learn classes and the stand-ins for a covariance have none.
    """

    def __init__(
        self,
        features: Positions,
        mean: ndarray,
        variance: ndarray,
        class_count: ndarray,
        weights: ndarray | None = None,
        limits: Limits | None = None,
        training: Moments | None = None,
    ) -> None:
        self.training = training
        self.features, self.means, self.variances = features, mean, variance
        self.class_count, self.weights, self.limits = class_count, weights, limits
        self._densities, self._ranges = np.empty((*mean.shape, 3)), np.empty((len(features), 2))
        kernels.prepare(mean, variance, class_count, self._densities, self._ranges)
        if weights is not None:
            self._densities[..., SCALE] *= np.sqrt(weights)
            self._densities[..., PEAK] *= weights

    def add_scores(self, table: Table, scores: ndarray, shared: ndarray) -> None:
        numbers = table.numbers(self.features)
        if self.training is not None and table.is_watched and isinstance(numbers, Dense):
            table.note_strays(self.features, numbers, *self.ranges)
        if self.limits is not None:
            values = numbers.matrix()  # An infinite value stays, to be refused.
            np.clip(
                values, self.limits.low, self.limits.high, out=values, where=np.isfinite(values)
            )
            numbers = Dense.of_matrix(values)
        if isinstance(numbers, Dense):
            valid = kernels.score_dense(
                numbers.layout, self._densities, self._ranges, scores, shared
            )
        else:
            valid = self._add_sparse(numbers.by_row(), scores, shared)
        if not valid:
            table.refuse_numbers(self.features)

    @cached_property
    def ranges(self) -> Limits:
        """Where the training values lay, as far as the model knows."""
        reach = _USUAL_DEVIATIONS * np.sqrt(self.variances)
        return self.limits or Limits(
            (self.means - reach).min(axis=0), (self.means + reach).max(axis=0)
        )

    def _add_sparse(self, numbers: Sparse, scores: ndarray, shared: ndarray) -> bool:
        """Start from a row of zeros, and correct it for each stored entry.

        Where 0 is itself far out, that would cancel badly, so such columns are scored as dense.
        """
        densities, ranges = self._densities, self._ranges
        squares_at_zero = (densities[..., MEAN] * densities[..., SCALE]) ** 2
        zero_is_far = squares_at_zero.max(axis=0) > FAR**2
        at_zero = np.where(zero_is_far, 0.0, densities[..., PEAK] - squares_at_zero)
        scores += at_zero.sum(axis=1)
        if (columns := np.flatnonzero(zero_is_far)).size:
            dense = Dense.of_matrix(numbers.scipy()[:, columns].toarray().astype(np.float64))
            their_densities = np.ascontiguousarray(densities[:, columns])
            if not kernels.score_dense(
                dense.layout, their_densities, ranges[columns], scores, shared
            ):
                return False
        return kernels.correct_for_entries(
            numbers.lines(), densities, ranges, at_zero, zero_is_far, scores, shared
        )

    def typical_shares(self, class_count: ndarray) -> ndarray:
        """The mean of (x - a)**2 is x's variance plus (x's mean - a)**2."""
        assert self.training is not None
        count, mean, variance = self.training.overall()
        densities = self._densities
        squares = (variance + (mean - densities[..., MEAN]) ** 2) * densities[..., SCALE] ** 2
        return ((densities[..., PEAK] - squares) * (count / class_count.sum())).T

    def split(self) -> Sequence["Normal"]:
        return [self._only(index) for index in range(len(self.features))]

    def _only(self, index: int) -> "Normal":
        one, weights, limits = slice(index, index + 1), self.weights, self.limits
        return Normal(
            self.features[one],
            self.means[:, one].copy(),
            self.variances[:, one].copy(),
            self.class_count,
            weights=weights if weights is None or len(weights) == 1 else weights[one],
            limits=None if limits is None else Limits(limits.low[one], limits.high[one]),
            training=None if self.training is None else Moments(self.training.array[..., one]),
        )

    @property
    def weight(self) -> float:
        return 1.0 if self.weights is None else float(self.weights[0])

    @property
    def mean(self) -> ndarray:
        """By class."""
        return self.means[:, 0]

    @property
    def deviation(self) -> ndarray:
        return np.sqrt(self.variances[:, 0])

    @property
    def is_silent(self) -> bool:
        return not (self.weight and self.variances.any())

    def blank_share(self, class_count: ndarray) -> float | None:
        if self.training is None:
            return None
        return max(1 - self.training.count.sum() / class_count.sum(), 0.0)

    def factored(self) -> Factored:
        deviation = self.deviation
        scale, widest = np.sqrt(self.weight / 2) / deviation, int(deviation.argmax())
        scale_gap = scale - scale[widest]
        mean_gap = (self.mean - self.mean[widest]) * scale[widest]
        middle, reach = float(self.mean[widest]), FURTHEST * float(deviation[widest])
        return Factored(
            low=middle - reach if self.limits is None else float(self.limits.low[0]),
            high=middle + reach if self.limits is None else float(self.limits.high[0]),
            mean=self.mean,
            peak=-self.weight * np.log(deviation * np.sqrt(2 * np.pi)),
            scale_gap=scale_gap * (scale_gap > SAME_CURVE * scale),
            mean_gap=mean_gap * (abs(mean_gap) > SAME_CURVE),
            scale_sum=scale + scale[widest],
        )

    def examples(self, class_count: ndarray) -> Examples:
        classes, n_rows = example_classes(class_count, _EXAMPLE_CLASSES)
        values = self.mean[classes, None] + self.deviation[classes, None] * _NORMAL_OCTILES
        frequency = np.repeat(n_rows, len(_NORMAL_OCTILES))
        return Examples(frequency, self.scores_at(values.reshape(-1, 1)))

    def scores_at(self, values: ndarray) -> ndarray:
        """The evidence for finite or blank values, rows x this term's features."""
        if self.limits is not None:
            values = np.clip(values, self.limits.low, self.limits.high)
        numbers, scores = Dense.of_matrix(values), np.zeros((len(values), len(self.means)))
        kernels.score_dense(numbers.layout, self._densities, self._ranges, scores, np.empty(0))
        return scores
