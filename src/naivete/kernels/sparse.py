"""Read a compressed sparse matrix where it lies, one *line* at a time.

A line is a row of a CSR matrix, or a column of a CSC matrix.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import MEDIUM, NARROW, item, load, put, store, total, where, zeros
from naivete.kernels.tiles import ADDRESS, CACHE_LINE, DTYPE, ROW_STRIDE, prefetch, read_strip
from naivete.kernels.tolerances import LARGEST

_INDICES, _DATA = range(2)  # The rows of `SparseLines.layout`.
_PREFETCHED_ENTRIES = 128  # The processor's own prefetcher takes over on longer lines.
OUTSIDE = -1  # In place of a count of entries, when one of them lies outside the matrix.


class SparseLines(NamedTuple):
    """Line i has the matrix's entries from starts[i] up to stops[i]."""

    layout: ndarray  # Of the matrix's indices and of its data, as in `tiles`.
    starts: ndarray
    stops: ndarray
    # The indices that the lines may hold: all columns, or a run of a CSC matrix's rows.
    first_index: int
    n_indices: int
    # `read_line` copies a line here, as float64. Both have room for a vector past the longest.
    indices: ndarray
    values: ndarray
    positions: ndarray  # Working memory: for each index, its place in `indices`.


@helper
def read_line(lines: SparseLines, line: int) -> int:
    """Copy a line into `indices` and `values`, and return its number of entries, or OUTSIDE.

    An index that the line lists twice gets the sum, as in a dense copy. Zeros follow the values.
    """
    start, indices = lines.starts[line], lines.indices
    count, end = lines.stops[line] - start, lines.first_index + lines.n_indices
    _copy(lines.layout, _INDICES, start, count, indices)
    _copy(lines.layout, _DATA, start, count, lines.values)
    store(indices, count, zeros(MEDIUM) + end)
    rises = zeros(NARROW)
    for entry in range(0, count, NARROW):
        rises += load(indices, entry, NARROW) < load(indices, entry + 1, NARROW)
    # Indices that rise all the way to `end` are distinct and in range.
    if total(rises) != count or not lines.first_index <= indices[0] <= end:
        count = _sum_duplicates(lines, count)
    elif count and indices[count - 1] >= end:
        count = OUTSIDE
    if count != OUTSIDE:
        store(lines.values, count, zeros(NARROW))
    return count


@helper
def _copy(layout: ndarray, part: int, start: int, count: int, out: ndarray) -> None:
    stride = layout[part, ROW_STRIDE]
    address = layout[part, ADDRESS] + start * stride
    read_strip(address, stride, layout[part, DTYPE], count, out, 0, 1)


@helper
def _sum_duplicates(lines: SparseLines, listed: int) -> int:
    """`positions` needs no clearing, since each is checked against the index that it points to."""
    indices, values, count = lines.indices, lines.values, 0
    for entry in range(listed):
        index, value = item(indices, entry), item(values, entry)
        offset = int(index) - lines.first_index
        if not 0 <= offset < lines.n_indices:
            return OUTSIDE
        position = item(lines.positions, offset)
        if position < count and item(indices, position) == index:
            values[position] += value
        else:
            put(lines.positions, offset, count)
            put(indices, count, index)
            put(values, count, value)
            count += 1
    return count


@helper
def prefetch_line(lines: SparseLines, line: int) -> None:
    start = lines.starts[line]
    stop = min(lines.stops[line], start + _PREFETCHED_ENTRIES)
    for part in range(2):
        stride = lines.layout[part, ROW_STRIDE]
        for offset in range(start * stride, stop * stride, CACHE_LINE):
            prefetch(lines.layout[part, ADDRESS] + offset)


@helper
def binarise_and_check(values: ndarray, count: int, lowest: float, threshold: float) -> bool:
    """Apply the threshold to the values in range, unless it is NaN. True if all are in range."""
    unusual = zeros(NARROW)
    for entry in range(0, count, NARROW):
        x = load(values, entry, NARROW)
        in_range = (x >= lowest) * (x <= LARGEST)  # A blank is not.
        unusual += 1.0 - in_range
        if threshold == threshold:
            store(values, entry, where(in_range, x > threshold, x) + 0.0)
    return total(unusual) == 0


@kernel
def find_row(indptr: ndarray, rows: ndarray, height: int, row: int, found: ndarray) -> bool:
    """In each column of a CSC matrix, bisect for the first entry at or below that row.

    Returns False if an entry lies outside the matrix.
    """
    for j in range(len(found)):
        low, high = np.int64(indptr[j]), np.int64(indptr[j + 1])
        if low < high and (rows[low] < 0 or rows[high - 1] >= height):
            return False
        if low < high and rows[high - 1] < row:
            low = high
        while low < high and rows[low] < row:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if rows[middle] < row else (low + 1, middle)
        found[j] = low
    return True
