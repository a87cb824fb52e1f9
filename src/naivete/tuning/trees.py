"""Grow trees on what the fitted model still gets wrong, by gradient boosting (Friedman, 2001).

The model's probabilities are those of the validation set, so each row's come from counts that left
it out. The trees are grown on four fifths of those rows, and the loss on the other fifth decides
how many trees to keep. The kept trees' leaves are then counted again, in turn, over all the rows.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.table import compact
from naivete.families.candidate import Candidate, TuningRows
from naivete.families.trees import Trees
from naivete.kernels.boosting import MOST_CODES, count_observed_and_expected, multiply_odds
from naivete.kernels.interactions import NO_LEVEL
from naivete.kernels.lanes import padded
from naivete.partitions.groups import UNPLACED_CELL, ByGroup, Levels
from naivete.partitions.trees import leaves_at, shape_of, splits_of
from naivete.tuning.cuts import CutSearch, Tree
from naivete.tuning.validation import ValidationSet

FEWEST_ROWS = 1000  # Independent ones. With fewer, a fifth cannot tell a gain from luck.
MOST_TREES = 100  # This bounds the time to fit and to predict, and the size of an export.
_MOST_COLUMNS = 64  # Only so many of the strongest features may join a tree.
_HELD_OUT_EVERY = 5
# These were chosen on the benchmark tables.
_ROWS_PER_BIN, _FEWEST_BINS, _MOST_BINS = 100, 32, 190
_ALPHA_SHARE = 4.0  # A leaf's smoothing, as a multiple of the user's alpha.
_STEP = 0.8  # Every tree's weight, which is boosting's learning rate.
_COST_OF_TREE = 6e-5  # The log-loss that a tree must save on each row, to be worth its time.
_LEAST_NATS = 2.0  # What all the trees must save on the held-out rows, to be more than luck.
# Growing stops after a run of trees that do not lower the best held-out loss. The run may be as
# long as the least patience plus the best number of trees so far, up to the most patience.
_LEAST_PATIENCE, _MOST_PATIENCE = 4, 20
_LEAST_PROBABILITY = 1e-12  # Keeps a row that the model is sure of, and wrong about, finite.


class _Tables(NamedTuple):
    """One tree's observed and expected rows. Each is leaves x classes."""

    observed: ndarray
    expected: ndarray


def grow_trees(
    ranked: Iterable[tuple[int, Candidate]],
    rows: TuningRows,
    validation: ValidationSet,
    scores: ndarray,
    alpha: float,
    most: int,
) -> Trees | None:
    """Up to `most` trees over the strongest features. `scores` is validation rows x classes."""
    levels = _fine_levels(ranked, validation.n_rows)
    if len(levels) < 2:
        return None
    booster = _Booster(levels, rows, validation, scores, _ALPHA_SHARE * alpha)
    trees = booster.choose_trees(most)
    return booster.family(trees) if trees else None


