"""The tally: raw statistics per class. Tallies of one plan add and subtract."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import Table
from naivete.data.values import in_order
from naivete.errors import InputError, listed, shown
from naivete.families.base import DRIFT, RUN_CELLS, Block, NeverLearned, leeway, remainder, taken
from naivete.kernels.threads import row_runs, share_out
from naivete.model.plan import Plan


@dataclass(eq=False)
class Tally:
    blocks: tuple[Block, ...]
    classes: tuple[Any, ...]
    weights: ndarray  # Of each class.
    stats: list[Any]  # Of each block.

    @classmethod
    def empty(cls, blocks: tuple[Block, ...]) -> "Tally":
        return cls(blocks, (), np.zeros(0), [block.empty(0) for block in blocks])

    @classmethod
    def of(
        cls, blocks: tuple[Block, ...], table: Table, labels: Labels, threads: int = 1
    ) -> "Tally":
        """Count a table that is bound to the blocks' plan."""
        cells = table.cells_per_row + sum(block.extra_cells for block in blocks)
        if table.n_rows * cells < 50_000:
            stats = [block.count(table, labels) for block in blocks]
            return cls(blocks, labels.classes, labels.totals(), stats)

        def count(run: slice) -> Tally:
            rows, their_labels = table.slice(run.start, run.stop), labels.take(run)
            stats = [block.count(rows, their_labels) for block in blocks]
            return cls(blocks, labels.classes, their_labels.totals(), stats)

        size = sum(block.size(len(labels.classes)) for block in blocks)
        threads = threads if table.n_rows * cells > size else 1
        runs = row_runs(
            table.n_rows,
            max([32 * size, RUN_CELLS, *(block.run_cells for block in blocks)]) // cells,
            cells,
            threads,
        )
        return reduce(
            cls.add, share_out(lambda mine: reduce(cls.add, map(count, mine)), runs, threads)
        )

    @classmethod
    def of_row(cls, blocks: tuple[Block, ...], row: Table, labels: Labels) -> "Tally":
        """Good only for adding to a tally of the same classes."""
        stats = [block.count_row(row, labels) for block in blocks]
        return cls(blocks, labels.classes, labels.totals(), stats)

    def among(self, classes: tuple[Any, ...]) -> "Tally":
        """A copy with exactly those classes."""
        index = {label: k for k, label in enumerate(self.classes)}
        sources = np.array([index.get(label, -1) for label in classes], np.int64)
        stats = [block.reclass(stats, sources) for block, stats in zip(self.blocks, self.stats)]
        return Tally(self.blocks, classes, taken(self.weights, sources, 0), stats)

    def classes_with(self, others: tuple[Any, ...]) -> tuple[Any, ...]:
        if others == self.classes or set(others) <= set(self.classes):
            return self.classes
        return tuple(in_order(dict.fromkeys(self.classes + others)))

    def add(self, other: "Tally") -> "Tally":
        """The sum. It may reuse this tally's memory, and leaves the other's alone."""
        classes = self.classes_with(other.classes)
        mine = self if classes == self.classes else self.among(classes)
        other = other if classes == other.classes else other.among(classes)
        stats = [block.add(a, b) for block, a, b in zip(self.blocks, mine.stats, other.stats)]
        return Tally(self.blocks, classes, mine.weights + other.weights, stats)

    def check_removal(self, other: "Tally", plan: Plan) -> None:
        """`other` must have this tally's classes."""
        short = other.weights - self.weights > leeway(other.weights)
        if short.any():
            labels = [label for label, is_short in zip(self.classes, short) if is_short]
            raise never_learned(f"class {listed(labels)} has fewer rows than that")
        left = remainder(self.weights, other.weights)
        if ((left > 0) & (left < 10 * DRIFT * other.weights)).any():
            raise never_learned("their weights dwarf the rest, so precision would be lost")
        for block, stats, less in zip(self.blocks, self.stats, other.stats):
            try:
                block.check_removal(stats, less, left)
            except NeverLearned as error:
                where = (
                    ""
                    if error.feature is None
                    else f"in column {shown(plan.identity(error.feature)[0])}, "
                )
                raise never_learned(where + error.why) from None

    def subtract(self, other: "Tally") -> "Tally":
        """The difference, once `check_removal` has passed. Emptied classes disappear."""
        stats = [block.subtract(a, b) for block, a, b in zip(self.blocks, self.stats, other.stats)]
        left = Tally(self.blocks, self.classes, remainder(self.weights, other.weights), stats)
        emptied = (left.weights == 0) & (other.weights > 0)
        if not emptied.any():
            return left
        return left.among(tuple(label for label, gone in zip(self.classes, emptied) if not gone))

    def moved(self, old: Plan, new: Plan) -> "Tally":
        """Under a plan that has the same columns, perhaps in another order, or more of them."""
        if old is new:
            return self
        copy = self.among(self.classes)
        if new.tuned:  # Then the plans are equal.
            return Tally(new.blocks, self.classes, copy.weights, copy.stats)
        stats = [_carried(block, new, old, copy) for block in new.blocks]
        return Tally(new.blocks, self.classes, copy.weights, stats)


def _carried(block: Block, new: Plan, old: Plan, tally: Tally) -> Any:
    wanted: Sequence[Any] = [new.identity(feature) for feature in block.features]
    for earlier, stats in zip(old.blocks, tally.stats):
        index = {old.identity(feature): j for j, feature in enumerate(earlier.features)}
        if earlier.family == block.family and not index.keys().isdisjoint(wanted):
            return earlier.refeature(stats, np.array([index.get(one, -1) for one in wanted]))
    return block.empty(len(tally.classes))


def never_learned(why: str) -> InputError:
    return InputError(
        f"These rows cannot be forgotten: {why}. The model is unchanged. Forget only rows that "
        "it learned, with the same labels and weights, or train again without them."
    )
