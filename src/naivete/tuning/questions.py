"""Prepare for questions that name only some columns. `model.tuning` uses the result."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from naivete.kernels.tolerances import TINY
from naivete.tuning.columns import SingleColumns
from naivete.tuning.solver import Solver
from naivete.tuning.validation import ValidationSet

_MOST_CORRELATED = 200  # Columns whose correlations are kept: 40,000 numbers in the model.
_MARGINS, _FEWEST_ROWS = 4000, 100  # Enough of each estimate to rank it and to correlate it.
_LEAST_Z = 1.0  # An estimate below one standard error shows no sign of signal.
_ROWS_TO_TEST = 30  # In fewer, even real signal shows no sign, so every column is believed.
_L2 = 1.0  # A standard normal prior on each weight.
_LARGEST_SCORE = 30.0  # Its exponential stays finite, and it is a certain mistake already.


class Solo(NamedTuple):
    """By the validation set's numbers."""

    weights: ndarray  # Each estimate's, if its column were the only one.
    best_estimates: ndarray
    correlation: ndarray


def solo_estimates(validation: ValidationSet, columns: SingleColumns) -> Solo:
    """Each calibrated column's best estimate gets weight 1. Other families are fitted alone."""
    weights, best = np.zeros(validation.capacity), dict[tuple[int, ...], tuple[float, int]]()
    n_rows = min(validation.n_rows, max(_FEWEST_ROWS, _MARGINS // (validation.n_classes - 1)))
    is_too_small_to_test = columns.rows.n_independent < _ROWS_TO_TEST
    for candidate, estimates in zip(columns.candidates, columns.estimates):
        if not (candidate.is_calibrated or is_too_small_to_test):
            lower = -np.inf if estimates[0] in columns.signed_estimates() else 0.0
            alone = Solver(validation, validation.prior_scores)
            alone.include(estimates, l2=_L2, lower=lower)
            weights += alone.solve().weights
            continue
        for features, estimate in zip(candidate.family.estimates, estimates.tolist()):
            if columns.z_scores[estimate] > _LEAST_Z or is_too_small_to_test:
                entry = _loss_alone(validation, estimate, n_rows), estimate
                best[features] = min(best.get(features, entry), entry)
    ranked = np.array([estimate for _, estimate in sorted(best.values())], np.int64)
    weights[ranked] = 1
    strongest = ranked[:_MOST_CORRELATED]
    return Solo(weights, strongest, _correlation(validation, strongest, n_rows))


def _loss_alone(validation: ValidationSet, estimate: int, n_rows: int) -> float:
    scores = validation.prior_scores[:, :n_rows] + validation.margins[estimate, :, :n_rows]
    odds = np.exp(np.minimum(scores, _LARGEST_SCORE))
    return float(np.log1p(odds.sum(axis=0)) @ validation.sample_weight[:n_rows])


def _correlation(validation: ValidationSet, estimates: ndarray, n_rows: int) -> ndarray:
    """Within classes, less one standard error, and never negative."""
    margins = validation.margins[estimates, :, :n_rows].astype(np.float64)
    classes = validation.classes[:n_rows]
    for k in set(classes.tolist()):
        margins[..., classes == k] -= margins[..., classes == k].mean(axis=2, keepdims=True)
    flat = margins.reshape(len(estimates), n_rows * (validation.n_classes - 1))
    flat /= np.sqrt((flat * flat).sum(axis=1, keepdims=True)) + TINY
    standard_error = 1 / np.sqrt(n_rows)
    return np.maximum(flat @ flat.T - standard_error, 0) / (1 - standard_error)
