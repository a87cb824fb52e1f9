"""Choose bin edges, and find each number's bin."""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from naivete.data.table import Positions, Table
from naivete.families.base import checked
from naivete.families.terms import BLANK_SLOT, FIRST_SLOT
from naivete.kernels.jit import kernel
from naivete.kernels.lanes import HALF, WIDE, item, load, put, store, total, where, zeros
from naivete.kernels.memory import LARGEST, PANEL, TILE, fetch_ahead, read_columns, scratch

MOST_EDGES = 63
# Nearly halfway. A round number there would fall on either side once units change.
_BETWEEN = 0.4987


def quantile_edges(values: ndarray, *n_bins: int) -> list[ndarray]:
    """For each number of bins, edges that share the values out evenly.

    A value that would fill a bin has one to itself, and the rest share the other bins.
    """
    values = np.sort(values[values == values])
    lasts = np.flatnonzero(values[1:] != values[:-1])
    counts = np.diff(lasts, prepend=-1, append=len(values) - 1)
    found = []
    for most in n_bins:
        cuts = lasts if len(counts) <= most else lasts[_cuts(counts, most)]
        below, above = values[cuts], values[cuts + 1]
        found.append(np.maximum(below + (above - below) * _BETWEEN, np.nextafter(below, np.inf)))
    return found


def _cuts(counts: ndarray, most: int) -> ndarray:
    heaviest = np.sort(counts)[: -most - 1 : -1]
    # A bin's size, if the i heaviest values are spikes.
    sizes = (counts.sum() - heaviest.cumsum() + heaviest) / np.arange(most, 0, -1)
    size = sizes[np.argmax(heaviest < sizes)]
    capped = np.minimum(counts, size)
    bins, spike = (capped.cumsum() - capped / 2) // size, counts >= size
    cuts = np.flatnonzero((bins[1:] != bins[:-1]) | spike[1:] | spike[:-1])
    return cuts if len(cuts) <= MOST_EDGES else np.flatnonzero(bins[1:] != bins[:-1])


def spikes_of(values: ndarray, edges: ndarray) -> tuple[int, ...]:
    """The bins that dwarf the others, as many zeros or a code for 'unknown' do."""
    values = np.sort(values[values == values])
    counts = np.diff(np.r_[0, values.searchsorted(edges), len(values)])
    return tuple(np.flatnonzero(counts > 4 * np.sort(counts)[len(counts) * 3 // 4]).tolist())


def check_edges(edges: ndarray) -> None:
    if len(checked(edges, (len(edges),))) > MOST_EDGES or (np.diff(edges) <= 0).any():
        raise ValueError("bin edges are too many, or out of order")


class Bins:
    """The edges of several columns."""

    def __init__(self, features: Positions, edges: Sequence[ndarray]) -> None:
        self.features = features
        self.edges = np.full((len(edges), MOST_EDGES + 1), np.inf)
        for padded, own in zip(self.edges, edges):
            padded[: len(own)] = own

    def slots(self, table: Table) -> ndarray:
        """Columns x rows."""
        numbers = table.dense(self.features)
        slots = np.empty((len(self.features), table.n_rows), np.int32)
        if not _search(numbers.layout, self.edges, slots):
            table.refuse_numbers(self.features)
        return slots


@kernel
def _search(layout: ndarray, edges: ndarray, slots: ndarray) -> bool:
    """Lanes compare with 7 of the edges. Where there are more, 3 steps of bisection follow."""
    tile, found, n_rows = scratch(TILE), scratch(WIDE), slots.shape[1]
    for top in range(0, n_rows, WIDE):
        rows = min(WIDE, n_rows - top)
        for left in range(0, len(layout), PANEL):
            width, huge = min(PANEL, len(layout) - left), 0.0
            read_columns(layout, top, rows, left, width, tile)
            for j in range(width):
                fetch_ahead(layout, top, left, width, j, width)
                first, out = (left + j) * (MOST_EDGES + 1), (left + j) * n_rows + top
                step = 8 if item(edges, first + 7) < np.inf else 1
                for half in range(0, WIDE, HALF):
                    cells, passed = load(tile, j * WIDE + half, HALF), zeros(HALF)
                    huge += total(cells * cells > LARGEST**2)
                    for edge in range(first + step - 1, first + 7 * step, step):
                        passed += cells >= item(edges, edge)
                    store(
                        found, half, where(cells == cells, passed * step + FIRST_SLOT, BLANK_SLOT)
                    )
                for i in range(rows):
                    slot = int(item(found, i))
                    if step > 1:
                        x, at = item(tile, j * WIDE + i), max(first + slot - FIRST_SLOT, first)
                        gain = 4 * (x >= item(edges, at + 3))
                        gain += 2 * (x >= item(edges, at + gain + 1))
                        slot += gain + (x >= item(edges, at + gain))
                    put(slots, out + i, slot)
            if huge:
                return False
    return True
