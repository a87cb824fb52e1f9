"""What interactions and trees have in common: one table of counts for each group of columns."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

from naivete.data.labels import Labels
from naivete.data.table import Table
from naivete.families.base import Family, Workload
from naivete.kernels.slots import MOST_EDGES
from naivete.partitions.groups import ByGroup, Levels
from naivete.statistics.counts import CountedCells, Counts

C = TypeVar("C", bound=Counts)


@dataclass(frozen=True, eq=False)
class GroupTables(Family[C]):
    reads_blanks = True
    counts_type: ClassVar[Any]  # The class of its statistics.
    most_edges: ClassVar[int] = MOST_EDGES  # On one axis.

    axes: Sequence[Any]  # For each feature: bin edges, or a list of categories.
    has_blank: Sequence[bool]  # For each feature: whether a blank is one of its levels.
    groups: Sequence[tuple[int, ...]]  # For each table: places in `features`.

    @property
    def levels(self) -> list[Levels]:
        return list(map(Levels, self.axes, self.has_blank))

    @property
    @abstractmethod
    def partition(self) -> ByGroup:
        """It sends each row to one cell of each table."""

    @property
    def estimates(self) -> Sequence[tuple[int, ...]]:
        return [tuple(self.features[j] for j in group) for group in self.groups]

    @property
    def workload(self) -> Workload:
        return Workload(size_per_class=int(self.partition.starts[-1]), extra_cells=len(self.groups))

    def empty(self, n_classes: int) -> C:
        return self.counts_type.empty(n_classes, self.partition)

    def count(self, table: Table, labels: Labels) -> C:
        return self.counts_type.of(self.partition, self.partition.cells(table), labels)

    def count_row(self, table: Table, labels: Labels) -> CountedCells:
        return CountedCells(self.partition.cells(table), labels)

    def check(self) -> None:
        super().check()
        for axis, has_blank, _ in zip(self.axes, self.has_blank, self.features, strict=True):
            Levels(axis, has_blank).check(self.most_edges)
