"""What an online model knows of each group of features that it counts in one way."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.schema import Schema
from naivete.data.table import Positions, Table
from naivete.families.base import Family
from naivete.model.online.clock import Clock

# Where a weight starts, for the estimates of one column together. Both are divided by the root of
# the number of columns. They were chosen on the benchmark tables.
PRIOR_MEAN, PRIOR_VARIANCE = 0.7, 1.0
FAST_VARIANCE = 0.3  # For each estimate at a shorter half-life, or of a trend. Their means are 0.
_UNDERFLOW = 1e-200  # Smaller counts would soon be denormal, which is slow.


class Estimate(NamedTuple):
    """One piece of evidence with a weight of its own, and the prior of that weight."""

    identity: Any  # It stays the same when columns are added.
    mean: float
    variance: float
    least: float = -1e300  # A weight below 0 takes out what another estimate said twice.


class Weighted(NamedTuple):
    """A family and its statistics, which give a part's evidence as an ordinary term."""

    family: Family[Any]
    statistics: Any
    solo_weights: ndarray  # By the family's estimates, as in a `Tuning`.


class Part(ABC):
    """It changes in place. Methods that take a table take one that the schema has bound."""

    def __init__(self, schema: Schema, features: Positions, clock: Clock) -> None:
        self.schema, self.features, self.clock = schema, features, clock

    @abstractmethod
    def estimates(self) -> Sequence[Estimate]: ...

    @abstractmethod
    def read(self, table: Table) -> Any:
        """The rows, as `estimate` and `count` take them."""

    @abstractmethod
    def estimate(self, table: Table, read: Any, first: int, estimates: ndarray) -> None:
        """Fill in rows x estimates x classes, from estimate `first` on. Bad cells are refused."""

    @abstractmethod
    def count(self, table: Table, read: Any, labels: Labels, amounts: ndarray) -> None:
        """Add rows that `check` or `estimate` has passed. The clock has moved on by them."""

    def check(self, table: Table) -> None:
        """Raise the error that counting would."""
        self.read(table)

    @abstractmethod
    def reset_units(self) -> None:
        """Divide the counts by the clock's units, and drop what has faded."""

    @abstractmethod
    def select_classes(self, classes: tuple[Any, ...], sources: ndarray) -> None:
        """Class k becomes the old class sources[k], or is empty where that is -1."""

    @abstractmethod
    def take_over(self, earlier: Self) -> None:
        """The counts from before the schema gained columns. These were blank in all such rows."""

    @abstractmethod
    def add(self, other: Self) -> None:
        """Of the same schema and classes. Neither fades."""

    @abstractmethod
    def subtract(self, other: Self) -> None:
        """Likewise. It may raise NeverLearned halfway, so do it to a copy."""

    @abstractmethod
    def weighted(self, weights: ndarray) -> Sequence[Weighted]:
        """Given the weights of this part's estimates."""

    def blank_counts(self) -> ndarray | None:
        """By feature, in the clock's units; None if a blank is no evidence here."""
        return None

    @abstractmethod
    def to_data(self) -> Any: ...

    @abstractmethod
    def restore(self, data: Any) -> None:
        """The inverse of `to_data`, on an empty part with the right classes."""

    def _places_in(self, earlier: "Part") -> list[int | None]:
        """Of each feature, among those of an earlier schema."""
        index = {earlier.schema.identity(own): j for j, own in enumerate(earlier.features)}
        return [index.get(self.schema.identity(feature)) for feature in self.features]

    def _by_half_life(self, feature: int, name: str, share: float) -> list[Estimate]:
        """Estimates that start with that share of their column's weight, at the longest."""
        identity, scale = self.schema.identity(feature), self._scale
        priors = [(PRIOR_MEAN, PRIOR_VARIANCE), *[(0, FAST_VARIANCE)] * (len(self.clock.units) - 1)]
        return [
            Estimate((identity, name, h), mean * share * scale, variance * share * scale)
            for h, (mean, variance) in enumerate(priors)
        ]

    @property
    def _scale(self) -> float:
        return max(len(self.schema.used), 1) ** -0.5


def divide_by_units(cells: ndarray, units: ndarray) -> None:
    """In place. The last two axes are the half-lives and the classes."""
    cells /= units[:, None]
    np.copyto(cells, 0.0, where=abs(cells) < _UNDERFLOW)