def _fine_levels(ranked: Iterable[tuple[int, Candidate]], n_rows: int) -> dict[int, Levels]:
    """The bins or categories that a tree may cut between, for each feature that may join one."""
    n_bins, levels = min(max(n_rows // _ROWS_PER_BIN, _FEWEST_BINS), _MOST_BINS), {}
    for feature, candidate in ranked:
        if (own := candidate.fine_levels(feature, n_bins)) is not None and own.size > 1:
            # Common values have bins of their own, which may leave no code for the last or a blank.
            levels[feature] = own._replace(axis=own.axis[: MOST_CODES - 2])
        if len(levels) == _MOST_COLUMNS:
            break
    return dict(sorted(levels.items()))


class _Booster:
    """Grows the trees in turn, each on the probabilities that the earlier ones leave.

    Rows have the validation set's weights, in which one independent row counts as 1.
    """

    def __init__(
        self,
        levels: dict[int, Levels],
        rows: TuningRows,
        validation: ValidationSet,
        scores: ndarray,
        alpha: float,
    ) -> None:
        n_rows, self.n_classes = scores.shape
        self.features, self.levels = compact(list(levels)), list(levels.values())
        self.labels, self.threads = rows.labels.take(slice(0, n_rows)), validation.threads
        self.weights, self.alpha = validation.sample_weight[:n_rows], alpha / rows.unit
        folds = np.arange(n_rows) % _HELD_OUT_EVERY if rows.folds is None else rows.folds[:n_rows]
        self.held_out = np.flatnonzero(folds == 0)
        self.learning_weights = self.weights * (folds > 0)
        self.start = np.zeros((n_rows, padded(self.n_classes)))
        odds = np.maximum(np.exp(scores), _LEAST_PROBABILITY)
        self.start[:, : self.n_classes] = odds / (odds @ np.ones(self.n_classes))[:, None]
        partition = ByGroup(self.features, self.levels, [])
        self.row_levels = partition.levels_in(rows.table.slice(0, n_rows))
        for j, own in enumerate(self.levels):
            if not own.is_binned and len(own.axis) > 2:
                self._order_categories(j)

    def _order_categories(self, j: int) -> None:
        """Sort one feature's categories by the first principal component of their class rates.

        A cut in that order then separates unlike categories (Coppersmith, Hong and Hosking, 1999).
        """
        (axis, has_blank), n_classes = self.levels[j], self.n_classes
        places = np.maximum(self.row_levels[j] + 1, 0)  # A row without a level comes first.
        n_others = 1 + has_blank
        counts = np.bincount(
            places * n_classes + self.labels.codes,
            self.learning_weights,
            (n_others + len(axis)) * n_classes,
        ).reshape(-1, n_classes)
        overall, counts = counts.sum(axis=0) / counts.sum(), counts[n_others:]
        sizes = counts.sum(axis=1, keepdims=True)
        deviations = (counts - sizes * overall) / (sizes + self.alpha)
        direction = np.linalg.eigh(deviations.T @ (deviations * sizes))[1][:, -1]
        # LAPACK may give an eigenvector either sign, so one is chosen here.
        direction *= np.sign(direction @ np.sqrt(np.arange(n_classes)))
        order = np.argsort((deviations @ direction).round(9), kind="stable")
        new_levels = np.r_[NO_LEVEL, [0] * has_blank, has_blank + np.argsort(order)]
        self.row_levels[j] = new_levels.astype(np.int32).take(places)
        self.levels[j] = Levels([axis[at] for at in order], has_blank)

    def choose_trees(self, most: int) -> list[Tree]:
        """Grow trees without the held-out rows, and keep as many as did best on those."""
        search = CutSearch(
            self.levels, self.row_levels, self.labels, self.learning_weights, self.threads
        )
        probabilities, trees = self.start.copy(), list[Tree]()
        weights = self.weights[self.held_out]
        own_class = self.held_out * probabilities.shape[1] + self.labels.codes[self.held_out]
        losses = [-weights @ np.log(probabilities.take(own_class))]
        n_best = 0
        while len(trees) < min(most, n_best + min(_LEAST_PATIENCE + n_best, _MOST_PATIENCE)):
            if (tree := search.grow(probabilities)) is None:
                break
            trees.append(tree)
            self._boost(tree, self.learning_weights, probabilities)
            cost = _COST_OF_TREE * weights.sum() * len(trees)
            losses.append(cost - weights @ np.log(probabilities.take(own_class)))
            n_best = int(np.argmin(losses))
        return trees[:n_best] if losses[0] - losses[n_best] > _LEAST_NATS else []

    def _boost(self, tree: Tree, weights: ndarray, probabilities: ndarray) -> _Tables:
        """Count one tree's leaves, and add its evidence to the probabilities."""
        splits = splits_of(self.levels, [tree.group], [tree.cuts])
        (leaves,) = leaves_at(self.row_levels, splits)
        n_leaves = 1 + math.prod(shape_of(self.levels, *tree))
        observed, expected = np.zeros((2, n_leaves, probabilities.shape[1]))
        classes = self.labels.codes
        count_observed_and_expected(leaves, classes, weights, probabilities, observed, expected)
        factors = ((observed + self.alpha) / (expected + self.alpha)) ** _STEP
        factors[UNPLACED_CELL] = 1
        multiply_odds(leaves, factors, probabilities)
        return _Tables(observed[:, : self.n_classes], expected[:, : self.n_classes])

    def family(self, trees: Sequence[Tree]) -> Trees:
        """Count those trees again over all the rows, and return them as a family.

        It has only the features and edges that they use, and its counts are in the rows' own
        weights.
        """
        probabilities = self.start.copy()
        tables = [self._boost(tree, self.weights, probabilities) for tree in trees]
        unit = self.labels.row_weights().sum() / self.weights.sum()
        observed, expected = (unit * np.concatenate(own).T.copy() for own in zip(*tables))
        used = sorted({j for tree in trees for j in tree.group})
        axes, renumbered = zip(*(self._cut_axis(j, trees) for j in used))
        groups = [tuple(map(used.index, tree.group)) for tree in trees]
        return Trees(
            compact([self.features[j] for j in used]),
            axes=list(axes),
            has_blank=[self.levels[j].has_blank for j in used],
            groups=groups,
            cuts=[
                [tuple(renumbered[j][cut] for cut in own) for j, own in zip(group, tree.cuts)]
                for group, tree in zip(groups, trees)
            ],
            classes=self.labels.classes,
            observed=observed,
            expected=expected,
            alpha=self.alpha * unit,
            weights=np.full(len(trees), _STEP),
        )

    def _cut_axis(self, j: int, trees: Sequence[Tree]) -> tuple[Any, dict[int, int]]:
        """A feature's axis without the edges that no tree cuts at, and each cut's place on it."""
        axis = self.levels[j].axis
        cuts = sorted({cut for tree in trees for cut in dict(zip(*tree)).get(j, ())})
        if isinstance(axis, ndarray):
            return axis[[cut - 1 for cut in cuts]], {cut: at + 1 for at, cut in enumerate(cuts)}
        return axis, {cut: cut for cut in cuts}
