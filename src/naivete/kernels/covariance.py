"""Several measurements together: their sums of products, and multivariate Student's t densities.

Each value is first clipped to its column's `low` and `high`, and scaled to run from 0 to 1.
"""

import math
from typing import NamedTuple

from numpy import ndarray

from naivete.kernels.coding import weight_of
from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import NARROW, WIDE, item, load, maximum, put, store, where, zeros
from naivete.kernels.tiles import (
    TILE_COLUMNS,
    TILE_SIZE,
    prefetch_next_tile,
    read_columns,
    scratch,
)

MOST_COLUMNS = TILE_COLUMNS - 1  # One tile holds them all, and a column that marks complete rows.


class Densities(NamedTuple):
    """For scaled values z, each density adds -exponent x log(1 + |whitening @ z + shift|**2)."""

    whitening: ndarray  # Densities x classes x columns x columns, lower triangular.
    shift: ndarray  # Densities x classes x columns.
    exponent: ndarray  # By density.
    constant: ndarray  # By class: added once, for all the densities together.


@kernel
def sum_products(
    layout: ndarray,
    low: ndarray,
    high: ndarray,
    classes: ndarray,
    sample_weight: ndarray,
    products: ndarray,
) -> None:
    """Add each complete row's outer product of (z, 1) to the lower triangle of its class's matrix.

    The last axis of `products` must be padded to whole vectors.
    """
    tile, row = scratch(TILE_SIZE), scratch(TILE_COLUMNS)
    _, size, stride = products.shape
    for j in range(TILE_COLUMNS):
        row[j] = 0.0
    for top in range(0, len(classes), WIDE):
        rows = min(WIDE, len(classes) - top)
        read_scaled(layout, top, rows, low, high, math.inf, tile)
        for i in range(rows):
            is_complete = tile[len(layout) * WIDE + i]
            if classes[top + i] < 0 or not is_complete:
                continue
            for j in range(size):
                put(row, j, item(tile, j * WIDE + i))
            weight, matrix = weight_of(sample_weight, top + i), classes[top + i] * size * stride
            for b in range(0, size, NARROW):
                weighted = load(row, b, NARROW) * weight
                for a in range(b, size):
                    at = matrix + a * stride + b
                    store(products, at, load(products, at, NARROW) + weighted * item(row, a))


@kernel
def score_complete_rows(
    layout: ndarray,
    low: ndarray,
    high: ndarray,
    reach: float,
    densities: Densities,
    scores: ndarray,
    incomplete: ndarray,
) -> int:
    """Rows with a blank get nothing. They are listed in `incomplete`, and their number returned.

    A value counts as blank if, once scaled, it is farther than `reach` from 1/2.
    """
    tile, distances = scratch(TILE_SIZE), scratch(WIDE)
    width, n_classes, n_incomplete = len(layout), scores.shape[1], 0
    for top in range(0, len(scores), WIDE):
        rows = min(WIDE, len(scores) - top)
        read_scaled(layout, top, rows, low, high, reach, tile)
        for i in range(rows):
            if not tile[width * WIDE + i]:
                incomplete[n_incomplete] = top + i
                n_incomplete += 1
        for density in range(len(densities.exponent)):
            for k in range(n_classes):
                _one_plus_distances(tile, width, densities, density * n_classes + k, distances)
                constant = 0.0 if density else densities.constant[k]
                for i in range(rows):
                    evidence = constant - densities.exponent[density] * math.log(distances[i])
                    scores[top + i, k] += evidence * tile[width * WIDE + i]
    return n_incomplete


@helper
def _one_plus_distances(
    tile: ndarray, width: int, densities: Densities, matrix: int, distances: ndarray
) -> None:
    """1 + |whitening @ z + shift|**2, for each row of the tile."""
    store(distances, 0, zeros(WIDE) + 1.0)
    for a in range(width):
        line = matrix * width + a
        whitened = zeros(WIDE) + item(densities.shift, line)
        for b in range(a + 1):
            whitened += load(tile, b * WIDE, WIDE) * item(densities.whitening, line * width + b)
        store(distances, 0, load(distances, 0, WIDE) + whitened * whitened)


@helper
def read_scaled(
    layout: ndarray, top: int, rows: int, low: ndarray, high: ndarray, reach: float, tile: ndarray
) -> None:
    """Values from 0 to 1, and then a column that is 1 for a complete row and else 0."""
    read_columns(layout, top, rows, 0, len(layout), tile)
    is_complete = zeros(WIDE) + 1.0
    for j in range(len(layout)):
        prefetch_next_tile(layout, top, 0, len(layout), j, len(layout))
        z = (load(tile, j * WIDE, WIDE) - low[j]) * (1 / (high[j] - low[j]))
        is_complete *= (z - 0.5) * (z - 0.5) <= reach * reach
        store(tile, j * WIDE, where(z > 1.0, 1.0, maximum(z, 0.0)) + 0.0)
    store(tile, len(layout) * WIDE, is_complete)
