"""Choose a tuned plan's families and weights. docs/methods.md gives the method in full.

Each family offers *estimates* of the evidence. Every estimate is scored on rows that it did not
learn, and the weights are those that give the least log-loss there. The steps are in `tune`.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.kinds import Cells
from naivete.families.base import Family
from naivete.families.constraints import Constraint
from naivete.model.plan import Plan
from naivete.model.tuning import Tuning, weights_of, with_weights
from naivete.tuning import groups, measurements, trees
from naivete.tuning.columns import CountAll, SingleColumns
from naivete.tuning.leaks import warn_of_leaks
from naivete.tuning.offsets import offsets_on_top
from naivete.tuning.questions import solo_estimates
from naivete.tuning.rows import Prepared, prepare
from naivete.tuning.sample import Sample
from naivete.tuning.solver import Solver
from naivete.tuning.tempering import FEWEST_ROWS_TO_TUNE, temper
from naivete.tuning.validation import ValidationSet

_MANY_CLASSES = 100  # With more, the sample has too few rows of each for groups.
_JOINT_OFFSETS = 30  # Each is an estimate for every class, so more are fitted afterwards.
_ALL_GROUPS = measurements.MOST_COVARIANCES + groups.MOST_GROUPS + trees.MOST_TREES
_ROWS_FOR_GROUPS = 20  # Independent ones. Fewer cannot show how columns go together.
_ROWS_TO_COMPARE = 100  # With fewer, the tempered plain model would win by luck too often.
_PLENTY_PER_COLUMN = 100  # With so many rows of each class, weights of their own always do as well.
# These bound the validation set's time and memory.
_MARGINS_PER_ESTIMATE, _USUAL_FEWEST_ROWS = 200_000, 2000
_MOST_MARGINS = 80_000_000  # 320 MB.
_FEWEST_ROWS = 50  # Where memory allows no more, only one weight is fitted for the whole model.
_ROWS_FOR_FEW_WEIGHTS = 5000  # Enough where one family has a handful of weights, as a text has.
# These were chosen on the benchmark tables.
_L2 = 1.5
# With so many rows, a density that scores no higher is penalised by one standard error.
_DENSITY_L1_ROWS, _DOUBTFUL_Z = 40, 3.0
_TEMPERED_HANDICAP = 1.05  # A normal density's worst losses are too rare to show in the sample.
_OFFSET_L2_PER_ROW = 0.002  # Offsets should correct the evidence, and not replace the prior.


def tune(
    plain: Plan,
    declared: Collection[int],
    constraints: Mapping[int, Constraint],
    sample: Sample,
    most_groups: int | None,
    count_all: CountAll,
    threads: int,
) -> Plan:
    """The tuned plan. It is the plain one only if there is one class, or no column.

    Parameters
    ----------
    declared : collection of int
        The columns whose kinds the user chose, which tuning keeps.
    most_groups : int or None
        The most terms of several columns: covariances, groups and trees together.
    count_all : callable
        Counts the whole source, for some families.
    """
    if len(sample.seen) < 2 or not plain.families:
        return plain
    prepared = prepare(plain, declared, sample)
    prepared = prepared._replace(rows=prepared.rows._replace(constraints=constraints))
    rows, columns = prepared.rows, SingleColumns(prepared, plain.smoothing)
    tuner = _Tuner(prepared, columns, sample, most_groups, threads)
    is_too_large = tuner.n_validation_rows < min(_FEWEST_ROWS, rows.table.n_rows)
    if is_too_large or rows.table.n_rows < FEWEST_ROWS_TO_TUNE:
        validation = tuner.validation_set(capacity=1, n_rows=tuner.rows_within_memory(capacity=1))
        return temper(plain, rows, validation, None).plan
    tuner.fit(count_all, sample.is_whole)
    warn_of_leaks(prepared.schema, columns, tuner.validation)
    can_compare = plain.smoothing.alpha > 0 and rows.n_independent >= _ROWS_TO_COMPARE
    n_classes = len(tuner.prior)
    has_plenty = rows.n_independent >= _PLENTY_PER_COLUMN * plain.schema.n_features * n_classes
    if can_compare and columns.may_lose_to_plain and (columns.were_too_sparse or not has_plenty):
        whole_source = count_all if columns.were_too_sparse else None
        tempered = temper(plain, rows, tuner.validation, whole_source)
        # Each is charged for the weights that were fitted to these rows, as in Akaike's criterion.
        tuned_loss = tuner.solver.loss.total + tuner.solver.degrees_of_freedom()
        if (tempered.loss + 1) * _TEMPERED_HANDICAP < tuned_loss:
            return tempered.plan
    return tuner.plan(plain)


class _Joint(NamedTuple):
    """A covariance, with the validation set's numbers for its estimates."""

    family: Family[Any]
    marginals: ndarray
    densities: ndarray


