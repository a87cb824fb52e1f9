"""What the other terms get wrong: one table of counts for each tree, with a cell for each leaf.

Tuning records how many rows of class c it *observed* in a leaf, o(c), and how many the terms before
this one *expected* there, e(c). The leaf's evidence is

    log (o(c) + alpha) / (e(c) + alpha)  +  log (n(c) + alpha) / (o(c) + alpha) / T,

where n is the tally's count, brought to the same number of rows. The first part is a step of
gradient boosting (Friedman, 2001). The second is what has been learned since. All T trees see the
same new rows, so each takes only a Tth of that, or they would count it T times over.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy import ndarray

from naivete.families.base import check_amounts
from naivete.families.group_tables import GroupTables
from naivete.kernels.interactions import MOST_CELLS
from naivete.kernels.slots import MOST_FINE_EDGES
from naivete.kernels.tolerances import TINY
from naivete.partitions.groups import UNPLACED_CELL
from naivete.partitions.trees import ByTree, Cuts
from naivete.statistics.base import checked, class_sources, selected
from naivete.statistics.counts import Counts
from naivete.terms.group_lookup import GroupLookup
from naivete.terms.lookup import Deferred


@dataclass(frozen=True, eq=False)
class Trees(GroupTables[Counts]):
    """Its axes hold the edges that some tree cuts at, and the categories in order."""

    name = "trees"
    counts_type = Counts
    most_edges = MOST_FINE_EDGES
    cuts: Sequence[Sequence[Cuts]]  # For each tree, and each feature of its group.
    classes: tuple[Any, ...]  # The labels that tuning saw.
    observed: ndarray  # This and `expected` are those classes x all the trees' cells.
    expected: ndarray
    alpha: float

    @cached_property
    def partition(self) -> ByTree:
        return ByTree(self.features, self.levels, self.groups, self.cuts)

    def among(self, classes: tuple[Any, ...]) -> Self:
        if classes == self.classes:
            return self
        sources = class_sources(self.classes, classes)
        observed, expected = (selected(own, sources, 0) for own in (self.observed, self.expected))
        return replace(self, classes=classes, observed=observed, expected=expected)

    def term(self, statistics: Counts, class_count: ndarray) -> GroupLookup:
        growth = self._growth(statistics)
        whole, of_row = (partial(f, statistics.array, growth) for f in (self._whole, self._of_row))
        return GroupLookup(self.partition, Deferred(whole, of_row), statistics.array, self.weights)

    def _growth(self, statistics: Counts) -> ndarray:
        """The ratio of each class's rows to those that tuning saw. It is 0 for a new class."""
        tuned = self.observed[:, self.partition.span(0)].sum(axis=1)
        return (tuned > 0) * statistics.class_count() / np.maximum(tuned, TINY)

    def _whole(self, counts: ndarray, growth: ndarray) -> ndarray:
        """The weighted evidence of every leaf, as classes x cells."""
        assert self.weights is not None
        starts = self.partition.starts
        weights = np.repeat(self.weights, np.diff(starts))
        weights[starts[:-1] + UNPLACED_CELL] = 0
        return weights * self._evidence(counts, self.observed, self.expected, growth)

    def _of_row(self, counts: ndarray, growth: ndarray, cells: ndarray) -> ndarray:
        """One row's weighted evidence by class, from its cell in each tree."""
        places = cells + self.partition.starts[:-1]
        counts, observed, expected = (
            table.take(places, 1) for table in (counts, self.observed, self.expected)
        )
        evidence = self._evidence(counts, observed, expected, growth)
        return evidence @ (self.weights * (cells != UNPLACED_CELL))

    def _evidence(
        self, counts: ndarray, observed: ndarray, expected: ndarray, growth: ndarray
    ) -> ndarray:
        """The module's formula, at weight 1. The three tables are classes x cells."""
        counts, n_tuned = counts * (growth > 0)[:, None], observed.sum(axis=0)
        n_rows = counts.sum(axis=0)
        # Tuning's counts shrink if a leaf now has fewer rows, so an empty leaf is no evidence.
        kept = np.minimum(n_rows, n_tuned) / np.maximum(n_tuned, TINY)
        boost = (kept * observed + self.alpha) / (kept * expected + self.alpha)
        # The prior accounts for a class that has grown alike in every leaf, so that is no news.
        unchanged = observed * growth[:, None]
        unchanged *= n_rows / np.maximum(unchanged.sum(axis=0), TINY)
        alpha = self.alpha * np.maximum(n_rows / np.maximum(n_tuned, self.alpha), 1)
        news = np.where(n_tuned > 0, (counts + alpha) / (unchanged + alpha), 1.0)
        return np.log(boost) + np.log(news) / len(self.groups)

    def check(self) -> None:
        super().check()
        check_amounts(self.alpha)
        partition = self.partition
        for group, cuts, shape in zip(self.groups, self.cuts, partition.shapes):
            sizes = [partition.levels[j].size - self.has_blank[j] for j in group]
            rise = all((np.diff([0, *own, size]) > 0).all() for own, size in zip(cuts, sizes))
            if not rise or min(group) < 0 or min(shape) < 2 or np.prod(shape) > MOST_CELLS:
                raise ValueError("a tree's cuts are out of range")
        size = len(set(self.classes)), int(partition.starts[-1])
        least = min(checked(own, size).min() for own in (self.observed, self.expected))
        if self.weights is None or not self.alpha or least < 0:
            raise ValueError("a tree's table is out of range")
