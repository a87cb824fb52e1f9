"""Tell real signal from the best of many noisy candidates."""

import math
from statistics import NormalDist

import numpy as np
from numpy import ndarray


def threshold(strengths: ndarray, false_share: float, n_tested: int, left: float = 1.0) -> float:
    """The strength that Benjamini and Hochberg's test asks for, among so many candidates.

    A strength is a score test's z. Held-out rows help to score each other, which adds to the
    variance of noise, the more so the larger the share of the loss that is `left` to explain.
    """
    ranked, noise = np.sort(strengths[strengths > 0])[::-1], NormalDist(0, math.sqrt(1 + left))
    chances = np.array([noise.cdf(-strength) for strength in ranked.tolist()])
    allowed = false_share * np.arange(1, len(ranked) + 1) / n_tested
    return -noise.inv_cdf(allowed[chances <= allowed].max(initial=false_share / n_tested))
