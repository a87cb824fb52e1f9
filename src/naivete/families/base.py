"""What the rest of the library knows of a family."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import Positions, Table
from naivete.families.terms import Term

FAMILIES: dict[str, type["Block"]] = {}  # By the name that model files use.
ROUNDING = 1e-12  # A remainder this small, beside what was subtracted, is nothing.


class NeverLearned(Exception):
    """The rows to forget are not all in the tally. `feature` is the one that shows it."""

    def __init__(self, feature: int | None, why: str = "a count would go below zero") -> None:
        self.feature, self.why = feature, why


class Evidence(ABC):
    """A block's part of the scorer."""

    @abstractmethod
    def add(self, table: Table, scores: ndarray, level: ndarray) -> None:
        """Add log-likelihoods to `scores`, rows x classes.

        A part that is the same for every class may go to the row's `level` instead. Only the
        joint probability needs that; otherwise `level` is empty.
        """

    @abstractmethod
    def by_term(self, table: Table) -> Iterator[ndarray]:
        """What `add` adds to the scores, one term at a time."""


@dataclass(frozen=True, eq=False)
class Block(ABC):
    """One family's part of a plan: the features that it counts, and how it smooths and weighs.

    Its statistics live apart, in the tally. By default they are one array of plain sums, with
    the classes on the first axis.
    """

    family: ClassVar[str]
    features: Positions

    def __init_subclass__(cls) -> None:
        if "family" in vars(cls):
            FAMILIES[cls.family] = cls

    @property
    def members(self) -> Sequence[tuple[int, ...]]:
        """Each term's features."""
        return [(feature,) for feature in self.features]

    @abstractmethod
    def empty(self, n_classes: int) -> Any:
        """The statistics of no rows."""

    @abstractmethod
    def count(self, table: Table, labels: Labels) -> Any:
        """The statistics of these rows."""

    @abstractmethod
    def evidence(self, stats: Any, class_weights: ndarray) -> Evidence: ...

    @abstractmethod
    def terms(self, stats: Any, class_weights: ndarray) -> list[Term]:
        """The evidence in a form to read, draw or export."""

    def impossible(self, stats: Any) -> Evidence | None:
        """Without smoothing: 'evidence' that counts a row's factors of probability 0."""
        return None

    def table(self, stats: Any, index: int) -> dict[str, Any] | None:
        """One feature's statistics as printable columns; 'class' holds class numbers."""
        return None

    def categories(self, stats: Any) -> dict[int, Collection[Any]]:
        """By feature: the values that a file's cells should be matched to."""
        return {}

    def size(self, n_classes: int) -> int:
        """Roughly how many numbers the statistics hold, so that batches can dwarf them."""
        return n_classes * len(self.features)

    def add(self, stats: Any, more: Any) -> Any:
        """The sum. It may reuse the memory of `stats`, and must not fail."""
        stats += more
        return stats

    def check_removal(self, stats: Any, less: Any, class_weights: ndarray) -> None:
        """Raise NeverLearned unless `less` can be taken out, leaving those class weights."""
        short = less - stats > ROUNDING * less
        if short.any():
            raise NeverLearned(self._feature_at(int(np.nonzero(short)[-1][0])))

    def _feature_at(self, index: int) -> int | None:
        """The feature behind a place on the statistics' last axis."""
        return self.features[index]

    def subtract(self, stats: Any, less: Any) -> Any:
        """The difference, once `check_removal` has passed. It may reuse `stats`."""
        return remainder(stats, less)

    def reclass(self, stats: Any, sources: ndarray) -> Any:
        """A copy whose class k is the old class sources[k], or empty where that is -1."""
        return taken(stats, sources, axis=0)

    def refeature(self, stats: Any, sources: ndarray) -> Any:
        """Likewise for features, when a plain plan gains columns or reorders them."""
        return taken(stats, sources, axis=-1)

    def check(self) -> None:
        """Raise ValueError if fields that were read from a file do not fit together."""
        for name in ("alpha", "ddof"):
            if not 0 <= float(getattr(self, name, 0)) < np.inf:
                raise ValueError(f"{name} is out of range")

    def pack(self, stats: Any) -> Any:
        """The statistics as arrays and plain values, for a model file."""
        return stats

    def unpack(self, packed: Any, n_classes: int) -> Any:
        """The inverse of `pack`. Kernels trust shapes, so a wrong one must raise ValueError."""
        return checked(packed, self.empty(n_classes).shape)


def remainder(counts: ndarray, less: ndarray) -> ndarray:
    left = counts - less
    left[left <= ROUNDING * less] = 0
    return left


def check_observed(seen: ndarray, class_weights: ndarray, features: Sequence[int]) -> None:
    """No feature can be left with more filled cells, classes x features, than there are rows."""
    over = seen > class_weights[:, None] * (1 + 1e-9)
    if over.any():
        raise NeverLearned(features[np.nonzero(over)[1][0]], "a blank there was never learned")


def taken(array: ndarray, sources: ndarray, axis: int) -> ndarray:
    shape = list(array.shape)
    shape[axis] = len(sources)
    result, known = np.zeros(shape), sources >= 0
    result.swapaxes(0, axis)[known] = array.swapaxes(0, axis)[sources[known]]
    return result


def checked(array: Any, shape: tuple[int, ...], dtype: Any = np.float64) -> ndarray:
    if not (isinstance(array, ndarray) and array.shape == shape and array.dtype == dtype):
        raise ValueError("an array has the wrong shape")
    if not np.isfinite(array).all():
        raise ValueError("a number is not finite")
    return array
