"""Numbers that are normally distributed within each class."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.numbers import Dense
from naivete.data.table import Positions, Table
from naivete.families.base import Description, Family, Smoothing, check_amounts
from naivete.families.smoothing import ratios
from naivete.kernels.moments import means_and_variances
from naivete.statistics.base import checked
from naivete.statistics.moments import Moments
from naivete.terms.normal import Limits, Normal

# In a column's deviations, and as a share of its variance. Evidence then stays under about 1,000.
_FARTHEST, _LEAST_VARIANCE = 3.0, 0.02


@dataclass(frozen=True, eq=False)
class Gaussian(Family[Moments]):
    """A class's variance is its squared deviations over (count - ddof)."""

    name = "gaussian"
    ddof: float = 0.0
    var_smoothing: float = 0.0  # Added to every variance, as a share of the largest column's.

    # In a tuned model, values are clipped to the range that tuning saw when they are scored.
    low: ndarray | None = None
    high: ndarray | None = None

    @classmethod
    def plain(cls, features: Positions, smoothing: Smoothing) -> list[Self]:
        return [cls(features, smoothing.ddof)]

    def empty(self, n_classes: int) -> Moments:
        return Moments.empty(n_classes, len(self.features))

    def count(self, table: Table, labels: Labels) -> Moments:
        return Moments.of(table, self.features, labels)

    def epsilon(self, moments: Moments) -> float:
        return self.var_smoothing and self.var_smoothing * float(moments.total_variance().max())

    def parameters(self, moments: Moments) -> tuple[ndarray, ndarray]:
        """Means and variances, classes x features."""
        shape = (len(moments.array), len(self.features))
        mean, variance = np.empty(shape), np.empty(shape)
        means_and_variances(moments.array, self.ddof, self.epsilon(moments), mean, variance)
        return mean, variance

    def term(self, statistics: Moments, class_count: ndarray) -> Normal:
        mean, variance = self.parameters(statistics)
        limits = None if self.low is None or self.high is None else Limits(self.low, self.high)
        return Normal(self.features, mean, variance, class_count, self.weights, limits, statistics)

    def guarded(self, sample: Table) -> Self:
        if not isinstance(numbers := sample.numbers(self.features), Dense):
            return self  # Clipping would make a sparse matrix dense.
        values = numbers.matrix()
        low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
        return replace(self, low=np.nan_to_num(low), high=np.nan_to_num(high))

    def describe(self, statistics: Moments, index: int) -> Description:
        count, (_, variance) = statistics.count[:, index], self.parameters(statistics)
        return {
            "class": np.arange(len(count)),
            "count": count,
            "mean": np.where(count > 0, statistics.mean[:, index], np.nan),
            "std": np.sqrt(ratios(statistics.squares[:, index], count - self.ddof)),
            "std_used": np.sqrt(variance[:, index]),
        }

    def check(self) -> None:
        super().check()
        check_amounts(self.ddof, self.var_smoothing)
        if self.low is not None or self.high is not None:
            checked(self.low, (len(self.features),))
            checked(self.high, (len(self.features),))


@dataclass(frozen=True, eq=False)
class BoundedGaussian(Gaussian):
    """For an online model, which has no sample to take limits from, and is never saved as this.

    One far value, or one class without spread, would else undo the weights.
    """

    def term(self, statistics: Moments, class_count: ndarray) -> Normal:
        (mean, variance), (_, middle, total) = self.parameters(statistics), statistics.overall()
        variance = np.where(variance > 0, np.maximum(variance, _LEAST_VARIANCE * total), 0.0)
        reach = _FARTHEST * np.sqrt(total)
        limits = Limits(middle - reach, middle + reach)
        return Normal(self.features, mean, variance, class_count, self.weights, limits, statistics)
