"""Columns of repeated values: one count for each value and class."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import Table
from naivete.data.values import by_folded, folded, in_order
from naivete.errors import InputError, shown
from naivete.families.base import (
    RUN_CELLS,
    Block,
    Evidence,
    NeverLearned,
    checked,
    leeway,
    remainder,
    taken,
)
from naivete.families.slots import Tables, count_slots, starts_of
from naivete.families.smoothing import is_impossible, log_share, shares, smoothed
from naivete.families.terms import BLANK_SLOT, FIRST_SLOT, UNSEEN_SLOT, Lookup, Term

MOST_COUNTS = 250_000_000  # Categories x classes in one block: 2 GB.


class Levels:
    """One column's values and their slots. It never changes, so scorers can share it."""

    def __init__(self, values: Iterable[Any] = ()) -> None:
        self.slots = {value: slot for slot, value in enumerate(values, start=FIRST_SLOT)}

    def __len__(self) -> int:
        return len(self.slots)

    @cached_property
    def _loosely(self) -> dict[Any, Any]:
        return by_folded(self.slots)

    def locate(self, value: Any) -> int:
        if value is None:
            return BLANK_SLOT
        return self.slots.get(value) or self.slots.get(
            self._loosely.get(folded(value)), UNSEEN_SLOT
        )


class Counts(NamedTuple):
    counts: ndarray  # Classes x slots.
    starts: ndarray
    levels: Sequence[Any]  # For each column; its length is the number of categories.

    def of(self, index: int) -> ndarray:
        """One column's counts, classes x categories."""
        return self.counts[:, self.starts[index] + FIRST_SLOT : self.starts[index + 1]]


def starts_for(levels: Sequence[Any]) -> ndarray:
    return starts_of([FIRST_SLOT + len(column) for column in levels])


