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

# The normal prior of the weights of one column's estimates together. Both numbers are divided by
# the square root of the number of columns. They were chosen on the benchmark tables.
PRIOR_MEAN, PRIOR_VARIANCE = 0.7, 1.0
# The prior variance of a weight at a shorter half-life, or of a trend's. Their prior means are 0.
FAST_VARIANCE = 0.3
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
    """The counts of a group of features, and the estimates that they give.

    A part changes in place. Every table that its methods take has been bound by the schema.
    """

    def __init__(self, schema: Schema, features: Positions, clock: Clock) -> None:
        self.schema, self.features, self.clock = schema, features, clock

    @abstractmethod
    def estimates(self) -> Sequence[Estimate]:
        """List this part's estimates, in the order in which `estimate` fills them in."""

    @abstractmethod
    def read(self, table: Table) -> Any:
        """Convert the rows to the form that `estimate` and `count` take as `read`."""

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
        """Take the counts of this part's predecessor, from before the schema gained columns.

        The new columns count as blank in all the earlier rows.
        """

    @abstractmethod
    def add(self, other: Self) -> None:
        """Add the counts of a part that has the same schema and classes. Neither may fade."""

    @abstractmethod
    def subtract(self, other: Self) -> None:
        """Take out the counts of a part that has the same schema and classes. Neither may fade.

        This may raise NeverLearned halfway, so call it on a copy.
        """

    @abstractmethod
    def weighted(self, weights: ndarray) -> Sequence[Weighted]:
        """Express this part as ordinary families, given the weights of its estimates."""

    def blank_counts(self) -> ndarray | None:
        """Return each feature's blanks in the clock's units, or None if blanks are no evidence."""
        return None

    @abstractmethod
    def to_data(self) -> Any: ...

    @abstractmethod
    def restore(self, data: Any) -> None:
        """The inverse of `to_data`, on an empty part with the right classes."""

    def _places_in(self, earlier: "Part") -> list[int | None]:
        """Return each feature's place among those of the earlier part, or None if it is new."""
        index = {earlier.schema.identity(own): j for j, own in enumerate(earlier.features)}
        return [index.get(self.schema.identity(feature)) for feature in self.features]

    def _by_half_life(self, feature: int, name: str, share: float) -> list[Estimate]:
        """Return one estimate for each half-life, with that share of the column's prior.

        Only the weight at the longest half-life starts above 0.
        """
        identity, scale = self.schema.identity(feature), self._scale
        n_shorter = len(self.clock.units) - 1
        priors = [(PRIOR_MEAN, PRIOR_VARIANCE)] + [(0, FAST_VARIANCE)] * n_shorter
        return [
            Estimate((identity, name, h), mean * share * scale, variance * share * scale)
            for h, (mean, variance) in enumerate(priors)
        ]

    @property
    def _scale(self) -> float:
        return max(len(self.schema.used), 1) ** -0.5


def divide_by_units(cells: ndarray, units: ndarray) -> None:
    """Divide in place. The last two axes of `cells` are the half-lives and the classes."""
    cells /= units[:, None]
    np.copyto(cells, 0.0, where=abs(cells) < _UNDERFLOW)
