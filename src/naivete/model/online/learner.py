"""Everything that an online model has learned.

It knows nothing of threads or of users' settings.
"""

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.schema import Schema
from naivete.data.table import Table
from naivete.errors import listed, shown
from naivete.families.base import Smoothing
from naivete.families.candidate import at_weight_one
from naivete.families.gaussian import BoundedGaussian, Gaussian
from naivete.families.lift import LEAST_ALPHA
from naivete.families.registry import FAMILIES
from naivete.families.text import Text
from naivete.kernels.kalman import weighted_sum
from naivete.model.online.categories import CategoryTables
from naivete.model.online.clock import Clock
from naivete.model.online.families import FamilyPart, TextPart
from naivete.model.online.numbers import Numbers
from naivete.model.online.part import FAST_VARIANCE, Estimate, Part
from naivete.model.online.weights import Weights
from naivete.model.tally import never_learned
from naivete.statistics.base import NeverLearned, class_sources, exceeds, remainder, selected

# The units are reset every so many rows. Even at a half-life of 1 they then stay under 2**256.
ROWS_BETWEEN_RESETS = 256


class Scored(NamedTuple):
    """Rows that have been read and checked, with their estimates at one moment."""

    table: Table
    read: list[Any]  # What each part's `read` returned.
    estimates: ndarray  # Rows x estimates x classes.


