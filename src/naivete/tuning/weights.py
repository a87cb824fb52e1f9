"""Fit the estimates' weights: log-loss with L1 and L2 penalties, by projected Newton steps."""

from dataclasses import dataclass, field

import numpy as np
from numpy import ndarray

from naivete.kernels.jit import kernel
from naivete.tuning.jury import Jury

_NEWCOMERS = 100  # Estimates that may leave 0 in one step.
_TOLERANCE = 1e-3  # Of the loss.


@dataclass
class Fit:
    """Weights for some of a jury's estimates, added to the margins in `base`."""

    jury: Jury
    base: ndarray
    estimates: ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    # By the jury's numbers: the weight, its two penalties and its least value.
    table: ndarray = field(init=False)
    loss: float = field(init=False)  # Without the penalties.
    chances: ndarray = field(init=False)

    def __post_init__(self) -> None:
        self.table = np.zeros((4, len(self.jury.margins)))
        self.loss, self.chances = self.jury.loss(self.base)

    @property
    def weights(self) -> ndarray:
        return self.table[0]

    def admit(self, estimates: ndarray, l1: ndarray | float, l2: float, least: float = 0.0) -> None:
        self.estimates = np.r_[self.estimates, estimates]
        for row, value in zip(self.table[1:], (l1, l2, least)):
            row[estimates] = value

    def dismiss_unused(self) -> None:
        weights, _, _, least = self.table[:, self.estimates]
        self.estimates = self.estimates[(weights != 0) | (least < 0)]

    def optimism(self) -> float:
        """How far `loss` flatters the fit: its effective number of weights, as in AIC."""
        used = self.estimates[self.weights[self.estimates] != 0]
        hessian = self.jury.curvature(used, self.chances)
        return float(np.linalg.solve(hessian + np.diag(self.table[2, used]), hessian).trace())

    def solve(self) -> "Fit":
        jury, estimates = self.jury, self.estimates
        weights, l1, l2, least = self.table[:, estimates].copy()
        scores = self.base + jury.scores(estimates, weights)
        cost = self.loss + l1 @ weights + l2 @ weights**2 / 2
        for _ in range(40):
            slope, bend = jury.slopes(estimates, self.chances)
            slope, bend = slope + l1 + l2 * weights, bend + l2
            pull = np.where(weights > least, np.inf, -slope / np.sqrt(bend))
            free = np.flatnonzero(pull > 0)
            if len(free) > (most := np.count_nonzero(weights > least) + _NEWCOMERS):
                free = np.sort(np.argsort(-pull, kind="stable")[:most])
            hessian = jury.curvature(estimates[free], self.chances)
            np.fill_diagonal(hessian, np.maximum(hessian.diagonal() + l2[free], bend[free]))
            step, move = np.zeros(len(weights)), np.zeros(len(free))
            _descend(hessian, slope[free], (least - weights)[free], move)
            step[free] = move
            shift = jury.scores(estimates, step)
            for size in 0.5 ** np.arange(10):
                tried, tried_scores = weights + size * step, scores + size * shift
                loss, chances = jury.loss(tried_scores)
                if (gain := cost - (loss + l1 @ tried + l2 @ tried**2 / 2)) > 0:
                    break
            else:
                break
            weights, scores, cost = tried, tried_scores, cost - gain
            self.loss, self.chances = loss, chances
            if gain < _TOLERANCE * cost and size == 1:
                break
        self.weights[estimates] = np.where(abs(weights) < 1e-9, 0.0, weights)
        return self


@kernel
def _descend(hessian: ndarray, slope: ndarray, least: ndarray, move: ndarray) -> None:
    """Minimise the quadratic, one coordinate at a time, with no move below its least."""
    for _ in range(100):
        largest = 0.0
        for t in range(len(move)):
            change = max(move[t] - slope[t] / hessian[t, t], least[t]) - move[t]
            if change:
                move[t] += change
                largest = max(largest, change * change * hessian[t, t])
                row = hessian[t]
                for other in range(len(move)):
                    slope[other] += change * row[other]
        if largest < 1e-4:
            break
