"""Choose the blocks and their weights. docs/methods.md gives the formulas."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import Table
from naivete.families.base import Block, cross_fitted
from naivete.families.joint import BELLS, MOST_COLUMNS
from naivete.families.words import Words
from naivete.model.plan import Plan
from naivete.model.tally import Tally
from naivete.model.tuning import Tuning, with_weights
from naivete.tuning.candidates import Candidates
from naivete.tuning.copies import without_copies
from naivete.tuning.jury import Jury
from naivete.tuning.luck import threshold
from naivete.tuning.pairs import EACH_ROUND, ROUNDS, PairSearch
from naivete.tuning.questions import solo_weights
from naivete.tuning.sample import Sample
from naivete.tuning.weights import Fit

LEAST_ROWS = 100
TOO_FEW = f"under {LEAST_ROWS} rows to tune on"
_JURY_CELLS, _MOST_MARGINS = 200_000, 60_000_000  # Rows x wrong classes; and that x estimates.
_FEW_WEIGHTS_ROWS = 5000  # Enough for one text's weights.
_MANY_CLASSES = 100  # With more, there are too few rows for offsets or pairs.
_L1, _L2 = 0.1, 1.5  # The first is in standard errors.
_OFFSET_L2 = 0.002  # More, for each row.
_FALSE_SHARE = 0.3

CountAll = Callable[[Sequence[Block]], Tally]  # Counts the whole source.


def tune(
    plan: Plan, declared: Collection[int], sample: Sample, most_groups: int | None,
    count_all: CountAll, threads: int,
) -> Plan:  # fmt: skip
    """The tuned plan; or the plain one, with the reason."""
    if len(sample.seen) < 2 or not plan.blocks:
        return plan
    table, labels = sample.rows()
    # Refuse the cells that nothing below could take. Any cell is fit to be text.
    Tally.of(tuple(b for b in plan.blocks if not isinstance(b, Words)), table, labels)
    table, labels = without_copies(table, labels.occupied())
    if table.n_rows < LEAST_ROWS:
        return replace(plan, why_plain=TOO_FEW)
    candidates = Candidates(
        plan, declared, table, len(labels.classes), float(labels.weights.mean())
    )
    if len(labels.classes) > _MANY_CLASSES:
        most_groups = 0
    tuner = _Tuner(candidates, labels, sample.rates(labels.classes), most_groups, threads)
    if len(tuner.jury.truth) < LEAST_ROWS / 2:
        return replace(plan, why_plain="too many columns and classes to tune")
    tuner.fit_columns(count_all, sample.is_whole)
    tuned = tuner.finish()
    if tuner.plain_is_better(count_all if tuner.counted_all else None):
        return replace(plan, why_plain="tuning did no better")
    return tuned


class _Tuner:
    def __init__(
        self, candidates: Candidates, labels: Labels, rates: ndarray, most_groups: int | None,
        threads: int,
    ) -> None:  # fmt: skip
        self.candidates, self.table, self.labels = candidates, candidates.table, labels
        self.most_groups = ROUNDS * EACH_ROUND + 1 if most_groups is None else most_groups
        self.blocks, self.estimates = candidates.singles(), list[ndarray]()
        n_classes, weights = len(labels.classes), labels.weights / rates[labels.codes]
        capacity = sum(len(block.owners) for block in self.blocks) + 1
        capacity += n_classes * (n_classes <= _MANY_CLASSES)
        if self.most_groups and candidates.plan.n_features > 1:
            capacity += ROUNDS * EACH_ROUND + len(BELLS) + min(MOST_COLUMNS, len(candidates.edges))
        rows = min(
            max(_JURY_CELLS // (n_classes - 1), 2000), _MOST_MARGINS // capacity // n_classes
        )
        if len(self.blocks) == 1 and not self.blocks[0].calibrated:
            rows = min(rows, _FEW_WEIGHTS_ROWS)
        self.prior = np.bincount(labels.codes, weights, n_classes) / weights.sum()
        rows = max(rows, 1)
        self.jury = Jury(labels.codes[:rows], weights[:rows], np.log(self.prior), capacity, threads)
        self.fit = Fit(self.jury, self.jury.prior)

    def _hear(self, block: Block, stats: Any) -> ndarray:
        return self.jury.hear(block.held_out(stats, self.table, self.labels, len(self.jury.truth)))

    def fit_columns(self, count_all: CountAll, has_every_row: bool) -> None:
        jury, fit = self.jury, self.fit
        # Rare values and many weak columns look useless in a sample, so all rows count for them.
        some = tuple(block for block in self.blocks if not isinstance(block, Words))
        stats = dict(zip(some, Tally.of(some, self.table, self.labels, jury.threads).stats))
        thin = [b for b in some if not has_every_row and b.is_thin(stats[b], self.table.n_rows)]
        self.counted_all = bool(thin)
        if thin := thin + [block for block in self.blocks if block not in stats]:
            whole = count_all(thin)
            whole = (
                whole if whole.classes == self.labels.classes else whole.among(self.labels.classes)
            )
            stats.update(zip(thin, whole.stats))
        self.estimates = [self._hear(block, stats[block]) for block in self.blocks]
        singles = np.concatenate(self.estimates)
        slope, bend = jury.slopes(singles, fit.chances)
        self.strength = np.zeros(len(jury.margins))
        self.strength[singles] = -slope / np.sqrt(bend + 1e-9)
        self.by_feature = np.full(self.candidates.plan.n_features, -np.inf)
        owners = [features for block in self.blocks for features in block.owners]
        firsts = np.array([features[0] for features in owners])
        np.maximum.at(self.by_feature, firsts, self.strength[singles])
        tested = self.by_feature[np.unique(firsts)]
        doubtful = self.by_feature[firsts] < threshold(tested, _FALSE_SHARE, len(tested))
        luck = math.sqrt(2 * math.log(len(singles) + 1)) * 0.7
        fit.admit(singles, np.where(doubtful, luck, _L1) * np.sqrt(bend), _L2)
        ones = np.eye(jury.n_classes * (jury.n_classes <= _MANY_CLASSES))
        self.offsets = jury.hear(map(jury.constant, ones))
        fit.admit(self.offsets, 0.0, _L2 + _OFFSET_L2 * jury.weights.sum(), -np.inf)

    def finish(self) -> Plan:
        jury, fit, candidates = self.jury, self.fit, self.candidates
        solo, leads, overlap = solo_weights(jury, self.blocks, self.estimates, self.strength)
        ranked = np.argsort(-self.by_feature.round(6), kind="stable").tolist()
        joint = candidates.joint(ranked) if self.most_groups else None
        if joint is not None:
            heard = self._hear(joint, None)
            curves, bells = heard[: -len(BELLS)], heard[-len(BELLS) :]
            fit.admit(bells, 0.0, _L2)
        fit.solve().dismiss_unused()
        pool = candidates.pair_pool(ranked) if self.most_groups else None
        if pool is not None:
            search = PairSearch(pool, self.table, self.labels, fit)
            taken = joint is not None and bool(fit.weights[bells].any())
            if (pairs := search.run(self.most_groups - taken)) is not None:
                self.blocks.append(pairs)
                self.estimates.append(search.kept_estimates())
        weights = fit.weights.copy()
        if joint is not None and weights[bells].any():
            others = np.setdiff1d(fit.estimates, bells)
            stand_in = Fit(jury, jury.prior + jury.scores(others, weights[others]))
            stand_in.admit(curves, 0.0, _L2)
            weights += stand_in.solve().weights
            self.blocks.append(joint)
            self.estimates.append(heard)
        order = np.concatenate(self.estimates)
        blocks = with_weights(self.blocks, weights[order])
        offsets = weights[self.offsets] - weights[self.offsets] @ self.prior[: len(self.offsets)]
        tuning = Tuning(
            self.table.n_rows, dict(zip(self.labels.classes, offsets.tolist())),
            self._shares(order), solo[order], leads - order[0],
            overlap,
        )  # fmt: skip
        return replace(candidates.plan, kinds=candidates.kinds, blocks=tuple(blocks), tuning=tuning)

    def _shares(self, order: ndarray) -> ndarray:
        """Each feature's part of the evidence, by how far its terms move the scores."""
        shares, weights = np.zeros(self.candidates.plan.n_features), self.fit.weights[order]
        used, jury = np.flatnonzero(weights), self.jury
        sway = weights[used] * np.sqrt(jury.slopes(order[used], jury.loss(jury.prior)[1])[1])
        owners = [features for block in self.blocks for features in block.owners]
        for at, amount in zip(used, sway):
            shares[list(owners[at])] += amount / len(owners[at])
        return shares / (shares.sum() or 1.0)

    def plain_is_better(self, count_all: CountAll | None) -> bool:
        """On held-out rows, once the fitted weights are charged for the luck that they had."""
        jury, blocks = self.jury, self.candidates.plan.blocks
        if any(isinstance(block, Words) for block in blocks) or not self.candidates.plan.alpha:
            return False

        whole, classes = count_all(blocks) if count_all else None, self.labels.classes

        def scores(rest: Labels, rows: Table) -> list[ndarray]:
            if whole is None:
                tally = Tally.of(blocks, self.table, rest)
            else:
                fold = np.where(rest.codes < 0, self.labels.codes, np.int32(-1))
                less = Tally.of(blocks, self.table, rest._replace(codes=fold))
                tally = whole.among(classes).subtract(less).among(classes)
            summed = np.zeros((rows.n_rows, len(classes)))
            for block, stats in zip(blocks, tally.stats):
                block.evidence(stats, tally.weights).add(rows, summed, np.empty(0))
            return [summed]

        (plain,) = jury.hear(cross_fitted(scores, 1, self.table, self.labels, len(jury.truth)))
        return bool(
            jury.loss(jury.prior + jury.margins[plain])[0] < self.fit.loss + self.fit.optimism()
        )
