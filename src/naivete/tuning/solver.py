"""Fit the estimates' weights.

This is weighted Naive Bayes (Zaidi, Cerquides, Carman and Webb, 2013): the weights w minimise

    log-loss(base + sum of w[t] x evidence[t]) + sum of l1[t] w[t] + sum of l2[t] w[t]**2 / 2,

with each w[t] at least its lower bound, which is 0 for all but the offsets and a text's estimates.
As weights with an L1 penalty are never negative, the objective is smooth and convex within the
bounds. The method is projected Newton (Bertsekas, 1982) with a backtracking line search.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy import ndarray

from naivete.kernels.quadratic import minimise_quadratic
from naivete.tuning.validation import Loss, ValidationSet

_MOST_STEPS = 40  # A safeguard. Newton's method usually needs fewer than ten.
_MOST_HALVINGS = 10  # A direction that is no good at a thousandth of its length is no good.
_MOST_ENTERING = 100  # Weights that may leave 0 in one step, which keeps the Hessian small.
_TOLERANCE = 1e-3  # A full step that gains less than this share of the objective is the last.
_NEGLIGIBLE = 1e-9  # A weight this small is 0 but for rounding.


class _Point(NamedTuple):
    weights: ndarray  # Of the active estimates.
    scores: ndarray
    loss: Loss
    objective: float


class Solver:
    """Weights for some of a validation set's estimates, on top of fixed `base_scores`.

    Attributes
    ----------
    active : ndarray
        The estimates whose weights are being fitted.
    weights : ndarray of shape (validation.capacity,)
        By the validation set's numbers. Estimates that are not active have 0.
    loss : Loss
        At those weights, without the penalties.
    """

    def __init__(self, validation: ValidationSet, base_scores: ndarray) -> None:
        self.validation, self.base_scores = validation, base_scores
        self.active = np.zeros(0, np.int64)
        self.weights, self._l1, self._l2, self._lower = np.zeros((4, validation.capacity))
        self.loss = validation.loss(base_scores)

    def include(
        self, estimates: ndarray, l2: float, l1: ndarray | float = 0.0, lower: float = 0.0
    ) -> Self:
        """Make those estimates active, starting at weight 0."""
        self.active = np.r_[self.active, estimates]
        self._l1[estimates], self._l2[estimates], self._lower[estimates] = l1, l2, lower
        return self

    def scores_by_class(self) -> ndarray:
        """Rows x classes, at the present weights."""
        margins = self.validation.scores(self.active, self.weights[self.active])
        return self.validation.by_class(self.base_scores + margins)

    def drop_unused(self) -> None:
        """Stop fitting the weights that have stayed at a bound of 0."""
        self.active = self.active[(self.weights[self.active] != 0) | (self._lower[self.active] < 0)]

    def cost_of_dropping(self, estimates: ndarray) -> float:
        """About what the loss would rise by, once the other weights had made up for those."""
        used = self.active[self.weights[self.active] != 0]
        is_dropped = np.isin(used, estimates)
        hessian = self.validation.hessian(used, self.loss) + np.diag(self._l2[used])
        covariance = np.linalg.inv(hessian)[np.ix_(is_dropped, is_dropped)]
        weights = self.weights[used[is_dropped]]
        return float(weights @ np.linalg.solve(covariance, weights) / 2)

    def exclude(self, estimates: ndarray) -> None:
        """Fix their weights at 0, and fit the others again."""
        had_weight = self.weights[estimates].any()
        self.active, self.weights[estimates] = self.active[~np.isin(self.active, estimates)], 0
        if had_weight:
            scores = self.validation.scores(self.active, self.weights[self.active])
            self.loss = self.validation.loss(self.base_scores + scores)
            self.solve()

    def degrees_of_freedom(self) -> float:
        """The effective number of weights: the trace of inverse(H + L2) H.

        `loss` is lower than the loss on new rows by about this much, as in Akaike's criterion.
        """
        used = self.active[self.weights[self.active] != 0]
        hessian = self.validation.hessian(used, self.loss)
        return float(np.linalg.solve(hessian + np.diag(self._l2[used]), hessian).trace())

    def solve(self, tolerance: float = _TOLERANCE) -> Self:
        """Go on from the present weights."""
        weights = self.weights[self.active]
        scores = self.base_scores + self.validation.scores(self.active, weights)
        point = _Point(weights, scores, self.loss, self.loss.total + self._penalty(weights))
        for _ in range(_MOST_STEPS):
            found = self._line_search(point, self._newton_direction(point))
            if found is None:
                break
            previous, (point, step_size) = point, found
            gain = previous.objective - point.objective
            if step_size == 1 and gain < tolerance * point.objective:
                break
        self.weights[self.active] = np.where(abs(point.weights) < _NEGLIGIBLE, 0.0, point.weights)
        self.loss = point.loss
        return self

    def _penalty(self, weights: ndarray) -> float:
        return self._l1[self.active] @ weights + self._l2[self.active] @ weights**2 / 2

    def _newton_direction(self, point: _Point) -> ndarray:
        """The step that minimises the objective's quadratic approximation within the bounds."""
        l2, lower = self._l2[self.active], self._lower[self.active]
        gradient, curvature = self.validation.derivatives(self.active, point.loss)
        gradient, curvature = gradient + self._l1[self.active] + l2 * point.weights, curvature + l2
        free = _free_weights(point.weights > lower, -gradient / np.sqrt(curvature))
        hessian = self.validation.hessian(self.active[free], point.loss)
        # Where sampling has understated a curvature, the exact one prevents an overlong step.
        np.fill_diagonal(hessian, np.maximum(hessian.diagonal() + l2[free], curvature[free]))
        direction, step = np.zeros(len(self.active)), np.zeros(len(free))
        if np.isfinite(lower[free]).any():
            minimise_quadratic(hessian, gradient[free], (lower - point.weights)[free], step)
        else:
            step = np.linalg.solve(hessian, -gradient[free])
        direction[free] = step
        return direction

    def _line_search(self, start: _Point, direction: ndarray) -> tuple[_Point, float] | None:
        """Halve the step until the objective falls. Returns the new point and the step's size."""
        change_in_scores = self.validation.scores(self.active, direction)
        for size in 0.5 ** np.arange(_MOST_HALVINGS):
            weights = start.weights + size * direction
            scores = start.scores + size * change_in_scores
            loss = self.validation.loss(scores)
            if (objective := loss.total + self._penalty(weights)) < start.objective:
                return _Point(weights, scores, loss, objective), size
        return None


def _free_weights(is_off_bound: ndarray, pull: ndarray) -> ndarray:
    """Those that are off their bound, and those that the gradient pulls off it hardest."""
    pull = np.where(is_off_bound, np.inf, pull)
    free, most = np.flatnonzero(pull > 0), np.count_nonzero(is_off_bound) + _MOST_ENTERING
    return free if len(free) <= most else np.sort(np.argsort(-pull, kind="stable")[:most])
