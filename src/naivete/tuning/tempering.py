"""The plain model with one weight for all its evidence: the best where columns really are naive."""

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
from naivete.tuning.solver import Solver
from naivete.tuning.validation import ValidationSet

_L2 = 1.0  # A standard normal prior on the weight.


class Tempered(NamedTuple):
    plan: Plan
    loss: float  # On the validation set.


def temper(
    plain: Plan, rows: TuningRows, validation: ValidationSet, count_all: CountAll | None
) -> Tempered:
    """With `count_all`, each fold is scored against the whole source's counts less its own."""
    families = tuple(family.guarded(rows.table) for family in plain.families)
    table, labels, n_classes = rows.table, rows.labels, len(rows.labels.classes)
    whole = count_all(families) if count_all else None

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
        return [np.sum([term.scores(features, n_classes) for term in terms], axis=0)]

    estimate = validation.add(cross_validate(score, 1, rows, validation.n_rows))
    solver = Solver(validation, validation.prior_scores).include(estimate, l2=_L2).solve()
    weight = solver.weights[estimate[0]]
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
    return Tempered(replace(plain, families=families, tuning=tuning), solver.loss.total)
