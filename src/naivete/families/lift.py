"""The tuned model's evidence from a table of counts: the log lift, with shrinkage.

The lift of a cell v is P(c | v) / P(c). P(c | v) is the m-estimate (Cestnik, 1990): m imaginary
rows at the overall class rates join each cell, which gives

    lift = (n(v, c) / P(c) + m) / (n(v) + m).

A cell without rows therefore has a lift of 1, and is no evidence.
"""

from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.families.candidate import HeldOut
from naivete.kernels.tolerances import TINY

ROWS_PER_ALPHA = 4.0  # m is this times alpha. It was chosen on the benchmark tables.
LEAST_ALPHA = 0.01  # A lift cannot do without shrinkage.
_EMPTY_CLASS = 1e-200  # Stands for a class count of 0, so that ratios to it stay finite.
_LAST_ROW = 1e-6  # Likewise, as a share of its weight, once a class's only row is left out.


def log_lifts(counts: ndarray, class_count: ndarray, m: float) -> ndarray:
    """`counts` has the classes on its first axis."""
    rates = np.maximum(class_count / class_count.sum(), TINY).reshape(-1, *[1] * (counts.ndim - 1))
    return np.log((counts / rates + m) / (counts.sum(axis=0) + m))


def leave_one_out_lifts(
    counts: ndarray, class_count: ndarray, m: float, cells: ndarray, labels: Labels, kept: Any = 1.0
) -> HeldOut:
    """Each row's log lifts, once it is taken out of its cell and out of its class's count.

    The lift's denominator is the same for every class, and so is dropped. The sum of all rows stays
    as it is: else the other classes' rates would rise just when a row is not theirs. `counts` is
    classes x cells, and `kept` is the share of each row's weight that smoothing left in its cell.
    """
    n_rows, weights = class_count.sum(), labels.row_weights()
    table = np.log(counts.T * (n_rows / np.maximum(class_count, _EMPTY_CLASS)) + m)
    in_cell = counts.take(labels.codes * counts.shape[1] + cells) - kept * weights
    in_class = np.maximum(class_count.take(labels.codes) - weights, _LAST_ROW * weights)
    return HeldOut(table, cells, np.log(np.maximum(in_cell * (n_rows / in_class), 0) + m))
