"""A learner behind the interface of a `Model`."""

import copy
import operator
import threading
from collections.abc import Hashable, Iterable
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels, as_classes, as_labels
from naivete.data.names import positions_of
from naivete.data.schema import Schema
from naivete.data.single_rows import Row, may_widen, read_row, under_own_names
from naivete.data.table import Table
from naivete.errors import counted
from naivete.kernels.softmax import softmax
from naivete.model.decisions import Rule, logged, prior_of
from naivete.model.encoding import fields_of
from naivete.model.fading import refuse_if_fading
from naivete.model.growth import common_schema, refuse_merging, widened_schema
from naivete.model.lock import SharedLock
from naivete.model.model import Batch, Model
from naivete.model.online import kinds
from naivete.model.online.batches import learn_batch
from naivete.model.online.learner import Learner, Scored
from naivete.model.online.snapshot import optional_columns, snapshot_of
from naivete.model.origin import Origin
from naivete.model.plan import Plan
from naivete.model.settings import Settings
from naivete.model.tally import Tally, joined_classes, never_learned

# A batch of no more rows is checked and then learned in place, so that it costs only its own size.
# A larger one is learned by a copy, while the model goes on answering.
_SMALL_BATCH = 1000


class _Answered(NamedTuple):
    """The latest row that was answered. It is often learned next, and need not be scored again."""

    cells: list[Any]
    scored: Scored


