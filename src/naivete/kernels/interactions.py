"""Tables over groups of columns: each row's cell, and a test of whether a table would help.

`levels` is columns x rows, and numbers each column's bins or categories from 0. A value that has
none gets NO_LEVEL.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import item, put
from naivete.kernels.tolerances import DRIFT

# So low that it keeps a cell's number negative whatever the other levels are, and so high that the
# number fits an int32, in tables of up to MOST_CELLS cells.
NO_LEVEL = -(2**19)
MOST_CELLS = 1024
# More rows than these hardly change which tables pass a first test.
_ROWS_PER_COUNT, _FEWEST_COUNTED = 50, 8000
_COUNTS, _TOTALS, _EVIDENCE = range(3)  # The parts of the test's working memory.


def log_observed_over_expected(
    count: Any, row_total: Any, column_total: Any, grand_total: Any, left_out: Any, alpha: float
) -> Any:
    """log (observed + alpha) / (expected + alpha), for a cell of one class's two-way table.

    The expected count is row total x column total / grand total, as in Pearson's test of
    independence. The weight `left_out` is first taken out of the cell. This takes arrays too.
    """
    expected = np.maximum(row_total - left_out, 0.0) * np.maximum(column_total - left_out, 0.0)
    expected = expected / np.maximum(grand_total - left_out, DRIFT * alpha)
    return np.log((np.maximum(count - left_out, 0.0) + alpha) / (expected + alpha))


_log_observed_over_expected = helper(log_observed_over_expected)


@kernel
def slots_to_levels(slots: ndarray, first_slots: ndarray) -> None:
    """In place. Each column's level 0 is its slot first_slots[j]."""
    for j in range(len(slots)):
        row, first = slots[j], first_slots[j]
        for i in range(len(row)):
            row[i] = row[i] - first if row[i] >= first else NO_LEVEL


@kernel
def find_cells(
    levels: ndarray, members: ndarray, n_levels: ndarray, group_starts: ndarray, cells: ndarray
) -> None:
    """Number each group's cells in C order from 1. A row with a NO_LEVEL gets cell 0.

    `members` lists every group's columns end to end, and `n_levels` their sizes. `cells` is
    groups x rows, and starts as zeros.
    """
    for group in range(len(cells)):
        own = cells[group]
        for at in range(group_starts[group], group_starts[group + 1]):
            column, size = levels[members[at]], np.int32(n_levels[at])
            for i in range(len(own)):
                own[i] = own[i] * size + column[i]
        for i in range(len(own)):
            own[i] = max(own[i] + 1, 0)


class TestRows(NamedTuple):
    """The rows that a table is tried on, each with the wrong classes that seem likely."""

    rows: ndarray
    weights: ndarray
    rival_starts: ndarray  # Row rows[q] has the rivals from rival_starts[q] up to the next.
    rivals: ndarray
    probabilities: ndarray  # Of each rival.


@kernel
def score_test(
    levels: ndarray,
    n_levels: ndarray,
    pairs: ndarray,
    classes: ndarray,
    sample_weight: ndarray,
    alpha: float,
    test: TestRows,
    work: ndarray,
    derivatives: ndarray,
) -> None:
    """For each pair of rows of `levels`: the loss's two derivatives in its table's weight, at 0.

    The table is counted over the first rows, enough for _ROWS_PER_COUNT in each of its counts, and
    a test row among them is left out of it. With m the table's evidence for a rival less that for
    the row's own class, a row adds the mean of m under the model's probabilities to the gradient,
    and its variance to the curvature. `work` is 3 x (MOST_CELLS + 3) x classes.
    """
    counts, totals, known = work[_COUNTS], work[_TOTALS], work[_EVIDENCE]
    for at in range(len(pairs)):
        first, second = levels[pairs[at, 0]], levels[pairs[at, 1]]
        height, width = n_levels[pairs[at, 0]], n_levels[pairs[at, 1]]
        n_counts = height * width * counts.shape[1]
        n_counted = min(max(_ROWS_PER_COUNT * n_counts, _FEWEST_COUNTED), len(first))
        _count_table(first[:n_counted], second, height, width, classes, sample_weight, counts)
        _sum_margins(counts, height, width, totals)
        for place in range(n_counts):
            put(known, place, np.nan)
        gradient, curvature = 0.0, 0.0
        for q in range(len(test.rows)):
            i = item(test.rows, q)
            a, b = item(first, i), item(second, i)
            if a < 0 or b < 0:
                continue
            left_out = item(sample_weight, i) if i < n_counted else 0.0
            own = _evidence(work, height, width, a, b, item(classes, i), left_out, alpha)
            mean, mean_square = 0.0, 0.0
            for rival in range(item(test.rival_starts, q), item(test.rival_starts, q + 1)):
                k, probability = item(test.rivals, rival), item(test.probabilities, rival)
                margin = _evidence(work, height, width, a, b, k, 0.0, alpha) - own
                mean += probability * margin
                mean_square += probability * margin**2
            gradient += item(test.weights, q) * mean
            curvature += item(test.weights, q) * (mean_square - mean * mean)
        derivatives[at, 0], derivatives[at, 1] = gradient, curvature


@helper
def _count_table(
    first: ndarray,
    second: ndarray,
    height: int,
    width: int,
    classes: ndarray,
    sample_weight: ndarray,
    counts: ndarray,
) -> None:
    n_classes = counts.shape[1]
    for at in range(height * width * n_classes):
        put(counts, at, 0.0)
    for i in range(len(first)):
        cell = item(first, i) * width + item(second, i)
        if cell >= 0:
            at = cell * n_classes + item(classes, i)
            put(counts, at, item(counts, at) + item(sample_weight, i))


@helper
def _sum_margins(counts: ndarray, height: int, width: int, totals: ndarray) -> None:
    """The table's row totals, then its column totals, then its grand total, each by class."""
    n_classes = counts.shape[1]
    for at in range((height + width + 1) * n_classes):
        put(totals, at, 0.0)
    for a in range(height):
        for b in range(width):
            for k in range(n_classes):
                count = item(counts, (a * width + b) * n_classes + k)
                for at in (a * n_classes + k, (height + b) * n_classes + k):
                    put(totals, at, item(totals, at) + count)
        for k in range(n_classes):
            totals[height + width, k] += totals[a, k]


@helper
def _evidence(
    work: ndarray, height: int, width: int, a: int, b: int, k: int, left_out: float, alpha: float
) -> float:
    """With nothing left out, it is worked out once and kept."""
    cell = a * width + b
    evidence = work[_EVIDENCE, cell, k]
    if left_out or evidence != evidence:
        count, grand_total = work[_COUNTS, cell, k], work[_TOTALS, height + width, k]
        row_total, column_total = work[_TOTALS, a, k], work[_TOTALS, height + b, k]
        evidence = _log_observed_over_expected(
            count, row_total, column_total, grand_total, left_out, alpha
        )
        if not left_out:
            work[_EVIDENCE, cell, k] = evidence
    return evidence
