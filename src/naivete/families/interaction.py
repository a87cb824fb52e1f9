"""What columns say together, beyond what they say apart: one table of counts for each group.

With b a group's last column and a the others, its evidence for class c is

    log (n(a, b, c) + alpha) / (n(a, c) n(b, c) / n(c) + alpha),

a smoothed log P(a, b | c) / (P(a | c) P(b | c)). At weight 1 it replaces P(b | c) by P(b | a, c),
as an edge does in tree-augmented Naive Bayes (Friedman, Geiger and Goldszmidt, 1997).
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.families.base import check_amounts
from naivete.families.candidate import HeldOut
from naivete.families.group_tables import GroupTables
from naivete.kernels.interactions import MOST_CELLS, log_observed_over_expected
from naivete.partitions.groups import UNPLACED_CELL, ByGroup
from naivete.statistics.counts import Counts, GroupCounts
from naivete.terms.group_lookup import GroupLookup
from naivete.terms.lookup import Deferred


@dataclass(frozen=True, eq=False)
class Interaction(GroupTables[GroupCounts]):
    name = "interaction"
    counts_type = GroupCounts
    alpha: float

    @cached_property
    def partition(self) -> ByGroup:
        return ByGroup(self.features, self.levels, self.groups)

    def term(self, statistics: GroupCounts, class_count: ndarray) -> GroupLookup:
        evidence = Deferred(partial(self._evidence, statistics), partial(self._of_row, statistics))
        return GroupLookup(self.partition, evidence, statistics.array, self.weights)

    def _evidence(self, counts: GroupCounts) -> ndarray:
        assert self.weights is not None
        evidence = np.zeros_like(counts.array)
        for index, weight in enumerate(self.weights):
            placed_cells = evidence[:, self.partition.span(index)][:, 1:]
            own = self._two_way(counts, index).evidence(self.alpha)
            placed_cells[:] = weight * own.reshape(placed_cells.shape)
        return evidence

    def _of_row(self, counts: GroupCounts, cells: ndarray) -> ndarray:
        places = cells + self.partition.starts[:-1]
        margins = counts.margins.take(self.partition.margin_places.take(places, 1), 1)
        table = _TwoWayTable(counts.array.take(places, 1), *margins.swapaxes(0, 1))
        return table.evidence(self.alpha) @ (self.weights * (cells != UNPLACED_CELL))

    def leave_one_out(self, counts: Counts, cells: ndarray, labels: Labels) -> Iterator[HeldOut]:
        """Each group's evidence on rows that were counted, as if each had not been."""
        weights = labels.row_weights()
        for index, own_cells in enumerate(cells):
            table = self._two_way(counts, index)
            n_placed = table.counts[0].size
            evidence = np.zeros((1 + n_placed, len(labels.classes)))
            evidence[1:] = table.evidence(self.alpha).reshape(-1, n_placed).T
            places = labels.codes * n_placed + np.maximum(own_cells - 1, 0)
            if weights.min() == weights.max() and table.counts.size < len(places):
                own = table.evidence(self.alpha, weights[0]).take(places)  # Fewer logs to take.
            else:
                own = table.at(places).evidence(self.alpha, weights)
            yield HeldOut(evidence, own_cells, own * (own_cells != UNPLACED_CELL))

    def _two_way(self, counts: Counts, index: int) -> "_TwoWayTable":
        n_last = self.partition.shapes[index][-1]
        cells = counts.table(index)[:, 1:].reshape(len(counts.array), -1, n_last)
        rows, columns = cells.sum(axis=2, keepdims=True), cells.sum(axis=1, keepdims=True)
        return _TwoWayTable(cells, rows, columns, columns.sum(axis=2, keepdims=True))

    def grown(self, factor: float) -> Self:
        return replace(self, alpha=self.alpha * factor)

    def check(self) -> None:
        super().check()
        check_amounts(self.alpha)
        for group, shape in zip(self.groups, self.partition.shapes):
            fits = min(group) >= 0 and min(shape) > 1 and math.prod(shape) <= MOST_CELLS
            if self.weights is None or not fits:
                raise ValueError("a group's table is out of range")


class _TwoWayTable(NamedTuple):
    """Classes x the other columns' cells x the last column's levels, and its totals."""

    counts: ndarray
    row_totals: ndarray
    column_totals: ndarray
    grand_total: ndarray

    def evidence(self, alpha: float, left_out: Any = 0.0) -> ndarray:
        return log_observed_over_expected(
            self.counts, self.row_totals, self.column_totals, self.grand_total, left_out, alpha
        )

    def at(self, places: ndarray) -> "_TwoWayTable":
        """The entries for those flat places in `counts`."""
        counts, row_totals, column_totals, grand_total = (
            np.broadcast_to(own, self.counts.shape).take(places) for own in self
        )
        return _TwoWayTable(counts, row_totals, column_totals, grand_total)
