"""Counts that fade at several half-lives, and the estimates that they give.

Nothing is multiplied as it ages. Each new row counts for more than the last instead, which is
*forward decay* (Cormode et al., 2009). A half-life's `unit` is what a row counts for now.

A *cell* holds counts of half-lives x classes. Its estimate at one half-life is the log lift of
`families.lift`, less the part that every class shares: log(1 + n(v, c) / (m P(c))). `scales` holds
1 / (m P(c) unit). `amounts` is rows x half-lives: each row's weight times the unit at its time.
"""

import math

import numpy as np
from numpy import ndarray

from naivete.kernels.coding import weight_of
from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import item, put
from naivete.kernels.logarithm import log
from naivete.kernels.tolerances import LARGEST, TINY

# A column of numbers is smoothed onto evenly spaced knots along its bins. A value is shared between
# the two nearest, which is *linear binning* (Jones and Lotwick, 1983). Few knots follow the broad
# shape, and many the detail. They were chosen on the benchmark tables and streams.
_BROAD_KNOTS, _FINE_KNOTS = 6, 24
# The cells of a column of numbers. The sums are of the bins' standard scores, and of the rows.
BLANK_CELL, SCORE_SUM, FILLED_SUM, _FIRST_BROAD = range(4)
_FIRST_FINE = _FIRST_BROAD + _BROAD_KNOTS
NUMBER_CELLS = _FIRST_FINE + _FINE_KNOTS
# The fields of a column's `state`. COUNTDOWN is the values still to come before it is cut afresh.
N_BINS, N_BUCKETS, SHIFT, COUNTDOWN, N_VALUES = range(5)
EDGES, STANDARD_SCORES = range(2)  # The rows of a column's `bins`.
KEYS, PLACES = range(2)  # The rows of a column's `buckets`.
DONE = -1
_RECENT_SMOOTHING = 0.5  # The recent class rates are shrunk by this times m.


@kernel
def count_in_time(
    classes: ndarray,
    sample_weight: ndarray,
    growth: ndarray,
    units: ndarray,
    class_totals: ndarray,
    amounts: ndarray,
) -> None:
    """Move the units on by those rows, fill in their amounts, and add these to their classes."""
    for row in range(len(classes)):
        for h in range(len(units)):
            units[h] *= growth[h]
            amounts[row, h] = weight_of(sample_weight, row) * units[h]
            class_totals[h, classes[row]] += amounts[row, h]


@kernel
def class_rates(
    class_totals: ndarray,
    units: ndarray,
    m: float,
    least_count: float,
    prior: ndarray,
    log_prior: ndarray,
    scales: ndarray,
    recent: ndarray,
) -> None:
    """The prior is that of the first half-life. `recent` is each other one's log lift over it."""
    n_half_lives, n_classes = class_totals.shape
    for h in range(n_half_lives):
        total = 0.0
        for k in range(n_classes):
            count = class_totals[h, k] / units[h]
            if h:
                count += _RECENT_SMOOTHING * m * prior[k]
            elif count > 0:
                count = max(count, least_count)
            scales[h, k] = count
            total += count
        for k in range(n_classes):
            rate = scales[h, k] / max(total, TINY)
            scales[h, k] = 1 / (m * rate * units[h]) if rate > 0 else 0.0
            if h:
                recent[h - 1, k] = math.log(rate / prior[k]) if rate > 0 else 0.0
            else:
                prior[k], log_prior[k] = rate, math.log(rate)


@kernel
def estimate_categories(
    places: ndarray, cells: ndarray, scales: ndarray, first: int, estimates: ndarray
) -> None:
    """`places` is columns x rows of `cells`. Each column has an estimate for each half-life."""
    n_half_lives, n_classes = scales.shape
    for row in range(places.shape[1]):
        for j in range(len(places)):
            cell = places[j, row] * scales.size
            out = (row * estimates.shape[1] + first + j * n_half_lives) * n_classes
            for at in range(scales.size):
                put(estimates, out + at, log(1 + item(cells, cell + at) * item(scales, at)))


@kernel
def count_categories(places: ndarray, classes: ndarray, amounts: ndarray, cells: ndarray) -> None:
    for j in range(len(places)):
        for row in range(len(classes)):
            for h in range(amounts.shape[1]):
                cells[places[j, row], h, classes[row]] += amounts[row, h]


@kernel
def estimate_numbers(
    values: ndarray,
    bins: ndarray,
    state: ndarray,
    cells: ndarray,
    scales: ndarray,
    imaginary_rows: float,
    first: int,
    estimates: ndarray,
) -> bool:
    """Each column's broad lifts, its fine lifts, and its trend. False if a value is too large.

    The trend is the evidence of linear discriminant analysis for one column of unit variance:
    mean(c) z - mean(c)**2 / 2, with z the standard score of the value's bin.
    """
    n_half_lives, n_classes = scales.shape
    n_each = 2 * n_half_lives + 1
    for row in range(len(values)):
        for j in range(values.shape[1]):
            x, n_bins = values[row, j], state[j, N_BINS]
            if abs(x) > LARGEST:
                return False
            bin_ = _bin_of(x, bins[j, EDGES], n_bins)
            out = (row * estimates.shape[1] + first + j * n_each) * n_classes
            for first_knot, n_knots in ((_FIRST_BROAD, _BROAD_KNOTS), (_FIRST_FINE, _FINE_KNOTS)):
                cell, share = _knot_of(bin_, n_bins, first_knot, n_knots)
                lower = (j * NUMBER_CELLS + cell) * scales.size
                for at in range(scales.size):
                    count = (1 - share) * item(cells, lower + at)
                    count += share * item(cells, lower + scales.size + at)
                    put(estimates, out + at, log(1 + count * item(scales, at)))
                out += scales.size
            for k in range(n_classes):
                mean = cells[j, SCORE_SUM, 0, k] / (cells[j, FILLED_SUM, 0, k] + imaginary_rows)
                trend = mean * (bins[j, STANDARD_SCORES, bin_] - mean / 2) if bin_ >= 0 else 0.0
                put(estimates, out + k, trend)
    return True


