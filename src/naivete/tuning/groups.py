"""Search for pairs of columns, and then larger groups, that explain what the model gets wrong.

It is forward selection. Each round ranks its proposals by a score test, which needs no fitting,
takes in the significant ones, and fits all weights again. The groups that keep some weight are then
proposed with each further column.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import compact
from naivete.families.candidate import Candidate, HeldOut, TuningRows, cross_validate
from naivete.families.interaction import Interaction
from naivete.kernels.interactions import MOST_CELLS, NO_LEVEL, TestRows, score_test
from naivete.kernels.threads import for_each_chunk
from naivete.kernels.tolerances import TINY
from naivete.partitions.groups import UNPLACED_CELL, Levels
from naivete.statistics.counts import GroupCounts
from naivete.tuning.significance import critical_z
from naivete.tuning.solver import Solver
from naivete.tuning.validation import Derivatives

# These bound the search's time.
_ROUNDS, _GROUPS_A_ROUND = 4, 24  # Four rounds let a pair grow to five columns.
MOST_GROUPS = _ROUNDS * _GROUPS_A_ROUND
_MOST_COLUMNS = 64  # The strongest, which make 2,016 pairs.
# The most proposals in a later round, and how many of those may be the last round's runners-up.
_MOST_PROPOSALS, _MOST_RETRIED = 300, 60
_TEST_ROWS = 2000  # Proposals are first tried on so many rows.
_LEAST_RIVAL = 0.03  # A wrong class is tested if it is this likely, beside the likeliest.
_LOGS_COST = 10  # Trying a table on one rival takes as long as counting so many rows.
# These were chosen on the benchmark tables.
_ROWS_PER_CELL = 4  # The fewest that the sample must have, on average.
_LEAST_GAIN = 0.004  # A round that saves less than this share of the loss is the last.
_ALPHA_SHARE = 0.5  # A table's smoothing, as a share of the user's alpha.
_FALSE_DISCOVERY_RATE = 0.25  # Generous, because the penalties then shrink the false ones away.
_ROWS_FOR_FULL_RATE = 200  # With fewer, one false group does much harm, so the rate is lower.
_L1_SHARE = 0.25  # The L1 penalty in standard errors, as a share of the critical z.
_L2 = 3.0  # Twice that of a single column, as more of these are tried.


@dataclass
class _Group:
    columns: tuple[int, ...]  # Places among the searched features.
    n_cells: int
    estimate: int = -1  # The validation set's number for it. Single columns have none here.


class _Proposal(NamedTuple):
    """A group, or a single column, and one more column. Both are places in `GroupSearch.groups`."""

    group: int
    column: int


class FoundGroups(NamedTuple):
    family: Interaction
    estimates: ndarray  # The validation set's numbers for its groups.


def search_groups(
    ranked: Iterable[tuple[int, Candidate]],
    rows: TuningRows,
    alpha: float,
    solver: Solver,
    most: int,
) -> FoundGroups | None:
    """Add up to `most` groups of the strongest features to the solver's fit."""
    levels: dict[int, Levels] = {}
    for feature, candidate in ranked:
        if len(levels) == _MOST_COLUMNS:
            break
        if (own := candidate.levels(feature)) is not None and own.size > 1:
            levels[feature] = own
    if len(levels) < 2:
        return None
    features = sorted(levels)
    axes, has_blank = zip(*(levels[feature] for feature in features))
    searched = Interaction(compact(features), axes, has_blank, [], _ALPHA_SHARE * alpha)
    return GroupSearch(searched, rows, solver).run(most)


