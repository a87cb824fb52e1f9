"""Stand-ins for the training rows of several measurements, which a model does not keep."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from naivete.kernels.tolerances import TINY
from naivete.terms.base import spread_evenly


class Population(NamedTuple):
    """One normal distribution for each class, on the scale of 0 to 1."""

    class_count: ndarray
    means: ndarray  # Classes x columns.
    scatter: ndarray  # Classes x columns x columns: summed products of deviations from the mean.
    mean: ndarray  # Over all classes, as is the next.
    covariance: ndarray

    def draw(self, n_rows: int) -> ndarray:
        """Seeded rows, with the classes at their rates."""
        return self._draw(spread_evenly(self.class_count, n_rows))

    def draw_given(self, column: int, values: ndarray, counts: ndarray, n_rows: int) -> ndarray:
        """Values x rows x columns, in which one column has that value.

        `counts` is values x classes. Moving a draw along its regression on the column gives the
        conditional distribution of a normal exactly.
        """
        classes = np.concatenate([spread_evenly(own, n_rows) for own in counts])
        rows, values = self._draw(classes), np.repeat(values, n_rows)
        with_column = self.scatter[:, column]
        slopes = with_column / np.maximum(with_column[:, column, None], TINY)
        rows += slopes[classes] * np.nan_to_num(values - rows[:, column])[:, None]
        rows[:, column] = values
        return rows.reshape(len(counts), n_rows, -1)

    def _draw(self, classes: ndarray) -> ndarray:
        rows = np.random.default_rng(0).standard_normal((len(classes), len(self.mean)))
        for k in np.unique(classes):
            # The symmetric root exists for a singular covariance too, and rounding cannot flip it.
            variances, directions = np.linalg.eigh(self.scatter[k] / max(self.class_count[k], TINY))
            root = directions * np.sqrt(np.maximum(variances, 0)) @ directions.T
            rows[classes == k] = self.means[k] + rows[classes == k] @ root
        return rows
