"""Texts, and the kinds that the user declared. Each keeps its own statistics at each half-life."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.schema import Schema
from naivete.data.table import Table
from naivete.families.base import Family
from naivete.families.text import Text
from naivete.model.fading import FADED, Fading
from naivete.model.online.clock import Clock
from naivete.model.online.part import Estimate, Part, Weighted
from naivete.statistics.words import LabelledTexts, WordCounts

# Shorter half-lives leave too few rows for a vocabulary or a variance. The longest is always kept.
_SHORTEST_HALF_LIFE = 100


class FamilyPart(Part):
    """One family of a declared kind. Its estimates are its plain evidence."""

    def __init__(self, schema: Schema, family: Family[Any], clock: Clock) -> None:
        super().__init__(schema, family.features, clock)
        self.family = family
        longest, *others = clock.half_lives
        half_lives = [longest, *(own for own in others if own >= _SHORTEST_HALF_LIFE)]
        self.fadings = list(map(Fading, half_lives))
        self.statistics = [family.empty(len(clock.prior)) for _ in half_lives]
        self._n_each = len(family.estimates)

    def estimates(self) -> Sequence[Estimate]:
        """No weight may go below 0, since a density term cannot express a negative one."""
        by_estimate = [
            self._by_half_life(features[0], self.family.name, 1.0)
            for features in self.family.estimates
        ]
        n_half_lives = len(self.fadings)
        return [own[h]._replace(least=0.0) for h in range(n_half_lives) for own in by_estimate]

    def read(self, table: Table) -> Any:
        return None

    def check(self, table: Table) -> None:
        self.family.count(table, Labels((None,), np.zeros(table.n_rows, np.int32)))

    def _class_count(self, h: int) -> ndarray:
        return self.clock.class_totals[h] / self.clock.units[h]

    def estimate(self, table: Table, read: Any, first: int, estimates: ndarray) -> None:
        n_classes = estimates.shape[2]
        for h, statistics in enumerate(self.statistics):
            term = self.family.term(statistics, self._class_count(h))
            found: Iterable[ndarray]
            if self._n_each == 1:
                found = [term.scores(table, n_classes)]
            else:
                found = term.scores_by_member(table, n_classes)
            for at, scores in enumerate(found, first + h * self._n_each):
                estimates[:, at] = scores

    def _increment(self, table: Table, read: Any, labels: Labels) -> Any:
        return self.family.count(table, labels)

    def count(self, table: Table, read: Any, labels: Labels, amounts: ndarray) -> None:
        for h, fading in enumerate(self.fadings):
            increment = self._increment(table, read, fading.aged(labels))
            statistics = self.statistics[h]
            if self.clock.fades:
                statistics.scale(fading.factor(table.n_rows))
            statistics = increment.add_to(statistics)
            if fading.is_due_to_prune(table.n_rows):
                statistics = statistics.without_faded(FADED * self.clock.mean_weight)
            self.statistics[h] = statistics

    def reset_units(self) -> None:
        """Do nothing: these statistics have no units, since they are scaled down as rows come."""

    def select_classes(self, classes: tuple[Any, ...], sources: ndarray) -> None:
        self.statistics = [own.select_classes(sources) for own in self.statistics]

    def take_over(self, earlier: Self) -> None:
        sources = np.array([-1 if j is None else j for j in self._places_in(earlier)])
        self.fadings = earlier.fadings
        self.statistics = [own.select_columns(sources, self.features) for own in earlier.statistics]

    def add(self, other: Self) -> None:
        self.statistics = [other.statistics[0].add_to(self.statistics[0])]

    def subtract(self, other: Self) -> None:
        (mine,), (theirs,) = self.statistics, other.statistics
        mine.check_removal(theirs, self.clock.class_count)
        self.statistics = [mine.subtract(theirs)]

    def weighted(self, weights: ndarray) -> Sequence[Weighted]:
        by_half_life = weights.reshape(-1, self._n_each)
        found = []
        for h, (tuned, statistics) in enumerate(zip(by_half_life, self.statistics)):
            family = replace(self.family, weights=tuned.copy())
            solo_weights = np.full(len(tuned), h == 0)  # Only the longest half-life has them.
            found.append(Weighted(family, statistics, solo_weights))
        return found

    def to_data(self) -> Any:
        both = zip(self.fadings, self.statistics)
        return [(fading.unpruned_rows, statistics.to_data()) for fading, statistics in both]

    def restore(self, data: Any) -> None:
        for h, (fading, (unpruned_rows, stored)) in enumerate(zip(self.fadings, data, strict=True)):
            fading.unpruned_rows = int(unpruned_rows)
            self.statistics[h] = self.statistics[h].from_data(stored)


class TextPart(FamilyPart):
    """One text column, in its tuned form."""

    family: Text

    def estimates(self) -> Sequence[Estimate]:
        identity, scale = self.schema.identity(self.features[0]), self._scale
        return [
            Estimate((identity, "text", h, at), 0.0 if h else mean * scale, variance)
            for h in range(len(self.fadings))
            for at, (mean, variance) in enumerate(self.family.weight_priors())
        ]

    def read(self, table: Table) -> Any:
        return self.family.reading.tokens(table.texts(self.features[0]))

    def check(self, table: Table) -> None:
        """Do nothing, since any cell can be read as a text."""

    def _smoothed(self) -> Text:
        """Return the family, with its smoothing scaled to the mean weight of a row."""
        mean_weight = self.clock.mean_weight
        return self.family if mean_weight == 1 else self.family.grown(mean_weight)

    def estimate(self, table: Table, read: Any, first: int, estimates: ndarray) -> None:
        family = self._smoothed()
        for h, statistics in enumerate(self.statistics):
            start = first + h * self._n_each
            by_formula = family.term(statistics, self.clock.prior).scores_by_formula(read)
            estimates[:, start : start + self._n_each] = by_formula.swapaxes(0, 1)

    def _increment(self, table: Table, read: Any, labels: Labels) -> Any:
        return LabelledTexts(read, labels)

    def weighted(self, weights: ndarray) -> Sequence[Weighted]:
        """All half-lives make one term, so that each word has one reason."""
        units = self.family.units * len(self.statistics)
        tables = [table for own in self.statistics for table in own.tables]
        family = replace(self._smoothed(), units=units, weights=weights.copy())
        return [Weighted(family, WordCounts(tables, family.reading), weights.copy())]
