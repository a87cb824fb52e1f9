"""A plan and its tally, which learn and answer safely from any thread."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels, as_classes
from naivete.data.names import position_of
from naivete.data.table import Doubts, Name, Table
from naivete.errors import InputError
from naivete.families.terms import Term
from naivete.kernels.threads import thread_count
from naivete.model.decisions import cost_matrix, logged, prior_of
from naivete.model.growth import joint_plan, widened
from naivete.model.lock import SharedLock
from naivete.model.plan import Plan
from naivete.model.scorer import Scorer
from naivete.model.settings import Settings
from naivete.model.tally import Tally, never_learned

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Origin:
    """What later files need to be read as the training data was."""

    target: Name = None
    weight: Name = None
    header: tuple[Name, ...] = ()  # Every column in order, for files that have no header.
    habits: dict[str, str] = field(
        default_factory=dict
    )  # By column: its decimal mark or date order.


class Model:
    def __init__(self, plan: Plan, tally: Tally, settings: Settings, origin: Origin) -> None:
        self.plan, self.tally, self.settings, self.origin = plan, tally, settings, origin
        self.lock, self._learning = SharedLock(), threading.Lock()
        self._scorer: Scorer | None = None

    def __reduce__(self) -> Any:
        with self.lock:
            return Model, (
                self.plan,
                self.tally.among(self.tally.classes),
                self.settings,
                self.origin,
            )

    @property
    def threads(self) -> int:
        return thread_count(self.settings.n_jobs)

    def blank(self) -> "Model":
        return Model(self.plan, Tally.empty(self.plan.blocks), self.settings, self.origin)

    def check_decisions(self, classes: tuple[Any, ...], weights: ndarray, closed: bool) -> None:
        if self.settings.priors is not None:
            prior_of(self.settings.priors, classes, weights, closed)
        cost_matrix(self.settings.costs, classes, closed)

    def learn(self, batches: Iterable[tuple[Table, Labels]], declared: tuple[Any, ...] = ()) -> int:
        """Add every batch or none. Returns the number of rows that had no label."""
        with self._learning:
            plan, unlabelled = self.plan, 0
            fresh = (
                Tally.empty(plan.blocks).among(self.tally.classes_with(declared))
                if declared
                else None
            )
            for table, labels in batches:
                if table.n_rows:
                    earlier, plan = plan, widened(plan, table, self.settings.columns)
                    unlabelled, labels = unlabelled + labels.unlabelled, labels.occupied()
                    labels = labels.among(self.tally.classes_with(labels.classes))
                    more = Tally.of(plan.blocks, plan.bind(table), labels, self.threads)
                    fresh = more if fresh is None else fresh.moved(earlier, plan).add(more)
            if fresh is not None:
                self._absorb(plan, fresh)
            return unlabelled

    def learn_one(self, row: Any, label: Any, weight: ndarray) -> None:
        with self._learning:
            plan, classes = self.plan, self.tally.classes
            if plan.undecided or (plan.growing and not plan.knows(row)):
                plan = widened(plan, plan.raw_row(row), self.settings.columns)
            if label not in classes:
                classes = as_classes([*classes, label])
            labels = Labels(classes, np.array([classes.index(label)], np.int32), weight)
            self._absorb(plan, Tally.of(plan.blocks, plan.row(row, self.origin.target)[0], labels))

    def _absorb(self, plan: Plan, fresh: Tally) -> None:
        """All that can fail comes before the first change, and readers wait only for that."""
        if fresh.classes != self.tally.classes:
            self.check_decisions(fresh.classes, np.ones(len(fresh.classes)), closed=False)
        with self.lock.alone():
            tally = self.tally.moved(self.plan, plan).add(fresh)
            self.plan, self.tally, self._scorer = plan, tally, None

    def subtract(self, less: Tally) -> None:
        with self._learning, self.lock.alone():
            if less.blocks is not self.plan.blocks:
                raise never_learned("the model gained columns meanwhile")
            if self.tally.classes_with(less.classes) != self.tally.classes:
                raise never_learned("one of their labels is not a class")
            less = less.among(self.tally.classes)
            self.tally.check_removal(less, self.plan)
            self.tally, self._scorer = self.tally.subtract(less), None

    def merged(self, other: "Model") -> "Model":
        with self.lock:
            mine, first = self.plan, self.tally.among(self.tally.classes)
        with other.lock:
            plan = joint_plan(mine, other.plan)
            tally = first.moved(mine, plan).add(other.tally.moved(other.plan, plan))
        merged = Model(plan, tally, self.settings, self.origin)
        merged.check_decisions(tally.classes, tally.weights, closed=False)
        return merged

    def prior(self) -> ndarray:
        return prior_of(self.settings.priors, self.tally.classes, self.tally.weights, closed=False)

    def scorer(self) -> Scorer:
        """Derived on first use after a change. Hold the lock while you use it."""
        if self._scorer is None:
            tally = self.tally
            if not tally.weights.any():
                raise InputError("The model has learned no rows yet. Train or update it first.")
            pairs = list(zip(tally.blocks, tally.stats))
            self._scorer = Scorer(
                tally.classes,
                logged(self.prior()),
                [block.evidence(stats, tally.weights) for block, stats in pairs],
                [block.impossible(stats) for block, stats in pairs],
                cost_matrix(self.settings.costs, tally.classes, closed=False),
                self.threads,
            )
        return self._scorer

    def answer(
        self, table: Table, how: Callable[[Scorer, Table], Answer], doubts: Doubts | None = None
    ) -> Answer:
        """Score a table. Skipped cells go to `doubts`, or else into one warning."""
        gathered = doubts or Doubts()
        with self.lock:
            answer = how(self.scorer(), self.plan.bind(table.doubting(gathered)))
        if doubts is None and gathered.found:
            gathered.report(table.n_rows)
        return answer

    def answer_one(self, row: Any, how: Callable[[Scorer, Table], Answer]) -> Answer:
        """Score a question, which may name only some columns."""
        with self.lock:
            table, _ = self.plan.row(row, self.origin.target)
            return how(self.scorer(), table)

    def joint(self, scorer: Scorer, bound: Table) -> ndarray:
        joint = scorer.joint(bound)
        joint += self.plan.log_jacobian(bound)
        return joint

    def terms(self) -> list[Term]:
        """In the order of the scorer's `by_term`."""
        pairs = zip(self.tally.blocks, self.tally.stats)
        return [term for block, stats in pairs for term in block.terms(stats, self.tally.weights)]

    def statistics(self, column: Name) -> list[tuple[str | None, dict[str, Any]]]:
        """A column's printable tables, each with its transform; a date has several."""
        position = position_of(column, self.plan.columns)
        found = []
        for block, stats in zip(self.plan.blocks, self.tally.stats):
            for index, (feature, *others) in enumerate(block.members):
                source, transform = self.plan.source(feature)
                if (
                    source == position
                    and not others
                    and (table := block.table(stats, index)) is not None
                ):
                    found.append((transform, table))
        return found
