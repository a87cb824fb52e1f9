"""Count a whole source."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from naivete.data.labels import Labels
from naivete.data.schema import Schema
from naivete.data.table import Table
from naivete.families.base import Family
from naivete.model.plan import Families
from naivete.model.tally import Tally
from naivete.training.source import Source, check_same_rows


class _Counted(NamedTuple):
    tally: Tally
    unlabelled: int  # Rows.

    def add(self, other: "_Counted") -> "_Counted":
        return _Counted(self.tally.add(other.tally), self.unlabelled + other.unlabelled)


class SourceCounter:
    """A family that tuning had counted over the whole source is not counted again."""

    def __init__(self, source: Source, threads: int) -> None:
        self.source, self.threads, self.unlabelled = source, threads, 0
        self._latest = Tally.empty(())  # For the classes and their counts.
        self._statistics: dict[Any, Any] = {}

    def count(self, schema: Schema, families: Sequence[Family[Any]]) -> Tally:
        keyed = dict(zip(_keys(families), families))
        new = {key: family for key, family in keyed.items() if key not in self._statistics}
        if new or not self._statistics:
            count_batch = partial(
                _count_batch, schema, tuple(new.values()), self.source.threads or self.threads
            )
            earlier = self._latest
            self._latest, self.unlabelled = self.source.fold(count_batch, _Counted.add)
            if self._statistics:
                check_same_rows(_by_label(earlier), _by_label(self._latest))
            self._statistics.update(zip(new, self._latest.statistics))
        statistics = [family.reusing(self._statistics[key]) for key, family in keyed.items()]
        return Tally(tuple(families), self._latest.classes, self._latest.class_count, statistics)


def _by_label(tally: Tally) -> dict[Any, float]:
    return dict(zip(tally.classes, tally.class_count.tolist()))


def _keys(families: Sequence[Family[Any]]) -> Iterator[Any]:
    """Within one fit, families of one key differ only in their weights, or in dropped parts."""
    times = Counter[Any]()
    for family in families:
        key = family.name, family.features, family.weights is None
        times[key] += 1
        yield key, times[key]


def _count_batch(
    schema: Schema, families: Families, threads: int, table: Table, labels: Labels
) -> _Counted:
    if not table.n_rows:
        return _Counted(Tally.empty(families), 0)
    tally = Tally.of(families, schema.bind(table), labels.occupied(), threads)
    return _Counted(tally, labels.unlabelled)
