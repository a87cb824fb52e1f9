"""Add the logs of normal densities to each class's score.

`densities` is classes x columns x (MEAN, SCALE, PEAK). A log density is
PEAK - ((x - MEAN) SCALE)**2, so SCALE is 1 / (sqrt(2) deviation), and PEAK is
-log(sqrt(2 pi) deviation).

`ranges` is columns x (MIDDLE, INVERSE_RADIUS). A value further than the radius from the middle is
*far out*: its squares are so large that rounding would swallow what the classes differ by. Such a
value is scored by differences between classes, and the part that they share goes to `shared`,
which has one number for each row, or is empty if nobody needs it.

Each kernel that scores returns False if a value is infinite.
"""

import math
from typing import Any

from numpy import ndarray

from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import MEDIUM, WIDE, add_into, item, load, store, total, where, zeros
from naivete.kernels.sparse import OUTSIDE, SparseLines, read_line
from naivete.kernels.tiles import (
    TILE_COLUMNS,
    TILE_SIZE,
    prefetch_next_tile,
    read_columns,
    scratch,
)
from naivete.kernels.tolerances import LARGEST

MEAN, SCALE, PEAK = range(3)
MIDDLE, INVERSE_RADIUS = range(2)
FAR = 1000.0  # Deviations. A square of 1e6 still leaves 10 of float64's 16 digits.
FURTHEST = 1e100  # Radii. Values are clipped here, so that their squares stay finite.
SAME_CURVE = 1e-13  # Scales or means that differ by less, relatively, differ only by rounding.
_LOWEST_SCORE = -1e290  # Many of these still sum to a finite number.


@kernel
def prepare(
    mean: ndarray, variance: ndarray, class_count: ndarray, densities: ndarray, ranges: ndarray
) -> None:
    """Fill in `densities` and `ranges`. A variance of 0 marks a column that is no evidence."""
    largest_class = 0
    for k in range(len(mean)):
        largest_class = k if class_count[k] > class_count[largest_class] else largest_class
    for j in range(mean.shape[1]):
        low, high, widest = math.inf, -math.inf, 0.0
        for k in range(len(mean)):
            # A class without rows cannot win. Given another's curve, it cannot crowd others out.
            source = k if class_count[k] else largest_class
            deviation = math.sqrt(variance[source, j])
            densities[k, j, MEAN] = mean[source, j]
            densities[k, j, SCALE] = densities[k, j, PEAK] = 0.0
            if deviation:
                densities[k, j, SCALE] = math.sqrt(0.5) / deviation
                densities[k, j, PEAK] = -math.log(deviation * math.sqrt(2 * math.pi))
            low, high = min(low, mean[source, j]), max(high, mean[source, j])
            widest = max(widest, deviation)
        # The radius reaches well past every class's mean, however narrow the classes are.
        radius = 4 * (high - low) + FAR * widest if widest else LARGEST
        ranges[j, MIDDLE], ranges[j, INVERSE_RADIUS] = (low + high) / 2, 1 / radius


@kernel
def score_dense(
    layout: ndarray, densities: ndarray, ranges: ndarray, scores: ndarray, shared: ndarray
) -> bool:
    n_rows, n_classes = scores.shape
    tile, is_near = scratch(TILE_SIZE), scratch(TILE_SIZE)
    for top in range(0, n_rows, WIDE):
        rows = min(WIDE, n_rows - top)
        for left in range(0, len(layout), TILE_COLUMNS):
            width = min(TILE_COLUMNS, len(layout) - left)
            read_columns(layout, top, rows, left, width, tile)
            all_near = _all_near(tile, left, width, ranges)
            if not all_near:  # Score the far values now, and mask them and the blanks.
                for j in range(left, left + width):
                    at = (j - left) * WIDE
                    x = load(tile, at, WIDE)
                    radii = (x - ranges[j, MIDDLE]) * ranges[j, INVERSE_RADIUS]
                    store(is_near, at, radii * radii <= 1.0)
                    if total(radii * radii > 1.0):
                        for i in range(rows):
                            value = tile[at + i]
                            is_far = value == value and not is_near[at + i]
                            if is_far and not _add_far_value(
                                value, j, densities, ranges, scores, shared, top + i
                            ):
                                return False
                    x = load(tile, at, WIDE)
                    store(tile, at, where(load(is_near, at, WIDE), x, ranges[j, MIDDLE]))
            for k in range(n_classes):
                prefetch_next_tile(layout, top, left, width, k, n_classes)
                first = 3 * (k * len(layout) + left)
                for i in range(0, rows, MEDIUM):
                    score, peaks = zeros(MEDIUM), 0.0
                    if all_near:
                        for j in range(width):
                            z = _standardised(tile, j * WIDE + i, densities, first + 3 * j)
                            score -= z * z
                            peaks += item(densities, first + 3 * j + PEAK)
                    else:
                        for j in range(width):
                            z = _standardised(tile, j * WIDE + i, densities, first + 3 * j)
                            peak = item(densities, first + 3 * j + PEAK)
                            score += (peak - z * z) * load(is_near, j * WIDE + i, MEDIUM)
                    add_into(scores, (top + i) * n_classes + k, score + peaks, rows - i, n_classes)
    return True


