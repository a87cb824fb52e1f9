"""What the rest of the library knows of a family."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import Positions, Table
from naivete.families.terms import Term

ROUNDING = 1e-12  # A remainder this small, beside what was subtracted, is nothing.
DRIFT = 1e-9  # What many sums of fractional weights may have gathered, likewise.
RUN_CELLS = 2**21
_FOLDS = 4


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


class HeldOut(NamedTuple):
    """One estimate's evidence on rows, each scored as if it had not been learned.

    Row i gets table[slots[i]], but for its own class own[i], where that is given.
    """

    table: ndarray  # Slots x classes.
    slots: ndarray
    own: ndarray | None = None

    @classmethod
    def of(cls, scores: ndarray) -> "HeldOut":
        return cls(scores, np.arange(len(scores), dtype=np.int32))


@dataclass(frozen=True, eq=False)
class Block(ABC):
    """One family's part of a plan: the features that it counts, and how it smooths and weighs.

    Its statistics live apart, in the tally. By default they are one array of plain sums, with
    the classes on the first axis.
    """

    family: ClassVar[str]  # Its name in model files.
    reads_blanks: ClassVar[bool] = False  # Whether a blank cell can be evidence.
    calibrated: ClassVar[bool] = True  # Whether an estimate alone, at weight 1, is about right.
    features: Positions
    weights: ndarray | None = field(default=None, kw_only=True)  # Of each estimate, if tuned.

    @property
    def members(self) -> Sequence[tuple[int, ...]]:
        """Each term's features."""
        return [(feature,) for feature in self.features]

    @property
    def owners(self) -> Sequence[tuple[int, ...]]:
        """Each estimate's features. A term may blend several estimates, or share one."""
        return [tuple(self.features)] if self._shares_one_weight else self.members

    @property
    def _shares_one_weight(self) -> bool:
        return self.weights is not None and len(self.weights) == 1

    @property
    def term_weights(self) -> ndarray:
        return np.broadcast_to(1.0 if self.weights is None else self.weights, len(self.features))

    @property
    def extra_cells(self) -> int:
        """The working memory that a row needs, beyond its own cells."""
        return 0

    @property
    def run_cells(self) -> int:
        """The cells to take at once: few enough that whatever is converted stays in cache."""
        return RUN_CELLS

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

    def held_out(self, stats: Any, table: Table, labels: Labels, n_rows: int) -> Iterator[HeldOut]:
        """Each estimate on the first rows of a shuffled sample, which `stats` has counted.

        Families that have no closed form for leaving one row out use folds.
        """

        def scores(rest: Labels, rows: Table) -> Iterator[ndarray]:
            return self.estimates_on(self.count(table, rest), rest.totals(), rows)

        return cross_fitted(scores, len(self.owners), table, labels, n_rows)

    def is_thin(self, stats: Any, n_rows: int) -> bool:
        """Whether so many rows leave most of the counts too small to judge by."""
        return False

    def estimates_on(self, stats: Any, class_weights: ndarray, table: Table) -> Iterator[ndarray]:
        """Each estimate's evidence, rows x classes, while the weights are still 1."""
        evidence = self.evidence(stats, class_weights)
        if not self._shares_one_weight:
            return evidence.by_term(table)
        scores = np.zeros((table.n_rows, len(class_weights)))
        evidence.add(table, scores, np.empty(0))
        return iter([scores])

    def count_row(self, table: Table, labels: Labels) -> Any:
        """One row, in a form that only `add` need understand."""
        return self.count(table, labels)

    def parts(self, stats: Any, table: Table) -> dict[str, ndarray]:
        """Where a cell has parts, as a text has words: each one's evidence in the first row."""
        return {}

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
        short = less - stats > leeway(less)
        if short.any():
            raise NeverLearned(self._feature_at(np.argwhere(short)[0]))

    def _feature_at(self, place: Sequence[int]) -> int | None:
        """The feature behind a place in the statistics."""
        return self.features[place[-1]]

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
        if self.weights is not None and (checked(self.weights, (len(self.owners),)) < 0).any():
            raise ValueError("a weight is negative")

    def pack(self, stats: Any) -> Any:
        """The statistics as arrays and plain values, for a model file."""
        return stats

    def unpack(self, packed: Any, n_classes: int) -> Any:
        """The inverse of `pack`. Kernels trust shapes, so a wrong one must raise ValueError."""
        return checked(packed, self.empty(n_classes).shape)


def cross_fitted(
    score: Callable[[Labels, Table], Iterable[ndarray]], n_estimates: int,
    table: Table, labels: Labels, n_rows: int,
) -> Iterator[HeldOut]:  # fmt: skip
    """Deal the rows into folds. `score` gets labels that leave one fold out, and that fold."""
    folds = np.empty(table.n_rows, np.int64)
    folds[np.argsort(labels.codes, kind="stable")] = np.arange(table.n_rows) % _FOLDS
    scores = np.zeros((n_estimates, n_rows, len(labels.classes)), np.float32)
    for fold in range(_FOLDS):
        rest = labels._replace(codes=np.where(folds == fold, np.int32(-1), labels.codes))
        if (rows := np.flatnonzero(folds[:n_rows] == fold)).size:
            for estimate, evidence in zip(scores, score(rest, table.take(rows)), strict=True):
                estimate[rows] = np.clip(evidence - evidence[:, :1], -1e6, 1e6)
    return (HeldOut.of(estimate.astype(np.float64)) for estimate in scores)


def leeway(less: ndarray) -> ndarray:
    """How far a count may be from `less` and still be emptied. Drift is never a whole row."""
    return np.maximum(ROUNDING * less, np.minimum(DRIFT * less, 0.5))


def remainder(counts: ndarray, less: ndarray) -> ndarray:
    left = counts - less
    left[left <= leeway(less)] = 0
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
