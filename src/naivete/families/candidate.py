"""What tuning knows of a family. The defaults suit any family, through cross-validation."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import Table
from naivete.families.base import Family
from naivete.families.constraints import Constraint
from naivete.partitions.groups import Levels

_FOLDS = 4  # Each costs a count of the sample. With more, the weights hardly change.
_MOST_WEIGHTS = 1000  # A family of more features than this gets one weight for them all.
_LARGEST_EVIDENCE = 1e6  # Keeps a far-out value's evidence finite in float32.


class TuningRows(NamedTuple):
    """The sample that tuning works on, in random order."""

    table: Table
    labels: Labels
    unit: float  # The weight of one independent row. Smoothing is measured in such rows.
    folds: ndarray | None = None  # Each row's, where an entity's rows must be held out together.
    design_effect: float = 1.0  # The rows that are worth one independent row.
    constraints: Mapping[int, Constraint] = {}  # By feature.

    @property
    def n_independent(self) -> float:
        return self.table.n_rows / self.design_effect


class HeldOut(NamedTuple):
    """One estimate's evidence on some rows, each scored as if it had not been learned.

    Row i has the evidence table[cells[i]], by class. Leaving a row out of a table of counts changes
    only its own class's entry, so that is given apart, as own[i].
    """

    table: ndarray
    cells: ndarray
    own: ndarray | None = None

    @classmethod
    def by_row(cls, evidence: ndarray) -> "HeldOut":
        return cls(evidence, np.arange(len(evidence), dtype=np.int32))


class Candidate:
    """A family in its tuned form, with every weight still 1."""

    # Whether an estimate alone, at weight 1, gives about the right probabilities.
    is_calibrated: ClassVar[bool] = True
    # Whether a sample never shows what it is worth, as for a vocabulary, so that it is counted over
    # the whole source straight away. Such a family must accept any cell.
    needs_every_row: ClassVar[bool] = False

    def __init__(self, family: Family[Any], rows: TuningRows) -> None:
        self.family, self.rows = family, rows

    def is_too_sparse(self, statistics: Any) -> bool:
        """Whether the sample leaves most counts too small, so that the whole source must judge."""
        return False

    def held_out(self, statistics: Any, n_rows: int) -> Iterator[HeldOut]:
        """Each estimate on the sample's first rows. `statistics` has counted every one of them."""
        return self.cross_validated(n_rows)

    def cross_validated(self, n_rows: int) -> Iterator[HeldOut]:
        """As `held_out`, by counting the sample again without each fold."""

        def score(training: Labels, held: ndarray) -> Iterator[ndarray]:
            counted = self.family.count(self.rows.table, training)
            return self.scores_by_estimate(
                counted, training.class_count(), self.rows.table.take(held)
            )

        return cross_validate(score, len(self.family.estimates), self.rows, n_rows)

    def scores_by_estimate(
        self, statistics: Any, class_count: ndarray, table: Table
    ) -> Iterator[ndarray]:
        term = self.family.term(statistics, class_count)
        if len(self.family.estimates) == 1:
            return iter([term.scores(table, len(class_count))])
        return term.scores_by_member(table, len(class_count))

    @property
    def optional_parts(self) -> Sequence[ndarray]:
        """Sets of estimates that cost time and memory, and are dropped unless they help."""
        return ()

    def keep_only(self, estimates: ndarray) -> None:
        """Drop the optional parts that are not among those estimates."""
        raise NotImplementedError(f"The family {self.family.name} has no optional parts")

    def levels(self, feature: int) -> Levels | None:
        """How the feature divides rows when it joins a group; None if it cannot join one."""
        return None

    def fine_levels(self, feature: int, most: int) -> Levels | None:
        """About `most` levels or fewer for a tree to cut between; None if it cannot join one."""
        return None

    def measurements(self, feature: int) -> ndarray | None:
        """The feature's values in the sample, if it may share a covariance with others."""
        return None


def at_weight_one(family: Family[Any]) -> Family[Any]:
    """With a weight for each feature, or with one for them all."""
    is_shared = family.shares_one_weight or len(family.features) > _MOST_WEIGHTS
    return replace(family, weights=np.ones(1 if is_shared else len(family.features)))


def cross_validate(
    score: Callable[[Labels, ndarray], Iterable[ndarray]],
    n_estimates: int,
    rows: TuningRows,
    n_rows: int,
) -> Iterator[HeldOut]:
    """`score` gets the labels without one fold, and that fold's rows among the first `n_rows`."""
    labels, folds = rows.labels, rows.folds
    if folds is None:  # Stratified.
        folds = np.empty(len(labels.codes), np.int64)
        folds[np.argsort(labels.codes, kind="stable")] = np.arange(len(folds)) % _FOLDS
    evidence = np.zeros((n_estimates, n_rows, len(labels.classes)), np.float32)
    for fold in range(folds.max() + 1):
        if (held := np.flatnonzero(folds[:n_rows] == fold)).size:
            scored = score(labels.without(folds == fold), held)
            for estimate, scores in zip(evidence, scored, strict=True):
                relative = scores - scores[:, :1]
                estimate[held] = np.clip(relative, -_LARGEST_EVIDENCE, _LARGEST_EVIDENCE)
    return (HeldOut.by_row(estimate.astype(np.float64)) for estimate in evidence)