class GroupSearch:
    """`searched` has every feature that may join a group, and no groups yet."""

    def __init__(self, searched: Interaction, rows: TuningRows, solver: Solver) -> None:
        self.searched, self.rows, self.labels = searched, rows, rows.labels
        self.solver, self.validation = solver, solver.validation
        self.n_columns = len(searched.features)
        self.most_cells = min(MOST_CELLS, rows.n_independent / _ROWS_PER_CELL)
        # The single columns come first. A group's cells are its levels, so that it can grow.
        self.groups = [_Group((j,), own.size) for j, own in enumerate(searched.partition.levels)]
        self.levels = np.empty((self.n_columns + MOST_GROUPS, rows.table.n_rows), np.int32)
        self.levels[: self.n_columns] = searched.partition.levels_in(rows.table)

    def run(self, most: int) -> FoundGroups | None:
        pairs = (_Proposal(a, b) for a, b in combinations(range(self.n_columns), 2))
        proposals = list(filter(self._fits, pairs))
        n_pairs, prior_loss = len(proposals), self.validation.prior_loss
        for _ in range(_ROUNDS):
            room = min(_GROUPS_A_ROUND, most - len(self._kept()))
            if not proposals or room <= 0:
                break
            z_scores = self.score_test(proposals).z_scores(_L2)
            # The null variance's extra part comes from products of two residuals, so it falls with
            # the square of the share of the loss that is left.
            null_variance = 1 + (self.solver.loss.total / prior_loss.total) ** 2
            n_tests = max(n_pairs, len(proposals))
            rate = _FALSE_DISCOVERY_RATE * min(self.rows.n_independent / _ROWS_FOR_FULL_RATE, 1)
            least_z = critical_z(z_scores, rate, n_tests, null_variance)
            chosen, runners_up = self._select(proposals, z_scores, least_z, room)
            if not chosen:
                break
            loss_before = self.solver.loss.total
            self._fit(chosen, least_z)
            if self.solver.loss.total > (1 - _LEAST_GAIN) * loss_before:
                break
            larger = (_Proposal(g, j) for g in self._kept() for j in range(self.n_columns))
            n_larger = _MOST_PROPOSALS - len(runners_up)
            proposals = runners_up + list(islice(filter(self._fits, larger), n_larger))
        return self._found()

    def _fits(self, proposal: _Proposal) -> bool:
        group, column = self.groups[proposal.group], self.groups[proposal.column]
        is_new = proposal.column not in group.columns
        return is_new and group.n_cells * column.n_cells <= self.most_cells

    def _kept(self) -> list[int]:
        """The groups that have weight, heaviest first."""
        weights = {
            at: self.solver.weights[self.groups[at].estimate]
            for at in range(self.n_columns, len(self.groups))
        }
        return sorted((at for at in weights if weights[at]), key=lambda at: -weights[at])

    def score_test(self, proposals: Sequence[_Proposal]) -> Derivatives:
        """The loss's derivatives in the weight that each proposal's table would have."""
        folds, weights = self.rows.folds, self.labels.row_weights()
        if folds is None:
            found = self._try(
                proposals, weights, self._test_rows(np.arange(self.validation.n_rows))
            )
        else:  # Each fold's rows are tried on a table that is counted without any of them.
            found = np.zeros((len(proposals), 2))
            for fold in range(folds.max() + 1):
                test = self._test_rows(np.flatnonzero(folds[: self.validation.n_rows] == fold))
                found += self._try(proposals, weights * (folds != fold), test)
        return Derivatives(found[:, 0], np.maximum(found[:, 1], 0))

    def _try(self, proposals: Sequence[_Proposal], weights: ndarray, test: TestRows) -> ndarray:
        pairs, n_levels = np.array(proposals), np.array([group.n_cells for group in self.groups])
        classes, alpha = self.labels.codes, self.searched.alpha
        found = np.empty((len(proposals), 2))

        def fill(some: slice) -> None:
            work = np.empty((3, MOST_CELLS + 3, self.validation.n_classes))
            score_test(
                self.levels, n_levels, pairs[some], classes, weights, alpha, test, work, found[some]
            )

        cost = self.levels.shape[1] + _LOGS_COST * len(test.rivals)
        for_each_chunk(fill, len(pairs), cost, self.validation.threads)
        return found

    def _test_rows(self, among: ndarray) -> TestRows:
        """A systematic sample of those rows, in proportion to their chance of a mistake.

        Rows that the model is sure of add almost nothing to a gradient. Each drawn row is weighted
        by the inverse of its chance of being drawn (Horvitz and Thompson, 1952).
        """
        validation, probabilities = self.validation, self.solver.loss.probabilities
        error = probabilities.sum(axis=0) * validation.sample_weight
        inclusion = np.minimum(error * (_TEST_ROWS / max(error.sum(), TINY)), 1)
        rows = among[np.diff(np.floor(inclusion[among].cumsum() + 0.5), prepend=0) > 0]
        theirs = probabilities[:, rows].T
        at, rivals = np.nonzero(theirs >= _LEAST_RIVAL * theirs.max(axis=1, keepdims=True))
        return TestRows(
            rows=rows,
            weights=validation.sample_weight[rows] / inclusion[rows],
            rival_starts=np.searchsorted(at, np.arange(len(rows) + 1)),
            rivals=rivals + (rivals >= validation.classes[rows[at]]),
            probabilities=theirs[at, rivals],
        )

    def _select(
        self, proposals: Sequence[_Proposal], z_scores: ndarray, least_z: float, room: int
    ) -> tuple[list[_Proposal], list[_Proposal]]:
        """The best that are significant, and the next best. No set of columns is taken twice."""
        taken = {frozenset(group.columns) for group in self.groups}
        chosen, runners_up = list[_Proposal](), list[_Proposal]()
        for at in np.argsort(-z_scores, kind="stable").tolist():
            proposal = proposals[at]
            columns = frozenset((*self.groups[proposal.group].columns, proposal.column))
            if columns in taken:
                continue
            if len(chosen) < room and z_scores[at] >= least_z:
                chosen.append(proposal)
                taken.add(columns)
            elif len(runners_up) < _MOST_RETRIED:
                runners_up.append(proposal)
            else:
                break
        return chosen, runners_up

    def _fit(self, chosen: Sequence[_Proposal], least_z: float) -> None:
        """Test the chosen again on every validation row, and fit those that pass."""
        estimates = self._add_groups(chosen)
        derivatives = self.validation.derivatives(estimates, self.solver.loss)
        passes = derivatives.z_scores(_L2) >= least_z
        l1 = _L1_SHARE * least_z * np.sqrt(derivatives.curvature[passes])
        self.solver.include(estimates[passes], l2=_L2, l1=l1).solve().drop_unused()

    def _add_groups(self, chosen: Sequence[_Proposal]) -> ndarray:
        """Count their tables, and return the validation set's numbers for them."""
        columns = [(*self.groups[group].columns, column) for group, column in chosen]
        family = replace(self.searched, groups=columns, weights=np.ones(len(columns)))
        cells = family.partition.cells_at(self.levels)
        estimates = self.validation.add(self._held_out(family, cells))
        for own_columns, shape, own_cells, estimate in zip(
            columns, family.partition.shapes, cells, estimates.tolist()
        ):
            self.levels[len(self.groups)] = np.where(
                own_cells == UNPLACED_CELL, NO_LEVEL, own_cells - 1
            )
            self.groups.append(_Group(own_columns, int(np.prod(shape)), estimate))
        return estimates

    def _held_out(self, family: Interaction, cells: ndarray) -> Iterator[HeldOut]:
        partition, n_rows = family.partition, self.validation.n_rows
        if self.rows.folds is None:
            counts = GroupCounts.of(partition, cells, self.labels)
            labels = self.labels.take(slice(0, n_rows))
            return family.leave_one_out(counts, cells[:, :n_rows], labels)

        def score(training: Labels, held: ndarray) -> Iterator[ndarray]:
            evidence = family.term(
                GroupCounts.of(partition, cells, training), training.class_count()
            ).evidence
            return (evidence.T[start + own[held]] for start, own in zip(partition.starts, cells))

        return cross_validate(score, len(cells), self.rows, n_rows)

    def _found(self) -> FoundGroups | None:
        """The kept groups, in a family that has only their features."""
        if not (kept := [self.groups[at] for at in self._kept()]):
            return None
        searched, used = self.searched, sorted({j for group in kept for j in group.columns})
        family = Interaction(
            compact([searched.features[j] for j in used]),
            axes=[searched.axes[j] for j in used],
            has_blank=[searched.has_blank[j] for j in used],
            groups=[tuple(map(used.index, group.columns)) for group in kept],
            alpha=searched.alpha,
        )
        return FoundGroups(family, np.array([group.estimate for group in kept], np.int64))
