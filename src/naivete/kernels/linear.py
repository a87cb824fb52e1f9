"""Add intercept + slope x value, for each filled cell, to each class's score.

Every row starts with the sum of all intercepts, and each blank cell gives its own back. A sparse
row then costs only its entries. `lowest` and `threshold` are as in `sums`, and each kernel returns
False if a value is out of range.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import (
    MEDIUM,
    NARROW,
    WIDE,
    add_into,
    item,
    load,
    store,
    total,
    where,
    zeros,
)
from naivete.kernels.sparse import (
    OUTSIDE,
    SparseLines,
    binarise_and_check,
    prefetch_line,
    read_line,
)
from naivete.kernels.tiles import (
    CACHE_LINE,
    COLUMN_STRIDE,
    TILE_COLUMNS,
    TILE_SIZE,
    prefetch,
    prefetch_next_tile,
    read_columns,
    read_rows,
    scratch,
)
from naivete.kernels.tolerances import LARGEST

# The dense product works on blocks of 4 rows by 8 classes, whose sums fill half of the registers.
_BLOCK_ROWS, _BLOCK_CLASSES = 4, 8
_COLUMNS_AHEAD = 4  # To prefetch: about one memory latency's worth of work.
_FLOAT_BYTES = 8


class Coefficients(NamedTuple):
    slopes: ndarray  # Columns x classes, flattened, with room for a vector to run past the end.
    intercepts: ndarray  # Classes x columns, or empty if they are all 0.
    intercept_sums: ndarray  # By class, with the same room.


class _Tile(NamedTuple):
    """Cell (i, j) of the tile is cells[i * row_step + j * column_step]."""

    cells: ndarray
    n_cells: int
    row_step: int
    column_step: int
    top: int
    n_rows: int
    left: int
    width: int


@kernel
def score_dense(
    layout: ndarray, lowest: float, threshold: float, coefficients: Coefficients, scores: ndarray
) -> bool:
    n_rows, n_classes = scores.shape
    cells = scratch(TILE_SIZE)
    for top in range(0, n_rows, WIDE):
        rows = min(WIDE, n_rows - top)
        for left in range(0, len(layout), TILE_COLUMNS):
            tile = _read_tile(layout, top, rows, left, cells)
            if _has_unusual_cells(tile, lowest) and not _replace_blanks(
                tile, lowest, threshold, coefficients, scores
            ):
                return False
            if threshold == threshold:
                for at in range(0, tile.n_cells, MEDIUM):
                    store(cells, at, load(cells, at, MEDIUM) > threshold)
            if tile.row_step == 1 and n_classes < _BLOCK_CLASSES:
                for k in range(n_classes):  # Too few for a vector, so run across the rows.
                    prefetch_next_tile(layout, top, left, tile.width, k, n_classes)
                    _add_one_class(tile, k, coefficients, scores)
                continue
            for k in range(0, n_classes, _BLOCK_CLASSES):
                for i in range(0, rows, _BLOCK_ROWS):
                    if k == 0:
                        part, parts = i // _BLOCK_ROWS, WIDE // _BLOCK_ROWS
                        prefetch_next_tile(layout, top, left, tile.width, part, parts)
                    if n_classes - k > NARROW:
                        _add_block(zeros(_BLOCK_CLASSES), tile, i, k, coefficients, scores)
                    else:
                        _add_block(zeros(NARROW), tile, i, k, coefficients, scores)
    return True


@helper
def _read_tile(layout: ndarray, top: int, rows: int, left: int, cells: ndarray) -> _Tile:
    """By rows where they lie that way and fill the tile; else by columns."""
    width = min(TILE_COLUMNS, len(layout) - left)
    if width == TILE_COLUMNS and layout[left, COLUMN_STRIDE]:
        read_rows(layout, top, rows, left, width, cells)
        n_cells, row_step, column_step = rows * TILE_COLUMNS, TILE_COLUMNS, 1
    else:
        read_columns(layout, top, rows, left, width, cells)
        n_cells, row_step, column_step = width * WIDE, 1, WIDE
    return _Tile(cells, n_cells, row_step, column_step, top, rows, left, width)


@helper
def _has_unusual_cells(tile: _Tile, lowest: float) -> bool:
    """Whether some cell is blank, or may be out of range."""
    least, squares = zeros(MEDIUM), zeros(MEDIUM)
    for at in range(0, tile.n_cells, MEDIUM):
        x = load(tile.cells, at, MEDIUM)
        least, squares = where(x < least, x, least), squares + x * x
    return total((least >= lowest) * (squares <= LARGEST**2)) < MEDIUM


@helper
def _replace_blanks(
    tile: _Tile, lowest: float, threshold: float, coefficients: Coefficients, scores: ndarray
) -> bool:
    """Give each blank a value that adds no slope. False if a cell is out of range."""
    for at in range(tile.n_cells):
        x = tile.cells[at]
        if x < lowest or x > LARGEST:
            return False
        if x != x:
            tile.cells[at] = min(threshold, 0.0) if threshold == threshold else 0.0
            i, j = at // tile.row_step % WIDE, at // tile.column_step % TILE_COLUMNS
            if i < tile.n_rows:
                _remove_intercept(coefficients, tile.left + j, scores, tile.top + i)
    return True


@helper
def _add_one_class(tile: _Tile, k: int, coefficients: Coefficients, scores: ndarray) -> None:
    n_classes = scores.shape[1]
    score = zeros(WIDE) + (0.0 if tile.left else coefficients.intercept_sums[k])
    for j in range(tile.width):
        slope = item(coefficients.slopes, (tile.left + j) * n_classes + k)
        score += load(tile.cells, j * WIDE, WIDE) * slope
    add_into(scores, tile.top * n_classes + k, score, tile.n_rows, n_classes)


@helper
def _add_block(
    zero: Any, tile: _Tile, i: int, k: int, coefficients: Coefficients, scores: ndarray
) -> None:
    """Four rows from i on, by as many classes from k on as `zero` has lanes."""
    n_classes = scores.shape[1]
    first = load(coefficients.intercept_sums, k, zero) if tile.left == 0 else zero
    second = third = fourth = first
    for j in range(tile.width):
        slopes = load(coefficients.slopes, (tile.left + j) * n_classes + k, zero)
        at = i * tile.row_step + j * tile.column_step
        first += slopes * item(tile.cells, at)
        second += slopes * item(tile.cells, at + tile.row_step)
        third += slopes * item(tile.cells, at + 2 * tile.row_step)
        fourth += slopes * item(tile.cells, at + 3 * tile.row_step)
    for below, score in enumerate((first, second, third, fourth)):
        if i + below < tile.n_rows:
            add_into(scores, (tile.top + i + below) * n_classes + k, score, n_classes - k, 1)


@kernel
def score_csr(
    rows: SparseLines, lowest: float, threshold: float, coefficients: Coefficients, scores: ndarray
) -> bool:
    n_classes, slopes = scores.shape[1], coefficients.slopes
    for i in range(len(scores)):
        count = read_line(rows, i)
        if count == OUTSIDE:
            return False
        if not binarise_and_check(rows.values, count, lowest, threshold):
            for entry in range(count):
                if _was_blank(rows.values, entry):
                    _remove_intercept(coefficients, int(rows.indices[entry]), scores, i)
                if not lowest <= rows.values[entry] <= LARGEST:
                    return False
        rows.indices[count] = 0  # Entries go in twos, and an odd one's partner adds 0.
        k = 0
        while k < n_classes:  # With the narrowest vector that holds the classes that are left.
            if n_classes - k > 8:
                k += _add_entries(zeros(16), 16, rows, count, slopes, scores, i, k)
            elif n_classes - k > 4:
                k += _add_entries(zeros(8), 8, rows, count, slopes, scores, i, k)
            else:
                k += _add_entries(zeros(4), 4, rows, count, slopes, scores, i, k)
        for k in range(n_classes):
            scores[i, k] += coefficients.intercept_sums[k]
    return True


@helper
def _add_entries(
    zero: Any,
    n_lanes: int,
    row: SparseLines,
    count: int,
    slopes: ndarray,
    scores: ndarray,
    i: int,
    k: int,
) -> int:
    """One row's entries, for `n_lanes` classes from k on. Returns that number of classes.

    There are two sums, so that neither waits for the other. The next classes' slopes are
    prefetched.
    """
    n_classes = scores.shape[1]
    next_slopes = np.int64(slopes.ctypes.data) + _FLOAT_BYTES * n_lanes
    next_bytes = _FLOAT_BYTES * min(n_lanes, n_classes - k - n_lanes)
    line_end = CACHE_LINE - _FLOAT_BYTES
    even_sum = odd_sum = zero
    for entry in range(0, count, 2):
        even = int(item(row.indices, entry)) * n_classes + k
        odd = int(item(row.indices, entry + 1)) * n_classes + k
        for offset in range(line_end, next_bytes + line_end, CACHE_LINE):
            prefetch(next_slopes + _FLOAT_BYTES * even + offset)
            prefetch(next_slopes + _FLOAT_BYTES * odd + offset)
        even_sum += load(slopes, even, zero) * item(row.values, entry)
        odd_sum += load(slopes, odd, zero) * item(row.values, entry + 1)
    add_into(scores, i * n_classes + k, even_sum + odd_sum, n_classes - k, 1)
    return n_lanes


@kernel
def score_csc(
    columns: SparseLines,
    lowest: float,
    threshold: float,
    coefficients: Coefficients,
    scores: ndarray,
) -> bool:
    """The caller adds the sum of the intercepts."""
    n_classes, n_columns, top = scores.shape[1], len(columns.starts), columns.first_index
    for j in range(n_columns):
        prefetch_line(columns, min(j + _COLUMNS_AHEAD, n_columns - 1))
        count = read_line(columns, j)
        if count == OUTSIDE:
            return False
        if not binarise_and_check(columns.values, count, lowest, threshold):
            for entry in range(count):
                if _was_blank(columns.values, entry):
                    _remove_intercept(coefficients, j, scores, int(columns.indices[entry]) - top)
                if not lowest <= columns.values[entry] <= LARGEST:
                    return False
        for k in range(0, n_classes, NARROW):
            slopes = load(coefficients.slopes, j * n_classes + k, NARROW)
            for entry in range(count):
                at = (int(item(columns.indices, entry)) - top) * n_classes + k
                add_into(scores, at, slopes * item(columns.values, entry), n_classes - k, 1)
    return True


@helper
def _was_blank(values: ndarray, entry: int) -> bool:
    """If so, it is 0 now."""
    is_blank = values[entry] != values[entry]
    if is_blank:
        values[entry] = 0.0
    return is_blank


@helper
def _remove_intercept(coefficients: Coefficients, j: int, scores: ndarray, i: int) -> None:
    for k in range(len(coefficients.intercepts)):
        scores[i, k] -= coefficients.intercepts[k, j]