@helper
def _bin_of(x: float, edges: ndarray, n_bins: int) -> int:
    """The number of edges that a value reaches, or -1 for a blank."""
    return _count_up_to(x, edges, n_bins - 1) if x == x else -1


@helper
def _count_up_to(x: float, ordered: ndarray, length: int) -> int:
    """By bisection, without branches."""
    below = 0
    while length > 1:
        half = length // 2
        below += half * (item(ordered, below + half - 1) <= x)
        length -= half
    return below + (length == 1 and item(ordered, below) <= x)


@helper
def _knot_of(bin_: int, n_bins: int, first_knot: int, n_knots: int) -> tuple[int, float]:
    """The lower of a bin's two cells, and the share of it that goes to the next."""
    if bin_ < 0:
        return BLANK_CELL, 0.0
    if n_bins <= n_knots:
        knot = min(bin_, n_knots - 2)
        return first_knot + knot, float(bin_ - knot)
    position = bin_ * (n_knots - 1) / (n_bins - 1)
    knot = min(int(position), n_knots - 2)
    return first_knot + knot, position - knot


@kernel
def count_numbers(
    values: ndarray,
    classes: ndarray,
    amounts: ndarray,
    bins: ndarray,
    state: ndarray,
    cells: ndarray,
    buckets: ndarray,
    sketch: ndarray,
    start: int,
) -> int:
    """Into the cells and the sketch, from a place in the flattened values on.

    Returns DONE, or else the place of the last value counted, if its column now needs attention:
    its buckets are full, or its countdown has run out.
    """
    n_columns = values.shape[1]
    row, j = divmod(start, n_columns)
    while row < len(values):
        x, k = values[row, j], classes[row]
        bin_ = _bin_of(x, bins[j, EDGES], state[j, N_BINS])
        for h in range(amounts.shape[1]):
            _add_to_cells(j, bin_, h, k, amounts[row, h], bins, state, cells)
        if bin_ >= 0:
            sketch[j, _bucket_of(x, buckets[j], state[j]), k] += amounts[row, 0]
            state[j, N_VALUES] += 1
            state[j, COUNTDOWN] -= 1
            if state[j, N_BUCKETS] == sketch.shape[1] or state[j, COUNTDOWN] <= 0:
                return row * n_columns + j
        row, j = (row, j + 1) if j + 1 < n_columns else (row + 1, 0)
    return DONE


@helper
def _add_to_cells(
    j: int, bin_: int, h: int, k: int, amount: float, bins: ndarray, state: ndarray, cells: ndarray
) -> None:
    if bin_ < 0:
        cells[j, BLANK_CELL, h, k] += amount
        return
    cells[j, SCORE_SUM, h, k] += amount * bins[j, STANDARD_SCORES, bin_]
    cells[j, FILLED_SUM, h, k] += amount
    for first_knot, n_knots in ((_FIRST_BROAD, _BROAD_KNOTS), (_FIRST_FINE, _FINE_KNOTS)):
        cell, share = _knot_of(bin_, state[j, N_BINS], first_knot, n_knots)
        cells[j, cell, h, k] += (1 - share) * amount
        cells[j, cell + 1, h, k] += share * amount


@helper
def _bucket_of(x: float, buckets: ndarray, state: ndarray) -> int:
    """A value's place in its column's sketch. `model.online.sketch` describes the keys."""
    magnitude = np.float64(abs(x)).view(np.int64) >> state[SHIFT]
    key, n_buckets = -magnitude if x < 0 else magnitude, state[N_BUCKETS]
    at = _count_up_to(key, buckets[KEYS], n_buckets)
    if at and buckets[KEYS, at - 1] == key:
        return buckets[PLACES, at - 1]
    for later in range(n_buckets, at, -1):
        buckets[KEYS, later] = buckets[KEYS, later - 1]
        buckets[PLACES, later] = buckets[PLACES, later - 1]
    buckets[KEYS, at], buckets[PLACES, at] = key, n_buckets
    state[N_BUCKETS] += 1
    return n_buckets


@kernel
def recount_column(j: int, by_bin: ndarray, bins: ndarray, state: ndarray, cells: ndarray) -> None:
    """Fill one column's cells at the first half-life afresh, from its counts of bins x classes."""
    for k in range(by_bin.shape[1]):
        for cell in range(BLANK_CELL + 1, NUMBER_CELLS):
            cells[j, cell, 0, k] = 0.0
        for bin_ in range(len(by_bin)):
            if by_bin[bin_, k]:
                _add_to_cells(j, bin_, 0, k, by_bin[bin_, k], bins, state, cells)
