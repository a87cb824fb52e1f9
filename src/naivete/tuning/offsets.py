"""Fit an offset for each of many classes, with the weights held fixed."""

import numpy as np
from numpy import ndarray

from naivete.tuning.solver import Solver

_STEPS = 6  # The offsets are small and hardly interact, so a few are enough.
_DAMPING = 0.7  # Two classes that are confused with each other would else both overshoot.


def offsets_on_top(solver: Solver, l2: float) -> ndarray:
    """By damped Newton steps on the Hessian's diagonal, which cost rows x classes."""
    validation, n_rows = solver.validation, solver.validation.n_rows
    is_own = np.arange(validation.n_classes) == validation.classes[:, None]
    odds, weights = np.exp(solver.scores_by_class()), validation.sample_weight[:n_rows]
    offsets = np.zeros(validation.n_classes)
    for _ in range(_STEPS):
        probabilities = odds * np.exp(offsets)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        gradient = weights @ (probabilities - is_own) + l2 * offsets
        curvature = weights @ (probabilities * (1 - probabilities)) + l2
        offsets -= _DAMPING * np.clip(gradient / curvature, -1, 1)
    return offsets
