"""Count rows into tables, and look their evidence up again.

`cells` is tables x rows: the cell of each table that each row falls in. The tables lie end to end,
and `starts` says where each begins, and where the last one ends.
"""

from typing import Any

from numpy import ndarray

from naivete.kernels.coding import weight_of
from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import add_into, item, load, put, zeros

# A row's counts in different tables never wait for each other. This many keep the processor busy,
# while their rows of `cells` still stream well.
_TABLES_AT_ONCE = 8


@kernel
def count_cells(
    cells: ndarray, starts: ndarray, classes: ndarray, sample_weight: ndarray, counts: ndarray
) -> None:
    """`counts` is classes x all tables' cells."""
    n_tables, stride = cells.shape
    for first in range(0, n_tables, _TABLES_AT_ONCE):
        for i in range(len(classes)):
            if item(classes, i) < 0:
                continue
            row, weight = item(classes, i) * counts.shape[1], weight_of(sample_weight, i)
            for table in range(first, min(first + _TABLES_AT_ONCE, n_tables)):
                at = row + item(starts, table) + item(cells, table * stride + i)
                put(counts, at, item(counts, at) + weight)


@kernel
def look_up(cells: ndarray, starts: ndarray, evidence: ndarray, scores: ndarray) -> None:
    """`evidence` is all tables' cells x classes, flattened, with room for a vector past the end."""
    n_classes = scores.shape[1]
    for i in range(len(scores)):
        k = 0
        while k < n_classes:  # With the narrowest vector that holds the classes that are left.
            if n_classes - k > 12:
                _add_tables(zeros(16), cells, starts, evidence, scores, i, k)
                k += 16
            elif n_classes - k > 8:
                _add_tables(zeros(12), cells, starts, evidence, scores, i, k)
                k += 12
            elif n_classes - k > 4:
                _add_tables(zeros(8), cells, starts, evidence, scores, i, k)
                k += 8
            else:
                _add_tables(zeros(4), cells, starts, evidence, scores, i, k)
                k += 4


@helper
def _add_tables(
    zero: Any, cells: ndarray, starts: ndarray, evidence: ndarray, scores: ndarray, i: int, k: int
) -> None:
    """For row i, and as many classes from k on as `zero` has lanes."""
    n_classes, score = scores.shape[1], zero
    for table in range(len(cells)):
        cell = item(starts, table) + item(cells, table * cells.shape[1] + i)
        score += load(evidence, cell * n_classes + k, zero)
    add_into(scores, i * n_classes + k, score, n_classes - k, 1)
