"""One table for each numeric feature, with a cell for each bin."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy import ndarray

from naivete.data.table import Positions, Table
from naivete.kernels.slots import FIRST_SLOT, find_bins, room_for
from naivete.partitions.base import Axis, Partition


class ByBin(Partition):
    """Every table has `n_slots` cells, so that their counts make one array. Spare ones stay 0.

    `extents` are as `edges.extents_of` gives them for the training sample, if they are known.
    """

    def __init__(
        self,
        features: Positions,
        edges: Sequence[ndarray],
        extents: Sequence[ndarray] = (),
        n_slots: int = 0,
    ) -> None:
        self.features, self.edges, self.extents = features, edges, extents
        most_edges = max(map(len, edges), default=0)
        self.n_slots = n_slots or FIRST_SLOT + 1 + most_edges
        self.starts = np.arange(len(edges) + 1) * self.n_slots
        self._padded_edges = np.full((len(edges), room_for(most_edges) + 1), np.inf)
        for padded, own in zip(self._padded_edges, edges):
            padded[: len(own)] = own

    def cells(self, table: Table) -> ndarray:
        numbers = table.dense(self.features)
        slots = np.empty((len(self.features), table.n_rows), np.int32)
        if not find_bins(numbers.layout, self._padded_edges, slots):
            table.refuse_numbers(self.features)
        if self.extents and table.is_watched:
            table.note_strays(self.features, numbers, *self.ranges)
        return slots

    @cached_property
    def ranges(self) -> tuple[ndarray, ndarray]:
        """Each feature's least and greatest value in the training sample."""
        lows, highs = np.array([(own[0, 0], own[-1, 1]) for own in self.extents]).T.copy()
        return lows, highs

    def axes(self, index: int) -> tuple[Axis, ...]:
        return (self.edges[index],)

    def only(self, index: int) -> Partition:
        one = slice(index, index + 1)
        return ByBin(self.features[one], self.edges[one], self.extents[one], self.n_slots)

    def by_slot(self, index: int, by_cell: ndarray) -> ndarray:
        return by_cell[:, : FIRST_SLOT + len(self.edges[index]) + 1].T
