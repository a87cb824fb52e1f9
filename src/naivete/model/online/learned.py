"""An online model's tables at one moment, as an ordinary family. It is never saved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import Table
from naivete.families.base import Description, Family, Workload
from naivete.model.online.part import Weighted
from naivete.statistics.counts import Counts
from naivete.terms.lookup import Lookup


@dataclass(frozen=True, eq=False)
class Learned(Family[Counts]):
    """Each feature has two estimates: its log lift, for questions, and its learned evidence."""

    name = "learned"
    reads_blanks = True
    lifts: Family[Any]  # With one estimate for each feature.
    evidence: ndarray  # Classes x cells: the weighted sum of the online model's estimates.

    @property
    def estimates(self) -> Sequence[tuple[int, ...]]:
        return [(feature,) for feature in self.features for _ in range(2)]

    @property
    def workload(self) -> Workload:
        return self.lifts.workload

    def empty(self, n_classes: int) -> Counts:
        return self.lifts.empty(n_classes)

    def count(self, table: Table, labels: Labels) -> Counts:
        return self.lifts.count(table, labels)

    def describe(self, statistics: Counts, index: int) -> Description | None:
        return self.lifts.describe(statistics, index)

    def term(self, statistics: Counts, class_count: ndarray) -> Lookup:
        assert self.weights is not None
        of_lifts, of_learned = self.weights.reshape(-1, 2).T
        evidence = self.evidence * np.repeat(of_learned, np.diff(statistics.partition.starts))
        if of_lifts.any():
            lifts = replace(self.lifts, weights=of_lifts).term(statistics, class_count)
            assert isinstance(lifts, Lookup)
            evidence += lifts.evidence
        return Lookup(statistics.partition, evidence, statistics.array, of_lifts + of_learned)


def with_learned_evidence(lifts: Family[Any], statistics: Counts, evidence: ndarray) -> Weighted:
    """Make a family that scores whole rows by `evidence`, and lone columns by their log lifts."""
    weights = np.tile([0.0, 1.0], len(lifts.features))
    family = Learned(lifts.features, lifts, evidence, weights=weights)
    return Weighted(family, statistics, solo_weights=1 - weights)
