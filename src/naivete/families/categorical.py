"""Columns of repeated values: one count for each value and class."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy import ndarray

from naivete.data.categories import Categories
from naivete.data.labels import Labels
from naivete.data.table import Positions, Table
from naivete.data.values import filled, in_order
from naivete.errors import InputError, shown
from naivete.families.base import Description, Family, Smoothing, Workload, check_amounts
from naivete.families.candidate import Candidate, HeldOut, TuningRows
from naivete.families.lift import ROWS_PER_ALPHA, leave_one_out_lifts, log_lifts
from naivete.families.smoothing import LogProbabilities, laplace, ratios
from naivete.kernels.slots import FIRST_SLOT
from naivete.kernels.tolerances import TINY
from naivete.partitions.categories import ByCategory, discover_categories
from naivete.partitions.groups import Levels
from naivete.statistics.counts import CategoryCounts
from naivete.terms.lookup import Lookup

MOST_COUNTS = 250_000_000  # Categories x classes in one family: 2 GB.
# Coding a column has a fixed cost, which this many rows dwarf. Chunks still stop at 128 MB.
_CHUNK_ROWS, _MOST_CHUNK_CELLS = 2**15, 2**24
_GROUPED_CATEGORIES = 16  # The commonest, which a column brings to a group. Two make 256 cells.
_CATEGORIES_IN_TREES = 64  # An export spells them out for every tree.
_ROWS_PER_COUNT = 50  # With fewer in a sample, a column's rates are noisier than the final model's.


@dataclass(frozen=True, eq=False)
class Categorical(Family[CategoryCounts]):
    """P(v | c) = (n(v, c) + alpha) / (n(c) + alpha V), over the filled cells and V categories."""

    name = "categorical"
    alpha: float = 1.0

    @classmethod
    def plain(cls, features: Positions, smoothing: Smoothing) -> list[Self]:
        return [cls(features, smoothing.alpha)]

    @property
    def workload(self) -> Workload:
        chunk_cells = min(_CHUNK_ROWS * len(self.features), _MOST_CHUNK_CELLS)
        return Workload(size_per_class=len(self.features), chunk_cells=chunk_cells)

    def empty(self, n_classes: int) -> CategoryCounts:
        none = [Categories() for _ in self.features]
        return CategoryCounts.empty(n_classes, ByCategory(self.features, none))

    def count(self, table: Table, labels: Labels) -> CategoryCounts:
        partition, cells = discover_categories(table, self.features)
        counts = count_categories(table, partition, cells, labels)
        return counts if labels.codes.min(initial=0) >= 0 else counts.without_empty_categories()

    def parameters(self, counts: CategoryCounts) -> LogProbabilities:
        """Classes x cells. Blanks and unseen values have 0."""
        is_category, totals = _is_category(counts), _column_sums(counts, counts.array)
        sizes = np.diff(counts.partition.starts)
        n_values = np.repeat(np.maximum(sizes - FIRST_SLOT, 1), sizes)
        finite, zeros = laplace(counts.array, totals, self.alpha, self.alpha * n_values, n_values)
        return LogProbabilities(
            finite * is_category, None if zeros is None else zeros * is_category
        )

    def term(self, statistics: CategoryCounts, class_count: ndarray) -> Lookup:
        evidence, zeros = self.parameters(statistics)
        return self._lookup(statistics, evidence, zeros)

    def _lookup(self, counts: CategoryCounts, evidence: ndarray, zeros: ndarray | None) -> Lookup:
        if self.weights is not None:
            evidence = evidence * np.repeat(self.weights, np.diff(counts.partition.starts))
        return Lookup(counts.partition, evidence, counts.array, self.weights, zeros)

    def describe(self, statistics: CategoryCounts, index: int) -> Description:
        slots = statistics.partition.categories[index].slots
        values, start = in_order(slots), statistics.partition.starts[index]
        cells = np.array([start + slots[value] for value in values], np.int64)
        counts = statistics.array[:, cells]
        totals = _column_sums(statistics, statistics.array)[:, cells]
        return {
            "class": np.repeat(np.arange(len(counts)), len(values)),
            "value": values * len(counts),
            "count": counts.ravel(),
            "total": totals.ravel(),
            "probability": ratios(counts, totals).ravel(),
            "smoothed": self._probabilities(statistics)[:, cells].ravel(),
        }

    def _probabilities(self, counts: CategoryCounts) -> ndarray:
        return np.exp(self.parameters(counts).logs())

    def candidate(self, rows: TuningRows) -> Candidate:
        weights = np.ones(len(self.features))
        family = CategoryLift(self.features, ROWS_PER_ALPHA * self.alpha, weights=weights)
        return _CategoryCandidate(family, rows)

    def check(self) -> None:
        super().check()
        check_amounts(self.alpha)


@dataclass(frozen=True, eq=False)
class CategoryLift(Categorical):
    """The tuned form: each value's log lift, with `alpha` as its m. A blank is a value too."""

    name = "category_lift"
    reads_blanks = True

    def grown(self, factor: float) -> Self:
        return replace(self, alpha=self.alpha * factor)

    def _log_lifts(self, counts: CategoryCounts) -> ndarray:
        return log_lifts(counts.array, counts.class_count(), self.alpha)

    def term(self, statistics: CategoryCounts, class_count: ndarray) -> Lookup:
        return self._lookup(statistics, self._log_lifts(statistics), None)

    def _probabilities(self, counts: CategoryCounts) -> ndarray:
        """By Bayes' theorem, P(v | c) is in proportion to lift x n(v)."""
        unscaled = np.exp(self._log_lifts(counts)) * counts.array.sum(axis=0)
        return unscaled / np.maximum(_column_sums(counts, unscaled), TINY)


class _CategoryCandidate(Candidate):
    family: CategoryLift

    def is_too_sparse(self, statistics: CategoryCounts) -> bool:
        n_rows, n_classes = self.rows.table.n_rows, len(statistics.array)
        largest_table = max(map(len, statistics.partition.categories)) * n_classes
        return _ROWS_PER_COUNT * largest_table > n_rows or statistics.array.size > n_rows

    def held_out(self, statistics: CategoryCounts, n_rows: int) -> Iterator[HeldOut]:
        class_count, labels = statistics.class_count(), self.rows.labels.take(slice(0, n_rows))
        for index, cells in enumerate(statistics.partition.cells(self.rows.table)):
            counts = statistics.table(index)
            yield leave_one_out_lifts(
                counts, class_count, self.family.alpha, cells[:n_rows], labels
            )

    def levels(self, feature: int) -> Levels:
        return self._commonest(feature, _GROUPED_CATEGORIES)

    def fine_levels(self, feature: int, most: int) -> Levels:
        return self._commonest(feature, min(most, _CATEGORIES_IN_TREES))

    def _commonest(self, feature: int, most: int) -> Levels:
        codes, values = self.rows.table.coded(feature)
        n_blanks, *n_rows = np.bincount(codes + 1, minlength=len(values) + 1).tolist()
        counts = {value: n for value, n in zip(values, n_rows) if n}
        categories = in_order(value for value in counts if filled(value) is not None)
        commonest = sorted(categories, key=counts.__getitem__, reverse=True)[:most]
        return Levels(commonest, has_blank=bool(n_blanks) or len(categories) < len(counts))


def count_categories(
    table: Table, partition: ByCategory, cells: ndarray, labels: Labels
) -> CategoryCounts:
    """Unless the counts would not fit in memory."""
    if partition.starts[-1] * len(labels.classes) > MOST_COUNTS:
        check_table_size(table, partition.features, np.diff(partition.starts) * len(labels.classes))
    return CategoryCounts.of(partition, cells, labels)


def check_table_size(table: Table, features: Positions, n_counts: ndarray) -> None:
    """`n_counts` is by feature."""
    if n_counts.sum() > MOST_COUNTS:
        widest = features[int(n_counts.argmax())]
        raise InputError(
            f"Column {shown(table.names[widest])} has too many categories: with the classes "
            f"they need over {MOST_COUNTS:,} counts, the limit. Ignore it or group its values."
        )


def _is_category(counts: CategoryCounts) -> ndarray:
    """By cell: false for the unseen and blank slots."""
    starts = counts.partition.starts
    return np.arange(starts[-1]) - np.repeat(starts[:-1], np.diff(starts)) >= FIRST_SLOT


def _column_sums(counts: CategoryCounts, by_cell: Any) -> ndarray:
    """For each class and cell, the sum over the categories of the cell's column."""
    starts = counts.partition.starts
    sums = np.add.reduceat(by_cell * _is_category(counts), starts[:-1], axis=1)
    return np.repeat(sums, np.diff(starts), axis=1)
