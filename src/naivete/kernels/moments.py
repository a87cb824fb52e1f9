"""Weighted count, mean and sum of squared deviations, by class and column.

`moments` is classes x FIELDS x columns. A mean is held as an ORIGIN, which is one of the values,
plus an OFFSET. That keeps 1e9 + noise as precise as the noise alone, and a constant's spread
exactly 0. SQUARES sums the squared deviations from the mean. ERROR bounds the rounding error that
subtraction has left in SQUARES.

A batch is first summed about the origin, into `sums`, which has the first four fields and columns
padded to whole vectors. `centre` turns those into moments. This is the shifted-data algorithm of
Chan, Golub and LeVeque (1983), whose pairwise update `combine` uses too.
"""

from typing import Any

from numpy import ndarray

from naivete.kernels.coding import weight_of
from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import MEDIUM, NARROW, WIDE, load, store, total, where, zeros
from naivete.kernels.sparse import OUTSIDE, SparseLines, read_line
from naivete.kernels.tiles import TILE_COLUMNS, TILE_SIZE, prefetch_next_tile, read_rows, scratch
from naivete.kernels.tolerances import LARGEST, ROUNDING

COUNT, ORIGIN, OFFSET, SQUARES, ERROR = range(5)
SUM_FIELDS, FIELDS = 4, 5
ACCURATE, OVERFLOWED, CANCELLED = range(3)  # What `centre` returns.
_EPSILON = 2.0**-52  # The spacing of float64 at 1.
_MEAN_ERROR = 8 * _EPSILON  # Relative: a few roundings go into a mean.
_UPDATE_ERROR = 16 * _EPSILON  # Likewise for one update of SQUARES.
_MOST_CANCELLATION = 1e5  # Centring may cost 5 of float64's 16 digits. Else the sum is redone.
_LARGEST_SQUARES = 1e305  # Leaves room to add a thousand batches.


