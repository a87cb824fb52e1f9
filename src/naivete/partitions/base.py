"""What counting and scoring know of a partition."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.categories import Categories
from naivete.data.table import Positions, Table

# What one feature's slots stand for, from FIRST_SLOT on: bins between those edges, or categories.
# Slot FIRST_SLOT + i is the bin of the values that reach exactly i edges.
Axis = ndarray | Categories


class Partition(ABC):
    """Sends each row to one cell in each of several tables, which lie end to end."""

    features: Positions
    starts: ndarray  # Where each table's cells begin, and where the last one's end.

    @property
    def members(self) -> Sequence[tuple[int, ...]]:
        """Each table's features."""
        return [(feature,) for feature in self.features]

    @abstractmethod
    def cells(self, table: Table) -> ndarray:
        """Tables x rows, as int32. Each table numbers its cells from 0."""

    @abstractmethod
    def axes(self, index: int) -> tuple[Axis, ...]:
        """One table's axes."""

    @abstractmethod
    def only(self, index: int) -> "Partition":
        """The partition of one table."""

    def span(self, index: int) -> slice:
        """One table's cells, among all."""
        return slice(self.starts[index], self.starts[index + 1])

    def by_slot(self, index: int, by_cell: ndarray) -> ndarray:
        """Turn one table's classes x cells into an axis of slots for each feature, and classes."""
        return by_cell.T


def starts_of(sizes: Any) -> ndarray:
    """Where runs of those sizes begin when laid end to end, and where the last one ends."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts
