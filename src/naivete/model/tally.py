"""The tally: each family's raw statistics by class. Tallies of one plan add and subtract."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.schema import Schema
from naivete.data.table import Table
from naivete.data.values import in_order
from naivete.errors import InputError, listed, shown
from naivete.families.base import Family, Workload
from naivete.kernels.threads import share_out, split_evenly
from naivete.kernels.tolerances import DRIFT, ROUNDING
from naivete.model.plan import Families, Plan
from naivete.statistics.base import (
    Increment,
    NeverLearned,
    class_sources,
    exceeds,
    remainder,
    selected,
)

_FEW_ROWS = 256  # Counting so few often takes less time than deciding how to split them.
_CELLS_PER_NUMBER = 32  # A chunk has so many times its statistics' size, so adding costs little.


@dataclass(eq=False)
class Tally:
    families: Families
    classes: tuple[Any, ...]
    class_count: ndarray  # Each class's rows, by weight.
    statistics: list[Any]  # Of each family.

    @classmethod
    def empty(cls, families: Families) -> "Tally":
        return cls(families, (), np.zeros(0), [family.empty(0) for family in families])

    @classmethod
    def of(cls, families: Families, features: Table, labels: Labels, threads: int = 1) -> "Tally":
        """Count a table that a schema has bound."""
        if features.n_rows <= _FEW_ROWS:
            return cls._of_chunk(families, features, labels)
        workload = Workload.of(families)
        row_cells = max(1, features.cells_per_row + workload.extra_cells)
        size = workload.size_per_class * len(labels.classes) + workload.fixed_size
        threads = threads if features.n_rows * row_cells > size else 1
        chunk_rows = max(_CELLS_PER_NUMBER * size, workload.chunk_cells) // row_cells

        def count(chunk: slice) -> Tally:
            return cls._of_chunk(
                families, features.slice(chunk.start, chunk.stop), labels.take(chunk)
            )

        def count_all(chunks: Sequence[slice]) -> Tally:
            return reduce(cls.add, map(count, chunks))

        chunks = split_evenly(features.n_rows, chunk_rows, row_cells, threads)
        return reduce(cls.add, share_out(count_all, chunks, threads))

    @classmethod
    def _of_chunk(cls, families: Families, features: Table, labels: Labels) -> "Tally":
        statistics = [family.count(features, labels) for family in families]
        return cls(families, labels.classes, labels.class_count(), statistics)

    def copy(self) -> "Tally":
        return self.among(self.classes)

    def among(self, classes: tuple[Any, ...]) -> "Tally":
        """A copy with exactly those classes."""
        sources = class_sources(self.classes, classes)
        statistics = [own.select_classes(sources) for own in self.statistics]
        return Tally(self.families, classes, selected(self.class_count, sources, 0), statistics)

    def classes_with(self, others: tuple[Any, ...]) -> tuple[Any, ...]:
        return joined_classes(self.classes, others)

    def scaled(self, factor: float) -> "Tally":
        """As if every row had had that many times its weight. It reuses this tally's memory."""
        for statistics in self.statistics:
            statistics.scale(factor)
        return Tally(self.families, self.classes, self.class_count * factor, self.statistics)

    def without_faded(self, least: float) -> "Tally":
        """Drop the words and categories that count for less than `least`, reusing this memory.

        Every class stays, but one that has all but faded away is left with no rows.
        """
        statistics = [own.without_faded(least) for own in self.statistics]
        class_count = np.where(self.class_count < ROUNDING * least, 0.0, self.class_count)
        return Tally(self.families, self.classes, class_count, statistics)

    def add(self, other: "Tally") -> "Tally":
        """The sum. It may reuse this tally's memory, and leaves the other's alone."""
        classes = self.classes_with(other.classes)
        other = other if classes == other.classes else other.among(classes)
        return self.add_increments(classes, other.class_count, other.statistics)

    def add_increments(
        self, classes: tuple[Any, ...], class_count: ndarray, increments: Sequence[Increment]
    ) -> "Tally":
        """As `add`, for one increment to each family. `classes` must include this tally's."""
        mine = self if classes == self.classes else self.among(classes)
        statistics = [more.add_to(total) for more, total in zip(increments, mine.statistics)]
        return Tally(self.families, classes, mine.class_count + class_count, statistics)

    def check_removal(self, part: "Tally", schema: Schema, guessed_count: float = 0.0) -> None:
        """`part` must have this tally's classes. `guessed_count` is as in a `Tuning`."""
        if (is_short := exceeds(part.class_count, self.class_count)).any():
            labels = [label for label, short in zip(self.classes, is_short) if short]
            raise never_learned(f"class {listed(labels)} has fewer rows than that")
        left = remainder(self.class_count, part.class_count)
        # What is left must stand well clear of the drift in the sums that it is left from.
        # A class that seems emptied may have lost its other rows to rounding, so it is judged by
        # the smallest class that is left.
        smallest = left[left > 0].min(initial=np.inf)
        if (np.where(left > 0, left, smallest) < 10 * DRIFT * part.class_count).any():
            raise never_learned("their weights dwarf the rest, so precision would be lost")
        for family, whole, own_part in zip(self.families, self.statistics, part.statistics):
            try:
                whole.check_removal(own_part, left + guessed_count)
            except NeverLearned as error:
                name, _ = schema.identity(family.features[error.index])
                raise never_learned(f"in column {shown(name)}, {error.why}") from None

    def subtract(self, part: "Tally") -> "Tally":
        """The difference, once `check_removal` has passed. Emptied classes disappear."""
        statistics = [whole.subtract(own) for whole, own in zip(self.statistics, part.statistics)]
        class_count = remainder(self.class_count, part.class_count)
        left = Tally(self.families, self.classes, class_count, statistics)
        is_emptied = (class_count == 0) & (part.class_count > 0)
        if not is_emptied.any():
            return left
        return left.among(tuple(label for label, gone in zip(self.classes, is_emptied) if not gone))

    def moved(self, old: Plan, new: Plan) -> "Tally":
        """Return the tally under a plan that has the same columns, in any order, or more."""
        if old is new:
            return self
        copy = self.copy()
        if not new.tuned:  # Tuned plans cannot differ.
            copy.statistics = [copy._statistics_for(family, old, new) for family in new.families]
        return Tally(new.families, self.classes, copy.class_count, copy.statistics)

    def _statistics_for(self, family: Family[Any], old: Plan, new: Plan) -> Any:
        wanted = list(map(new.schema.identity, family.features))
        for earlier, statistics in zip(old.families, self.statistics):
            index = {old.schema.identity(feature): j for j, feature in enumerate(earlier.features)}
            if earlier.name == family.name and not index.keys().isdisjoint(wanted):
                sources = np.array([index.get(identity, -1) for identity in wanted])
                return statistics.select_columns(sources, family.features)
        return family.empty(len(self.classes))


def joined_classes(classes: tuple[Any, ...], others: tuple[Any, ...]) -> tuple[Any, ...]:
    if others == classes or set(others) <= set(classes):
        return classes
    return tuple(in_order(dict.fromkeys(classes + others)))


def never_learned(why: str) -> InputError:
    return InputError(
        f"These rows cannot be forgotten: {why}. The model is unchanged. Forget only rows that "
        "it learned, with the same labels and weights, or train again without them."
    )
