"""A plan and its tally, which learn and answer safely from any thread."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels, as_classes, as_labels
from naivete.data.names import position_of
from naivete.data.table import Doubts, Name, Table
from naivete.errors import InputError
from naivete.families.base import Block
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
_KEPT_SCORERS = 16


@dataclass(frozen=True)
class Origin:
    """What later files need to be read as the training data was."""

    target: Name = None
    weight: Name = None
    header: tuple[Name, ...] = ()  # Every column in order, for files that have no header.
    # By column: its decimal mark or date order. Under "--missing": the user's marks of a blank.
    habits: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def aside(self) -> list[Name]:
        """The columns that training saw, but not as evidence."""
        return [name for name in (self.target, self.weight) if name is not None]


class Model:
    def __init__(self, plan: Plan, tally: Tally, settings: Settings, origin: Origin) -> None:
        self.plan, self.tally, self.settings, self.origin = plan, tally, settings, origin
        self.lock, self._learning = SharedLock(), threading.Lock()
        self._scorers: dict[frozenset[int] | None, Scorer] = {}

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

    def name_priors(self) -> None:
        """Tie a list of priors to the present classes, since classes come and go."""
        priors = self.settings.priors
        if self.tally.classes and not isinstance(priors, str | Mapping | None):
            named = dict(zip(self.tally.classes, map(float, priors)))
            self.settings = replace(self.settings, priors=named)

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
                    earlier, plan = (
                        plan,
                        widened(plan, table, self.settings.columns, self.origin.aside),
                    )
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
                plan = widened(plan, plan.raw_row(row), self.settings.columns, self.origin.aside)
            try:
                code = classes.index(label)
            except ValueError:
                classes = as_classes([*classes, *as_labels([label], 1).classes])
                code = classes.index(label)
            labels = Labels(classes, np.array([code], np.int32), weight)
            table = plan.row(row, self.origin.aside)[0]
            self._absorb(plan, Tally.of_row(plan.blocks, table, labels))

    def _absorb(self, plan: Plan, fresh: Tally) -> None:
        """All that can fail comes before the first change, and readers wait only for that."""
        if fresh.classes != self.tally.classes:
            self.check_decisions(fresh.classes, np.ones(len(fresh.classes)), closed=False)
        with self.lock.alone():
            tally = self.tally.moved(self.plan, plan).add(fresh)
            self.plan, self.tally, self._scorers = plan, tally, {}

    def add(self, more: Tally) -> None:
        with self._learning:
            if more.blocks is not self.plan.blocks:
                raise InputError("The model gained columns meanwhile. Give it these rows again.")
            self._absorb(self.plan, more)

    def subtract(self, less: Tally) -> None:
        with self._learning, self.lock.alone():
            if less.blocks is not self.plan.blocks:
                raise never_learned("the model gained columns meanwhile")
            if self.tally.classes_with(less.classes) != self.tally.classes:
                raise never_learned("one of their labels is not a class")
            less = less.among(self.tally.classes)
            self.tally.check_removal(less, self.plan)
            self.tally, self._scorers = self.tally.subtract(less), {}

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

    def scorer(self, named: frozenset[int] | None = None) -> Scorer:
        """Derived on first use after a change. Hold the lock while you use it.

        `named` are the columns of a question that leaves others out.
        """
        named = named if self.plan.tuned else None
        if (scorer := self._scorers.get(named)) is None:
            if len(self._scorers) >= _KEPT_SCORERS:
                self._scorers = {}
            scorer = self._scorers[named] = self._derive(named)
        return scorer

    def _blocks_for(self, named: frozenset[int] | None) -> tuple[Sequence[Block], ndarray | None]:
        """The blocks that answer such a question, and the class offset."""
        tuning = self.plan.tuning
        if tuning is None:
            return self.plan.blocks, None
        blocks, trust = list(self.plan.blocks), 1.0
        if named is not None and not self.plan.is_whole(named):
            blocks, trust = tuning.asking(blocks, self.plan.features_of(named))
        return blocks, trust * tuning.offset(self.tally.classes)

    def _derive(self, named: frozenset[int] | None) -> Scorer:
        tally, (blocks, offset) = self.tally, self._blocks_for(named)
        if not np.count_nonzero(tally.weights):
            raise InputError("The model has learned no rows yet. Train or update it first.")
        pairs = list(zip(blocks, tally.stats))
        return Scorer(
            tally.classes,
            logged(self.prior()),
            [block.evidence(stats, tally.weights) for block, stats in pairs],
            [block.impossible(stats) for block, stats in pairs],
            cost_matrix(self.settings.costs, tally.classes, closed=False),
            self.threads,
            offset,
            blocks,
        )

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
            table, named = self.plan.row(row, self.origin.aside)
            return how(self.scorer(named), table)

    def terms(self) -> list[Term]:
        """In the order of the scorer's `by_term`. Without rows there are none."""
        if not self.tally.weights.any():
            return []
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