@dataclass(frozen=True, eq=False)
class Categorical(Block):
    family = "categorical"
    alpha: float = 1.0

    @property
    def run_cells(self) -> int:
        """Coding a column has a fixed cost, so wide tables need long runs."""
        return min(max(RUN_CELLS, 2**15 * len(self.features)), 2**24)

    def empty(self, n_classes: int) -> Counts:
        levels = [Levels() for _ in self.features]
        return Counts(np.zeros((n_classes, FIRST_SLOT * len(levels))), starts_for(levels), levels)

    def count(self, table: Table, labels: Labels) -> Counts:
        found: list[dict[Any, int]] = [{None: BLANK_SLOT} for _ in self.features]
        locators = [
            lambda value, seen=seen: seen.setdefault(value, len(seen) + 1) for seen in found
        ]
        slots = table.slots(self.features, locators)
        stats = self._counted(table, slots, [Levels(list(seen)[1:]) for seen in found], labels)
        return stats if labels.codes.min(initial=0) >= 0 else _without_empty_levels(stats)

    def _counted(
        self, table: Table, slots: ndarray, levels: Sequence[Any], labels: Labels
    ) -> Counts:
        starts = starts_for(levels)
        if starts[-1] * len(labels.classes) > MOST_COUNTS:
            widest = self.features[int(np.diff(starts).argmax())]
            raise InputError(
                f"Column {shown(table.names[widest])} has too many categories: with the classes "
                f"they need over {MOST_COUNTS:,} counts, the limit. Ignore it or group its values."
            )
        return Counts(count_slots(slots, starts, labels), starts, levels)

    def _places(self, stats: Counts, other: Counts) -> ndarray:
        """Where each of the other's slots lies in `stats`; -1 for a category that is not there."""
        places = []
        for start, mine, theirs in zip(stats.starts.tolist(), stats.levels, other.levels):
            places += [start + UNSEEN_SLOT, start + BLANK_SLOT]
            places += [start + mine.slots[v] if v in mine.slots else -1 for v in theirs.slots]
        return np.array(places)

    def _joined(self, mine: Any, theirs: Any) -> Any:
        if theirs.slots.keys() <= mine.slots.keys():
            return mine
        return Levels(mine.slots | theirs.slots)

    def add(self, stats: Counts, more: Counts) -> Counts:
        places = self._places(stats, more)
        if places.min() < 0:
            levels = list(map(self._joined, stats.levels, more.levels))
            starts = starts_for(levels)
            grown = Counts(np.zeros((len(stats.counts), starts[-1])), starts, levels)
            moves = np.repeat(starts[:-1] - stats.starts[:-1], np.diff(stats.starts))
            grown.counts[:, moves + np.arange(len(moves))] = stats.counts
            stats, places = grown, self._places(grown, more)
        stats.counts[:, places] += more.counts
        return stats

    def check_removal(self, stats: Counts, less: Counts, class_weights: ndarray) -> None:
        short = less.counts - taken(stats.counts, self._places(stats, less), 1)
        if (wrong := np.flatnonzero((short > leeway(less.counts)).any(axis=0))).size:
            raise NeverLearned(self.features[np.searchsorted(less.starts, wrong[0], "right") - 1])

    def subtract(self, stats: Counts, less: Counts) -> Counts:
        places = self._places(stats, less)
        stats.counts[:, places] = remainder(stats.counts[:, places], less.counts)
        return _without_empty_levels(stats)

    def reclass(self, stats: Counts, sources: ndarray) -> Counts:
        return stats._replace(counts=taken(stats.counts, sources, axis=0))

    def refeature(self, stats: Counts, sources: ndarray) -> Counts:
        none = np.zeros((len(stats.counts), FIRST_SLOT))
        parts = np.split(stats.counts, stats.starts[1:-1], axis=1)
        levels = [stats.levels[source] if source >= 0 else Levels() for source in sources]
        counts = np.hstack([parts[source] if source >= 0 else none for source in sources])
        return Counts(np.ascontiguousarray(counts), starts_for(levels), levels)

    def pack(self, stats: Counts) -> Any:
        return {"counts": stats.counts, "levels": [list(column.slots) for column in stats.levels]}

    def unpack(self, packed: Any, n_classes: int) -> Counts:
        levels = [Levels(values) for values, _ in zip(packed["levels"], self.features, strict=True)]
        starts = starts_for(levels)
        if [len(column) for column in levels] != [len(values) for values in packed["levels"]]:
            raise ValueError("a category is listed twice")
        return Counts(checked(packed["counts"], (n_classes, int(starts[-1]))), starts, levels)

    def categories(self, stats: Counts) -> dict[int, Collection[Any]]:
        return {feature: levels.slots for feature, levels in zip(self.features, stats.levels)}

    def slots_of(self, levels: Sequence[Any], table: Table) -> ndarray:
        slots = table.slots(self.features, [column.locate for column in levels])
        if table.doubts is not None and table.n_rows and slots.min() == UNSEEN_SLOT:
            for feature, unseen in zip(self.features, (slots == UNSEEN_SLOT).sum(axis=1).tolist()):
                table.doubts.found.append((table.names[feature], "unseen", unseen))
        return slots

    def _laplace(self, stats: Counts) -> tuple[ndarray, ndarray, ndarray]:
        """By slot: whether it is a category, its column's filled cells, and the log probability."""
        sizes, firsts = np.diff(stats.starts), stats.starts[:-1]
        is_level = np.arange(stats.starts[-1]) - np.repeat(firsts, sizes) >= FIRST_SLOT
        totals = np.repeat(np.add.reduceat(stats.counts * is_level, firsts, axis=1), sizes, axis=1)
        choices = np.repeat(np.maximum(sizes - FIRST_SLOT, 1), sizes)
        logs = log_share(stats.counts, totals, self.alpha, self.alpha * choices, choices)
        return is_level, totals, logs * is_level

    def tables(self, stats: Counts) -> ndarray:
        """The evidence, classes x slots."""
        return self._laplace(stats)[2]

    def marks(self, stats: Counts) -> ndarray | None:
        if self.alpha:
            return None
        is_level, totals, _ = self._laplace(stats)
        return is_impossible(stats.counts, totals, self.alpha) * is_level

    def evidence(self, stats: Counts, class_weights: ndarray) -> Evidence:
        return Tables(partial(self.slots_of, stats.levels), stats.starts, self.tables(stats))

    def impossible(self, stats: Counts) -> Evidence | None:
        marks = self.marks(stats)
        return (
            None
            if marks is None
            else Tables(partial(self.slots_of, stats.levels), stats.starts, marks)
        )

    def terms(self, stats: Counts, class_weights: ndarray) -> list[Term]:
        tables, marks = self.tables(stats), self.marks(stats)
        return [
            Lookup(
                (feature,), weight, (list(levels.slots),),
                tables[:, start:stop].T, stats.counts[:, start:stop].T,
                None if marks is None else marks[:, start:stop].T,
            )
            for feature, weight, levels, start, stop in zip(
                self.features, self.term_weights.tolist(), stats.levels,
                stats.starts, stats.starts[1:],
            )
        ]  # fmt: skip

    def table(self, stats: Counts, index: int) -> dict[str, Any]:
        slots = stats.levels[index].slots
        values = in_order(slots)
        places = np.array([stats.starts[index] + slots[value] for value in values], np.int64)
        _, totals, logs = self._laplace(stats)
        counts, totals = stats.counts[:, places], totals[:, places]
        return {
            "class": np.repeat(np.arange(len(counts)), len(values)),
            "value": values * len(counts),
            "count": counts.ravel(),
            "total": totals.ravel(),
            "probability": shares(counts, totals).ravel(),
            "smoothed": smoothed(logs[:, places], counts, totals, self.alpha).ravel(),
        }


def _without_empty_levels(stats: Counts) -> Counts:
    used = np.asarray(stats.counts.any(axis=0))
    used[stats.starts[:-1] + UNSEEN_SLOT] = used[stats.starts[:-1] + BLANK_SLOT] = True
    if used.all():
        return stats
    levels = [
        Levels(value for value, slot in column.slots.items() if used[start + slot])
        for column, start in zip(stats.levels, stats.starts)
    ]
    return Counts(np.ascontiguousarray(stats.counts[:, used]), starts_for(levels), levels)
