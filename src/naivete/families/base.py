"""What the rest of the library knows of a family. docs/architecture.md shows how to add one."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Self, TypeVar

from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import Positions, Table
from naivete.statistics.base import Increment, Statistics, checked
from naivete.terms.base import Term

if TYPE_CHECKING:
    from naivete.families.candidate import Candidate, TuningRows

S = TypeVar("S", bound=Statistics)
Description = dict[str, Any]  # A printable table by its columns, of which 'class' holds numbers.


class Smoothing(NamedTuple):
    """The user's settings of those names."""

    alpha: float = 1.0
    ddof: float = 0.0


class Workload(NamedTuple):
    """Rough sizes, from which a table is cut into chunks for the threads. They change no result."""

    size_per_class: int = 0  # Numbers in the statistics, which a chunk's cells should dwarf.
    fixed_size: int = 0  # Likewise, where that does not grow with the classes.
    extra_cells: int = 0  # The working memory that a row needs, beyond its own cells.
    chunk_cells: int = 2**21  # Few enough that a chunk's converted columns stay in cache.

    @classmethod
    def of(cls, families: Iterable["Family[Any]"]) -> "Workload":
        parts = [cls(), *(family.workload for family in families)]
        return cls(
            size_per_class=sum(part.size_per_class for part in parts),
            fixed_size=sum(part.fixed_size for part in parts),
            extra_cells=sum(part.extra_cells for part in parts),
            chunk_cells=max(part.chunk_cells for part in parts),
        )


@dataclass(frozen=True, eq=False)
class Family(ABC, Generic[S]):
    """One way to model some of a plan's features: statistics and settings in, a term out.

    A family's fields are saved with the model. So every constant that its term depends on is a
    field, and a later release can change the default without changing a saved model.
    """

    name: ClassVar[str]  # In model files, and in `data.kinds`.
    reads_blanks: ClassVar[bool] = False  # Whether a blank cell can be evidence.
    # Whether an estimate may take out what its column's other estimates have said twice.
    allows_negative_weights: ClassVar[bool] = False
    shares_one_weight: ClassVar[bool] = False  # Whether its features are evidence only together.

    features: Positions
    # One for each of `estimates`. None in a plain model, where everything has weight 1.
    weights: ndarray | None = field(default=None, kw_only=True)

    @classmethod
    def plain(cls, features: Positions, smoothing: Smoothing) -> list[Self]:
        """What a plain model counts those features with. Only families of a kind need this."""
        raise NotImplementedError(f"Only tuning makes the family {cls.name}")

    @abstractmethod
    def empty(self, n_classes: int) -> S:
        """The statistics of no rows."""

    @abstractmethod
    def count(self, table: Table, labels: Labels) -> S:
        """The statistics of these rows."""

    def count_row(self, table: Table, labels: Labels) -> Increment:
        """As `count`, for one row that will be added to a model at once."""
        return self.count(table, labels)

    @abstractmethod
    def term(self, statistics: S, class_count: ndarray) -> Term:
        """The evidence, with the weights in it."""

    def describe(self, statistics: S, index: int) -> Description | None:
        """One feature's statistics, for `NaiveBayes.table` and `naivete show`."""
        return None

    @property
    def workload(self) -> Workload:
        return Workload(size_per_class=len(self.features))

    @property
    def estimates(self) -> Sequence[tuple[int, ...]]:
        """The features behind each piece of evidence that has a weight of its own."""
        if self.weights is not None and len(self.weights) == 1:
            return [tuple(self.features)]
        return [(feature,) for feature in self.features]

    def candidate(self, rows: "TuningRows") -> "Candidate":
        """What tuning may make of this plain family."""
        from naivete.families.candidate import Candidate, at_weight_one  # It imports this module.

        return Candidate(at_weight_one(self.guarded(rows.table)), rows)

    def reusing(self, statistics: S) -> S:
        """Its statistics, from those that its candidate counted before any part was dropped."""
        return statistics

    def guarded(self, sample: Table) -> Self:
        """In a form in which no value far outside the sample's can decide a row alone."""
        return self

    def grown(self, factor: float) -> Self:
        """For a tuned model that now has so many times the rows that it was tuned on.

        Its weights suit evidence that was shrunk by a certain amount. With more rows the shrinkage
        would fade, and the evidence grow too strong, so the smoothing must keep pace.
        """
        return self

    def among(self, classes: tuple[Any, ...]) -> Self:
        """For a tally of those classes. Only a family with fields by class needs this."""
        return self

    def check(self) -> None:
        """Raise ValueError if fields that were read from a file do not fit together."""
        if self.weights is None:
            return
        least = checked(self.weights, (len(self.estimates),)).min(initial=0)
        if least < 0 and not self.allows_negative_weights:
            raise ValueError("a weight is negative")


def check_amounts(*amounts: float) -> None:
    """For fields that were read from a file."""
    if not all(0 <= float(amount) < math.inf for amount in amounts):
        raise ValueError("a setting is out of range")
