"""A plan and its tally, which learn and answer safely from any thread."""

import threading
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels, as_classes, as_labels
from naivete.data.schema import Schema
from naivete.data.single_rows import may_widen, read_row, under_own_names
from naivete.data.skipped import SkippedCells
from naivete.data.table import Name, Table
from naivete.errors import InputError, listed
from naivete.kernels.threads import thread_count
from naivete.model.attribution import Attribution
from naivete.model.decisions import Rule, logged, prior_of, rarest
from naivete.model.fading import FADED, Fading, half_lives_of, refuse_if_fading
from naivete.model.growth import common_plan, refuse_merging, widened
from naivete.model.importance import column_importances
from naivete.model.lock import SharedLock
from naivete.model.origin import Origin
from naivete.model.plan import Plan
from naivete.model.scorer import Scorer
from naivete.model.settings import AUTO, Settings
from naivete.model.tally import Tally, never_learned
from naivete.statistics.base import Increment
from naivete.statistics.counts import CategoryCounts
from naivete.terms.base import Term
from naivete.terms.offset import Offset

Answer = TypeVar("Answer")
Batch = tuple[Table, Labels]
_IMPORTANT = 0.05  # A share of the evidence whose loss would move many predictions.
_KEPT_SCORERS = 16  # One for each set of asked columns. A program seldom asks in more ways.


