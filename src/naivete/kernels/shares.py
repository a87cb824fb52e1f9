"""Divide the evidence of multivariate Student's t densities among their columns.

A density's evidence is -exponent x log(1 + Q), where Q is a quadratic form in the scaled values z.
Shapley values of Q have a closed form, but those of its log have none, so they are approximated.
With u = z - mean, P the precision, C the covariance of the training rows and g = P u + g(mean):

    part[j]  = u[j] (g[j] + g(mean)[j]) - (P C)[j, j]     Q's exact Shapley value
    swing[j] = P[j, j] (u[j]**2 + C[j, j])                what swapping column j alone adds to Q

1. In a row that is half this one and half another, Q is large and its log is nearly straight. So
   each column first gets its part times that slope. A large swing flattens the slope.
2. The rest of the log's change comes in the last few swaps, from whichever columns spoil the fit.
   It is shared in proportion to swing / (swing + SPOILING (1 + Q)).

The shares therefore add up exactly. The constants were fitted to sampled Shapley values on five of
the benchmark tables. SQL and JavaScript take the same steps.
"""

import math
from typing import NamedTuple

from numpy import ndarray

from naivete.kernels.covariance import read_scaled
from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import WIDE, item, load, maximum, put, store, zeros
from naivete.kernels.tiles import TILE_SIZE, scratch

# Step 1's slope is SLOPE / (1 + Q + typical Q / 2 + all swings / 4 + FLATTENING x own swing).
SLOPE, FLATTENING = 2.5, 2.0
SPOILING = 4.0  # A swing of so many times 1 + Q counts as half of a complete misfit.


class Expansion(NamedTuple):
    """Each density's Q about the training rows' mean. Axes: densities, classes, columns."""

    mean: ndarray  # By column, as is the next.
    variance: ndarray  # Above 0.
    precision: ndarray
    gradient: ndarray  # g(mean), which is half of Q's gradient there.
    spread: ndarray  # (P C)[j, j].
    at_mean: ndarray  # Q there.
    typical: ndarray  # Q's mean over the training rows.
    exponent: ndarray  # By density.
    constant: ndarray  # By class: each column's equal part of the evidence at the typical Q.


@kernel
def divide_complete_rows(
    layout: ndarray,
    low: ndarray,
    high: ndarray,
    reach: float,
    expansion: Expansion,
    shares: ndarray,
    incomplete: ndarray,
) -> int:
    """Fill `shares`, columns x classes x rows padded to whole tiles.

    Rows with a blank get 0. They are listed in `incomplete`, and their number is returned.
    """
    tile, parts, swings = scratch(TILE_SIZE), scratch(TILE_SIZE), scratch(TILE_SIZE)
    logs = scratch(WIDE)
    width, n_classes, stride = shares.shape
    n_incomplete = 0
    for top in range(0, len(incomplete), WIDE):
        rows = min(WIDE, len(incomplete) - top)
        read_scaled(layout, top, rows, low, high, reach, tile)
        is_complete = load(tile, width * WIDE, WIDE)
        for i in range(rows):
            if not tile[width * WIDE + i]:
                incomplete[n_incomplete] = top + i
                n_incomplete += 1
        for j in range(width):
            store(tile, j * WIDE, load(tile, j * WIDE, WIDE) - expansion.mean[j])
            for k in range(n_classes):
                store(
                    shares, (j * n_classes + k) * stride + top, is_complete * expansion.constant[k]
                )
        for density in range(len(expansion.exponent)):
            for k in range(n_classes):
                _divide_log(tile, width, expansion, density * n_classes + k, parts, swings, logs)
                for j in range(width):
                    at = (j * n_classes + k) * stride + top
                    share = load(parts, j * WIDE, WIDE) * expansion.exponent[density]
                    store(shares, at, load(shares, at, WIDE) - share * is_complete)
    return n_incomplete


@helper
def _divide_log(
    u: ndarray,
    width: int,
    expansion: Expansion,
    matrix: int,
    parts: ndarray,
    swings: ndarray,
    logs: ndarray,
) -> None:
    """Fill `parts` with each column's share of log(1 + Q) - log(1 + typical Q)."""
    typical = item(expansion.typical, matrix)
    q, all_swings = zeros(WIDE) + item(expansion.at_mean, matrix), zeros(WIDE)
    for j in range(width):
        line, own = matrix * width + j, load(u, j * WIDE, WIDE)
        gradients = zeros(WIDE) + 2 * item(expansion.gradient, line)
        for b in range(width):
            gradients += load(u, b * WIDE, WIDE) * item(expansion.precision, line * width + b)
        q += own * gradients
        store(parts, j * WIDE, own * gradients - item(expansion.spread, line))
        swing = (own * own + expansion.variance[j]) * item(expansion.precision, line * width + j)
        store(swings, j * WIDE, swing)
        all_swings += swing
    one_plus_q = maximum(q, 0.0) + 1.0
    store(logs, 0, one_plus_q / (1 + typical))
    for i in range(WIDE):
        put(logs, i, math.log(item(logs, i)))
    rest, all_misfits = load(logs, 0, WIDE), zeros(WIDE)
    halfway = one_plus_q + typical / 2 + all_swings * 0.25
    for j in range(width):
        swing = load(swings, j * WIDE, WIDE)
        first = load(parts, j * WIDE, WIDE) * SLOPE / (halfway + swing * FLATTENING)
        misfit = swing / (swing + one_plus_q * SPOILING)
        store(parts, j * WIDE, first)
        store(swings, j * WIDE, misfit)
        rest -= first
        all_misfits += misfit
    rest /= all_misfits
    for j in range(width):
        store(parts, j * WIDE, load(parts, j * WIDE, WIDE) + rest * load(swings, j * WIDE, WIDE))
