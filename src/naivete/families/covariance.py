"""Measurements that move together: each class's mean and covariance over several columns.

Each estimate is a multivariate Student's t density, whose heavy tails keep one odd value from
deciding a row. With v degrees of freedom, d columns and the squared Mahalanobis distance D,

    log p = -log|S| / 2 - (v + d) / 2 x log(1 + D / v) + a constant.

The scale matrix S is shrunk as in regularised discriminant analysis (Friedman, 1989): toward the
covariance that is pooled over the classes, and then toward that one's diagonal.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import Table
from naivete.families.base import Family, Workload, check_amounts
from naivete.families.candidate import Candidate
from naivete.kernels.cholesky import whiten
from naivete.kernels.covariance import MOST_COLUMNS, Densities
from naivete.kernels.tolerances import TINY
from naivete.statistics.base import checked
from naivete.statistics.scatter import ClassProducts, Products
from naivete.terms.imputation import Imputation
from naivete.terms.normal import Limits, Normal
from naivete.terms.population import Population
from naivete.terms.student_t import StudentT


class Scatter(NamedTuple):
    """On the scale of 0 to 1, and in typical rows."""

    class_count: ndarray  # Classes x 1 x 1.
    mean: ndarray  # Classes x columns.
    scatter: ndarray  # Classes x columns x columns: summed products of deviations from the mean.
    pooled: ndarray  # The covariance within classes.
    grand_mean: ndarray
    total: ndarray  # The covariance over all classes.


@dataclass(frozen=True, eq=False)
class Covariance(Family[Products]):
    """The estimates are one normal density for each column, and then the t densities.

    The normal densities stand in for the others in a row that has too many blanks to fill in.
    """

    name = "covariance"
    low: ndarray  # Values are clipped to these, so that one outlier cannot decide a covariance.
    high: ndarray
    unit: float  # The weight of a typical row.
    degrees_of_freedom: float = 8.0  # Chosen on the benchmark tables, as were the next.
    # For each t density: its shrinkage toward the pooled covariance and toward the diagonal, in
    # rows for each column. They run from linear discriminant analysis to nearly quadratic.
    shrinkage: tuple[tuple[float, float], ...] = ((1e12, 1.0), (1.0, 1.0), (0.1, 0.001))
    marginal_shrinkage: tuple[float, float] = (1.0, 1.0)  # Likewise for the normal densities.
    # Floors that keep S invertible when a column is constant within classes, or is another's copy.
    # The diagonal gains a share of the total variance, and a fixed amount. S gains at least
    # `least_ridge` times the diagonal.
    total_variance_share: float = 1e-3
    least_variance: float = 1e-5
    least_ridge: float = 1e-4
    # A row's blanks are filled in, by so many steps, if they are at most this share of its columns,
    # or only one. With more, the guesses would pass for more than is known.
    imputed_share: float = 0.25
    imputation_steps: int = 3
    # A value that is more than so many spans from the middle of its limits counts as a blank. Even
    # clipped, it would put the row where no training row was.
    reach: float = 2.5

    @property
    def estimates(self) -> Sequence[tuple[int, ...]]:
        marginals = [(feature,) for feature in self.features]
        return marginals + [tuple(self.features)] * len(self.shrinkage)

    @property
    def workload(self) -> Workload:
        return Workload(size_per_class=(len(self.features) + 1) ** 2)

    def empty(self, n_classes: int) -> Products:
        return Products.empty(n_classes, len(self.features))

    def count(self, table: Table, labels: Labels) -> Products:
        return Products.of(table, self.features, labels, self.low, self.high)

    def count_row(self, table: Table, labels: Labels) -> ClassProducts:
        alone = Labels((None,), np.zeros(1, np.int32), labels.sample_weight)
        return ClassProducts(labels.codes[0], self.count(table, alone))

    def term(self, statistics: Products, class_count: ndarray) -> StudentT:
        assert self.weights is not None
        scatter, width = self.scatter(statistics), len(self.features)
        marginals = partial(self.marginals, scatter, self.weights[:width])
        return self.student_t(scatter, self.weights[width:], marginals)

    def student_t(
        self, scatter: Scatter, weights: ndarray, marginals: Callable[[], Normal]
    ) -> StudentT:
        limits, densities = Limits(self.low, self.high), self._densities(scatter, weights)
        return StudentT(
            self.features,
            limits,
            self.reach,
            densities,
            marginals,
            weights,
            Population(
                class_count=scatter.class_count.ravel(),
                means=scatter.mean,
                scatter=scatter.scatter,
                mean=scatter.grand_mean,
                covariance=scatter.total,
            ),
            partial(self._imputation, scatter),
        )

    def _imputation(self, scatter: Scatter) -> Imputation | None:
        """By the covariance over all classes, since the row's class is not known."""
        if not self.imputation_steps:
            return None
        width, total = len(self.features), scatter.total
        ridge = self.total_variance_share + width / max(scatter.class_count.sum(), 1.0) ** 2
        precision = np.linalg.inv(total + np.diag(ridge * total.diagonal() + self.least_variance))
        scale = np.sqrt(precision.diagonal())
        most_blanks = max(1, int(self.imputed_share * width))
        unit_diagonal = precision / np.outer(scale, scale)
        return Imputation(
            scatter.grand_mean, scale, unit_diagonal, most_blanks, self.imputation_steps
        )

    def grown(self, factor: float) -> Self:
        return replace(self, unit=self.unit * factor)

    def scatter(self, products: Products) -> Scatter:
        """A class without complete rows takes the overall mean."""
        scaled = Products(products.array / self.unit)
        whole, count = scaled.array.sum(axis=0), scaled.count[:, None]
        n_rows = float(whole[-1, -1])
        whole /= max(n_rows, TINY)
        grand_mean = whole[-1, :-1]
        mean = np.where(count > 0, scaled.sums / np.maximum(count, TINY), grand_mean)
        scatter = scaled.products - (count * mean)[:, :, None] * mean[:, None, :]
        pooled = scatter.sum(axis=0) / max(n_rows - np.count_nonzero(count), 1.0)
        total = whole[:-1, :-1] - grand_mean[:, None] * grand_mean
        return Scatter(count[:, None], mean, scatter, pooled, grand_mean, total)

    def _scale_matrices(
        self, scatter: Scatter, shrinkage: Sequence[tuple[float, float]]
    ) -> ndarray:
        """S for each of those shrinkages and each class."""
        width = len(self.features)
        pooled_rows, diagonal_rows = np.array(shrinkage).T[..., None, None, None] * width
        matrices = scatter.scatter + pooled_rows * scatter.pooled
        matrices *= 1 / (scatter.class_count + pooled_rows)
        floor = self.total_variance_share * np.maximum(scatter.total.diagonal(), 0)
        floor += self.least_variance
        ridge = diagonal_rows[..., 0] / max(scatter.class_count.sum(), 1.0) + self.least_ridge
        diagonals = matrices.reshape(*matrices.shape[:2], -1)[..., :: width + 1]
        diagonals += ridge * (scatter.pooled.diagonal() + floor)
        return matrices

    def _densities(self, scatter: Scatter, weights: ndarray) -> Densities:
        """With v S = L L', D / v is |W (z - mean)|**2 for W = inverse(L)."""
        used = [at for at, weight in enumerate(weights.tolist()) if weight] or [0]
        matrices = self._scale_matrices(scatter, [self.shrinkage[at] for at in used])
        matrices *= self.degrees_of_freedom
        whitening, log_sizes = np.zeros_like(matrices), np.empty(matrices.shape[:2])
        each = (-1, *matrices.shape[2:])
        whiten(matrices.reshape(each), whitening.reshape(each), log_sizes.ravel())
        weights = weights[used]
        constant = -weights @ log_sizes
        return Densities(
            whitening=whitening,
            shift=-(whitening @ scatter.mean[:, :, None])[..., 0],
            exponent=weights * ((self.degrees_of_freedom + len(self.features)) / 2),
            constant=constant - constant.sum() / len(constant),
        )

    def marginals(self, scatter: Scatter, weights: ndarray) -> Normal:
        span = self.high - self.low
        (matrices,) = self._scale_matrices(scatter, [self.marginal_shrinkage])
        variance = matrices.diagonal(axis1=1, axis2=2)
        return Normal(
            self.features,
            mean=self.low + scatter.mean * span,
            variance=variance * span**2,
            class_count=np.ones(len(scatter.mean)),
            weights=weights,
            limits=Limits(self.low, self.high),
        )

    def check(self) -> None:
        super().check()
        amounts = [amount for pair in (*self.shrinkage, self.marginal_shrinkage) for amount in pair]
        amounts += [
            self.unit,
            self.reach,
            self.degrees_of_freedom,
            self.least_variance,
            self.least_ridge,
        ]
        check_amounts(self.total_variance_share, self.imputed_share, *amounts)
        low, high = (checked(limit, (len(self.features),)) for limit in (self.low, self.high))
        fits = len(low) <= MOST_COLUMNS and (low < high).all() and self.shrinkage and all(amounts)
        if self.weights is None or not fits or self.imputation_steps not in range(MOST_COLUMNS):
            raise ValueError("a group of measurements is out of range")


class CovarianceCandidate(Candidate):
    family: Covariance

    def scores_by_estimate(
        self, statistics: Products, class_count: ndarray, table: Table
    ) -> Iterator[ndarray]:
        """Each t density stands alone here, and gives 0 for a row with too many blanks."""
        family, n_classes = self.family, len(class_count)
        scatter, numbers = family.scatter(statistics), table.dense(family.features)
        marginals = family.marginals(scatter, np.ones(len(family.features)))
        yield from marginals.scores_by_member(table, n_classes)
        for only_one in np.eye(len(family.shrinkage)):
            scores = np.zeros((table.n_rows, n_classes))
            family.student_t(scatter, only_one, lambda: marginals).add_densities(numbers, scores)
            yield scores
