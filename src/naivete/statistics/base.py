"""What a tally asks of every kind of statistics."""

from abc import ABC, abstractmethod
from typing import Any, Protocol, Self

import numpy as np
from numpy import ndarray

from naivete.data.table import Positions
from naivete.kernels.tolerances import DRIFT, ROUNDING


class NeverLearned(Exception):
    """The rows to forget are not all in the statistics. `index` is the column at fault."""

    def __init__(self, index: int, why: str = "a count would go below zero") -> None:
        self.index, self.why = index, why


class Increment(Protocol):
    """Rows that have been read and checked, so that adding them cannot fail."""

    def add_to(self, total: Any) -> Any:
        """The sum. It may reuse the memory of `total`."""


class Statistics(ABC):
    """The statistics of some rows. Those of two sets of rows add up to those of their union."""

    @abstractmethod
    def add_to(self, total: Self) -> Self:
        """The sum. It may reuse the memory of `total`, and must not fail."""

    @abstractmethod
    def check_removal(self, part: Self, class_count: ndarray) -> None:
        """Raise NeverLearned unless `part` can be taken out, leaving those rows in each class."""

    @abstractmethod
    def subtract(self, part: Self) -> Self:
        """The difference, once `check_removal` has passed. It may reuse this one's memory."""

    @abstractmethod
    def scale(self, factor: float) -> None:
        """In place: as if every row had had that many times its weight."""

    def without_faded(self, least: float) -> Self:
        """Without the words or categories that count for less. It may reuse this one's memory."""
        return self

    @abstractmethod
    def select_classes(self, sources: ndarray) -> Self:
        """A copy whose class k is the old class sources[k], or empty where that is -1."""

    def select_columns(self, sources: ndarray, features: Positions) -> Self:
        """Likewise for columns, which become those features, when a plain model gains columns."""
        if sources.tolist() != list(range(len(features))):
            raise NotImplementedError(f"{type(self).__name__} cannot gain or reorder columns")
        return self

    @abstractmethod
    def to_data(self) -> Any:
        """As arrays and plain values, for a model file."""

    @abstractmethod
    def from_data(self, data: Any) -> Self:
        """The inverse of `to_data`, called on empty statistics of the right size.

        Kernels trust shapes, so a wrong one must raise ValueError.
        """


class ArrayStatistics(Statistics):
    """Statistics that are one array, with the classes on its first axis."""

    def __init__(self, array: ndarray) -> None:
        self.array = array

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Learning writes to the array, which joblib may have mapped read-only."""
        vars(self).update(state, array=np.array(state["array"]))

    def _with(self, array: ndarray) -> Self:
        return type(self)(array)

    def add_to(self, total: Self) -> Self:
        total.array += self.array
        return total

    def subtract(self, part: Self) -> Self:
        return self._with(remainder(self.array, part.array))

    def scale(self, factor: float) -> None:
        self.array *= factor

    def select_classes(self, sources: ndarray) -> Self:
        return self._with(selected(self.array, sources, axis=0))

    def to_data(self) -> Any:
        return self.array

    def from_data(self, data: Any) -> Self:
        return self._with(checked(data, self.array.shape))


def tolerance(subtracted: ndarray) -> ndarray:
    """How far a count may be from what is subtracted, and still be emptied.

    Drift is allowed only up to half a row, so that it never hides a whole one.
    """
    return np.maximum(ROUNDING * subtracted, np.minimum(DRIFT * subtracted, 0.5))


def exceeds(part: ndarray, whole: ndarray) -> ndarray:
    """Where `part` is too large to be taken out of `whole`."""
    return part - whole > tolerance(part)


def remainder(whole: ndarray, part: ndarray) -> ndarray:
    """The difference, with exactly 0 where only rounding is left."""
    left = whole - part
    left[left <= tolerance(part)] = 0
    return left


def refuse_where(wrong: ndarray, why: str = "a count would go below zero") -> None:
    """Raise NeverLearned for the first column that is wrong. Columns are on the last axis."""
    if wrong.any():
        raise NeverLearned(int(np.nonzero(wrong)[-1][0]), why)


def check_filled(filled: ndarray, class_count: ndarray) -> None:
    """No column can be left with more filled cells, classes x columns, than there are rows."""
    refuse_where(filled > class_count[:, None] * (1 + DRIFT), "a blank there was never learned")


def class_sources(known: tuple[Any, ...], classes: tuple[Any, ...]) -> ndarray:
    """Each class's place among the known ones, or -1, as `selected` takes them."""
    index = {label: k for k, label in enumerate(known)}
    return np.array([index.get(label, -1) for label in classes], np.int64)


def selected(array: ndarray, sources: ndarray, axis: int) -> ndarray:
    """As np.take, but a source of -1 gives zeros."""
    shape = list(array.shape)
    shape[axis] = len(sources)
    if not array.shape[axis]:
        return np.zeros(shape)
    result = array.take(sources, axis)
    result.swapaxes(0, axis)[sources < 0] = 0
    return result


def checked(array: Any, shape: tuple[int, ...], dtype: Any = np.float64) -> ndarray:
    """An array that was read from a file."""
    if not (isinstance(array, ndarray) and array.shape == shape and array.dtype == dtype):
        raise ValueError("an array has the wrong shape")
    if not np.isfinite(array).all():
        raise ValueError("a number is not finite")
    return array
