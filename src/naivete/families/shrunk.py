"""Categories in a tuned model: each value's class rates, shrunk toward the overall rates."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import Table
from naivete.families.base import HeldOut
from naivete.families.categorical import Categorical, Counts
from naivete.families.smoothing import held_out_lifts, lift


@dataclass(frozen=True, eq=False)
class Shrunk(Categorical):
    """`alpha` is the strength of the shrinkage, in rows. A blank is a value like any other."""

    family = "shrunk"
    reads_blanks = True

    def _lifts(self, stats: Counts) -> ndarray:
        totals = _totals(stats)
        return lift(stats.counts, totals / totals.sum(), self.alpha)

    def tables(self, stats: Counts) -> ndarray:
        return self._lifts(stats) * np.repeat(self.term_weights, np.diff(stats.starts))

    def _laplace(self, stats: Counts) -> tuple[ndarray, ndarray, ndarray]:
        """For `table`: the probabilities of the values that the lifts stand for."""
        is_level, totals, _ = super()._laplace(stats)
        odds = np.exp(self._lifts(stats)) * stats.counts.sum(axis=0) * is_level
        sums = np.repeat(np.add.reduceat(odds, stats.starts[:-1], axis=1), np.diff(stats.starts), 1)
        return is_level, totals, np.log(np.maximum(odds / np.maximum(sums, 1e-300), 1e-300))

    def is_thin(self, stats: Counts, n_rows: int) -> bool:
        longest = max(map(len, stats.levels)) * len(stats.counts)
        return 50 * longest > n_rows or stats.counts.size > n_rows

    def held_out(
        self, stats: Counts, table: Table, labels: Labels, n_rows: int
    ) -> Iterator[HeldOut]:
        totals, labels = _totals(stats), labels.take(slice(0, n_rows))
        for index, slots in enumerate(self.slots_of(stats.levels, table)):
            counts = stats.counts[:, stats.starts[index] : stats.starts[index + 1]]
            yield held_out_lifts(counts, totals, self.alpha, slots[:n_rows], labels, 1.0)


def _totals(stats: Counts) -> ndarray:
    return stats.counts[:, : stats.starts[1]].sum(axis=1)