class Learner:
    """The counts and the weights of an online model.

    The estimates are numbered with the clock's recent class rates first, and then those of each
    part in turn. `firsts` holds the number of each part's first estimate.
    """

    def __init__(
        self, schema: Schema, smoothing: Smoothing, clock: Clock, classes: tuple[Any, ...]
    ):
        self.schema, self.smoothing, self.clock, self.classes = schema, smoothing, clock, classes
        self.parts, self.firsts = list(self._new_parts()), list[int]()
        estimates = [Estimate(("recent", h), 0.0, FAST_VARIANCE) for h in range(len(clock.recent))]
        for part in self.parts:
            self.firsts.append(len(estimates))
            estimates += part.estimates()
        self.weights, self.n_estimates = Weights(estimates), len(estimates)

    @classmethod
    def empty(cls, schema: Schema, smoothing: Smoothing, half_lives: tuple[float, ...]) -> Self:
        return cls(schema, smoothing, Clock(half_lives, smoothing.alpha), ())

    def _new_parts(self) -> Iterator[Part]:
        schema, clock = self.schema, self.clock
        smoothing = self.smoothing._replace(alpha=max(self.smoothing.alpha, LEAST_ALPHA))
        for name, features in schema.features_by_family().items():
            if name in ("histogram", "categorical"):
                yield (Numbers if name == "histogram" else CategoryTables)(schema, features, clock)
                continue
            for family in FAMILIES[name].plain(features, smoothing):
                if isinstance(family, Text):
                    yield TextPart(schema, family.tuned(), clock)
                elif isinstance(family, Gaussian):
                    bounded = BoundedGaussian(features, family.ddof)
                    yield FamilyPart(schema, at_weight_one(bounded), clock)
                else:
                    yield FamilyPart(schema, at_weight_one(family), clock)

    def blank(self) -> Self:
        """Return a learner with the same weights, and no rows."""
        blank = self.empty(self.schema, self.smoothing, self.clock.half_lives)
        blank.weights = copy.deepcopy(self.weights)
        return blank

    def copy(self) -> Self:
        return copy.deepcopy(self, {id(self.schema): self.schema})

    # Rows.

    def score(self, table: Table) -> Scored:
        """Read and check the rows, and work out every estimate for them."""
        estimates = np.empty((table.n_rows, self.n_estimates, len(self.classes)))
        if len(recent := self.clock.recent):
            estimates[:, : len(recent)] = recent
        read = []
        for part, first in zip(self.parts, self.firsts):
            read.append(part.read(table))
            part.estimate(table, read[-1], first, estimates)
        return Scored(table, read, estimates)

    def evidence(self, scored: Scored) -> ndarray:
        """Return the weighted sum of the estimates, as rows x classes."""
        scores = np.empty((scored.table.n_rows, len(self.classes)))
        weighted_sum(scored.estimates, self.weights.array, len(self.clock.recent), scores)
        return scores

    def check(self, table: Table) -> None:
        for part in self.parts:
            part.check(table)

    def count(self, table: Table, labels: Labels, read: list[Any] | None = None) -> None:
        """Add rows that all have a class, and that `check` or `score` has passed.

        `read` is that of their `Scored`, and saves reading them again. Where rows fade, the table
        is split at each point where the units are due to be reset.
        """
        clock = self.clock
        until_reset = ROWS_BETWEEN_RESETS - clock.n_rows % ROWS_BETWEEN_RESETS
        if clock.fades and table.n_rows > until_reset:
            last_reset = until_reset - ROWS_BETWEEN_RESETS  # As a row of this table, so at most 0.
            for start in range(last_reset, table.n_rows, ROWS_BETWEEN_RESETS):
                rows = slice(max(start, 0), start + ROWS_BETWEEN_RESETS)
                self.count(table.slice(rows.start, rows.stop), labels.take(rows))
            return
        amounts = clock.advance(labels)
        read = read or [part.read(table) for part in self.parts]
        for part, read_by_part in zip(self.parts, read):
            part.count(table, read_by_part, labels, amounts)
        if clock.fades and table.n_rows == until_reset:
            for part in self.parts:
                part.reset_units()
            clock.reset_units()

    # Classes and columns.

    def select_classes(self, classes: tuple[Any, ...]) -> None:
        if classes == self.classes:
            return
        sources = class_sources(self.classes, classes)
        self.classes = classes
        self.clock.set_class_totals(selected(self.clock.class_totals, sources, axis=1))
        for part in self.parts:
            part.select_classes(classes, sources)

    def under(self, schema: Schema) -> Self:
        """Return a learner for a schema of the same columns or more.

        It may share this learner's memory.
        """
        if schema is self.schema:
            return self
        wider = type(self)(schema, self.smoothing, self.clock, self.classes)
        earlier = {_identity_of(part): part for part in self.parts}
        for part in wider.parts:
            if (old := earlier.get(_identity_of(part))) is not None:
                part.take_over(old)
            elif not isinstance(part, FamilyPart):
                part.take_over(_without_features(part))
        wider.weights.take_over(self.weights)
        return wider

    # Merging and forgetting. Both learners have the same schema and classes, and neither fades.

    def add(self, other: Self) -> None:
        clock, theirs = self.clock, other.clock
        clock.n_rows += theirs.n_rows
        clock.recount(clock.class_totals + theirs.class_totals)
        for part, own in zip(self.parts, other.parts):
            part.add(own)
        self.weights.move_toward(other.weights, theirs.n_rows / max(clock.n_rows, 1))

    def subtract(self, other: Self) -> None:
        """Take out the other's counts. The weights stay, and emptied classes are dropped.

        This may fail halfway, so call it on a copy.
        """
        clock, theirs = self.clock, other.clock
        if (is_short := exceeds(theirs.class_count, clock.class_count)).any():
            labels = [label for label, short in zip(self.classes, is_short) if short]
            raise never_learned(f"class {listed(labels)} has fewer rows than that")
        left = remainder(clock.class_totals, theirs.class_totals)
        clock.n_rows = max(clock.n_rows - theirs.n_rows, 1) if left.any() else 0
        clock.recount(left)
        for part, own in zip(self.parts, other.parts):
            try:
                part.subtract(own)
            except NeverLearned as error:
                name, _ = self.schema.identity(part.features[error.index])
                raise never_learned(f"in column {shown(name)}, {error.why}") from None
        is_kept = (left[0] > 0) | (theirs.class_count == 0)
        self.select_classes(tuple(label for label, kept in zip(self.classes, is_kept) if kept))

    # Saving.

    def to_data(self) -> dict[str, Any]:
        return {
            "half_lives": self.clock.half_lives if self.clock.fades else None,
            "classes": self.classes,
            "clock": self.clock.to_data(),
            "parts": [part.to_data() for part in self.parts],
            **self.weights.to_data(),
        }

    @classmethod
    def from_data(cls, schema: Schema, smoothing: Smoothing, data: dict[str, Any]) -> Self:
        half_lives, classes = tuple(data["half_lives"] or [np.inf]), tuple(data["classes"])
        if min(half_lives) < 1 or len(set(classes)) != len(classes):
            raise ValueError("a half-life or a class is out of range")
        learner = cls.empty(schema, smoothing, half_lives)
        learner.select_classes(classes)
        learner.clock.restore(data["clock"])
        for part, stored in zip(learner.parts, data["parts"], strict=True):
            part.restore(stored)
        learner.weights.restore(data)
        return learner


def _identity_of(part: Part) -> Any:
    """Return a key that matches a part with its successor under a wider schema.

    Each text has a part of its own, and each other family has one for all its columns.
    """
    if isinstance(part, TextPart):
        return part.schema.identity(part.features[0])
    return part.family.name if isinstance(part, FamilyPart) else type(part)


def _without_features(part: Part) -> Part:
    """Return a stand-in for a new part's predecessor, from which every column is missing."""
    empty = copy.copy(part)
    empty.features = ()
    return empty
