"""Laplace smoothing, its limit as alpha goes to 0, and the tuned model's shrinkage."""

from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.families.base import HeldOut


def log_share(counts: ndarray, totals: Any, alpha: Any, alpha_sum: Any, choices: Any) -> ndarray:
    """log((count + alpha) / (total + alpha_sum)), among so many choices.

    With alpha 0, an empty count's share tends to alpha / total. This gives the log of the factor
    beside alpha, and `is_impossible` marks the alpha itself: the classes with the fewest such
    marks then share all the probability, as they do in the limit.
    """
    above, below = counts + alpha, totals + alpha_sum
    if not np.all(alpha):
        above, below = np.where(above > 0, above, 1.0), np.where(below > 0, below, choices)
    np.log(above, out=above)
    above -= np.log(below)
    return above


def is_impossible(counts: ndarray, totals: Any, alpha: Any) -> ndarray:
    return ((counts + alpha == 0) & (totals > 0)).astype(np.float64)


def shares(counts: ndarray, totals: Any) -> ndarray:
    """counts / totals, with NaN where there is nothing to divide."""
    return counts / np.where(totals > 0, totals, np.nan)


def smoothed(log_shares: ndarray, counts: ndarray, totals: Any, alpha: Any) -> ndarray:
    """The probabilities that `log_share` stands for."""
    return np.exp(log_shares) * (1 - is_impossible(counts, totals, alpha))


def lift(counts: ndarray, rates: ndarray, strength: float) -> ndarray:
    """log(P(class | slot) / P(class)), where `strength` rows at the class rates join each slot.

    Classes are on the first axis. A slot without rows is no evidence.
    """
    rates = np.maximum(rates, 1e-300).reshape(-1, *[1] * (counts.ndim - 1))
    return np.log((counts / rates + strength) / (counts.sum(axis=0) + strength))


def held_out_lifts(
    counts: ndarray, totals: ndarray, strength: float, slots: ndarray, labels: Labels, kept: Any
) -> HeldOut:
    """`lift` without each row, which put the share `kept` of its weight into its own slot."""
    everything, weights = totals.sum(), labels.row_weights()
    table = np.log(counts.T * (everything / np.maximum(totals, 1e-200)) + strength)
    rest = counts.take(labels.codes * counts.shape[1] + slots) - kept * weights
    rest *= everything / np.maximum(totals.take(labels.codes) - weights, 1e-6 * weights)
    return HeldOut(table, slots, np.log(np.maximum(rest, 0) + strength))
