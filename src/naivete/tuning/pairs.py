"""Search for pairs of columns, and then larger groups, that explain what the fit gets wrong."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, islice
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import Table, compact
from naivete.families.pair import MOST_CELLS, NO_LEVEL, Pair, score_tests
from naivete.kernels.threads import row_runs, share_out
from naivete.tuning.luck import threshold
from naivete.tuning.weights import Fit

ROUNDS, EACH_ROUND = 4, 24
_DEEPEST = 5  # Columns in a group.
_ROWS_A_CELL = 4
_RETRIED, _CANDIDATES = 60, 300  # In rounds after the first.
_HARD_ROWS = 2000  # That candidates are first tried on.
_L1, _L2 = 0.25, 3.0  # The first is a share of the strength that admits a candidate.
_FALSE_SHARE = 0.25

Group = tuple[int, ...]


class PairSearch:
    """`pool` is a block with every eligible column, and no groups yet."""

    def __init__(self, pool: Pair, table: Table, labels: Labels, fit: Fit) -> None:
        self.pool, self.labels, self.fit = pool, labels, fit
        # Each column's levels, and then each chosen group's cells, so that groups can grow.
        self.levels = np.empty((len(pool.features) + ROUNDS * EACH_ROUND, table.n_rows), np.int32)
        self.levels[: len(pool.features)] = pool.levels(table)
        self.groups: list[Group] = [(j,) for j in range(len(pool.features))]
        self.sizes, self.estimates = list(pool.sizes), dict[int, int]()  # By row of `levels`.
        self.most_cells = min(MOST_CELLS, table.n_rows / _ROWS_A_CELL)

    def run(self, most: int) -> Pair | None:
        columns = range(len(self.groups))
        candidates = [pair for pair in combinations(columns, 2) if self._fits(*pair)]
        n_pairs, jury = len(candidates), self.fit.jury
        prior_loss, _ = jury.loss(jury.prior)
        for _ in range(ROUNDS):
            room = min(EACH_ROUND, most - len(self._kept()))
            if not candidates or room <= 0:
                break
            fall, curvature = self._test(candidates)
            strength = fall / np.sqrt(curvature + _L2)
            left = self.fit.loss / prior_loss
            least = threshold(strength, _FALSE_SHARE, max(n_pairs, len(candidates)), left**2)
            tried, chosen, spare = set(map(frozenset, self.groups)), list[int](), list[Any]()
            for at in np.argsort(-strength, kind="stable").tolist():
                first, last = candidates[at]
                if (members := frozenset((*self.groups[first], last))) in tried:
                    continue
                if len(chosen) < room and strength[at] >= least:
                    chosen.append(at)
                    tried.add(members)
                elif len(spare) < _RETRIED:
                    spare.append(candidates[at])
                else:
                    break
            if not chosen:
                break
            self._admit([candidates[at] for at in chosen], least)
            larger = ((row, j) for row in self._kept() for j in columns if self._fits(row, j))
            candidates = spare + list(islice(larger, _CANDIDATES - len(spare)))
        return self._block()

    def _fits(self, row: int, column: int) -> bool:
        group, cells = self.groups[row], self.sizes[row] * self.sizes[column]
        return column not in group and len(group) < _DEEPEST and cells <= self.most_cells

    def _kept(self) -> list[int]:
        """The groups that have weight, heaviest first."""
        weights = {row: self.fit.weights[estimate] for row, estimate in self.estimates.items()}
        return sorted(filter(weights.get, weights), key=lambda row: -weights[row])

    def _test(self, candidates: Sequence[tuple[int, int]]) -> tuple[ndarray, ndarray]:
        jury, pairs, sizes = self.fit.jury, np.array(candidates), np.array(self.sizes)
        hard, found = self._hard_rows(), np.empty((len(candidates), 2))

        def work(runs: Sequence[slice]) -> None:
            mine, rows = slice(runs[0].start, runs[-1].stop), self.labels[1:3]
            room = np.empty((2, MOST_CELLS + 3, jury.n_classes))
            score_tests(
                self.levels, sizes, pairs[mine], *rows, self.pool.alpha, *hard, *room, found[mine]
            )

        cost = self.levels.shape[1] + 10 * len(hard[-1])
        share_out(work, row_runs(len(pairs), len(pairs), cost, jury.threads), jury.threads)
        return found[:, 0], np.maximum(found[:, 1], 0)

    def _hard_rows(self) -> tuple[ndarray, ...]:
        """Rows drawn by their chance of a mistake, weighted to stand for all, and their rivals."""
        jury, chances = self.fit.jury, self.fit.chances
        doubt = chances.sum(axis=0) * jury.weights
        odds = np.minimum(doubt * (_HARD_ROWS / max(doubt.sum(), 1e-300)), 1)
        rows = np.flatnonzero(np.diff(np.floor(odds.cumsum() + 0.5), prepend=0))
        theirs = chances[:, rows].T
        at, rivals = np.nonzero(theirs >= 0.03 * theirs.max(axis=1, keepdims=True))
        bounds = np.searchsorted(at, np.arange(len(rows) + 1))
        classes = rivals + (rivals >= jury.truth[rows[at]])
        return rows, jury.weights[rows] / odds[rows], bounds, classes, theirs[at, rivals]

    def _admit(self, chosen: Sequence[tuple[int, int]], least: float) -> None:
        groups, jury = [(*self.groups[first], last) for first, last in chosen], self.fit.jury
        block = replace(self.pool, groups=groups)
        slots, judged = block.slots(self.levels), self.labels.take(slice(0, len(jury.truth)))
        stats = block.count_slots(slots, self.labels)
        estimates = jury.hear(block.held_out_slots(stats, slots[:, : len(jury.truth)], judged))
        for (first, last), group, cells, estimate in zip(chosen, groups, slots, estimates):
            self.levels[len(self.groups)] = np.where(cells > 0, cells - 1, NO_LEVEL)
            self.estimates[len(self.groups)] = estimate
            self.groups.append(group)
            self.sizes.append(self.sizes[first] * self.sizes[last])
        # The first test saw only some of the rows, and so had more luck in it.
        slope, bend = jury.slopes(estimates, self.fit.chances)
        confirmed = -slope / np.sqrt(bend + _L2) >= least
        self.fit.admit(estimates[confirmed], _L1 * least * np.sqrt(bend[confirmed]), _L2)
        self.fit.solve().dismiss_unused()

    def kept_estimates(self) -> ndarray:
        """The jury's numbers for the block's groups."""
        return np.array([self.estimates[row] for row in self._kept()], np.int64)

    def _block(self) -> Pair | None:
        if not (kept := self._kept()):
            return None
        pool, used = self.pool, sorted({j for row in kept for j in self.groups[row]})
        return Pair(
            compact([pool.features[j] for j in used]),
            [pool.axes[j] for j in used],
            [pool.blanks[j] for j in used],
            [tuple(map(used.index, self.groups[row])) for row in kept],
            pool.alpha,
            weights=self.fit.weights[self.kept_estimates()],
        )
