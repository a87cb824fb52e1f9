"""Evidence that is looked up in a table."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.table import Table
from naivete.kernels.lanes import MEDIUM
from naivete.kernels.slots import BLANK_SLOT
from naivete.kernels.tables import look_up
from naivete.partitions.base import Axis, Partition
from naivete.terms.base import Examples, Shares, Term, flat_by_class

_LOG_OF_ZERO = -50.0  # In examples: low enough to take all of a class's probability.
_DIRECT_ROWS = 16  # After so many single rows, the whole table would have cost less.


class Deferred(NamedTuple):
    """Evidence that is worked out when it is needed, from counts that have not changed since."""

    whole: Callable[[], ndarray]  # Classes x cells.
    of_row: Callable[[ndarray], ndarray]  # From its cell in each table to the sum, by class.


class Lookup(Term):
    """Each of a partition's tables adds its entry for the row's cell.

    Parameters
    ----------
    evidence, counts, zeros : ndarray of shape (n_classes, n_cells)
        The entries; the training rows behind them; and 1 where an unsmoothed probability is 0.
    weights : ndarray of shape (n_tables,)
        For display only.

    `evidence` may also be `Deferred`. A model that learns a row and answers the next then works out
    only that row's entries.
    """

    zeros: "Lookup | None"

    def __init__(
        self,
        partition: Partition,
        evidence: "ndarray | Deferred",
        counts: ndarray,
        weights: ndarray | None = None,
        zeros: ndarray | None = None,
    ) -> None:
        self.partition, self.features = partition, partition.features
        self._given, self.counts, self.weights = evidence, counts, weights
        self.zeros = None if zeros is None else Lookup(partition, zeros, counts)
        self._direct_rows = _DIRECT_ROWS * isinstance(evidence, Deferred)

    @cached_property
    def evidence(self) -> ndarray:
        self._direct_rows = 0
        return self._given.whole() if isinstance(self._given, Deferred) else self._given

    @cached_property
    def _flat(self) -> ndarray:
        return flat_by_class(self.evidence, MEDIUM)

    @property
    def members(self) -> Sequence[tuple[int, ...]]:
        return self.partition.members

    def add_scores(self, table: Table, scores: ndarray, shared: ndarray) -> None:
        cells = self.partition.cells(table)
        if self._direct_rows > 0 and table.n_rows == 1 and isinstance(self._given, Deferred):
            self._direct_rows -= 1
            scores[0] += self._given.of_row(cells[:, 0])
        else:
            look_up(cells, self.partition.starts, self._flat, scores)

    def scores_by_member(self, table: Table, n_classes: int) -> Iterator[ndarray]:
        entries = self._flat[:-MEDIUM].reshape(-1, n_classes)
        for start, cells in zip(self.partition.starts, self.partition.cells(table)):
            yield entries[start:].take(cells[: table.n_rows], axis=0)

    def add_shares(self, table: Table, shares: Shares) -> None:
        cells, starts = self.partition.cells(table), self.partition.starts
        for index in np.flatnonzero(self._has_weight).tolist():
            own = shares[self.features[index]]
            look_up(cells[index : index + 1], starts[index:], self._flat, own)

    @property
    def _has_weight(self) -> ndarray:
        """By table."""
        return np.diff(self.partition.starts) > 0 if self.weights is None else self.weights > 0

    def typical_shares(self, class_count: ndarray) -> ndarray:
        frequency = self.counts.sum(axis=0)
        # A table may also have counted unlabelled rows.
        frequency /= max(class_count.sum(), frequency[self.partition.span(0)].sum())
        return np.add.reduceat(self.evidence * frequency, self.partition.starts[:-1], axis=1).T

    def split(self) -> Sequence["Lookup"]:
        return [self._only(index) for index in range(len(self.partition.starts) - 1)]

    def _only(self, index: int) -> "Lookup":
        span = self.partition.span(index)
        return type(self)(
            self.partition.only(index),
            self.evidence[:, span],
            self.counts[:, span],
            weights=None if self.weights is None else self.weights[index : index + 1],
            zeros=None if self.zeros is None else self.zeros.evidence[:, span],
        )

    @property
    def weight(self) -> float:
        return 1.0 if self.weights is None else float(self.weights[0])

    @property
    def axes(self) -> tuple[Axis, ...]:
        return self.partition.axes(0)

    @property
    def evidence_by_slot(self) -> ndarray:
        """With one axis for each feature, and then the classes."""
        return self.partition.by_slot(0, self.evidence)

    @property
    def counts_by_slot(self) -> ndarray:
        return self.partition.by_slot(0, self.counts)

    def blank_share(self, class_count: ndarray) -> float | None:
        return float(self.counts[:, BLANK_SLOT].sum() / class_count.sum())

    def examples(self, class_count: ndarray) -> Examples:
        evidence = self.evidence_by_slot
        if self.zeros is not None:
            evidence = evidence + _LOG_OF_ZERO * self.zeros.evidence_by_slot
        frequency = np.ravel(self.counts_by_slot.sum(axis=-1))
        return Examples(frequency, evidence.reshape(-1, len(class_count)))