@kernel
def sum_dense(
    layout: ndarray, classes: ndarray, sample_weight: ndarray, sums: ndarray, complete: ndarray
) -> None:
    """An origin that is NaN becomes the first value that its class meets.

    Stores are the limit here. So where a tile's row has no blank, its weight is added once, to
    `complete`, which is classes x tiles across, and not to each column's COUNT.
    """
    tile, field_size = scratch(TILE_SIZE), sums.shape[2]
    for at in range(0, min(WIDE, len(classes)) * TILE_COLUMNS, MEDIUM):
        store(tile, at, zeros(MEDIUM))
    for top in range(0, len(classes), WIDE):
        rows = min(WIDE, len(classes) - top)
        for left in range(0, len(layout), TILE_COLUMNS):
            width = min(TILE_COLUMNS, len(layout) - left)
            read_rows(layout, top, rows, left, width, tile)
            for i in range(rows):
                prefetch_next_tile(layout, top, left, width, i, rows)
                k, weight = classes[top + i], weight_of(sample_weight, top + i)
                if k < 0:
                    continue
                first, row = k * SUM_FIELDS * field_size + left, i * TILE_COLUMNS
                origins = first + ORIGIN * field_size
                check = zeros(NARROW)  # NaN if a value or an origin is.
                for j in range(0, width, NARROW):
                    check += load(tile, row + j, NARROW) - load(sums, origins + j, NARROW)
                if total(check == check) == NARROW:
                    complete[k, left // TILE_COLUMNS] += weight
                    for j in range(0, width, NARROW):
                        deviations = load(tile, row + j, NARROW) - load(sums, origins + j, NARROW)
                        _add_deviations(sums, first + j, deviations, weight)
                else:
                    for j in range(0, width, NARROW):
                        _add_with_blanks(sums, first + j, load(tile, row + j, NARROW), weight)
    for k in range(len(sums)):
        for j in range(len(layout)):
            sums[k, COUNT, j] += complete[k, j // TILE_COLUMNS]


@helper
def _add_with_blanks(sums: ndarray, at: int, x: Any, weight: float) -> None:
    origins = at + ORIGIN * sums.shape[2]
    origin = load(sums, origins, NARROW)
    # Adding 0 keeps this from becoming a masked store, which AMD runs slowly.
    origin = where(origin == origin, origin, x) + 0.0
    store(sums, origins, origin)
    store(sums, at, load(sums, at, NARROW) + where(x == x, weight, 0.0))
    _add_deviations(sums, at, where(x == x, x - origin, 0.0), weight)


@helper
def _add_deviations(sums: ndarray, at: int, deviations: Any, weight: float) -> None:
    offsets, squares = at + OFFSET * sums.shape[2], at + SQUARES * sums.shape[2]
    store(sums, offsets, load(sums, offsets, NARROW) + weight * deviations)
    store(sums, squares, load(sums, squares, NARROW) + weight * deviations * deviations)


@kernel
def sum_csr(
    rows: SparseLines, classes: ndarray, sample_weight: ndarray, sums: ndarray, stored: ndarray
) -> bool:
    """As `sum_dense`, over the stored entries. `stored` gets their weight, blank or not."""
    for i in range(len(classes)):
        k, weight = classes[i], weight_of(sample_weight, i)
        count = read_line(rows, i)
        if count == OUTSIDE:
            return False
        if k < 0:
            continue
        for entry in range(count):
            j, x = int(rows.indices[entry]), rows.values[entry]
            stored[k, j] += weight
            if x == x:
                if sums[k, ORIGIN, j] != sums[k, ORIGIN, j]:
                    sums[k, ORIGIN, j] = x
                deviation = x - sums[k, ORIGIN, j]
                sums[k, COUNT, j] += weight
                sums[k, OFFSET, j] += weight * deviation
                sums[k, SQUARES, j] += weight * deviation * deviation
    return True


@kernel
def centre(sums: ndarray, moments: ndarray) -> int:
    """With d the deviations from the origin, SQUARES = sum(d**2) - sum(d)**2 / n."""
    outcome = ACCURATE
    for k in range(len(moments)):
        for j in range(moments.shape[2]):
            count, about_origin = sums[k, COUNT, j], sums[k, SQUARES, j]
            origin = sums[k, ORIGIN, j] if count else 0.0
            offset = sums[k, OFFSET, j] / count if count else 0.0
            squares = about_origin - offset * sums[k, OFFSET, j]
            if not (abs(origin) + abs(offset) <= LARGEST and about_origin < _LARGEST_SQUARES):
                return OVERFLOWED
            if about_origin > _MOST_CANCELLATION * squares:
                outcome = CANCELLED
            _set(moments, k, j, count, origin, offset, max(squares, 0.0), 0.0)
    return outcome


@helper
def _set(
    moments: ndarray,
    k: int,
    j: int,
    count: float,
    origin: float,
    offset: float,
    squares: float,
    error: float,
) -> None:
    moments[k, COUNT, j], moments[k, ORIGIN, j], moments[k, OFFSET, j] = count, origin, offset
    moments[k, SQUARES, j], moments[k, ERROR, j] = squares, error


@kernel
def combine(moments: ndarray, other: ndarray, sign: float) -> None:
    """Add the other moments in place, or with a sign of -1 subtract them.

    With counts m and n, and means that are `gap` apart, the mean moves by gap n / (m + n), and the
    squares gain the other's plus gap**2 m n / (m + n).
    """
    for k in range(len(moments)):
        for j in range(moments.shape[2]):
            mine, theirs = moments[k, COUNT, j], sign * other[k, COUNT, j]
            if theirs == 0:
                continue
            count = mine + theirs
            origin = moments[k, ORIGIN, j] if mine else other[k, ORIGIN, j]
            gap = (other[k, ORIGIN, j] - origin) + (other[k, OFFSET, j] - moments[k, OFFSET, j])
            if count <= -ROUNDING * theirs:
                _set(moments, k, j, 0.0, 0.0, 0.0, 0.0, 0.0)
                continue
            between = gap * gap * (mine / count) * theirs
            squares = moments[k, SQUARES, j] + sign * other[k, SQUARES, j] + between
            error = moments[k, ERROR, j] + other[k, ERROR, j]
            if sign < 0:
                size = abs(moments[k, OFFSET, j]) + abs(other[k, OFFSET, j]) + abs(gap)
                largest_operand = moments[k, SQUARES, j] + size * size * abs(theirs)
                error += _UPDATE_ERROR * largest_operand * (mine / count)
            offset = moments[k, OFFSET, j] + gap * (theirs / count)
            _set(moments, k, j, count, origin, offset, squares, error)


@kernel
def means_and_variances(
    moments: ndarray, ddof: float, epsilon: float, mean: ndarray, variance: ndarray
) -> None:
    """Each class's mean, and its variance plus epsilon. A constant column's variances are all 0.

    A variance that is undefined, or zero to within rounding, is borrowed from the same column,
    so that units never matter: the pooled variance, else the total, over the class's count.
    """
    for j in range(moments.shape[2]):
        within, degrees_of_freedom = 0.0, 0.0
        for k in range(len(moments)):
            n, squares = moments[k, COUNT, j], moments[k, SQUARES, j]
            mean[k, j] = moments[k, ORIGIN, j] + moments[k, OFFSET, j]
            if squares <= n * (_MEAN_ERROR * mean[k, j]) ** 2 + moments[k, ERROR, j]:
                squares = 0.0
            variance[k, j] = squares / (n - ddof if n > ddof else n) if squares else 0.0
            within += squares
            degrees_of_freedom += n - ddof if n >= ddof else n
        count, grand_mean, between = _between_classes(moments, j)
        total_variance = (within + between) / count if count else 0.0
        borrowed = within / (degrees_of_freedom or count) if within else total_variance
        for k in range(len(moments)):
            n = moments[k, COUNT, j]
            if not n:
                mean[k, j], variance[k, j] = grand_mean, total_variance
            variance[k, j] += epsilon
            if not variance[k, j]:
                variance[k, j] = borrowed / max(n, 1.0)


@helper
def _between_classes(moments: ndarray, j: int) -> tuple[float, float, float]:
    """A column's count, its mean, and the squared deviations of the classes' means from that."""
    count, origin, offset, largest_mean = 0.0, 0.0, 0.0, 0.0
    for k in range(len(moments)):
        origin = origin if count else moments[k, ORIGIN, j]
        count += moments[k, COUNT, j]
        offset += moments[k, COUNT, j] * (moments[k, ORIGIN, j] - origin + moments[k, OFFSET, j])
        largest_mean = max(largest_mean, abs(moments[k, ORIGIN, j] + moments[k, OFFSET, j]))
    offset = offset / count if count else 0.0
    between = 0.0
    for k in range(len(moments)):
        gap = moments[k, ORIGIN, j] - origin + moments[k, OFFSET, j] - offset
        between += moments[k, COUNT, j] * gap * gap
    is_rounding = between <= count * (_MEAN_ERROR * largest_mean) ** 2
    return count, origin + offset, 0.0 if is_rounding else between
