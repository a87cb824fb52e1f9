"""The rows so far: how many, of which classes, and what one counts for now at each half-life."""

import math
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.families.lift import LEAST_ALPHA
from naivete.kernels.online import class_rates, count_in_time
from naivete.statistics.base import checked

_ROWS_PER_ALPHA = 2.0  # m is this times alpha. It was chosen on the benchmark tables and streams.
# A class that has faded counts for so many rows in the prior, so that its return is not ruled out.
_FADED_CLASS = 0.1


class Clock:
    """The number of rows so far, and the class totals at each half-life.

    `kernels.online` describes the units. The first half-life is the longest, and may be infinite.

    Attributes
    ----------
    m : float
        The weight of the imaginary rows that smooth a lift, as in the m-estimate.
    prior, log_prior : ndarray of shape (n_classes,)
        The class rates at the longest half-life.
    scales : ndarray of shape (n_half_lives, n_classes)
        1 / (m x the class's rate x the unit), by which the kernels multiply a count.
    recent : ndarray of shape (n_half_lives - 1, n_classes)
        The estimates that are the same for every row: the log of each class's recent rate over
        its prior.
    """

    def __init__(self, half_lives: tuple[float, ...], alpha: float) -> None:
        self.half_lives, self.fades = half_lives, half_lives[0] < math.inf
        self.n_rows, self.mean_weight = 0, 1.0  # The mean fades as the rows do.
        self.units = np.ones(len(half_lives))
        self._growth = 2 ** (1 / np.array(half_lives))
        self._rows_in_m = _ROWS_PER_ALPHA * max(alpha, LEAST_ALPHA)
        self.set_class_totals(np.zeros((len(half_lives), 0)))

    def set_class_totals(self, class_totals: ndarray) -> None:
        """Replace the totals, which are half-lives x classes and in the present units."""
        self.class_totals, self.scales = class_totals, np.empty_like(class_totals)
        self.prior, self.recent = np.empty_like(class_totals[0]), np.empty_like(class_totals[1:])
        self.log_prior = np.empty_like(self.prior)
        self._set_rates()

    def recount(self, class_totals: ndarray) -> None:
        """As `set_class_totals`, once `n_rows` has changed by merging or forgetting."""
        self.mean_weight = float(class_totals.sum()) / self.n_rows if self.n_rows else 1.0
        self.set_class_totals(class_totals)

    def _set_rates(self) -> None:
        self.m = self._rows_in_m * self.mean_weight
        least = _FADED_CLASS * self.mean_weight * self.fades
        class_rates(
            self.class_totals,
            self.units,
            self.m,
            least,
            self.prior,
            self.log_prior,
            self.scales,
            self.recent,
        )

    @property
    def class_count(self) -> ndarray:
        return self.class_totals[0] / self.units[0]

    def advance(self, labels: Labels) -> ndarray:
        """Move on by those rows, which must all have a class.

        Returns their amounts, as rows x half-lives: each row's weight times the unit at its time.
        """
        _, classes, sample_weight, _ = labels
        amounts = np.empty((len(classes), len(self.units)))
        count_in_time(classes, sample_weight, self._growth, self.units, self.class_totals, amounts)
        self.n_rows += len(classes)
        weight = float(sample_weight.mean()) if len(sample_weight) else 1.0
        if weight != self.mean_weight:
            share = self._share_of_latest(len(classes))
            self.mean_weight = (1 - share) * self.mean_weight + share * weight
        self._set_rates()
        return amounts

    def _share_of_latest(self, n_rows: int) -> float:
        """Return the share that the latest `n_rows` have of all the rows, after fading."""
        if not self.fades:
            return n_rows / self.n_rows
        rate = math.log(2) / self.half_lives[0]
        return math.expm1(-rate * n_rows) / math.expm1(-rate * self.n_rows)

    def reset_units(self) -> None:
        """Set the units back to 1, before they overflow.

        All other counts must be divided by them first.
        """
        totals = self.class_totals / self.units[:, None]
        # However far a class fades, it is not forgotten.
        least = np.where(self.class_totals > 0, 1e-100 * self.mean_weight, 0.0)
        self.units = np.ones(len(self.units))
        self.set_class_totals(np.maximum(totals, least))

    def to_data(self) -> dict[str, Any]:
        names = ("n_rows", "mean_weight", "units", "class_totals")
        return {name: getattr(self, name) for name in names}

    def restore(self, data: dict[str, Any]) -> None:
        self.n_rows, self.mean_weight = int(data["n_rows"]), float(data["mean_weight"])
        self.units = checked(data["units"], self.units.shape)
        if self.units.min() < 1 or self.n_rows < 0 or not 0 < self.mean_weight < math.inf:
            raise ValueError("the clock runs backwards")
        self.set_class_totals(checked(data["class_totals"], self.class_totals.shape))