class _Tuner:
    """`families` and `estimates` grow together: each family's numbers in the validation set."""

    def __init__(
        self,
        prepared: Prepared,
        columns: SingleColumns,
        sample: Sample,
        most_groups: int | None,
        threads: int,
    ) -> None:
        self.schema, self.rows = prepared.schema, prepared.rows
        self.columns, self.threads = columns, threads
        labels = self.rows.labels
        n_classes = len(labels.classes)
        self.n_offsets = n_classes if n_classes <= _JOINT_OFFSETS else 0
        self.most_groups = _ALL_GROUPS if most_groups is None else most_groups
        has_few_rows = self.rows.n_independent < _ROWS_FOR_GROUPS
        if n_classes > _MANY_CLASSES or self.schema.n_features < 2 or has_few_rows:
            self.most_groups = 0
        # Rare classes were sampled at higher rates. These weights restore the source's rates.
        self.sample_weight = labels.sample_weight / sample.rates(labels.classes)[labels.codes]
        self.prior = (
            np.bincount(labels.codes, self.sample_weight, n_classes) / self.sample_weight.sum()
        )
        cells = map(self.schema.cells_of, self.schema.features_of(self.schema.used))
        self.n_numbers = sum(own is Cells.NUMBERS for own in cells)
        self.capacity = self._most_estimates()
        self.n_validation_rows = self.rows_within_memory(self.capacity)

    def _most_estimates(self) -> int:
        """The validation set's capacity. One estimate is for the tempered plain model."""
        most = self.columns.most_estimates + self.n_offsets + 1
        if self.most_groups:
            most += groups.MOST_GROUPS + measurements.most_estimates(self.n_numbers, self.rows)
        return most

    def rows_within_memory(self, capacity: int) -> int:
        n_classes, candidates = len(self.prior), self.columns.candidates
        n_rows = max(_MARGINS_PER_ESTIMATE // (n_classes - 1), _USUAL_FEWEST_ROWS)
        n_rows = min(n_rows, _MOST_MARGINS // capacity // n_classes, self.rows.table.n_rows)
        if len(candidates) == 1 and not candidates[0].is_calibrated:
            n_rows = min(n_rows, _ROWS_FOR_FEW_WEIGHTS)
        return max(n_rows, 1)

    def validation_set(self, capacity: int, n_rows: int) -> ValidationSet:
        """A validation set of the sample's first `n_rows` rows.

        A part of the sample holds fewer rows of each entity, so its design effect is smaller.
        """
        design_effect = 1 + (self.rows.design_effect - 1) * n_rows / self.rows.table.n_rows
        classes, weights = self.rows.labels.codes[:n_rows], self.sample_weight[:n_rows]
        return ValidationSet(
            classes, weights, np.log(self.prior), capacity, self.threads, design_effect
        )

    def fit(self, count_all: CountAll, sample_is_whole: bool) -> None:
        self.validation = self.validation_set(self.capacity, self.n_validation_rows)
        self.columns.score(self.validation, count_all, sample_is_whole)
        self.solver = self.columns.solver(self.validation, _L2)
        self._add_offsets()
        covariances = self._add_covariances()
        self.solver.solve().drop_unused()
        self.columns.drop_idle_parts(self.solver)
        self.families: list[Family[Any]] = [own.family for own in self.columns.candidates]
        self.estimates: list[ndarray] = list(self.columns.estimates)
        # The number of terms of several columns that may still be added.
        self.room = self.most_groups - len(self._with_weight(covariances))
        self._add_groups()
        self.weights = self.columns.spread_shared_weight(self.solver.weights)
        # Each of these applies only in some rows, so the others must do without it.
        self.optional = [self.columns.id_estimates]
        for family, marginals, densities in self._with_weight(covariances):
            self.families.append(family)
            self.estimates.append(np.r_[marginals, densities])
            self.optional.append(marginals)
            self.weights += self._fit_on_top(marginals, without=densities)
        self.weights += self._fit_on_top(self.columns.id_estimates, without=np.zeros(0, np.int64))

    def _add_offsets(self) -> None:
        """One estimate for each class, which gives that class the same evidence in every row."""
        self.offsets = self.validation.add_constants(np.eye(self.n_offsets))
        self._offset_l2 = _L2 + _OFFSET_L2_PER_ROW * self.validation.sample_weight.sum()
        self.solver.include(self.offsets, l2=self._offset_l2, lower=-np.inf)

    def _add_covariances(self) -> list[_Joint]:
        if not self.most_groups:
            return []
        most = min(self.most_groups, measurements.most_covariances(self.n_numbers, self.rows))
        ranked, joints = self.columns.ranked(most=measurements.most_columns(len(self.prior))), []
        for candidate in measurements.covariance_candidates(ranked, self.rows, most):
            estimates = self.validation.add(candidate.cross_validated(self.validation.n_rows))
            marginals, densities = np.split(estimates, [len(candidate.family.features)])
            self.solver.include(densities, l2=_L2, l1=self._few_rows_penalty(densities))
            joints.append(_Joint(candidate.family, marginals, densities))
        return joints

    def _with_weight(self, joints: list[_Joint]) -> list[_Joint]:
        return [own for own in joints if self.solver.weights[own.densities].any()]

    def _few_rows_penalty(self, estimates: ndarray) -> ndarray:
        """An L1 penalty for each of those estimates, which fades as the rows grow in number.

        A density's evidence is unbounded, so a few lucky rows can make it look good.
        """
        derivatives = self.validation.derivatives(estimates, self.validation.prior_loss)
        doubt = (_DOUBTFUL_Z / np.maximum(derivatives.z_scores(_L2), _DOUBTFUL_Z)) ** 2
        return np.sqrt(derivatives.curvature) * doubt * _DENSITY_L1_ROWS / self.rows.n_independent

    def _add_groups(self) -> None:
        if self.room > 0:
            ranked = self.columns.ranked(most=self.schema.n_features)
            if found := groups.search_groups(
                ranked, self.rows, self.columns.alpha, self.solver, self.room
            ):
                self.families.append(found.family)
                self.estimates.append(found.estimates)
                self.room -= len(found.estimates)

    def _grow_trees(self, later_offsets: ndarray | float) -> list[Family[Any]]:
        """The trees' family, if any tree helps. Trees come last, and change no other weight."""
        if self.room <= 0 or self.validation.sample_weight.sum() < trees.FEWEST_ROWS:
            return []
        found = trees.grow_trees(
            self.columns.ranked(most=self.schema.n_features),
            self.rows,
            self.validation,
            self.solver.scores_by_class() + later_offsets,
            self.columns.alpha,
            min(self.room, trees.MOST_TREES),
        )
        return [found] if found else []

    def _fit_on_top(self, estimates: ndarray, without: ndarray) -> ndarray:
        """Their weights, with all others fixed, and with those that they stand in for left out."""
        if not len(estimates):
            return np.zeros(self.validation.capacity)
        rest = np.setdiff1d(self.solver.active, without)
        scores_of_rest = self.validation.scores(rest, self.solver.weights[rest])
        solver = Solver(self.validation, self.solver.base_scores + scores_of_rest)
        solver.include(estimates, l2=_L2, l1=self._few_rows_penalty(estimates))
        return solver.solve().weights

    def plan(self, plain: Plan) -> Plan:
        estimates, offsets = np.concatenate(self.estimates), self.weights[self.offsets]
        if not self.n_offsets:
            offsets = offsets_on_top(self.solver, self._offset_l2)
        grown = self._grow_trees(0.0 if self.n_offsets else offsets)
        offsets = offsets - offsets @ self.prior  # Only differences matter.
        solo = solo_estimates(self.validation, self.columns)
        tuning = Tuning(
            n_rows=self.rows.table.n_rows,
            offsets=dict(zip(self.rows.labels.classes, offsets.tolist())),
            feature_shares=self._feature_shares(estimates),
            solo_weights=np.r_[solo.weights[estimates], 0 * weights_of(grown)],
            best_estimates=np.searchsorted(
                np.concatenate(self.columns.estimates), solo.best_estimates
            ),
            correlation=solo.correlation,
        )
        families = (*with_weights(self.families, self.weights[estimates]), *grown)
        return replace(plain, schema=self.schema, families=families, tuning=tuning)

    def _feature_shares(self, estimates: ndarray) -> ndarray:
        """An estimate's part of the evidence is its weight times the deviation of its margins.

        A row does well enough without the stand-ins and the id, so those have no part.
        """
        is_optional = np.isin(estimates, np.concatenate(self.optional))
        validation, weights = self.validation, self.weights[estimates] * ~is_optional
        used, at_prior = np.flatnonzero(weights), validation.prior_loss
        sizes = abs(weights[used]) * np.sqrt(
            validation.derivatives(estimates[used], at_prior).curvature
        )
        features = [own for family in self.families for own in family.estimates]
        shares = np.zeros(self.schema.n_features)
        for at, size in zip(used, sizes):
            shares[list(features[at])] += size / len(features[at])
        return shares / (shares.sum() or 1.0)
