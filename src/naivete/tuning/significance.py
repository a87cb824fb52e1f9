"""Tell real signal from the best of many noisy candidates."""

import math
from statistics import NormalDist

import numpy as np
from numpy import ndarray


def critical_z(
    z_scores: ndarray, false_discovery_rate: float, n_tests: int, null_variance: float
) -> float:
    """The z score that a candidate must reach, by Benjamini and Hochberg's procedure (1995).

    With the one-sided p-values in rising order, it finds the largest rank i whose p-value is at
    most rate x i / n_tests, and returns the z score of that bound.

    A score test's z has variance 1 on independent rows. Left-out rows are not independent: row a
    helps to score row b, and b to score a, so each product of two residuals comes in twice. That
    raises `null_variance` to 2 while the model explains nothing.
    """
    null = NormalDist(0, math.sqrt(null_variance))
    p_values = np.array([null.cdf(-z) for z in np.sort(z_scores[z_scores > 0])[::-1].tolist()])
    bounds = false_discovery_rate * np.arange(1, len(p_values) + 1) / n_tests
    return -null.inv_cdf(bounds[p_values <= bounds].max(initial=false_discovery_rate / n_tests))
