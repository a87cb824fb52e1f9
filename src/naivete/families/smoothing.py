"""Additive (Laplace) smoothing, and its limit as alpha goes to 0."""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray


class LogProbabilities(NamedTuple):
    """The logs of probabilities, some of which may be 0.

    As alpha goes to 0, an empty count's probability tends to alpha / total. `finite` then holds
    log(1 / total), and `zeros` holds 1 for the factor alpha. The classes with the fewest such
    factors share all the probability, by their finite parts, exactly as they do in the limit.
    """

    finite: ndarray
    zeros: ndarray | None = None  # None where there is smoothing.

    def logs(self) -> ndarray:
        """With their infinities."""
        if self.zeros is None:
            return self.finite
        return np.where(self.zeros == 0, self.finite, np.copysign(np.inf, -self.zeros))


def laplace(
    counts: ndarray, totals: Any, alpha: Any, alpha_sum: Any, n_values: Any
) -> LogProbabilities:
    """(count + alpha) / (total + alpha_sum). Where that is 0 / 0, the values are equally likely."""
    above, below, zeros = counts + alpha, totals + alpha_sum, None
    if not (alpha.all() if isinstance(alpha, ndarray) else alpha):
        zeros = ((above == 0) & (totals > 0)).astype(np.float64)
        above, below = np.where(above > 0, above, 1.0), np.where(below > 0, below, n_values)
    np.log(above, out=above)
    above -= np.log(below)
    return LogProbabilities(above, zeros)


def ratios(counts: ndarray, totals: Any) -> ndarray:
    """counts / totals, with NaN where there is nothing to divide."""
    return counts / np.where(totals > 0, totals, np.nan)