@helper
def _all_near(tile: ndarray, left: int, width: int, ranges: ndarray) -> bool:
    """A quick test that may say no wrongly, but never yes. A blank fails it too."""
    squares = zeros(WIDE)
    for j in range(width):
        radii = load(tile, j * WIDE, WIDE) - item(ranges, 2 * (left + j) + MIDDLE)
        radii *= item(ranges, 2 * (left + j) + INVERSE_RADIUS)
        squares += radii * radii
    return total(squares <= 1.0) == WIDE


@helper
def _standardised(tile: ndarray, at: int, densities: ndarray, density: int) -> Any:
    deviations = load(tile, at, MEDIUM) - item(densities, density + MEAN)
    return deviations * item(densities, density + SCALE)


@kernel
def correct_for_entries(
    rows: SparseLines,
    densities: ndarray,
    ranges: ndarray,
    at_zero: ndarray,
    skipped: ndarray,
    scores: ndarray,
    shared: ndarray,
) -> bool:
    """Turn the scores of all-zero rows into those of sparse rows, but for the `skipped` columns.

    `at_zero` holds the log densities at 0, classes x columns.
    """
    for i in range(len(scores)):
        count = read_line(rows, i)
        if count == OUTSIDE:
            return False
        for entry in range(count):
            j, x = int(rows.indices[entry]), rows.values[entry]
            if skipped[j]:
                continue
            is_near = abs(x - ranges[j, MIDDLE]) * ranges[j, INVERSE_RADIUS] <= 1
            is_far = x == x and not is_near
            if is_far and not _add_far_value(x, j, densities, ranges, scores, shared, i):
                return False
            for k in range(len(densities)):
                z = (x - densities[k, j, MEAN]) * densities[k, j, SCALE]
                scores[i, k] += (densities[k, j, PEAK] - z * z if is_near else 0.0) - at_zero[k, j]
    return True


@helper
def _add_far_value(
    x: float, j: int, densities: ndarray, ranges: ndarray, scores: ndarray, shared: ndarray, i: int
) -> bool:
    """Score a far-out value so that the best class gets 0."""
    if abs(x) == math.inf:
        return False
    reach = FURTHEST / ranges[j, INVERSE_RADIUS]
    x = min(max(x, ranges[j, MIDDLE] - reach), ranges[j, MIDDLE] + reach)
    widest, best = 0, -math.inf
    for k in range(len(densities)):
        widest = k if densities[k, j, SCALE] < densities[widest, j, SCALE] else widest
    for k in range(len(densities)):
        best = max(best, _relative_to_widest(x, densities, j, k, widest))
    for k in range(len(densities)):
        scores[i, k] += _relative_to_widest(x, densities, j, k, widest) - best
    if len(shared):
        z = (x - densities[widest, j, MEAN]) * densities[widest, j, SCALE]
        shared[i] += best - z * z
    return True


@helper
def _relative_to_widest(x: float, densities: ndarray, j: int, k: int, widest: int) -> float:
    """PEAK - (z**2 - w**2) = PEAK - (z - w)(z + w), for class k's z and the widest class's w."""
    deviation, widest_scale = x - densities[k, j, MEAN], densities[widest, j, SCALE]
    scale_gap = densities[k, j, SCALE] - widest_scale
    mean_gap = (densities[k, j, MEAN] - densities[widest, j, MEAN]) * widest_scale
    # Curves that differ only by rounding must not decide, however far out.
    difference = deviation * scale_gap if scale_gap > SAME_CURVE * widest_scale else 0.0
    difference -= mean_gap if abs(mean_gap) > SAME_CURVE else 0.0
    both = deviation * densities[k, j, SCALE] + (x - densities[widest, j, MEAN]) * widest_scale
    return max(densities[k, j, PEAK] - difference * both, _LOWEST_SCORE)
