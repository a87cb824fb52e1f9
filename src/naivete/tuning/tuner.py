"""Choose a tuned plan's families and weights. docs/methods.md gives the method in full.

Each family offers *estimates* of the evidence. Every estimate is scored on rows that it did not
learn, and the weights are those that give the least log-loss there. The steps are in `tune`.
"""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.kinds import TUNED_KINDS, Cells
from naivete.data.labels import Labels
from naivete.data.table import Table
from naivete.families.base import Family
from naivete.families.candidate import Candidate, TuningRows, cross_validated
from naivete.families.lift import LEAST_ALPHA
from naivete.model.plan import Plan, plain_families
from naivete.model.tally import Tally
from naivete.model.tuning import Tuning, with_weights
from naivete.tuning import groups, measurements
from naivete.tuning.copies import without_copies
from naivete.tuning.questions import solo_estimates
from naivete.tuning.sample import Sample
from naivete.tuning.significance import critical_z
from naivete.tuning.solver import Solver
from naivete.tuning.validation import ValidationSet

LEAST_ROWS = 100
TOO_FEW = f"under {LEAST_ROWS} rows to tune on"
_MANY_CLASSES = 100  # With more, the sample has too few rows of each for offsets or groups.
# These bound the validation set's time and memory.
_MARGINS_PER_ESTIMATE, _FEWEST_VALIDATION_ROWS = 200_000, 2000
_MOST_MARGINS = 60_000_000  # 240 MB.
_ROWS_FOR_FEW_WEIGHTS = 5000  # Enough where one family has a handful of weights, as a text has.
# These were chosen on the benchmark tables. The L1 penalties are in standard errors.
_L2 = 1.5
_OFFSET_L2_PER_ROW = 0.002  # Offsets should correct the evidence, and not replace the prior.
_FALSE_DISCOVERY_RATE = 0.3
_L1 = 0.1  # For a column that is significant.
# For one that is not, as a share of sqrt(2 log n): the largest z that noise reaches in n tests
# (Donoho and Johnstone, 1994).
_DOUBTFUL_L1_SHARE = 0.7
_NO_CURVATURE = 1e-9  # Keeps a constant column's z score at 0.

CountAll = Callable[[Sequence[Family[Any]]], Tally]  # Counts the whole source.


def tune(
    plain: Plan,
    declared: Collection[int],
    sample: Sample,
    most_groups: int | None,
    count_all: CountAll,
    threads: int,
) -> Plan:
    """The tuned plan; or the plain one, with the reason.

    Parameters
    ----------
    declared : collection of int
        The columns whose kinds the user chose, which tuning keeps.
    most_groups : int or None
        The most terms of several columns. The covariance is one of them.
    """
    if len(sample.seen) < 2 or not plain.families:
        return plain
    table, labels = sample.rows()
    _refuse_bad_cells(plain, table, labels)
    table, labels = without_copies(table, labels.occupied())
    if table.n_rows < LEAST_ROWS:
        return replace(plain, why_plain=TOO_FEW)
    rows = TuningRows(table, labels, unit=float(labels.sample_weight.mean()))
    tuner = _Tuner(plain, declared, rows, sample.rates(labels.classes), most_groups, threads)
    if tuner.validation.n_rows < LEAST_ROWS / 2:
        return replace(plain, why_plain="too many columns and classes to tune")
    used_whole_source = tuner.add_single_columns(count_all, sample.is_whole)
    tuner.add_offsets()
    tuner.fit_with_covariance_and_groups()
    if tuner.is_worse_than_plain(count_all if used_whole_source else None):
        return replace(plain, why_plain="tuning did no better")
    return tuner.plan()


def _refuse_bad_cells(plain: Plan, table: Table, labels: Labels) -> None:
    """Counting checks every cell, so that nothing later meets a bad one. Any cell can be text."""
    checked = (f for f in plain.families if plain.schema.cells_of(f.features[0]) is not Cells.TEXT)
    Tally.of(tuple(checked), table, labels)


