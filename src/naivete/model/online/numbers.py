"""Columns of numbers, whose bins follow the values as they come."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.schema import Schema
from naivete.data.table import Positions, Table
from naivete.families.histogram import MOST_BINS, Histogram
from naivete.kernels import online as kernels
from naivete.kernels.online import (
    BLANK_CELL,
    COUNTDOWN,
    EDGES,
    KEYS,
    N_BINS,
    N_BUCKETS,
    N_VALUES,
    PLACES,
    SHIFT,
    STANDARD_SCORES,
)
from naivete.kernels.slots import BLANK_SLOT, FIRST_SLOT, MOST_EDGES
from naivete.kernels.tolerances import LARGEST, TINY
from naivete.model.fading import FADED
from naivete.model.online.clock import Clock
from naivete.model.online.learned import with_learned_evidence
from naivete.model.online.part import FAST_VARIANCE, Estimate, Part, Weighted, divide_by_units
from naivete.model.online.sketch import MAGNITUDE_BITS, MOST_BUCKETS, Sketch
from naivete.partitions.edges import check_edges, edges_between, even_cuts
from naivete.statistics.base import NeverLearned, checked, exceeds, remainder, selected

# A column's bins are cut afresh once it has half as many values again.
_GROWTH_BETWEEN_CUTS = 0.5
# Where rows fade, the values may wander, so the bins are also cut several times in each half-life.
# The second limit keeps the cost of those cuts small.
_CUTS_A_HALF_LIFE = 4
_FEWEST_ROWS_BETWEEN_CUTS = 100
_LARGEST_SCORE = 3.0  # Standard scores are clipped, so that a long tail does not decide the trend.
_ROWS_FOR_A_RANGE = 200  # Fewer values say little of the range that is normal.


class _Columns(NamedTuple):
    """The arrays that `kernels.online` works on. Each has the columns on its first axis."""

    bins: ndarray
    state: ndarray
    cells: ndarray
    buckets: ndarray
    sketch: ndarray  # At the longest half-life. It is the record that the cells are filled from.


class Numbers(Part):
    """All the columns of numbers that get bins. Below, `j` is a column's place among them.

    When the bins move, the cells of the longest half-life are filled again from the sketch. Those
    of the shorter half-lives are left as they are, since they soon fade.
    """

    def __init__(self, schema: Schema, features: Positions, clock: Clock) -> None:
        super().__init__(schema, features, clock)
        width, (n_half_lives, n_classes) = len(features), clock.class_totals.shape
        self.columns = _Columns(
            bins=np.zeros((width, 2, MOST_EDGES + 1)),
            state=np.zeros((width, 5), np.int64),
            cells=np.zeros((width, kernels.NUMBER_CELLS, n_half_lives, n_classes)),
            buckets=np.zeros((width, 2, MOST_BUCKETS + 1), np.int64),
            sketch=np.zeros((width, MOST_BUCKETS + 1, n_classes)),
        )
        self.columns.state[:, N_BINS] = 1

    def estimates(self) -> Sequence[Estimate]:
        found = []
        for feature in self.features:
            found += self._by_half_life(feature, "broad", 1 / 2)
            found += self._by_half_life(feature, "fine", 1 / 2)
            found.append(Estimate((self.schema.identity(feature), "trend"), 0.0, FAST_VARIANCE))
        return found

    def read(self, table: Table) -> ndarray:
        return table.matrix_of(self.features)

    def check(self, table: Table) -> None:
        if (abs(self.read(table)) > LARGEST).any():
            table.refuse_numbers(self.features)

    def estimate(self, table: Table, read: ndarray, first: int, estimates: ndarray) -> None:
        if not self._estimate(read, first, estimates):
            table.refuse_numbers(self.features)

    def _estimate(self, values: ndarray, first: int, estimates: ndarray) -> bool:
        (bins, state, cells, _, _), clock = self.columns, self.clock
        imaginary_rows = clock.m * clock.units.item(0)
        return kernels.estimate_numbers(
            values, bins, state, cells, clock.scales, imaginary_rows, first, estimates
        )

    def count(self, table: Table, read: ndarray, labels: Labels, amounts: ndarray) -> None:
        self._count(read, labels.codes, amounts)

    def _count(self, values: ndarray, classes: ndarray, amounts: ndarray) -> None:
        """Count the values. The kernel stops whenever a column's sketch is full or a cut is due."""
        last = -1  # The place of the last value counted, among the flattened values.
        while True:
            last = kernels.count_numbers(values, classes, amounts, *self.columns, last + 1)
            if last == kernels.DONE:
                return
            j = last % len(self.features)
            sketch = self._sketch(j).within_limit()
            if self.columns.state[j, COUNTDOWN] <= 0:
                self._cut(j, sketch)
            else:
                self._set_sketch(j, sketch)

    def count_anew(self, j: int, values: ndarray, cells: ndarray) -> None:
        """Fill one column from values and their counts, as values x half-lives x classes."""
        alone = Numbers(self.schema, self.features[j : j + 1], self.clock)
        rows, classes = np.nonzero(cells[:, 0])
        alone._count(values[rows, None], classes.astype(np.int32), cells[rows, :, classes])
        for mine, theirs in zip(self.columns, alone.columns):
            mine[j] = theirs[0]
        self._cut(j, self._sketch(j))

    def _sketch(self, j: int) -> Sketch:
        _, state, _, buckets, sketch = self.columns
        keys, places = buckets[j, :, : state[j, N_BUCKETS]]
        return Sketch(keys.copy(), sketch[j, places], int(state[j, SHIFT]))

    def _set_sketch(self, j: int, own: Sketch) -> None:
        (_, state, _, buckets, sketch), size = self.columns, len(own.keys)
        state[j, N_BUCKETS], state[j, SHIFT] = size, own.shift
        buckets[j, KEYS, :size], buckets[j, PLACES, :size] = own.keys, np.arange(size)
        sketch[j, :size], sketch[j, size:] = own.counts, 0

    def _cut(self, j: int, sketch: Sketch) -> None:
        """Give a column that sketch, bins of about equal counts, and the cells that follow."""
        (bins, state, cells, _, _), clock = self.columns, self.clock
        sizes = sketch.counts.sum(axis=1)
        countdown = _GROWTH_BETWEEN_CUTS * state[j, N_VALUES]
        if clock.fades:
            faded_size = FADED * clock.mean_weight * clock.units[0]
            is_kept = sizes >= min(faded_size, sizes.max())  # The largest bucket always stays.
            sketch, sizes = sketch.where(is_kept), sizes[is_kept]
            longest = max(clock.half_lives[0] / _CUTS_A_HALF_LIFE, _FEWEST_ROWS_BETWEEN_CUTS)
            countdown = min(countdown, longest)
        self._set_sketch(j, sketch)
        if len(sizes) > MOST_BINS:
            cuts = even_cuts(sizes, MOST_BINS)
        else:  # Each bucket is a bin of its own.
            cuts = np.arange(max(len(sizes) - 1, 0))
        state[j, N_BINS], state[j, COUNTDOWN] = len(cuts) + 1, 1 + countdown
        by_bin = sketch.counts
        if len(sizes):
            (lows, highs), starts = sketch.bounds(), np.concatenate([[0], cuts + 1])
            by_bin = np.add.reduceat(sketch.counts, starts)
            bins[j, EDGES, : len(cuts)] = edges_between(highs[cuts], lows[cuts + 1])
            scores = _standard_scores((lows + highs) / 2, sizes, by_bin.sum(axis=1))
            bins[j, STANDARD_SCORES, : len(scores)] = scores
        kernels.recount_column(j, by_bin, bins, state, cells)

    def reset_units(self) -> None:
        divide_by_units(self.columns.cells, self.clock.units)
        np.divide(self.columns.sketch, self.clock.units[0], out=self.columns.sketch)

    def select_classes(self, classes: tuple[Any, ...], sources: ndarray) -> None:
        cells, sketch = self.columns.cells, self.columns.sketch
        self.columns = self.columns._replace(
            cells=selected(cells, sources, axis=-1), sketch=selected(sketch, sources, axis=-1)
        )

    def take_over(self, earlier: Self) -> None:
        for j, place in enumerate(self._places_in(earlier)):
            if place is None:
                self.columns.cells[j, BLANK_CELL] = self.clock.class_totals
            else:
                for mine, theirs in zip(self.columns, earlier.columns):
                    mine[j] = theirs[place]

    def add(self, other: Self) -> None:
        self.columns.state[:, N_VALUES] += other.columns.state[:, N_VALUES]
        self._blanks[:] += other._blanks
        for j in range(len(self.features)):
            self._cut(j, self._sketch(j).plus(other._sketch(j)))

    def subtract(self, other: Self) -> None:
        self.columns.state[:, N_VALUES] -= other.columns.state[:, N_VALUES]
        for j, (mine, theirs) in enumerate(zip(self._blanks, other._blanks)):
            left = self._sketch(j).minus(other._sketch(j))
            if left is None or exceeds(theirs, mine).any():
                raise NeverLearned(j)
            mine[:] = remainder(mine, theirs)
            self._cut(j, left)

    @property
    def _blanks(self) -> ndarray:
        """A view of the blanks' counts at the longest half-life, as columns x classes."""
        return self.columns.cells[:, BLANK_CELL, 0]

    def blank_counts(self) -> ndarray:
        return self._blanks.sum(axis=1)

    def _edges(self, j: int) -> ndarray:
        return self.columns.bins[j, EDGES, : self.columns.state[j, N_BINS] - 1].copy()

    def weighted(self, weights: ndarray) -> Sequence[Weighted]:
        """Build a histogram of the present bins, whose evidence is found by scoring each slot."""
        width, clock = len(self.features), self.clock
        n_classes = len(clock.prior)
        edges = [self._edges(j) for j in range(width)]
        n_slots = FIRST_SLOT + 1 + max(map(len, edges))
        counts, extents = np.zeros((width, n_slots, n_classes)), []
        values = np.full((n_slots, width), np.nan)  # One from each slot: a bin's is its lower edge.
        for j, column_edges in enumerate(edges):
            sketch = self._sketch(j)
            lows, highs = sketch.bounds()
            bins = column_edges.searchsorted((lows + highs) / 2, "right")
            np.add.at(counts[j], FIRST_SLOT + bins, sketch.counts)
            lower_edges = np.r_[-LARGEST, column_edges]
            values[FIRST_SLOT : FIRST_SLOT + len(lower_edges), j] = lower_edges
            extents.append(_extents(column_edges, bins, lows, highs))
        counts[:, BLANK_SLOT] = self._blanks

        estimates = np.empty((n_slots, len(weights), n_classes))
        self._estimate(values, 0, estimates)
        by_column = (estimates * weights[:, None]).reshape(n_slots, width, -1, n_classes)
        is_evidence = np.arange(n_slots) >= BLANK_SLOT  # All but the slot for unseen values.
        evidence = by_column.sum(axis=2).T * is_evidence

        has_ranges = self.columns.state[:, N_VALUES].min() >= _ROWS_FOR_A_RANGE
        histogram = Histogram(
            self.features, edges, clock.m, extents=extents if has_ranges else (), bandwidths=(1.0,)
        )
        statistics = histogram.empty(n_classes)
        statistics.array[:] = counts.reshape(width * n_slots, -1).T / clock.units[0]
        evidence = evidence.reshape(statistics.array.shape)
        return [with_learned_evidence(histogram, statistics, evidence)]

    def to_data(self) -> Any:
        bins, state, cells, _, _ = self.columns
        sketches = [tuple(self._sketch(j)) for j in range(len(self.features))]
        return {"bins": bins, "state": state, "cells": cells, "sketches": sketches}

    def restore(self, data: Any) -> None:
        for name in ("bins", "state", "cells"):
            empty = getattr(self.columns, name)
            empty[:] = checked(data[name], empty.shape, empty.dtype)
        columns = range(len(self.features))
        for j, (keys, counts, shift) in zip(columns, data["sketches"], strict=True):
            checked(keys, (min(len(keys), MOST_BUCKETS),), np.int64)
            checked(counts, (len(keys), len(self.clock.prior)))
            if not (
                0 < self.columns.state[j, N_BINS] <= MOST_EDGES + 1
                and shift in range(MAGNITUDE_BITS)
            ):
                raise ValueError("a column's bins are out of range")
            check_edges(self._edges(j))
            self._set_sketch(j, Sketch(keys, counts, shift))


