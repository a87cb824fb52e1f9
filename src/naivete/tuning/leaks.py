"""Name the columns that alone all but give the label away."""

import numpy as np

from naivete.data.schema import Schema
from naivete.errors import listed, warn
from naivete.tuning.columns import SingleColumns
from naivete.tuning.validation import ValidationSet

# A column is suspect if its held-out mistakes are at most this share of the majority class's. The
# best honest column of the benchmark tables, a mushroom's odour, makes 3%.
_MOST_MISTAKES = 0.02
_FEWEST_MISTAKES = 20  # That the majority class must make, for so few to mean anything.
_MOST_TESTED = 30  # Estimates, the strongest first.


def warn_of_leaks(schema: Schema, columns: SingleColumns, validation: ValidationSet) -> None:
    """Where every column tells the classes apart, the task is easy, and none is suspect."""
    weights, prior_scores = validation.sample_weight, validation.prior_scores
    baseline_mistakes = weights @ (prior_scores.max(axis=0) > 0)
    baseline_mistakes += weights @ (prior_scores.max(axis=0) == 0) / 2  # Ties, as of even classes.
    if baseline_mistakes < _FEWEST_MISTAKES:
        return
    features = {
        estimate: own
        for candidate, estimates in zip(columns.candidates, columns.estimates)
        for own, estimate in zip(candidate.family.estimates, estimates.tolist())
        if candidate.is_calibrated and len(own) == 1 and own[0] != columns.id_column
    }
    suspects = set[int]()
    for estimate in sorted(features, key=lambda estimate: -columns.z_scores[estimate])[
        :_MOST_TESTED
    ]:
        is_wrong = np.max(prior_scores + validation.margins[estimate], axis=0) >= 0
        if weights @ is_wrong <= _MOST_MISTAKES * baseline_mistakes:
            suspects.update(schema.columns_of(features[estimate]))
    if 0 < len(suspects) < len(schema.used):
        warn(
            f"Possible leak: {listed(schema.columns[at] for at in sorted(suspects))} alone all but "
            "gives the label away. If it is filled in only once the label is known, give it the "
            "kind 'ignore'."
        )
