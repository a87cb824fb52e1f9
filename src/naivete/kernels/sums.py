"""Sum each column by class.

`sums` is classes x fields x columns. Field SUM gets the weighted values. If there is a second
field, it gets the weight of the blank cells, which are rarer than the filled ones and so cheaper
to count. A `threshold` that is not NaN first turns each value into 1 above it and 0 otherwise.
Each kernel returns False if a value is below `lowest` or too large.
"""

from numpy import ndarray

from naivete.kernels.coding import weight_of
from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import NARROW, WIDE, item, load, put, store, total, where, zeros
from naivete.kernels.sparse import (
    OUTSIDE,
    SparseLines,
    binarise_and_check,
    prefetch_line,
    read_line,
)
from naivete.kernels.tiles import TILE_COLUMNS, TILE_SIZE, prefetch_next_tile, read_rows, scratch
from naivete.kernels.tolerances import LARGEST

SUM, BLANKS = range(2)
_LINES_AHEAD = 2  # To prefetch: about one memory latency's worth of work.


@kernel
def sum_dense(
    layout: ndarray,
    classes: ndarray,
    sample_weight: ndarray,
    lowest: float,
    threshold: float,
    sums: ndarray,
) -> bool:
    """The columns of `sums` must be padded to whole vectors."""
    tile, out_of_range = scratch(TILE_SIZE), zeros(NARROW)
    _, n_fields, field_size = sums.shape
    for top in range(0, len(classes), WIDE):
        rows = min(WIDE, len(classes) - top)
        for left in range(0, len(layout), TILE_COLUMNS):
            width = min(TILE_COLUMNS, len(layout) - left)
            read_rows(layout, top, rows, left, width, tile)
            for i in range(rows):
                prefetch_next_tile(layout, top, left, width, i, rows)
                if classes[top + i] < 0:
                    continue
                weight = weight_of(sample_weight, top + i)
                for j in range(width, width + -width % NARROW):
                    tile[i * TILE_COLUMNS + j] = 0.0  # Stale cells must not fail the check.
                for j in range(0, width, NARROW):
                    at = classes[top + i] * n_fields * field_size + left + j
                    x = load(tile, i * TILE_COLUMNS + j, NARROW)
                    out_of_range += (x < lowest) + (x > LARGEST)
                    value = (x > threshold) if threshold == threshold else where(x == x, x, 0.0)
                    store(sums, at, load(sums, at, NARROW) + weight * value)
                    if n_fields > BLANKS:
                        blanks = load(sums, at + field_size, NARROW)
                        store(sums, at + field_size, blanks + where(x == x, 0.0, weight))
    return total(out_of_range) == 0


@kernel
def sum_csr(
    rows: SparseLines,
    order: ndarray,
    classes: ndarray,
    sample_weight: ndarray,
    lowest: float,
    threshold: float,
    sums: ndarray,
) -> bool:
    """Visit the rows in that order."""
    for turn in range(len(order)):
        prefetch_line(rows, order[min(turn + _LINES_AHEAD, len(order) - 1)])
        i = order[turn]
        count = read_line(rows, i)
        if count == OUTSIDE:
            return False
        k, weight = classes[i], weight_of(sample_weight, i)
        if k < 0:
            continue
        if binarise_and_check(rows.values, count, lowest, threshold):
            for entry in range(count):
                j, x = int(item(rows.indices, entry)), item(rows.values, entry)
                _add_cell(sums, k, j, x, weight, True)
            continue
        for entry in range(count):
            j, x = int(item(rows.indices, entry)), item(rows.values, entry)
            if not _add_cell(sums, k, j, x, weight, lowest <= x <= LARGEST):
                return False
    return True


@kernel
def sum_csc(
    columns: SparseLines,
    classes: ndarray,
    sample_weight: ndarray,
    lowest: float,
    threshold: float,
    sums: ndarray,
) -> bool:
    n_columns = len(columns.starts)
    for j in range(n_columns):
        prefetch_line(columns, min(j + _LINES_AHEAD, n_columns - 1))
        count = read_line(columns, j)
        if count == OUTSIDE:
            return False
        all_in_range = binarise_and_check(columns.values, count, lowest, threshold)
        for entry in range(count):
            i = int(item(columns.indices, entry)) - columns.first_index
            k, x = item(classes, i), item(columns.values, entry)
            in_range = all_in_range or lowest <= x <= LARGEST
            if k >= 0 and not _add_cell(sums, k, j, x, weight_of(sample_weight, i), in_range):
                return False
    return True


@helper
def _add_cell(sums: ndarray, k: int, j: int, x: float, weight: float, in_range: bool) -> bool:
    """False unless the value is in range or blank."""
    _, n_fields, field_size = sums.shape
    at = k * n_fields * field_size + j
    if in_range:
        put(sums, at, item(sums, at) + weight * x)
    elif n_fields > BLANKS:
        put(sums, at + field_size, item(sums, at + field_size) + weight)
    return in_range or x != x