def _standard_scores(values: ndarray, sizes: ndarray, bin_sizes: ndarray) -> ndarray:
    """Return the standard score of each bin's median, which one wild value cannot move.

    `values` and `sizes` have one entry for each bucket.
    """
    middles = sizes.cumsum().searchsorted(bin_sizes.cumsum() - bin_sizes / 2)
    medians, shares = values.take(middles, mode="clip"), bin_sizes / bin_sizes.sum()
    deviations = medians - shares @ medians
    deviations /= max(abs(deviations).max(), TINY)  # Their squares then stay in range.
    scores = deviations / max(np.sqrt(shares @ deviations**2), TINY)
    return scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE)


def _extents(edges: ndarray, bins: ndarray, lows: ndarray, highs: ndarray) -> ndarray:
    """Return each bin's least and greatest value, from its buckets' bounds.

    The result has the form of `partitions.edges.extents_of`.
    """
    # A bin without buckets lies at its lower edge, or if it is the first, at its upper one.
    when_empty = np.r_[edges[:1] if len(edges) else 0.0, edges]
    extents = np.repeat(when_empty[:, None], 2, axis=1)
    # The last assignment to a bin wins: its first bucket's low, and its last bucket's high.
    extents[bins[::-1], 0] = lows[::-1]
    extents[bins, 1] = highs
    return extents