class _Tuner:
    """`families` and `estimates` grow together: each family's numbers in the validation set."""

    def __init__(
        self,
        plain: Plan,
        declared: Collection[int],
        rows: TuningRows,
        sampling_rates: ndarray,
        most_groups: int | None,
        threads: int,
    ) -> None:
        self.plain, self.rows, labels = plain, rows, rows.labels
        kinds = [
            kind if column in declared else TUNED_KINDS.get(kind, kind)
            for column, kind in enumerate(plain.schema.kinds)
        ]
        self.schema = replace(plain.schema, kinds=tuple(kinds))
        self.alpha = max(plain.smoothing.alpha, LEAST_ALPHA) * rows.unit
        families = plain_families(self.schema, plain.smoothing._replace(alpha=self.alpha))
        self.candidates = [family.candidate(rows) for family in families]
        self.families: list[Family[Any]] = []
        self.estimates: list[ndarray] = []

        n_classes = len(labels.classes)
        self.n_offsets = n_classes if n_classes <= _MANY_CLASSES else 0
        self.most_groups = groups.MOST_GROUPS + 1 if most_groups is None else most_groups
        if n_classes > _MANY_CLASSES or self.schema.n_features < 2:
            self.most_groups = 0

        # Rare classes were sampled at higher rates. These weights restore the source's rates.
        weights = labels.sample_weight / sampling_rates[labels.codes]
        self.prior = np.bincount(labels.codes, weights, n_classes) / weights.sum()
        capacity = self._most_estimates()
        first = slice(0, self._n_validation_rows(capacity))
        self.validation = ValidationSet(
            labels.codes[first], weights[first], np.log(self.prior), capacity, threads
        )
        self.solver = Solver(self.validation, self.validation.prior_scores)

    def _most_estimates(self) -> int:
        """With one for the plain model, which is compared at the end."""
        most = sum(len(own.family.estimates) for own in self.candidates) + self.n_offsets + 1
        if self.most_groups:
            cells = map(self.schema.cells_of, self.schema.features_of(self.schema.used))
            n_numbers = sum(own is Cells.NUMBERS for own in cells)
            most += groups.MOST_GROUPS + measurements.most_estimates(n_numbers)
        return most

    def _n_validation_rows(self, capacity: int) -> int:
        n_classes = len(self.rows.labels.classes)
        n_rows = max(_MARGINS_PER_ESTIMATE // (n_classes - 1), _FEWEST_VALIDATION_ROWS)
        n_rows = min(n_rows, _MOST_MARGINS // capacity // n_classes)
        if len(self.candidates) == 1 and not self.candidates[0].is_calibrated:
            n_rows = min(n_rows, _ROWS_FOR_FEW_WEIGHTS)
        return max(n_rows, 1)

    def add_single_columns(self, count_all: CountAll, sample_is_whole: bool) -> bool:
        """Score each column's estimates, and penalise the columns that may be noise.

        Returns whether the sample was too small for some of them, so that the source was counted.
        """
        statistics, was_too_small = self._count_candidates(count_all, sample_is_whole)
        for candidate in self.candidates:
            self.families.append(candidate.family)
            held_out = candidate.held_out(statistics[candidate.family], self.validation.n_rows)
            self.estimates.append(self.validation.add(held_out))
        singles = np.concatenate(self.estimates)
        derivatives = self.validation.derivatives(singles, self.solver.loss)
        z_scores = np.zeros(self.validation.capacity)
        z_scores[singles] = derivatives.z_scores(_NO_CURVATURE)

        # A feature is as strong as its best estimate.
        features = np.array([own[0] for family in self.families for own in family.estimates])
        self.strength = np.full(self.schema.n_features, -np.inf)
        np.maximum.at(self.strength, features, z_scores[singles])
        tested = self.strength[np.unique(features)]
        least_z = critical_z(tested, _FALSE_DISCOVERY_RATE, len(tested), null_variance=2.0)
        doubtful_l1 = _DOUBTFUL_L1_SHARE * math.sqrt(2 * math.log(len(singles) + 1))
        l1 = np.where(self.strength[features] < least_z, doubtful_l1, _L1)
        self.solver.include(singles, l2=_L2, l1=l1 * np.sqrt(derivatives.curvature))
        self.solo = solo_estimates(
            self.validation, list(zip(self.candidates, self.estimates)), z_scores
        )
        return was_too_small

    def _count_candidates(
        self, count_all: CountAll, sample_is_whole: bool
    ) -> tuple[dict[Family[Any], Any], bool]:
        """Rare values and many weak columns look useless in a sample, so they get every row."""
        table, labels, _ = self.rows
        sampled = [own for own in self.candidates if not own.needs_every_row]
        tally = Tally.of(
            tuple(own.family for own in sampled), table, labels, self.validation.threads
        )
        statistics = dict(zip(tally.families, tally.statistics))
        too_sparse = [
            own.family
            for own in sampled
            if not sample_is_whole and own.is_too_sparse(statistics[own.family])
        ]
        if rest := too_sparse + [own.family for own in self.candidates if own.needs_every_row]:
            whole = count_all(rest)
            whole = whole if whole.classes == labels.classes else whole.among(labels.classes)
            statistics.update(zip(rest, whole.statistics))
        return statistics, bool(too_sparse)

    def add_offsets(self) -> None:
        """One estimate for each class, which gives that class the same evidence in every row."""
        self.offsets = self.validation.add_constants(np.eye(self.n_offsets))
        l2 = _L2 + _OFFSET_L2_PER_ROW * self.validation.sample_weight.sum()
        self.solver.include(self.offsets, l2=l2, lower=-np.inf)

    def fit_with_covariance_and_groups(self) -> None:
        if not self.most_groups:
            self.solver.solve().drop_unused()
            self.weights = self.solver.weights
            return
        ranked = self._ranked_features()
        covariance = measurements.covariance_candidate(ranked, self.rows)
        marginals = densities = np.zeros(0, np.int64)
        if covariance is not None:
            estimates = self.validation.add(covariance.held_out(None, self.validation.n_rows))
            marginals, densities = np.split(estimates, [len(covariance.family.features)])
        self.solver.include(densities, l2=_L2).solve().drop_unused()

        room = self.most_groups - bool(self.solver.weights[densities].any())
        if found := groups.search_groups(ranked, self.rows, self.alpha, self.solver, room):
            self.families.append(found.family)
            self.estimates.append(found.estimates)
        self.weights = self.solver.weights.copy()
        if covariance is not None and self.weights[densities].any():
            self.weights += self._fit_in_place_of(densities, marginals)
            self.families.append(covariance.family)
            self.estimates.append(estimates)

    def _ranked_features(self) -> list[tuple[int, Candidate]]:
        """Strongest first. Rounding keeps a change of units from breaking a tie another way."""
        owners = {feature: own for own in self.candidates for feature in own.family.features}
        order = np.argsort(-self.strength.round(6), kind="stable").tolist()
        return [(feature, owners[feature]) for feature in order if feature in owners]

    def _fit_in_place_of(self, absent: ndarray, stand_ins: ndarray) -> ndarray:
        """Weights for estimates that are used only where others are not. The rest stay fixed."""
        rest = np.setdiff1d(self.solver.active, absent)
        base_scores = self.validation.prior_scores + self.validation.scores(
            rest, self.weights[rest]
        )
        return Solver(self.validation, base_scores).include(stand_ins, l2=_L2).solve().weights

    def is_worse_than_plain(self, count_all: CountAll | None) -> bool:
        """By held-out loss, once the tuned loss is charged for the weights fitted to it."""
        families, (table, labels, _) = self.plain.families, self.rows
        if any(own.needs_every_row for own in self.candidates) or not self.plain.smoothing.alpha:
            return False  # Plain text, or a model without smoothing, is always overconfident.
        whole = count_all(families) if count_all else None

        def score(training: Labels, fold: Table) -> list[ndarray]:
            if whole is None:
                tally = Tally.of(families, table, training)
            else:
                held_out = Tally.of(families, table, labels.without(training.codes >= 0))
                tally = whole.among(labels.classes).subtract(held_out).among(labels.classes)
            terms = (f.term(own, tally.class_count) for f, own in zip(families, tally.statistics))
            return [np.sum([term.scores(fold, len(labels.classes)) for term in terms], axis=0)]

        validation = self.validation
        (plain,) = validation.add(cross_validated(score, 1, self.rows, validation.n_rows))
        plain_loss = validation.loss(validation.prior_scores + validation.margins[plain]).total
        return plain_loss < self.solver.loss.total + self.solver.degrees_of_freedom()

    def plan(self) -> Plan:
        estimates, offsets = np.concatenate(self.estimates), self.weights[self.offsets]
        offsets = offsets - offsets @ self.prior[: len(offsets)]  # Only differences matter.
        tuning = Tuning(
            n_rows=self.rows.table.n_rows,
            offsets=dict(zip(self.rows.labels.classes, offsets.tolist())),
            feature_shares=self._feature_shares(estimates),
            solo_weights=self.solo.weights[estimates],
            best_estimates=self.solo.best_estimates - estimates[0],
            correlation=self.solo.correlation,
        )
        families = tuple(with_weights(self.families, self.weights[estimates]))
        return replace(self.plain, schema=self.schema, families=families, tuning=tuning)

    def _feature_shares(self, estimates: ndarray) -> ndarray:
        """An estimate's part of the evidence is its weight times the deviation of its margins."""
        validation, weights = self.validation, self.solver.weights[estimates]
        used, at_prior = np.flatnonzero(weights), validation.loss(validation.prior_scores)
        sizes = weights[used] * np.sqrt(validation.derivatives(estimates[used], at_prior).curvature)
        features = [own for family in self.families for own in family.estimates]
        shares = np.zeros(self.schema.n_features)
        for at, size in zip(used, sizes):
            shares[list(features[at])] += size / len(features[at])
        return shares / (shares.sum() or 1.0)
