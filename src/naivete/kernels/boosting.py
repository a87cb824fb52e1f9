"""Grow trees on a model's residuals. `tuning.trees` gives the method.

`probabilities` is rows x classes, with the classes padded by zeros to whole vectors. `codes` is
columns x rows, as uint8: each value's place in its column's order.
"""

import math
from typing import NamedTuple

from numpy import ndarray

from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import NARROW, item, load, put, store, total, zeros
from naivete.kernels.tiles import scratch
from naivete.kernels.tolerances import TINY

# A row's residuals are projected onto so many directions. With its curvature they fill one vector.
DIRECTIONS = NARROW - 1
MOST_CODES = 256


class Drawn(NamedTuple):
    """The rows that one tree's cuts are chosen on."""

    rows: ndarray
    residuals: ndarray  # Rows x (DIRECTIONS and the curvature), weighted.
    nodes: ndarray  # Each row's node, at the depth that the tree has reached.


@kernel
def draw_residuals(
    probabilities: ndarray,
    classes: ndarray,
    sample_weight: ndarray,
    draws: ndarray,
    n_wanted: float,
    projection: ndarray,
    drawn: Drawn,
) -> int:
    """Draw about `n_wanted` rows, favouring the doubtful ones, and return their number.

    A row's chance is in proportion to its weight times the root of its chance of a mistake, and it
    is weighted by the inverse of that (Ibragimov and Gusev, 2019). `draws` is uniform on [0, 1).
    `projection` is classes x NARROW, with zeros in its last column.
    """
    n_classes, stride, mass, count = len(projection), probabilities.shape[1], TINY, 0
    for i in range(len(classes)):
        mass += _doubt(probabilities, classes, i) * item(sample_weight, i)
    for i in range(len(classes)):
        weight = item(sample_weight, i)
        chance = min(_doubt(probabilities, classes, i) * weight * (n_wanted / mass), 1.0)
        if item(draws, i) >= chance:
            continue
        residual, curvature = load(projection, item(classes, i) * NARROW, NARROW), 0.0
        for k in range(n_classes):
            probability = item(probabilities, i * stride + k)
            residual -= load(projection, k * NARROW, NARROW) * probability
            curvature += probability * (1 - probability)
        store(drawn.residuals, count * NARROW, residual * (weight / chance))
        drawn.residuals[count, DIRECTIONS] = curvature / (n_classes - 1) * weight / chance
        drawn.rows[count], drawn.nodes[count] = i, 0
        count += 1
    return count


@helper
def _doubt(probabilities: ndarray, classes: ndarray, i: int) -> float:
    own = item(probabilities, i * probabilities.shape[1] + item(classes, i))
    return math.sqrt(max(1 - own, 0.0))


@kernel
def best_cuts(
    codes: ndarray,
    n_codes: ndarray,
    columns: ndarray,
    drawn: Drawn,
    n_nodes: int,
    ridge: float,
    histogram: ndarray,
    found: ndarray,
) -> None:
    """For each of those columns, the cut that gains most when it divides every node.

    `found` gets the gain, and the first code above the cut. `histogram` is working memory, of
    n_nodes x MOST_CODES x NARROW numbers.
    """
    gains = scratch(MOST_CODES)
    for at in range(len(columns)):
        column, width = codes[columns[at]], n_codes[columns[at]]
        for place in range(0, n_nodes * width * NARROW, NARROW):
            store(histogram, place, zeros(NARROW))
        for q in range(len(drawn.rows)):
            place = (item(drawn.nodes, q) * width + item(column, item(drawn.rows, q))) * NARROW
            addend = load(drawn.residuals, q * NARROW, NARROW)
            store(histogram, place, load(histogram, place, NARROW) + addend)
        for code in range(width):
            put(gains, code, 0.0)
        for node in range(n_nodes):
            _add_gains(histogram, node * width * NARROW, width, ridge, gains)
        found[at, 0], found[at, 1] = 0.0, 0
        for code in range(width - 1):
            if item(gains, code) > found[at, 0]:
                found[at, 0], found[at, 1] = item(gains, code), code + 1


@helper
def _add_gains(histogram: ndarray, first: int, width: int, ridge: float, gains: ndarray) -> None:
    """What one node gains by a cut after each code.

    A side is worth |sum of residuals|**2 / (sum of curvatures + ridge), which is twice what a
    Newton step would save (Chen and Guestrin, 2016). The histogram is turned into running sums.
    """
    whole = zeros(NARROW)
    for place in range(first, first + width * NARROW, NARROW):
        whole += load(histogram, place, NARROW)
        store(histogram, place, whole)
    curvature = item(histogram, first + (width - 1) * NARROW + DIRECTIONS)
    if curvature <= 0:
        return
    undivided = (total(whole * whole) - curvature**2) / (curvature + ridge)
    for code in range(width - 1):
        low = load(histogram, first + code * NARROW, NARROW)
        high, of_low = whole - low, item(histogram, first + code * NARROW + DIRECTIONS)
        of_high = curvature - of_low
        worth = (total(low * low) - of_low**2) / (of_low + ridge)
        worth += (total(high * high) - of_high**2) / (of_high + ridge)
        put(gains, code, item(gains, code) + worth - undivided)


@kernel
def divide_nodes(column: ndarray, first_above: int, drawn: Drawn) -> None:
    """Move each drawn row down one level, to the side of the cut that its code lies on."""
    for q in range(len(drawn.rows)):
        drawn.nodes[q] = 2 * drawn.nodes[q] + (item(column, item(drawn.rows, q)) >= first_above)


@kernel
def count_observed_and_expected(
    leaves: ndarray,
    classes: ndarray,
    sample_weight: ndarray,
    probabilities: ndarray,
    observed: ndarray,
    expected: ndarray,
) -> None:
    """Add each row's weight to its leaf: by class to `observed`, and by probability to `expected`.

    Both are leaves x padded classes.
    """
    stride = probabilities.shape[1]
    for i in range(len(classes)):
        first, weight = item(leaves, i) * stride, item(sample_weight, i)
        at = first + item(classes, i)
        put(observed, at, item(observed, at) + weight)
        for k in range(0, stride, NARROW):
            addend = load(probabilities, i * stride + k, NARROW) * weight
            store(expected, first + k, load(expected, first + k, NARROW) + addend)


@kernel
def multiply_odds(leaves: ndarray, factors: ndarray, probabilities: ndarray) -> None:
    """Multiply each row's probabilities by its leaf's factors, and scale them to sum to 1 again.

    `factors` is leaves x padded classes.
    """
    stride = probabilities.shape[1]
    for i in range(len(leaves)):
        first, mass = item(leaves, i) * stride, zeros(NARROW)
        for k in range(0, stride, NARROW):
            mass += load(probabilities, i * stride + k, NARROW) * load(factors, first + k, NARROW)
        reciprocal = 1 / total(mass)
        for k in range(0, stride, NARROW):
            odds = load(probabilities, i * stride + k, NARROW) * load(factors, first + k, NARROW)
            store(probabilities, i * stride + k, odds * reciprocal)
