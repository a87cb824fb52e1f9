"""An online model at one moment, as the plan and tally of a tuned model.

Batches of rows, questions, reasons, summaries and exports all work from these.
"""

import numpy as np

from naivete.model.online.learner import Learner
from naivete.model.online.part import Weighted
from naivete.model.plan import Plan
from naivete.model.tally import Tally
from naivete.model.tuning import Tuning

# A column that is blank in this share of the rows is optional: a row that leaves it out is read as
# having a blank there, and not as a question.
_OFTEN_BLANK = 0.05
# Questions discount columns as if each pair's evidence had this correlation, which is about usual.
_CORRELATION = 0.3
_MOST_CORRELATED = 300  # The correlation matrix holds the square of this many estimates.


def snapshot_of(learner: Learner) -> tuple[Plan, Tally]:
    clock, weights, schema = learner.clock, learner.weights.mean, learner.schema
    found: list[Weighted] = []
    shares = np.zeros(schema.n_features)
    for part, own in zip(learner.parts, np.split(weights, learner.firsts)[1:]):
        found += part.weighted(own)
        shares[list(part.features)] = abs(own).sum() / len(part.features)
    families = tuple(own.family for own in found)
    solo_weights = np.concatenate([np.zeros(0), *(own.solo_weights for own in found)])
    are_texts = [own.name == "text" for own in families for _ in own.estimates]
    best = np.flatnonzero(solo_weights * np.logical_not(are_texts))[:_MOST_CORRELATED]
    offset = weights[: len(clock.recent)] @ clock.recent
    tuning = Tuning(
        n_rows=clock.n_rows,
        offsets=dict(zip(learner.classes, offset.tolist())) if len(clock.recent) else {},
        feature_shares=shares / (shares.sum() or 1.0),
        solo_weights=solo_weights,
        best_estimates=best,
        correlation=_CORRELATION + (1 - _CORRELATION) * np.eye(len(best)),
        optional=tuple(sorted(optional_columns(learner))),
    )
    plan = Plan(schema, families, learner.smoothing, tuning)
    statistics = [own.statistics for own in found]
    return plan, Tally(families, learner.classes, clock.class_count, statistics)


def optional_columns(learner: Learner) -> set[int]:
    """Return the columns that rows often leave out, as dict rows may.

    Columns in which a blank is no evidence are optional too.
    """
    schema, least = learner.schema, _OFTEN_BLANK * learner.clock.class_totals[0].sum()
    optional = set(range(len(schema.columns)))
    for part in learner.parts:
        if (blanks := part.blank_counts()) is not None:
            needed = [part.features[j] for j in np.flatnonzero(blanks < least).tolist()]
            optional.difference_update(schema.columns_of(needed))
    return optional
