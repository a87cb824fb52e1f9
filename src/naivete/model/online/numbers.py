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
from naivete.model.online.sketch import MOST_BUCKETS, Sketch
from naivete.partitions.edges import check_edges, edges_between, even_cuts
from naivete.statistics.base import NeverLearned, checked, exceeds, remainder, selected

# A column is cut afresh once it has half as many values again. Where rows fade, the values may
# wander, so it is also cut after a quarter of the half-life, but not so often that it shows in
# time.
_GROWTH_BETWEEN_CUTS, _CUTS_A_HALF_LIFE, _FEWEST_ROWS_BETWEEN_CUTS = 0.5, 4, 100
_LARGEST_SCORE = 3.0  # Standard scores are clipped, so that a long tail does not decide the trend.
_ROWS_FOR_A_RANGE = 200  # Fewer values say little of the range that is normal.


class _Columns(NamedTuple):
    """As `kernels.online` takes them. Each has the columns on its first axis."""

    bins: ndarray
    state: ndarray
    cells: ndarray
    buckets: ndarray
    sketch: ndarray  # At the longest half-life. It is the record that the cells are filled from.


class Numbers(Part):
    """When the bins move, the cells of the shorter half-lives stay, and soon fade."""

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
        last = -1
        while (
            last := kernels.count_numbers(values, classes, amounts, *self.columns, last + 1)
        ) != kernels.DONE:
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
        sizes, countdown = sketch.counts.sum(axis=1), _GROWTH_BETWEEN_CUTS * state[j, N_VALUES]
        if clock.fades:
            is_kept = sizes >= min(FADED * clock.mean_weight * clock.units[0], sizes.max())
            sketch, sizes = sketch.where(is_kept), sizes[is_kept]
            longest = max(clock.half_lives[0] / _CUTS_A_HALF_LIFE, _FEWEST_ROWS_BETWEEN_CUTS)
            countdown = min(countdown, longest)
        self._set_sketch(j, sketch)
        is_long = len(sizes) > MOST_BINS
        cuts = even_cuts(sizes, MOST_BINS) if is_long else np.arange(max(len(sizes) - 1, 0))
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
        """Columns x classes."""
        return self.columns.cells[:, BLANK_CELL, 0]

    def blank_counts(self) -> ndarray:
        return self._blanks.sum(axis=1)

    def _edges(self, j: int) -> ndarray:
        return self.columns.bins[j, EDGES, : self.columns.state[j, N_BINS] - 1].copy()

    def weighted(self, weights: ndarray) -> Sequence[Weighted]:
        width, clock = len(self.features), self.clock
        edges, sketches = list(map(self._edges, range(width))), map(self._sketch, range(width))
        n_slots = FIRST_SLOT + 1 + max(map(len, edges))
        counts, extents = np.zeros((width, n_slots, len(clock.prior))), []
        values = np.full((n_slots, width), np.nan)  # One from each slot.
        for j, (own, sketch) in enumerate(zip(edges, sketches)):
            lows, highs = sketch.bounds()
            bins = own.searchsorted((lows + highs) / 2, "right")
            np.add.at(counts[j], FIRST_SLOT + bins, sketch.counts)
            values[FIRST_SLOT : FIRST_SLOT + 1 + len(own), j] = np.r_[-LARGEST, own]
            extents.append(_extents(own, bins, lows, highs))
        counts[:, BLANK_SLOT] = self._blanks
        estimates = np.empty((n_slots, len(weights), len(clock.prior)))
        self._estimate(values, 0, estimates)
        by_column = (estimates * weights[:, None]).reshape(n_slots, width, -1, len(clock.prior))
        evidence = by_column.sum(axis=2).T * (np.arange(n_slots) >= BLANK_SLOT)
        has_ranges = self.columns.state[:, N_VALUES].min() >= _ROWS_FOR_A_RANGE
        histogram = Histogram(
            self.features, edges, clock.m, extents=extents if has_ranges else (), bandwidths=(1.0,)
        )
        statistics = histogram.empty(len(clock.prior))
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
        for j, (keys, counts, shift) in zip(
            range(len(self.features)), data["sketches"], strict=True
        ):
            checked(keys, (min(len(keys), MOST_BUCKETS),), np.int64)
            checked(counts, (len(keys), len(self.clock.prior)))
            if not (0 < self.columns.state[j, N_BINS] <= MOST_EDGES + 1 and shift in range(63)):
                raise ValueError("a column's bins are out of range")
            check_edges(self._edges(j))
            self._set_sketch(j, Sketch(keys, counts, shift))


def _standard_scores(values: ndarray, sizes: ndarray, bin_sizes: ndarray) -> ndarray:
    """Of each bin's median, which one wild value cannot move.

    `values` and `sizes` are by bucket.
    """
    middles = sizes.cumsum().searchsorted(bin_sizes.cumsum() - bin_sizes / 2)
    medians, shares = values.take(middles, mode="clip"), bin_sizes / bin_sizes.sum()
    deviations = medians - shares @ medians
    deviations /= max(abs(deviations).max(), TINY)  # Their squares then stay in range.
    scores = deviations / max(np.sqrt(shares @ deviations**2), TINY)
    return scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE)


def _extents(edges: ndarray, bins: ndarray, lows: ndarray, highs: ndarray) -> ndarray:
    """As `edges.extents_of`, from the buckets' bins and bounds."""
    extents = np.repeat(np.r_[edges[:1] if len(edges) else 0.0, edges][:, None], 2, axis=1)
    extents[bins[::-1], 0], extents[bins, 1] = lows[::-1], highs
    return extents