class OnlineModel(Model):
    """A model that tunes its weights as it learns.

    Single rows go straight to the learner. Everything else reads a snapshot of the learner, which
    is made when it is first needed after a change.
    """

    def __init__(self, learner: Learner, settings: Settings, origin: Origin) -> None:
        self.learner, self.settings, self.origin = learner, settings, origin
        self.lock, self._learning = SharedLock(), threading.Lock()
        # This lock keeps the learner still while a snapshot is made. The shared lock cannot do
        # that, since the caller may already hold it, and it cannot be taken twice.
        self._changing = threading.Lock()
        self._changed()

    def _changed(self) -> None:
        """Drop everything that was derived from the learner's earlier state."""
        self._scorers = {}
        self._snapshot: tuple[Plan, Tally] | None = None
        self._answered: _Answered | None = None

    def __reduce__(self) -> Any:
        with self.lock:
            data = copy.deepcopy(self.learner.to_data())
        return _unpickled, (self.schema, self.learner.smoothing, data, self.settings, self.origin)

    def _plan_and_tally(self) -> tuple[Plan, Tally]:
        if (snapshot := self._snapshot) is None:
            with self._changing:
                snapshot = self._snapshot = snapshot_of(self.learner)
        return snapshot

    @property
    def plan(self) -> Plan:  # type: ignore[override]
        return self._plan_and_tally()[0]

    @property
    def tally(self) -> Tally:  # type: ignore[override]
        return self._plan_and_tally()[1]

    @property
    def schema(self) -> Schema:
        return self.learner.schema

    @property
    def classes(self) -> tuple[Any, ...]:
        return self.learner.classes

    @property
    def class_count(self) -> ndarray:
        return self.learner.clock.class_count

    @property
    def has_learned(self) -> bool:
        return self.learner.clock.n_rows > 0

    @property
    def monotone_classes(self) -> tuple[Any, ...]:
        return ()

    def description(self) -> str:
        rows = counted(self.learner.clock.n_rows, "row")
        return f"Tunes itself as it learns, and has seen {rows}.{self._how_rows_fade()}"

    def blank(self) -> "OnlineModel":
        with self.lock:
            return OnlineModel(self.learner.blank(), self.settings, self.origin)

    def prior(self) -> ndarray:
        return prior_of(self.settings.priors, self.classes, self.learner.clock.prior, closed=False)

    # Learning.

    def learn(self, batches: Iterable[Batch], classes: tuple[Any, ...] = ()) -> int:
        with self._learning:
            batches = iter(batches)
            first, second = next(batches), next(batches, None)
            if second is None and first[0].n_rows <= _SMALL_BATCH:
                return self._learn_in_place(first, classes)
            return self._learn_on_copy(chain([first], [second] if second else [], batches), classes)

    def _learn_in_place(self, batch: Batch, classes: tuple[Any, ...]) -> int:
        """Check the whole batch, and only then let it change the learner."""
        table, labels = batch
        schema = self._widened_schema(self.schema, table) if table.n_rows else self.schema
        classes = self._classes_with(self.classes, classes + labels.occupied().classes)
        learner = self.learner.under(schema)
        if table.n_rows:
            learner.check(schema.bind(table))
        with self.lock.alone(), self._changing:
            rows_before = learner.clock.n_rows
            self.learner = self._reviewed(self.taught(learner, batch, classes), rows_before)
            self._changed()
        return labels.unlabelled

    def _learn_on_copy(self, batches: Iterable[Batch], classes: tuple[Any, ...]) -> int:
        """Teach a copy of the learner, which takes its place once every batch has succeeded."""
        unlabelled = 0
        learner = self.learner.copy()
        for table, labels in batches:
            rows_before = learner.clock.n_rows
            learner = self._reviewed(self.taught(learner, (table, labels), classes), rows_before)
            unlabelled += labels.unlabelled
        self._adopt(learner)
        return unlabelled

    def taught(
        self, learner: Learner, batch: Batch, classes: tuple[Any, ...], tunes: bool = True
    ) -> Learner:
        """Teach `learner` a batch, and return the learner to use from now on.

        The given learner is changed. A new one is returned if the batch widens the schema. Without
        `tunes`, the rows are counted but the weights are left alone.
        """
        table, labels = batch
        classes = joined_classes(classes, labels.occupied().classes)
        learner.select_classes(self._classes_with(learner.classes, classes))
        if table.n_rows:
            learner = learner.under(self._widened_schema(learner.schema, table))
            learn_batch(learner, learner.schema.bind(table), labels.among(learner.classes), tunes)
        return learner

    def _reviewed(self, learner: Learner, rows_before: int) -> Learner:
        """Return the learner, with its undeclared kinds inferred again if a review is due."""
        declared = self.settings.columns
        if not kinds.is_due(rows_before, learner.clock.n_rows) or isinstance(declared, str):
            return learner
        columns = learner.schema.columns
        places = positions_of(declared or (), columns)
        return kinds.reviewed(learner, [columns[at] for at in places if at is not None])

    def _classes_with(self, classes: tuple[Any, ...], more: tuple[Any, ...]) -> tuple[Any, ...]:
        """Join the classes, and check that the priors, costs and cut-off suit any new ones."""
        if (joined := joined_classes(classes, more)) != classes:
            self.check_decisions(joined, np.ones(len(joined)), closed=False)
        return joined

    def _widened_schema(self, schema: Schema, table: Table) -> Schema:
        declared, passed_over = self.settings.columns, self.origin.passed_over
        return widened_schema(schema, table, declared, passed_over, tunes=True)

    def _adopt(self, learner: Learner) -> None:
        with self.lock.alone(), self._changing:
            self.learner = learner
            self._changed()

    def learn_one(self, row: Any, label: Any, sample_weight: ndarray) -> None:
        with self._learning:
            learner, classes = self.learner, self.learner.classes
            schema = learner.schema
            if may_widen(schema, row, self.origin.passed_over):
                schema = self._widened_schema(schema, under_own_names(schema, row))
                learner = learner.under(schema)
            if not isinstance(label, Hashable) or label not in classes:
                classes = self._classes_with(classes, as_classes(as_labels([label], 1).classes))
            cells = read_row(schema, row, self.origin.passed_over)
            table, read, estimates = self._scored(learner, cells)
            labels = Labels(classes, np.array([classes.index(label)], np.int32), sample_weight)
            with self.lock.alone(), self._changing:
                if classes is learner.classes:
                    learner.weights.learn(estimates, labels, learner.clock)
                else:
                    learner.select_classes(classes)
                    learner.weights.meet_class(classes.index(label))
                learner.count(table, labels, read)
                self.learner = self._reviewed(learner, learner.clock.n_rows - 1)
                self._changed()

    def _scored(self, learner: Learner, row: Row) -> Scored:
        """Score one row, or reuse its estimates if it is the row that was just answered."""
        answered = self._answered if learner is self.learner else None
        if answered is not None and all(map(operator.is_, answered.cells, row.cells)):
            return answered.scored
        table = row.features(learner.schema)
        if not learner.clock.n_rows:  # Without counts, the families have no terms to score with.
            learner.check(table)
            return Scored(table, [], np.empty((0, learner.n_estimates, len(learner.classes))))
        return learner.score(table)

    def forget(self, part: Learner) -> None:
        """Take out the rows that `part` counted. The weights stay as they are."""
        with self._learning:
            self._adopt(self.without(part))

    def without(self, part: Learner) -> Learner:
        """Return a copy of the learner without the rows that `part` counted."""
        if part.schema.kinds != self.schema.kinds:
            raise never_learned("they fill a column that the model has not learned")
        if joined_classes(self.classes, part.classes) != self.classes:
            raise never_learned("one of their labels is not a class")
        part.select_classes(self.classes)
        left = self.learner.copy()
        left.subtract(part)
        return left

    def merged(self, other: Model) -> "OnlineModel":
        for own in (self, other):
            refuse_if_fading(own.settings, "merge")
        if not isinstance(other, OnlineModel):
            refuse_merging("only one of them tunes itself as it learns")
        if self.learner.smoothing != other.learner.smoothing:
            refuse_merging("their alpha or ddof differ")
        with self.lock:
            mine = self.learner.copy()
        with other.lock:
            theirs = other.learner.copy()
        mine = kinds.with_kinds(mine, dict(zip(theirs.schema.columns, theirs.schema.kinds)))
        theirs = kinds.with_kinds(theirs, dict(zip(mine.schema.columns, mine.schema.kinds)))
        schema = common_schema(mine.schema, theirs.schema)
        classes = self._classes_with(mine.classes, theirs.classes)
        mine, theirs = mine.under(schema), theirs.under(schema)
        for learner in (mine, theirs):
            learner.select_classes(classes)
        mine.add(theirs)
        return OnlineModel(mine, self.settings, self.origin)

    def add_model(self, other: "OnlineModel") -> None:
        with self._learning:
            self._adopt(self.merged(other).learner)

    # Answering.

    def probabilities_of_one(self, row: Any) -> dict[Any, float]:
        with self.lock:
            if (probabilities := self._probabilities(row)) is not None:
                return dict(zip(self.learner.classes, probabilities[0].tolist()))
        return super().probabilities_of_one(row)

    def label_of_one(self, row: Any) -> Any:
        with self.lock:
            if (probabilities := self._probabilities(row)) is not None:
                return self.classes[Rule.of(self.settings, self.classes).decide(probabilities)[0]]
        return super().label_of_one(row)

    def _probabilities(self, given: Any) -> ndarray | None:
        """Return one row's probabilities, as 1 x classes, straight from the learner.

        The result is None if the row leaves out a column that is usually filled. Such a question
        needs other weights, which only the snapshot has.
        """
        learner = self.learner
        row = read_row(learner.schema, given, self.origin.passed_over)
        if row.asked is not None:
            named_or_optional = row.asked | optional_columns(learner)
            if not named_or_optional.issuperset(learner.schema.used):
                return None
        scored = self._scored(learner, row)
        self._answered, scores = _Answered(row.cells, scored), learner.evidence(scored)
        has_given_priors = self.settings.priors is not None
        log_prior = logged(self.prior()) if has_given_priors else learner.clock.log_prior
        softmax(scores, log_prior, False)
        return scores

    def to_data(self) -> dict[str, Any]:
        schema, smoothing = fields_of(self.schema), self.learner.smoothing._asdict()
        return {"online": {"schema": schema, "smoothing": smoothing} | self.learner.to_data()}


def _unpickled(
    schema: Schema, smoothing: Any, data: dict[str, Any], settings: Settings, origin: Origin
) -> OnlineModel:
    """Rebuild a model from a copy of `data`, since a pickle's arrays may be mapped read-only."""
    return OnlineModel(Learner.from_data(schema, smoothing, copy.deepcopy(data)), settings, origin)
