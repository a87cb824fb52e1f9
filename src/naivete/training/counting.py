"""Count a whole source under a plan."""

from dataclasses import replace
from functools import partial
from typing import Any

from naivete.data.labels import Labels
from naivete.data.table import Table
from naivete.families.base import Block
from naivete.model.plan import Plan
from naivete.model.tally import Tally
from naivete.training.source import Source

_Counted = tuple[Tally, int]  # With the number of rows that had no label.


class Counting:
    """A block that tuning had counted over the whole source is not counted again."""

    def __init__(self, source: Source, threads: int) -> None:
        self.source, self.threads, self.unlabelled = source, threads, 0
        self._tally = Tally.empty(())  # The classes and their weights.
        self._stats: dict[Any, Any] = {}

    def count(self, plan: Plan) -> Tally:
        blocks = tuple(block for block in plan.blocks if _key(block) not in self._stats)
        if blocks or not self._stats:
            rest, threads = replace(plan, blocks=blocks), self.source.threads or self.threads
            self._tally, self.unlabelled = self.source.fold(
                partial(_count_batch, rest, threads), _add
            )
            self._stats.update(zip(map(_key, blocks), self._tally.stats))
        stats = [self._stats[_key(block)] for block in plan.blocks]
        return Tally(plan.blocks, self._tally.classes, self._tally.weights, stats)


def _key(block: Block) -> Any:
    """Within one fit, such blocks differ only in their weights."""
    return block.family, block.features, block.weights is None


def _count_batch(plan: Plan, threads: int, table: Table, labels: Labels) -> _Counted:
    if not table.n_rows:
        return Tally.empty(plan.blocks), 0
    return Tally.of(plan.blocks, plan.bind(table), labels.occupied(), threads), labels.unlabelled


def _add(first: _Counted, second: _Counted) -> _Counted:
    return first[0].add(second[0]), first[1] + second[1]
