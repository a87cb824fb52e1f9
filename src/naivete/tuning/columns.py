"""The estimates of single columns: their held-out evidence, their tests and their penalties."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.schema import Schema
from naivete.families.base import Family, Smoothing
from naivete.families.candidate import Candidate
from naivete.families.lift import LEAST_ALPHA
from naivete.model.plan import plain_families
from naivete.model.tally import Tally
from naivete.tuning.rows import Prepared
from naivete.tuning.significance import critical_z
from naivete.tuning.solver import Solver
from naivete.tuning.validation import ValidationSet

CountAll = Callable[[Sequence[Family[Any]]], Tally]  # Counts the whole source.

# These were chosen on the benchmark tables. The L1 penalties are in standard errors.
_FALSE_DISCOVERY_RATE = 0.3
_NULL_VARIANCE = 2.0  # See `critical_z`.
_L1 = 0.1  # For a column that is significant, among few.
_FALSE_ESTIMATES = 3.0  # So many estimates of pure noise may be expected to pass the heavy penalty.
_FADING = 0.5  # How fast a significant column's penalty falls as its z rises.
_LEAST_HEAVY = 1.0  # For a column that is not significant, however few the columns are.
# A significant column is charged for the part of its hurdle that is above this.
_LUCK_ALLOWED = 2.0
_FALSE_JOINERS = 0.5  # So many columns of pure noise may be expected to join a covariance.
_NO_CURVATURE = 1e-9  # Keeps a constant column's z score at 0.
# With few rows, one weight that all columns share is far better known than any of their own. It
# starts from a mild form of plain Naive Bayes, which is all that a handful of rows can give.
_ROWS_FOR_OWN_WEIGHTS = 150
_SHARED_WEIGHT, _SHARED_L2 = 0.5, 4.0
# An optional part stays if it saves this share of the loss, and more than chance would.
_LEAST_GAIN, _LEAST_NATS = 0.004, 2.0


class SingleColumns:
    """Every column's candidate. The id column, if there is one, is the last and stands alone.

    Attributes
    ----------
    estimates : list of ndarray
        Each candidate's numbers in the validation set.
    z_scores : ndarray
        By those numbers: the score test of each estimate alone.
    """

    def __init__(self, prepared: Prepared, smoothing: Smoothing) -> None:
        self.schema, self.rows, self.id_column = prepared
        self.alpha = max(smoothing.alpha, LEAST_ALPHA) * self.rows.unit
        smoothing = smoothing._replace(alpha=self.alpha)
        parts = [self.schema] if self.id_column is None else _apart(self.schema, self.id_column)
        families = [family for part in parts for family in plain_families(part, smoothing)]
        self.candidates = [family.candidate(self.rows) for family in families]
        self._features = np.array([f[0] for own in self.candidates for f in own.family.estimates])

    @property
    def most_estimates(self) -> int:
        """The number of the columns' estimates, and one more for the weight that they may share."""
        return len(self._features) + 1

    @property
    def may_lose_to_plain(self) -> bool:
        """Plain text is always the worse, and a plain id would be scored on its own rows."""
        return self.id_column is None and not any(own.needs_every_row for own in self.candidates)

    def score(self, validation: ValidationSet, count_all: CountAll, sample_is_whole: bool) -> None:
        """Add every estimate's held-out evidence to the validation set, and test it."""
        # Entities must be held out whole. An id is to be scored on those that it has seen.
        by_row = self.candidates
        if self.rows.folds is not None:
            by_row = [] if self.id_column is None else self.candidates[-1:]
        statistics = self._count(by_row, count_all, sample_is_whole, validation.threads)
        self.estimates = [
            validation.add(
                own.held_out(statistics[own.family], validation.n_rows)
                if own.family in statistics
                else own.cross_validated(validation.n_rows)
            )
            for own in self.candidates
        ]
        self._all = np.concatenate(self.estimates)
        self._is_id = self._features == self.id_column
        self.id_estimates = self._all[self._is_id]
        derivatives = validation.derivatives(self._all, validation.prior_loss)
        self._standard_errors = np.sqrt(derivatives.curvature)
        self.z_scores = np.zeros(validation.capacity)
        self.z_scores[self._all] = derivatives.z_scores(_NO_CURVATURE)
        # A feature is as strong as its best estimate.
        self._strength = np.full(self.schema.n_features, -np.inf)
        np.maximum.at(self._strength, self._features, self.z_scores[self._all])
        tested = self._strength[np.unique(self._features)]
        least_z = critical_z(tested, _FALSE_DISCOVERY_RATE, len(tested), _NULL_VARIANCE)
        self._is_significant = self._strength >= least_z

    def _count(
        self, candidates: list[Candidate], count_all: CountAll, sample_is_whole: bool, threads: int
    ) -> dict[Family[Any], Any]:
        """Rare values and many weak columns look useless in a sample, so they get every row."""
        table, labels = self.rows.table, self.rows.labels
        sampled = [own for own in candidates if not own.needs_every_row]
        tally = Tally.of(tuple(own.family for own in sampled), table, labels, threads)
        statistics = dict(zip(tally.families, tally.statistics))
        too_sparse = [
            own.family
            for own in sampled
            if not sample_is_whole and own.is_too_sparse(statistics[own.family])
        ]
        self.were_too_sparse = bool(too_sparse)
        if rest := too_sparse + [own.family for own in candidates if own.needs_every_row]:
            whole = count_all(rest)
            whole = whole if whole.classes == labels.classes else whole.among(labels.classes)
            statistics.update(zip(rest, whole.statistics))
        return statistics

    def solver(self, validation: ValidationSet, l2: float) -> Solver:
        """A solver with every estimate but the id's, each penalised by how doubtful it is."""
        l1 = self._l1_penalties()
        base_scores, self._shared = validation.prior_scores, np.zeros(0, np.int64)
        if self.rows.n_independent < _ROWS_FOR_OWN_WEIGHTS:
            per_feature = np.bincount(
                self._features[~self._is_id], minlength=self.schema.n_features
            )
            n_features = int(np.count_nonzero(per_feature)) or 1
            self._shares = (
                ~self._is_id / np.maximum(per_feature[self._features], 1) / math.sqrt(n_features)
            )
            self._shared = validation.add_sum(self._all, self._shares)
            base_scores = base_scores + validation.scores(self._shared, np.array([_SHARED_WEIGHT]))
        solver = Solver(validation, base_scores)
        solver.include(self._shared, l2=_SHARED_L2, lower=-_SHARED_WEIGHT)
        is_signed = np.isin(self._all, self.signed_estimates())
        solver.include(self._all[is_signed], l2=l2, lower=-np.inf)
        is_usual = ~self._is_id & ~is_signed
        return solver.include(self._all[is_usual], l2=l2, l1=l1[is_usual])

    def signed_estimates(self) -> ndarray:
        """Those whose weights may be negative.

        There are none with few rows, since it takes many to learn how two estimates cancel.
        """
        signed = (
            estimates
            for own, estimates in zip(self.candidates, self.estimates)
            if own.family.allows_negative_weights
            and self._is_significant[own.family.features[0]]
            and self.rows.n_independent >= _ROWS_FOR_OWN_WEIGHTS
        )
        return np.concatenate([np.zeros(0, np.int64), *signed])

    def drop_idle_parts(self, solver: Solver) -> None:
        """Backward elimination of the candidates' optional parts, by Wald's test."""
        if len(self._shared):  # With so few rows, all estimates share their weight.
            return
        for index, (own, estimates) in enumerate(zip(self.candidates, self.estimates)):
            parts = [estimates[part] for part in own.optional_parts]
            kept = estimates
            while parts:
                costs = [solver.cost_of_dropping(part) for part in parts]
                if min(costs) > max(_LEAST_GAIN * solver.loss.total, _LEAST_NATS):
                    break
                part = parts.pop(int(np.argmin(costs)))
                kept = np.setdiff1d(kept, part)
                solver.exclude(part)
            if len(kept) < len(estimates):
                own.keep_only(kept - estimates[0])
                self.estimates[index] = kept

    def _l1_penalties(self) -> ndarray:
        """Heavy for a doubtful column. For a significant one it fades as its z rises, as in the
        minimax concave penalty (Zhang, 2010), so that a column of lucky noise gains little.
        """
        is_significant = self._is_significant[self._features]
        z_scores = self._strength[self._features]
        heavy = max(_z_passed_by(_FALSE_ESTIMATES, len(self._all)), _LEAST_HEAVY)
        # A few columns that stand out of thousands have had much luck on their side.
        light = _z_passed_by(max(is_significant.sum(), 1), len(self._all)) - _LUCK_ALLOWED
        fading = np.maximum(_FADING * (2 * heavy - z_scores), max(_L1, light))
        return np.where(is_significant, np.minimum(fading, heavy), heavy) * self._standard_errors

    def spread_shared_weight(self, weights: ndarray) -> ndarray:
        """A copy of a solver's weights, with the shared one added to each column's own."""
        weights = weights.copy()
        for shared in self._shared:
            weights[self._all] += max(_SHARED_WEIGHT + weights[shared], 0.0) * self._shares
        return weights

    def ranked(self, most: int) -> list[tuple[int, Candidate]]:
        """The features that may join others, strongest first.

        Where there are many more than the `most` that will be taken, the best of the noise would
        look like signal, so only those are given that noise would hardly reach.
        """
        owners = {
            f: own for own in self.candidates for f in own.family.features if f != self.id_column
        }
        # Rounding keeps a change of units from breaking a tie another way.
        order = np.argsort(-self._strength.round(6), kind="stable").tolist()
        least_z = _z_passed_by(_FALSE_JOINERS, len(owners)) if len(owners) > 2 * most else -np.inf
        return [(f, owners[f]) for f in order if f in owners and self._strength[f] >= least_z]


def _z_passed_by(n_passing: float, n_estimates: int) -> float:
    """The z score that so many of so many estimates of pure noise would be expected to pass."""
    return -NormalDist(0, math.sqrt(_NULL_VARIANCE)).inv_cdf(min(n_passing / n_estimates, 0.5))


def _apart(schema: Schema, column: int) -> list[Schema]:
    """A schema that ignores that column, and one that ignores all others."""
    others = ["ignore" if at == column else kind for at, kind in enumerate(schema.kinds)]
    alone = [kind if at == column else "ignore" for at, kind in enumerate(schema.kinds)]
    return [replace(schema, kinds=tuple(kinds)) for kinds in (others, alone)]
