"""The plain model with one weight for all its evidence: the best where columns really are naive."""

from bisect import bisect_left
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.families.candidate import TuningRows, cross_validate
from naivete.model.plan import Plan
from naivete.model.tally import Tally
from naivete.model.tuning import Tuning, weights_of
from naivete.tuning.columns import CountAll
from naivete.tuning.validation import ValidationSet

FEWEST_ROWS_TO_TUNE = 20  # With fewer, only this model's one weight can be fitted.
# The weights to choose from. Plain evidence can be so large that Newton's method would stall.
_WEIGHTS = np.r_[0.0, np.geomspace(1e-4, 1.0, 65)]
_L2 = 4.0  # A normal prior on the weight, with a mean of 1 and a deviation of a half.
_ROWS_TO_HOLD_OUT = 3  # A smaller class has no spread, or no rows, once one row is held out.


class Tempered(NamedTuple):
    plan: Plan
    loss: float  # On the validation set.


def temper(
    plain: Plan, rows: TuningRows, validation: ValidationSet, count_all: CountAll | None
) -> Tempered:
    """With `count_all`, each fold is scored against the whole source's counts less its own."""
    families = tuple(family.guarded(rows.table) for family in plain.families)
    table, labels, n_classes = rows.table, rows.labels, len(rows.labels.classes)
    if rows.folds is None and table.n_rows < FEWEST_ROWS_TO_TUNE:  # Leave one out.
        rows = rows._replace(folds=np.arange(table.n_rows))
    whole = count_all(families) if count_all else None
    can_be_held_out = np.bincount(labels.codes) >= _ROWS_TO_HOLD_OUT
    can_be_held_out |= table.n_rows >= FEWEST_ROWS_TO_TUNE  # Or the loss could not be compared.

    def score(training: Labels, held: ndarray) -> list[ndarray]:
        if whole is None:
            tally = Tally.of(families, table, training)
        else:
            fold = Tally.of(families, table, labels.without(training.codes >= 0))
            tally = whole.among(labels.classes).subtract(fold).among(labels.classes)
        terms = (
            family.term(own, tally.class_count) for family, own in zip(families, tally.statistics)
        )
        features = table.take(held)
        scores = np.sum([term.scores(features, n_classes) for term in terms], axis=0)
        return [scores * can_be_held_out[labels.codes[held], None]]

    estimate = validation.add(cross_validate(score, 1, rows, validation.n_rows))
    weight, loss = _best_weight(validation, estimate)
    families = tuple(replace(own, weights=np.full(len(own.estimates), weight)) for own in families)
    n_features = plain.schema.n_features
    tuning = Tuning(
        n_rows=table.n_rows,
        offsets={},
        feature_shares=np.full(n_features, 1 / n_features),
        solo_weights=weights_of(families),
        best_estimates=np.zeros(0, np.int64),
        correlation=np.zeros((0, 0)),
    )
    return Tempered(replace(plain, families=families, tuning=tuning), loss)


def _best_weight(validation: ValidationSet, estimate: ndarray) -> tuple[float, float]:
    """The weight and its loss. The objective is convex, so a binary search finds its least."""
    evidence = validation.scores(estimate, np.ones(1))

    def loss(at: int) -> float:
        return validation.loss(validation.prior_scores + float(_WEIGHTS[at]) * evidence).total

    def objective(at: int) -> float:
        return loss(at) + _L2 * (1 - _WEIGHTS[at]) ** 2 / 2

    steps = range(len(_WEIGHTS) - 1)
    best = bisect_left(steps, True, key=lambda at: objective(at + 1) > objective(at))
    return float(_WEIGHTS[best]), loss(best)
