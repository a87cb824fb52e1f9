"""Numbers of any shape: counts in quantile bins, smoothed across neighbouring bins."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from typing import Self

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import Positions, Table
from naivete.families.base import Description, Family, Smoothing, Workload, check_amounts
from naivete.families.candidate import Candidate, HeldOut, TuningRows
from naivete.families.constraints import Constraint
from naivete.families.lift import LEAST_ALPHA, ROWS_PER_ALPHA, leave_one_out_lifts, log_lifts
from naivete.families.smoothing import ratios
from naivete.kernels.slots import FIRST_SLOT
from naivete.kernels.tolerances import TINY
from naivete.partitions.bins import ByBin
from naivete.partitions.edges import check_edges, extents_of, quantile_edges, spikes_of
from naivete.partitions.groups import Levels
from naivete.partitions.supervised import monotone_runs
from naivete.statistics.base import checked
from naivete.statistics.counts import CountedCells, Counts
from naivete.terms.lookup import Deferred, Lookup

MOST_BINS = 48  # Leaves room, within the kernel's 64, for values that get bins of their own.
_FEWEST_SMOOTHED_BINS = 4  # Fewer are more likely to be codes than points on a scale.
# A column joins a group on this many bins, so that a pair's cells hold about 4 rows of each class.
_FEWEST_GROUP_BINS, _MOST_GROUP_BINS, _ROWS_PER_GROUP_CELL = 3, 8, 4
# Added to every class alike. A tuned model's offset is left out where nothing is any evidence, and
# that step could go against a column's direction.
_SOME_EVIDENCE = 1e-6
_TREND_RANGE = 2.0  # Log-odds from the lowest rank to the highest, at weight 1: a fair column's.
# With more columns, and more columns x rows x classes, two estimates for each would not fit in
# tuning's memory. One of a middling bandwidth lets the weights be fitted on twice the rows.
_WIDE_TABLE, _MANY_SCORES, _WIDE_BANDWIDTH = 256, 30_000_000, 3.0
_FEWEST_MEASUREMENT_BINS = 5  # A column of fewer values is too far from normal for a covariance.


@dataclass(frozen=True, eq=False)
class Histogram(Family[Counts]):
    """The log lift of each bin, with `alpha` as its m, after smoothing the counts.

    Each bandwidth gives one estimate. A plain model uses the first alone, and skips blanks.

    Monotone columns cannot join a covariance, which is where a column's slope given the others is
    learned. So a tuned model with such columns has two more estimates for each: its `trends`.
    """

    name = "histogram"
    reads_blanks = True
    edges: Sequence[ndarray]
    alpha: float
    spikes: Sequence[tuple[int, ...]] = ()  # For each feature: the bins not to smooth.
    # For each feature: its bins' least and greatest values in the sample. Scores do not use them.
    extents: Sequence[ndarray] = ()
    directions: tuple[int, ...] = ()  # For each feature, as in a `Constraint`.
    # The deviations of the smoothing kernels, in bins out of `full_bins`. One follows the detail
    # and one the trend. They were chosen on the benchmark tables.
    bandwidths: tuple[float, ...] = (1.0, 8.0)
    full_bins: int = MOST_BINS

    @classmethod
    def plain(cls, features: Positions, smoothing: Smoothing) -> list[Self]:
        """With one bin each, until `with_edges_from` has seen some rows."""
        m = ROWS_PER_ALPHA * (smoothing.alpha or LEAST_ALPHA)
        return [cls(features, [np.zeros(0)] * len(features), m)]

    def with_edges_from(self, sample: Table, constraints: Mapping[int, Constraint]) -> Self:
        """For a plain model, which has no wide bandwidth: twice the root of the rows in bins."""
        n_bins = min(MOST_BINS, 2 * int(np.sqrt(sample.n_rows)))
        columns = [_sorted_values(sample.numbers_in(feature)) for feature in self.features]
        return self.with_bins(columns, partial(quantile_edges, n_bins=n_bins), constraints)

    def with_bins(
        self,
        sorted_columns: Sequence[ndarray],
        choose_edges: Callable[[ndarray], ndarray],
        constraints: Mapping[int, Constraint],
    ) -> Self:
        given = [constraints.get(feature, Constraint()) for feature in self.features]
        edges = [
            choose_edges(column) if own.edges is None else own.edges
            for column, own in zip(sorted_columns, given)
        ]
        return replace(
            self,
            edges=edges,
            extents=list(map(extents_of, sorted_columns, edges)),
            spikes=[() if own.edges is None else tuple(range(len(own.edges) + 1)) for own in given],
            directions=tuple(own.direction for own in given),
        )

    @cached_property
    def _partition(self) -> ByBin:
        return ByBin(self.features, self.edges, self.extents)

    @property
    def workload(self) -> Workload:
        return Workload(size_per_class=int(self._partition.starts[-1]))

    @property
    def estimates(self) -> Sequence[tuple[int, ...]]:
        return [(feature,) for feature in self.features for _ in range(self._estimates_each)]

    @property
    def _estimates_each(self) -> int:
        return len(self.bandwidths) + 2 * any(self.directions)

    def trends(self, index: int, counts: ndarray) -> ndarray:
        """(Rising, falling) x classes x slots: straight lines in each bin's rank among the rows.

        One that goes against the column's direction is 0. So are both for bins that keep their own
        rates, as the user's do.
        """
        trends = np.zeros((2, *counts.shape))
        bins = slice(FIRST_SLOT, FIRST_SLOT + len(self.edges[index]) + 1)
        sizes = counts[:, bins].sum(axis=0)
        if len(counts) == 2 and len(self.spikes[index]) < len(sizes):
            ranks = (sizes.cumsum() - sizes / 2) / max(sizes.sum(), TINY) - 0.5
            for own, sign in zip(trends, (1, -1)):
                own[1, bins] = sign * _TREND_RANGE * ranks * (sign != -self.directions[index])
        return trends

    def empty(self, n_classes: int) -> Counts:
        return Counts.empty(n_classes, self._partition)

    def count(self, table: Table, labels: Labels) -> Counts:
        return Counts.of(self._partition, self._partition.cells(table), labels)

    def smoother(self, index: int, bandwidth: float, counts: ndarray) -> ndarray:
        """Slots x slots: how each bin's count is shared out. `counts` is classes x slots.

        In a monotone column, bins whose rates are out of order then share their counts equally.
        That depends on the counts, so it holds again after every update.
        """
        n_bins, smoother = len(self.edges[index]) + 1, self._fixed_smoother(index, bandwidth)
        if not (self.directions and self.directions[index] and len(counts) == 2):
            return smoother
        smoothed = (counts @ smoother)[:, FIRST_SLOT : FIRST_SLOT + n_bins]
        imaginary = self.alpha * counts.sum(axis=1) / max(counts.sum(), TINY)
        bounds = FIRST_SLOT + monotone_runs(smoothed, self.directions[index], imaginary + TINY)
        pooled = smoother.copy()
        for start, stop in pairwise(bounds):
            pooled[:, start:stop] = smoother[:, start:stop].mean(axis=1, keepdims=True)
        return pooled

    def _fixed_smoother(self, index: int, bandwidth: float) -> ndarray:
        n_bins = len(self.edges[index]) + 1
        # A column of few bins keeps its share of the range, but never goes so narrow that its two
        # estimates are the same.
        deviation = max(bandwidth * n_bins / self.full_bins, np.sqrt(bandwidth) / 2)
        spikes = self.spikes[index] if self.spikes else ()
        return _normal_kernel(n_bins, spikes, deviation, self._partition.n_slots)

    def count_row(self, table: Table, labels: Labels) -> CountedCells:
        return CountedCells(self._partition.cells(table), labels)

    @cached_property
    def _weights(self) -> ndarray:
        """Features x estimates."""
        if self.weights is not None:
            return self.weights.reshape(len(self.features), self._estimates_each)
        return np.eye(self._estimates_each)[[0] * len(self.features)]

    def term(self, statistics: Counts, class_count: ndarray) -> Lookup:
        counts = statistics.array.reshape(len(class_count), len(self.features), -1)
        class_count = statistics.class_count()  # It may have counted unlabelled rows too.
        whole = partial(self._evidence, counts, class_count)
        is_fixed = self.weights is not None and not any(self.directions)
        evidence = (
            Deferred(whole, partial(self._of_row, counts, class_count)) if is_fixed else whole()
        )
        return Lookup(self._partition, evidence, statistics.array, self._weights.sum(axis=1))

    @cached_property
    def _smoothers(self) -> tuple[ndarray, ndarray]:
        """The distinct smoothers, and each feature's place among them.

        Each smoother is slots x the slots that they take from x bandwidths.
        """
        spikes = self.spikes or [()] * len(self.edges)
        keys = [(len(edges), tuple(own)) for edges, own in zip(self.edges, spikes)]
        places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
        smoothers = [
            np.transpose([self._fixed_smoother(keys.index(key), own) for own in self.bandwidths])
            for key in places
        ]
        return np.array(smoothers), np.array([places[key] for key in keys])

    def _of_row(self, counts: ndarray, class_count: ndarray, slots: ndarray) -> ndarray:
        smoothers, places = self._smoothers
        smoothed = (counts.swapaxes(0, 1) @ smoothers[places, slots]).swapaxes(0, 1)
        lifts = log_lifts(smoothed, class_count, self.alpha)
        return lifts.reshape(len(counts), -1) @ self._weights.ravel()

    def _evidence(self, counts: ndarray, class_count: ndarray) -> ndarray:
        """`counts` is classes x features x slots."""
        weights = self._weights
        evidence = np.zeros_like(counts)
        for bandwidth, own_weights in zip(self.bandwidths, weights.T):
            used = np.flatnonzero(own_weights)
            smoothed = counts[:, used]
            for at, index in enumerate(used.tolist()):
                smoothed[:, at] = counts[:, index] @ self.smoother(
                    index, bandwidth, counts[:, index]
                )
            evidence[:, used] += own_weights[used, None] * log_lifts(
                smoothed, class_count, self.alpha
            )
        if self.weights is None:
            evidence[..., :FIRST_SLOT] = 0
        elif any(self.directions):
            for index, own_weights in enumerate(weights[:, len(self.bandwidths) :]):
                evidence[:, index] += np.tensordot(
                    own_weights, self.trends(index, counts[:, index]), 1
                )
            is_monotone = weights.sum(axis=1) * np.abs(self.directions)
            evidence[..., FIRST_SLOT:] += _SOME_EVIDENCE * is_monotone[:, None]
        return evidence.reshape(len(counts), -1)

    def describe(self, statistics: Counts, index: int) -> Description:
        edges, n_classes = self.edges[index], len(statistics.array)
        counts = statistics.table(index)[:, FIRST_SLOT : FIRST_SLOT + len(edges) + 1]
        totals = np.broadcast_to(counts.sum(axis=1, keepdims=True), counts.shape)
        return {
            "class": np.repeat(np.arange(n_classes), len(edges) + 1),
            "from": np.tile(np.r_[-np.inf, edges], n_classes),
            "below": np.tile(np.r_[edges, np.inf], n_classes),
            "count": counts.ravel(),
            "total": totals.ravel(),
            "probability": ratios(counts, totals).ravel(),
        }

    def candidate(self, rows: TuningRows) -> Candidate:
        return _HistogramCandidate(self, rows)

    def grown(self, factor: float) -> Self:
        return replace(self, alpha=self.alpha * factor)

    def check(self) -> None:
        super().check()
        check_amounts(self.alpha, *self.bandwidths)
        if not (self.alpha and self.bandwidths and all(self.bandwidths) and self.full_bins > 0):
            raise ValueError("a histogram has no smoothing")
        spikes = self.spikes or [()] * len(self.edges)
        for edges, own_spikes, _ in zip(self.edges, spikes, self.features, strict=True):
            check_edges(edges)
            if not set(own_spikes) <= set(range(len(edges) + 1)):
                raise ValueError("a bin is not there")
        for edges, extents in zip(self.edges, self.extents, strict=bool(self.extents)):
            checked(extents, (len(edges) + 1, 2))
        if len(self.directions) not in (0, len(self.features)) or set(self.directions) - {-1, 0, 1}:
            raise ValueError("the directions do not match the columns")


class _HistogramCandidate(Candidate):
    family: Histogram

    def __init__(self, plain: Histogram, rows: TuningRows) -> None:
        self._values = {feature: rows.table.numbers_in(feature) for feature in plain.features}
        self._sorted = {feature: _sorted_values(own) for feature, own in self._values.items()}
        choose_edges = partial(quantile_edges, n_bins=MOST_BINS, end_values_apart=True)
        family = plain.with_bins(list(self._sorted.values()), choose_edges, rows.constraints)
        n_scores = len(family.features) * rows.table.n_rows * len(rows.labels.classes)
        if len(family.features) > _WIDE_TABLE and n_scores > _MANY_SCORES:
            family = replace(family, bandwidths=(_WIDE_BANDWIDTH,))
        family = replace(family, weights=np.ones(len(family.estimates)))
        self._edges = dict(zip(family.features, family.edges))
        counts = family.count(rows.table, rows.labels)
        spikes = [
            family.spikes[index]
            or spikes_of(ordered, edges, counts.table(index)[:, FIRST_SLOT:] / rows.unit)
            for index, (ordered, edges) in enumerate(zip(self._sorted.values(), family.edges))
        ]
        super().__init__(replace(family, spikes=spikes), rows)

    def scores_by_estimate(
        self, statistics: Counts, class_count: ndarray, table: Table
    ) -> Iterator[ndarray]:
        family = self.family
        for index, cells in enumerate(statistics.partition.cells(table)):
            for bandwidth in family.bandwidths:
                counts = statistics.table(index)
                counts = counts @ family.smoother(index, bandwidth, counts)
                yield log_lifts(counts, class_count, family.alpha).T[cells]
            yield from (trend[cells] for trend in self._trends(index, statistics))

    def _trends(self, index: int, statistics: Counts) -> list[ndarray]:
        """Each is slots x classes. No label goes into one, so no row need be left out."""
        if not any(self.family.directions):
            return []
        return [trend.T for trend in self.family.trends(index, statistics.table(index))]

    def is_too_sparse(self, statistics: Counts) -> bool:
        return statistics.array.size > self.rows.table.n_rows

    def held_out(self, statistics: Counts, n_rows: int) -> Iterator[HeldOut]:
        family, class_count = self.family, statistics.class_count()
        table, labels = self.rows.table.slice(0, n_rows), self.rows.labels.take(slice(0, n_rows))
        for index, cells in enumerate(statistics.partition.cells(table)):
            for bandwidth in family.bandwidths:
                smoother = family.smoother(index, bandwidth, statistics.table(index))
                counts, kept = statistics.table(index) @ smoother, smoother.diagonal().take(cells)
                yield leave_one_out_lifts(counts, class_count, family.alpha, cells, labels, kept)
            yield from (HeldOut(trend, cells) for trend in self._trends(index, statistics))

    def levels(self, feature: int) -> Levels | None:
        """A monotone column joins no group, whose table could not keep its direction."""
        n_rows, ordered = self.rows.table.n_rows, self._sorted[feature]
        edges, direction = self.rows.constraints.get(feature, Constraint())
        if direction:
            return None
        n_cells = self.rows.n_independent / len(self.rows.labels.classes) / _ROWS_PER_GROUP_CELL
        n_bins = int(np.clip(np.sqrt(n_cells), _FEWEST_GROUP_BINS, _MOST_GROUP_BINS))
        if edges is None:
            edges = quantile_edges(ordered, n_bins)
        elif len(edges) >= n_bins:
            edges = edges[np.arange(1, n_bins) * (len(edges) + 1) // n_bins - 1]
        return Levels(edges, has_blank=len(ordered) < n_rows)

    def fine_levels(self, feature: int, most: int) -> Levels | None:
        """A column that the user gave bins or a direction joins no tree."""
        if feature in self.rows.constraints:
            return None
        ordered = self._sorted[feature]
        return Levels(quantile_edges(ordered, most), len(ordered) < self.rows.table.n_rows)

    def measurements(self, feature: int) -> ndarray | None:
        is_varied = len(self._edges[feature]) + 1 >= _FEWEST_MEASUREMENT_BINS
        return self._values[feature] if is_varied and feature not in self.rows.constraints else None


def _sorted_values(values: ndarray) -> ndarray:
    return np.sort(values[values == values])


@lru_cache(1024)
def _normal_kernel(n_bins: int, spikes: tuple[int, ...], deviation: float, n_slots: int) -> ndarray:
    """Each row sums to 1. Blanks and spikes keep their own counts, and get no others."""
    smoother = np.eye(n_slots)
    if n_bins >= _FEWEST_SMOOTHED_BINS:
        distances = np.subtract.outer(np.arange(n_bins), np.arange(n_bins)) / deviation
        kernel, bins = np.exp(-(distances**2) / 2), slice(FIRST_SLOT, FIRST_SLOT + n_bins)
        kernel[list(spikes)] = kernel[:, list(spikes)] = 0
        np.fill_diagonal(kernel, 1)
        smoother[bins, bins] = kernel / kernel.sum(axis=1, keepdims=True)
    return smoother
