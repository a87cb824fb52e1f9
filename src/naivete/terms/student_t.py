"""Evidence from multivariate Student's t densities over several measurements."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy import ndarray

from naivete.data.numbers import Dense
from naivete.data.table import Positions, Table
from naivete.kernels.covariance import Densities, score_complete_rows
from naivete.kernels.lanes import WIDE
from naivete.kernels.shares import Expansion, divide_complete_rows
from naivete.terms.base import Examples, Shares, Term
from naivete.terms.imputation import Imputation
from naivete.terms.normal import Limits, Normal
from naivete.terms.population import Population

_DRAWS = 2048  # Their mean evidence errs by about 2% of the evidence's deviation.
_EXAMPLE_STEP = 4  # A quarter of the draws is enough to rank importances.
_DRAWS_A_VALUE = 128
_LEAST_VARIANCE = 1e-12  # Keeps a share of a column that has become constant from being 0 / 0.


class StudentT(Term):
    """A weighted sum of log densities, each with a mean and a scale matrix for every class.

    `kernels.covariance` gives the formula. Values are scaled so that the limits are 0 and 1, and
    one that is then farther than `reach` from 1/2 counts as a blank. A row's few blanks are filled
    in by the imputation. Where they are more, the `marginals` stand in: one normal density for each
    feature. Both are made only when they are first needed.
    """

    def __init__(
        self,
        features: Positions,
        limits: Limits,
        reach: float,
        densities: Densities,
        make_marginals: Callable[[], Normal],
        weights: ndarray,
        population: Population,
        make_imputation: Callable[[], Imputation | None],
    ) -> None:
        self.features, self.limits, self.densities = features, limits, densities
        self.reach, self._make_marginals, self.weights = reach, make_marginals, weights
        self.population, self._make_imputation = population, make_imputation

    @cached_property
    def marginals(self) -> Normal:
        return self._make_marginals()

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
        """Add the densities to `scores`, and return the rows that have too many blanks for that."""
        incomplete = self._add_to_complete_rows(numbers, scores)
        has_few, filled = self._filled(numbers, incomplete)
        if filled is not None:
            their_scores = np.zeros((filled.n_rows, scores.shape[1]))
            self._add_to_complete_rows(filled, their_scores)
            scores[incomplete[has_few]] += their_scores
        return incomplete[~has_few]

    def _filled(self, numbers: Dense, rows: ndarray) -> tuple[ndarray, Dense | None]:
        """Which of those rows have few enough blanks to fill in; and these, filled in."""
        if not rows.size or self.imputation is None:
            return np.zeros(len(rows), bool), None
        scaled = self._scaled(_values_in(numbers, rows))
        has_few = np.isnan(scaled).sum(axis=1) <= self.imputation.most_blanks
        return has_few, Dense.of_matrix(self._unscaled(self.imputation.filled(scaled[has_few])))

    def _scaled(self, values: ndarray, columns: int | slice = slice(None)) -> ndarray:
        low, high = self.limits.low[columns], self.limits.high[columns]
        scaled = (values - low) / (high - low)
        return np.where(abs(scaled - 0.5) <= self.reach, scaled.clip(0, 1), np.nan)

    def _unscaled(self, scaled: ndarray) -> ndarray:
        return self.limits.low + scaled.clip(0, 1) * (self.limits.high - self.limits.low)

    def _add_to_complete_rows(self, numbers: Dense, scores: ndarray) -> ndarray:
        low, high = self.limits
        incomplete = np.empty(len(scores), np.int64)
        count = score_complete_rows(
            numbers.layout, low, high, self.reach, self.densities, scores, incomplete
        )
        return incomplete[:count]

    def split(self) -> Sequence[Term]:
        return [*self.marginals.singles, Dependence(self)]

    def scores_by_member(self, table: Table, n_classes: int) -> Iterator[ndarray]:
        return super().scores_by_member(table.quietly(), n_classes)

    @property
    def weight(self) -> float:
        return float(self.weights.sum())

    def examples(self, class_count: ndarray) -> Examples:
        scores = np.zeros((len(self.example_rows), len(class_count)))
        self.add_densities(Dense.of_matrix(self.example_rows), scores)
        return Examples(np.ones(len(scores)), scores)

    @cached_property
    def _drawn_rows(self) -> ndarray:
        return self._unscaled(self.population.draw(_DRAWS))

    @property
    def example_rows(self) -> ndarray:
        return self._drawn_rows[::_EXAMPLE_STEP]

    @cached_property
    def expansion(self) -> Expansion:
        whitening, shift, exponent, constant = self.densities
        mean, covariance = self.population.mean, self.population.covariance
        precision, whitened_mean = whitening.swapaxes(2, 3) @ whitening, whitening @ mean + shift
        spread, at_mean = (precision * covariance).sum(axis=3), (whitened_mean**2).sum(axis=2)
        typical = np.maximum(at_mean + spread.sum(axis=2), 0)
        return Expansion(
            mean=mean,
            variance=np.maximum(covariance.diagonal(), _LEAST_VARIANCE),
            precision=precision,
            gradient=(whitened_mean[..., None, :] @ whitening)[..., 0, :].copy(),
            spread=spread,
            at_mean=at_mean,
            typical=typical,
            exponent=exponent,
            constant=(constant - exponent @ np.log1p(typical)) / len(mean),
        )

    def add_shares(self, table: Table, shares: Shares) -> None:
        for feature, own in zip(self.features, self._shares(table.quietly().dense(self.features))):
            np.add(shares[feature], own.T, out=shares[feature])

    def _shares(self, numbers: Dense) -> ndarray:
        """Features x classes x rows."""
        shares, incomplete = self._shares_of_complete_rows(numbers)
        has_few, filled = self._filled(numbers, incomplete)
        if filled is not None:
            shares[..., incomplete[has_few]] = self._shares_of_complete_rows(filled)[0]
        if (rows := incomplete[~has_few]).size:
            for own, marginal, values in zip(
                shares, self.marginals.singles, _values_in(numbers, rows).T
            ):
                assert isinstance(marginal, Normal)
                own[:, rows] = marginal.scores_at(values[:, None]).T
        return shares

    def _shares_of_complete_rows(self, numbers: Dense) -> tuple[ndarray, ndarray]:
        """Return the shares as features x classes x rows, and the rows that are incomplete."""
        (low, high), n_rows = self.limits, numbers.n_rows
        shares = np.empty((len(low), len(self.densities.constant), n_rows + -n_rows % WIDE))
        incomplete = np.empty(n_rows, np.int64)
        count = divide_complete_rows(
            numbers.layout, low, high, self.reach, self.expansion, shares, incomplete
        )
        return shares[..., :n_rows], incomplete[:count]

    @cached_property
    def _typical_shares(self) -> ndarray:
        return self._shares(Dense.of_matrix(self._drawn_rows)).mean(axis=2)

    def typical_shares(self, class_count: ndarray) -> ndarray:
        """An estimate, since the mean of a log does not follow from sums of products."""
        return self._typical_shares

    def share_given(self, feature: int, table: Table, counts: ndarray) -> ndarray:
        index = self.features.index(feature)
        values = self._scaled(table.numbers_in(feature), index)
        drawn = self.population.draw_given(index, values, counts, _DRAWS_A_VALUE)
        rows = Dense.of_matrix(self._unscaled(drawn.reshape(-1, len(self.features))))
        return self._shares(rows)[index].reshape(-1, len(values), _DRAWS_A_VALUE).mean(axis=2).T

    def share_examples(self, class_count: ndarray) -> Iterator[tuple[int, Examples]]:
        shares = self._shares(Dense.of_matrix(self.example_rows)) - self._typical_shares[..., None]
        for feature, own in zip(self.features, shares):
            yield feature, Examples(np.ones(own.shape[1]), own.T)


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
        rows = self.joint.example_rows
        return Examples(np.ones(len(rows)), self._scores_at(rows))

    def typical_shares(self, class_count: ndarray) -> ndarray:
        raise NotImplementedError("A StudentT is divided whole, with its marginals")