class Model:
    """A plan and its tally, with the settings and the origin of the training rows.

    Learning does everything that can fail before it changes anything. Readers wait only while the
    change itself is made.
    """

    def __init__(
        self, plan: Plan, tally: Tally, settings: Settings, origin: Origin, unpruned_rows: int = 0
    ) -> None:
        self.plan, self.tally, self.settings, self.origin = plan, tally, settings, origin
        self._fading = Fading(half_lives_of(settings)[0], unpruned_rows)
        self.lock, self._learning = SharedLock(), threading.Lock()
        self._scorers: dict[frozenset[int] | None, Scorer] = {}

    def __reduce__(self) -> Any:
        with self.lock:
            tally, unpruned_rows = self.tally.copy(), self._fading.unpruned_rows
            return Model, (self.plan, tally, self.settings, self.origin, unpruned_rows)

    def to_data(self) -> dict[str, Any]:
        """What a model file holds besides the settings and the origin. Hold the lock."""
        return {
            "plan": self.plan.to_data(),
            "classes": self.tally.classes,
            "class_count": self.tally.class_count,
            "statistics": [statistics.to_data() for statistics in self.tally.statistics],
            "unpruned_rows": self._fading.unpruned_rows,
        }

    @property
    def schema(self) -> Schema:
        return self.plan.schema

    @property
    def classes(self) -> tuple[Any, ...]:
        return self.tally.classes

    @property
    def class_count(self) -> ndarray:
        return self.tally.class_count

    @property
    def has_learned(self) -> bool:
        return any(self.tally.class_count.tolist())

    @property
    def monotone_classes(self) -> tuple[Any, ...]:
        return self.plan.monotone_classes

    def description(self) -> str:
        return self.plan.description() + self._how_rows_fade()

    def _how_rows_fade(self) -> str:
        if (half_life := self.settings.half_life) is None:
            return ""
        at = "several half-lives" if half_life == AUTO else f"a half-life of {half_life:,.10g} rows"
        return f" Old rows fade, at {at}."

    @property
    def threads(self) -> int:
        return thread_count(self.settings.n_jobs)

    def blank(self) -> "Model":
        return Model(self.plan, Tally.empty(self.plan.families), self.settings, self.origin)

    def check_decisions(self, classes: tuple[Any, ...], class_count: ndarray, closed: bool) -> None:
        """Unless the classes are `closed`, priors and costs may name some that are yet to come."""
        if self.settings.priors is not None:
            prior_of(self.settings.priors, classes, class_count, closed)
        Rule.of(self.settings, classes, closed)
        pair = self.monotone_classes
        if pair and (others := [label for label in classes if label not in pair]):
            raise InputError(
                f"The columns {listed(self.settings.monotone or ())} are monotone between the two "
                f"classes {listed(pair)}, so the model cannot learn {listed(others)}. Relabel "
                "those rows, or train again without monotone."
            )

    def change_settings(self, settings: Settings) -> None:
        """Take other priors, costs or threads, which need no counting. They are checked first."""
        changed = object.__new__(type(self))
        vars(changed).update(vars(self), settings=settings)
        if self.classes:
            changed.check_decisions(self.classes, self.class_count, not self.schema.growing)
        changed.name_priors()
        with self.lock.alone():
            self.settings, self._scorers = changed.settings, {}

    def name_priors(self) -> None:
        """Tie a list of priors to the present classes, since classes come and go."""
        priors = self.settings.priors
        if self.classes and not isinstance(priors, str | Mapping | None):
            named = dict(zip(self.classes, map(float, priors)))
            self.settings = replace(self.settings, priors=named)

    # Learning.

    def learn(self, batches: Iterable[Batch], classes: tuple[Any, ...] = ()) -> int:
        """Add every batch or none, and those classes. Returns the number of unlabelled rows."""
        with self._learning:
            plan, unlabelled, new, n_rows = self.plan, 0, None, 0
            if classes:
                new = Tally.empty(plan.families).among(self.tally.classes_with(classes))
            for table, labels in batches:
                if not table.n_rows:
                    continue
                earlier, plan = plan, self._widened(plan, table)
                unlabelled, labels = unlabelled + labels.unlabelled, labels.occupied()
                labels = labels.among(self.tally.classes_with(labels.classes))
                if self.settings.half_life is not None:
                    n_rows += (n_new := int(np.count_nonzero(labels.codes >= 0)))
                    labels = self._fading.aged(labels)
                    new = new and new.scaled(self._fading.factor(n_new))
                batch = Tally.of(plan.families, plan.schema.bind(table), labels, self.threads)
                new = batch if new is None else new.moved(earlier, plan).add(batch)
            if new is not None:
                self._commit(plan, new.classes, new.class_count, new.statistics, n_rows)
            return unlabelled

    def learn_one(self, row: Any, label: Any, sample_weight: ndarray) -> None:
        with self._learning:
            plan, classes = self.plan, self.tally.classes
            if not plan.tuned and may_widen(plan.schema, row, self.origin.passed_over):
                plan = self._widened(plan, under_own_names(plan.schema, row))
            if not isinstance(label, Hashable) or label not in classes:
                classes = as_classes([*classes, *as_labels([label], 1).classes])
            labels = Labels(classes, np.array([classes.index(label)], np.int32), sample_weight)
            features = read_row(plan.schema, row, self.origin.passed_over).features(plan.schema)
            increments = [family.count_row(features, labels) for family in plan.families]
            self._commit(plan, classes, labels.class_count(), increments, 1)

    def add(self, more: Tally) -> None:
        with self._learning:
            if more.families is not self.plan.families:
                raise InputError("The model gained columns meanwhile. Give it these rows again.")
            more = more.among(self.tally.classes_with(more.classes))
            self._commit(self.plan, more.classes, more.class_count, more.statistics, 0)

    def _widened(self, plan: Plan, table: Table) -> Plan:
        return widened(plan, table, self.settings.columns, self.origin.passed_over)

    def _commit(
        self,
        plan: Plan,
        classes: tuple[Any, ...],
        class_count: ndarray,
        increments: Sequence[Increment],
        n_rows: int,
    ) -> None:
        """Add the increments and adopt `plan`. Any fading of the earlier counts is by `n_rows`."""
        if classes != self.tally.classes:
            self.check_decisions(classes, np.ones(len(classes)), closed=False)
        with self.lock.alone():
            tally, fading = self.tally.moved(self.plan, plan), self._fading
            if fades := self.settings.half_life is not None:
                tally = tally.scaled(fading.factor(n_rows))
            tally = tally.add_increments(classes, class_count, increments)
            if fades and fading.is_due_to_prune(n_rows):
                # In a long stream, the counts sum to a row's weight divided by the share that
                # fades with each row. So their sum times that share is about one row's weight.
                fading_share = 1 - fading.factor(1)
                tally = tally.without_faded(FADED * tally.class_count.sum() * fading_share)
            self.plan, self.tally, self._scorers = plan, tally, {}

    def subtract(self, part: Tally) -> None:
        with self._learning, self.lock.alone():
            if part.families is not self.plan.families:
                raise never_learned("the model gained columns meanwhile")
            if self.tally.classes_with(part.classes) != self.tally.classes:
                raise never_learned("one of their labels is not a class")
            part = part.among(self.tally.classes)
            self.check_removal(part)
            self.tally, self._scorers = self.tally.subtract(part), {}

    def check_removal(self, part: Tally) -> None:
        tuning = self.plan.tuning
        self.tally.check_removal(part, self.schema, tuning.guessed_count if tuning else 0.0)

    def merged(self, other: "Model") -> "Model":
        for own in (self, other):
            refuse_if_fading(own.settings, "merge")
        if type(other) is not Model:
            refuse_merging("only one of them tunes itself as it learns")
        with self.lock:
            mine, tally = self.plan, self.tally.copy()
        with other.lock:
            plan = common_plan(mine, other.plan)
            tally = tally.moved(mine, plan).add(other.tally.moved(other.plan, plan))
        merged = Model(plan, tally, self.settings, self.origin)
        merged.check_decisions(tally.classes, tally.class_count, closed=False)
        return merged

    # Answering.

    def prior(self) -> ndarray:
        return prior_of(
            self.settings.priors, self.tally.classes, self.tally.class_count, closed=False
        )

    def scorer(self, asked: frozenset[int] | None = None) -> Scorer:
        """Derived on first use after a change. Hold the lock while you use it.

        `asked` are the columns of a question that leaves others out.
        """
        asked = asked if self.plan.tuned else None
        if (scorer := self._scorers.get(asked)) is None:
            if len(self._scorers) >= _KEPT_SCORERS:
                self._scorers = {}
            scorer = self._scorers[asked] = self._new_scorer(asked)
        return scorer

    def _new_scorer(self, asked: frozenset[int] | None) -> Scorer:
        plan, tally = self.plan, self.tally
        if not np.count_nonzero(tally.class_count):
            raise InputError("The model has learned no rows yet. Train or update it first.")
        families: Sequence[Any] = plan.families
        offset = None
        if plan.tuning is not None:
            families, trust = plan.families_for(tally.classes, tally.class_count), 1.0
            optional, used = plan.tuning.optional, plan.schema.used
            if asked is not None and not asked.union(optional).issuperset(used):
                features = set(plan.schema.features_of(asked))
                families = plan.tuning.for_question(families, features)
                trust = plan.tuning.trust(features)
            if plan.tuning.offsets:
                offset = Offset(trust * plan.tuning.offset(tally.classes))
        terms = [
            family.term(own, tally.class_count) for family, own in zip(families, tally.statistics)
        ]
        rule = Rule.of(self.settings, tally.classes)
        log_prior, n_jobs = logged(self.prior()), self.settings.n_jobs
        return Scorer(tally.classes, log_prior, terms, offset, rule, n_jobs, plan.workload)

    def answer(
        self,
        table: Table,
        how: Callable[[Scorer, Table], Answer],
        skipped: SkippedCells | None = None,
    ) -> Answer:
        """Score a table. Cells that are no evidence go to `skipped`, or else into one warning."""
        gathered = skipped or SkippedCells()
        with self.lock:
            answer = how(self.scorer(), self.plan.schema.bind(table.reporting_to(gathered)))
        if skipped is None and gathered.found:
            gathered.report(table.n_rows, self.relies_on)
        return answer

    def answer_one(self, row: Any, how: Callable[[Scorer, Table], Answer]) -> Answer:
        """Score a question, which may name only some columns."""
        with self.lock:
            row = read_row(self.plan.schema, row, self.origin.passed_over)
            return how(self.scorer(row.asked), row.features(self.plan.schema))

    def probabilities_of_one(self, row: Any) -> dict[Any, float]:
        return self.answer_one(row, _probabilities_of_one)

    def label_of_one(self, row: Any) -> Any:
        return self.answer_one(row, _label_of_one)

    # Looking inside.

    def terms(self) -> list[Term]:
        """The scorer's terms, singly. Without rows there are none."""
        if not self.tally.class_count.any():
            return []
        return [single for term in self.scorer().terms for single in term.singles]

    def own_term(self, feature: int) -> Term:
        """The single term that counts a feature by itself. Such terms come before all others."""
        term = next(term for term in self.scorer().terms if feature in term.features)
        return term.singles[term.features.index(feature)]

    def class_of_interest(self) -> int:
        """The one that a cut-off names, or else the rarest."""
        cutoff = self.scorer().rule.cutoff
        return rarest(self.tally.class_count) if cutoff is None else cutoff.k

    def attribution(self, scorer: Scorer | None = None) -> Attribution:
        """For one of this model's present scorers. Hold the lock while you use it."""
        scorer = scorer or self.scorer()
        if scorer.attribution is None:
            scorer.attribution = Attribution(scorer, self.plan.schema, self.tally.class_count)
        return scorer.attribution

    def importances(self) -> ndarray:
        """Return each column's share of the evidence. Hold the lock while you call it."""
        if not self.tally.class_count.any():
            return np.zeros(len(self.plan.schema.columns))
        if (scorer := self.scorer()).importances is None:
            scorer.importances = column_importances(
                scorer.terms, self.plan.schema, self.tally.class_count
            )
        return scorer.importances

    def relies_on(self, name: Name) -> bool:
        """Whether a column is important, and was mostly filled in training."""
        with self.lock:
            schema = self.plan.schema
            column = schema.positions[name]
            term = self.own_term(schema.features_of([column])[0])
            blanks = term.blank_share(self.tally.class_count)
            return (blanks or 0) < 0.5 and self.importances()[column] >= _IMPORTANT

    def categories(self) -> dict[int, Collection[Any]]:
        """By feature: the values that were learned, which a file's cells are matched to."""
        return {
            feature: categories.slots
            for counts in self.tally.statistics
            if isinstance(counts, CategoryCounts)
            for feature, categories in zip(counts.partition.features, counts.partition.categories)
        }


def _label_of_one(scorer: Scorer, row: Table) -> Any:
    return scorer.classes[scorer.decisions(row)[0]]


def _probabilities_of_one(scorer: Scorer, row: Table) -> dict[Any, float]:
    return dict(zip(scorer.classes, scorer.probabilities(row)[0].tolist()))
