"""Find each number's *slot*: its place along one column's table of counts.

A column's first two slots are for unseen values and for blanks. Its bins or categories follow.
`slots` is columns x rows.
"""

from typing import Any

import numpy as np
from numpy import ndarray

from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import (
    MEDIUM,
    WIDE,
    item,
    largest,
    load,
    maximum,
    put,
    store,
    total,
    where,
    zeros,
)
from naivete.kernels.tiles import (
    TILE_COLUMNS,
    TILE_SIZE,
    prefetch_next_tile,
    read_columns,
    scratch,
)
from naivete.kernels.tolerances import LARGEST

UNSEEN_SLOT, BLANK_SLOT, FIRST_SLOT = 0, 1, 2
_BRANCHES = 8  # The search has two levels, each of which picks one of so many.
MOST_EDGES = _BRANCHES**2 - 1
MOST_FINE_EDGES = 4 * _BRANCHES**2 - 1  # Trees may have these, for two more steps of bisection.


def room_for(n_edges: int) -> int:
    """The lower of the two limits that holds so many edges."""
    return MOST_EDGES if n_edges <= MOST_EDGES else MOST_FINE_EDGES


@kernel
def find_bins(layout: ndarray, edges: ndarray, slots: ndarray) -> bool:
    """A value's bin is the number of edges that it reaches. False if a value is too large.

    `edges` is columns x (`room_for` the most edges + 1), padded with inf. Lanes first compare each
    value with 7 edges that are `step` apart. Those in between are then bisected.
    """
    tile, coarse, n_rows = scratch(TILE_SIZE), scratch(WIDE), slots.shape[1]
    for top in range(0, n_rows, WIDE):
        rows = min(WIDE, n_rows - top)
        for left in range(0, len(layout), TILE_COLUMNS):
            width, too_large = min(TILE_COLUMNS, len(layout) - left), 0.0
            read_columns(layout, top, rows, left, width, tile)
            for j in range(width):
                prefetch_next_tile(layout, top, left, width, j, width)
                first = (left + j) * edges.shape[1]
                step = _step(edges, first)
                for i in range(0, WIDE, MEDIUM):
                    x, reached = load(tile, j * WIDE + i, MEDIUM), zeros(MEDIUM)
                    too_large += total(x * x > LARGEST**2)
                    for edge in range(first + step - 1, first + (_BRANCHES - 1) * step, step):
                        reached += x >= item(edges, edge)
                    store(coarse, i, where(x == x, reached * step + FIRST_SLOT, BLANK_SLOT))
                for i in range(rows):
                    slot = int(item(coarse, i))
                    if step > 1:
                        next_edge = first + max(slot - FIRST_SLOT, 0)
                        slot += _edges_reached(item(tile, j * WIDE + i), edges, next_edge, step)
                    put(slots, (left + j) * n_rows + top + i, slot)
            if too_large:
                return False
    return True


@helper
def _step(edges: ndarray, first: int) -> int:
    """The shortest with which 8 steps pass all of one column's edges."""
    if item(edges, first + MOST_EDGES) < np.inf:
        return 4 * _BRANCHES
    return _BRANCHES if item(edges, first + _BRANCHES - 1) < np.inf else 1


@helper
def _edges_reached(x: float, edges: ndarray, first: int, step: int) -> int:
    """Of the step - 1 from `first` on, by bisection without branches. A blank reaches none."""
    reached = 0
    if step > _BRANCHES:
        reached += 16 * (x >= item(edges, first + 15))
        reached += 8 * (x >= item(edges, first + reached + 7))
    reached += 4 * (x >= item(edges, first + reached + 3))
    reached += 2 * (x >= item(edges, first + reached + 1))
    return reached + (x >= item(edges, first + reached))


@kernel
def place_codes(
    layout: ndarray, n_rows: int, n_categories: ndarray, slots: ndarray, highest: ndarray
) -> bool:
    """For categories that are numbered from 0. False if a code is negative.

    `highest` gets each column's highest code. The rows of `slots` must be padded to whole tiles.
    """
    tile = scratch(TILE_SIZE)
    for top in range(0, n_rows, WIDE):
        for left in range(0, len(layout), TILE_COLUMNS):
            width, negative = min(TILE_COLUMNS, len(layout) - left), zeros(WIDE)
            read_columns(layout, top, min(WIDE, n_rows - top), left, width, tile)
            for j in range(left, left + width):
                prefetch_next_tile(layout, top, left, width, j - left, width)
                x = load(tile, (j - left) * WIDE, WIDE)
                negative += x < 0.0
                x = _floor(x)  # Else 0.3 / 0.1 + FIRST_SLOT rounds up, and out of the table.
                highest[j] = largest(maximum(x, highest[j]))
                unknown = where(x == x, UNSEEN_SLOT, BLANK_SLOT)
                slot = where(x < n_categories[j], x + FIRST_SLOT, unknown)
                store(slots, j * slots.shape[1] + top, slot)
            if total(negative):
                return False
    return True


@helper
def _floor(x: Any) -> Any:
    nearest = x + 2.0**52 - 2.0**52  # From 2**52 up, float64 holds only whole numbers.
    return nearest - (nearest > x)
