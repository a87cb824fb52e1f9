"""How good a model is: on given rows, or by cross-validation."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels, as_classes
from naivete.data.skipped import SkippedCells
from naivete.data.table import Name, Table
from naivete.errors import InputError, listed
from naivete.insight.evaluation_text import evaluation_document
from naivete.insight.folds import ByTime, folds_for
from naivete.insight.metrics import Measures, Scored
from naivete.insight.plots import plots
from naivete.insight.slices import Slices
from naivete.insight.suspects import Suspects
from naivete.insight.text import Shown
from naivete.model.decisions import Rule, prior_of, rarest
from naivete.model.model import Model
from naivete.model.scorer import Scorer
from naivete.model.settings import Settings
from naivete.training.fit import is_training_data, train, warn_of_unlabelled
from naivete.training.source import Batched

MOST_CLASSES = 5_000  # The confusion matrix holds their square.
_SCORES_AT_ONCE = 2**22
_KEPT_OF_A_SLICE = 1_000_000  # The scores, as rows x classes, that each slice keeps for ranking.
_SLICE_FACTS = ("rows", "accuracy", "log_loss", "auc", "average_precision", "expected_cost")


@dataclass(repr=False)
class Evaluation:
    """Prints as a table; `facts` holds the same as plain data."""

    measures: Measures
    method: str
    slices: Slices | None = None
    suspects: Suspects | None = None
    by_slice: dict[int, Measures] = field(default_factory=dict)

    def add(
        self, model: Model, table: Table, labels: Labels, chosen: ndarray, skipped: SkippedCells
    ) -> None:
        """Measure the model on the chosen rows."""
        classes = self.measures.classes
        labels, found = labels.among(classes), np.flatnonzero(chosen)
        places = np.array([classes.index(label) for label in model.tally.classes])
        step = max(1, _SCORES_AT_ONCE // len(classes))
        for start in range(0, len(found), step):
            rows = found[start : start + step]
            part, theirs = table.take(rows), labels.take(rows)
            own = model.answer(part, Scorer.probabilities, skipped)
            probabilities = np.zeros((len(rows), len(classes)))
            probabilities[:, places] = own
            decided = places[model.scorer().rule.decide(own)]
            scored = Scored(theirs.codes, theirs.row_weights(), probabilities, decided)
            self.measures.add(scored)
            if self.suspects is not None:
                self.suspects.add(model.schema, classes, part, table.first_row + rows, scored)
            if self.slices is not None:
                self._add_by_slice(scored, self.slices.of_rows(part))

    def _add_by_slice(self, scored: Scored, slice_of_row: ndarray) -> None:
        for place in np.unique(slice_of_row).tolist():
            if place not in self.by_slice:
                whole = self.measures
                self.by_slice[place] = Measures(whole.classes, whole.rule, _KEPT_OF_A_SLICE, whole)
            self.by_slice[place].add(scored.take(slice_of_row == place))

    @cached_property
    def facts(self) -> dict[str, Any]:
        facts = {"method": self.method} | self.measures.facts()
        if self.slices is not None:
            names = self.slices.names
            slices = [_slice_facts(names[at], own) for at, own in sorted(self.by_slice.items())]
            facts |= {"by": self.slices.column, "slices": slices}
        return facts if self.suspects is None else facts | {"suspects": self.suspects.facts()}

    def text(self) -> Shown:
        return Shown(evaluation_document(self.facts, self.measures))

    def __repr__(self) -> str:
        return str(self.text())

    def _repr_html_(self) -> str:
        return self.text()._repr_html_()

    def plot_confusion(self, ax: Any = None) -> Any:
        """Where each true class's rows went. Each plot takes and returns matplotlib axes."""
        return plots("quality").confusion(self.measures, ax)

    def plot_roc(self, ax: Any = None) -> Any:
        return plots("quality").roc(self.measures, ax)

    def plot_calibration(self, ax: Any = None) -> Any:
        return plots("quality").calibration(self.measures, ax)

    def plot_cutoffs(self, ax: Any = None) -> Any:
        """With two classes, cost against the cut-off; with more, accuracy against confidence."""
        return plots("quality").cutoffs(self.measures, ax)


def _slice_facts(name: str, measures: Measures) -> dict[str, Any]:
    facts = measures.facts()
    found = {"value": name} | {key: facts[key] for key in _SLICE_FACTS if key in facts}
    if (k := measures.class_of_interest) is not None:
        own = facts["classes"][k]
        found |= {"rate": own["rows"] / facts["rows"], "flagged": own["predicted"] / facts["rows"]}
        found |= {"precision": own["precision"], "recall": own["recall"]}
    return found


def _empty(
    source: Batched,
    classes: tuple[Any, ...],
    rule: Rule,
    method: str,
    by: Name | None,
    suspects: int,
) -> Evaluation:
    slices = None if by is None else Slices(source, by)
    doubted = Suspects(source, suspects) if suspects else None
    return Evaluation(Measures(classes, rule), method, slices, doubted)


def evaluate_model(
    model: Model, source: Batched, by: Name | None = None, suspects: int = 0
) -> Evaluation:
    found, known = _classes_and_rows(source)[0], model.tally.classes
    if known and set(found).isdisjoint(known):
        raise InputError(
            f"None of these rows' labels, {listed(found)}, is a class of the model: "
            f"{listed(known)}. Write them as in training, or name another target."
        )
    classes = _few_enough(model.tally.classes_with(found))
    method = "The saved model on these rows (too kind, if it was trained on some of them)"
    evaluation = _empty(source, classes, Rule.of(model.settings, classes), method, by, suspects)
    if len(known) == len(classes) == 2:  # So that one month can be compared with the next.
        evaluation.measures.rarer_class = rarest(model.tally.class_count)
    skipped, n_rows = SkippedCells(), 0
    for table, labels in source.batches():
        evaluation.add(model, table, labels, labels.codes >= 0, skipped)
        n_rows += int((labels.codes >= 0).sum())
    skipped.report(n_rows)
    return evaluation


def evaluate_fairly(model: Model, source: Batched) -> tuple[Evaluation, bool]:
    """Evaluate as `evaluate_model` does, but cross-validate if the source is the training data.

    The second result says whether it was the training data.
    """
    if not is_training_data(model, source):
        return evaluate_model(model, source), False
    evaluation = cross_validate(source, model.settings, int(min(5, _classes_and_rows(source)[1])))
    evaluation.method += " of the model's settings, since these are its training rows"
    return evaluation, True


def cross_validate(
    source: Batched,
    settings: Settings,
    folds: int,
    like: Model | None = None,
    time: Name | None = None,
    by: Name | None = None,
    suspects: int = 0,
) -> Evaluation:
    """Every fold is planned and tuned afresh, without its held-out rows."""
    classes, rows = _classes_and_rows(source)
    if not 2 <= folds <= rows:
        raise InputError(
            f"The number of folds must be from 2 to the number of labelled rows, {rows:,}."
        )
    prior_of(settings.priors, classes, np.ones(len(classes)), closed=True)
    rule = Rule.of(settings, _few_enough(classes), closed=True)
    split = folds_for(source, settings, folds) if time is None else ByTime(source, folds, time)
    evaluation = _empty(source, classes, rule, split.method, by, suspects)
    models = {
        fold: train(split.training_rows(fold), settings, like, closed=False)
        for fold in split.tested
    }
    for table, labels, fold_of_row in split.batches():
        for fold, model in models.items():
            evaluation.add(model, table, labels, fold_of_row == fold, SkippedCells())
    return evaluation


def _classes_and_rows(source: Batched) -> tuple[tuple[Any, ...], int]:
    classes, rows, unlabelled = dict[Any, None](), 0, 0
    for _, labels in source.batches():
        classes |= dict.fromkeys(labels.occupied().classes)
        rows, unlabelled = rows + int((labels.codes >= 0).sum()), unlabelled + labels.unlabelled
    if not rows:
        raise InputError(
            "No row has both a label and a weight above zero, so there is nothing to measure."
        )
    warn_of_unlabelled(unlabelled)
    return as_classes(list(classes)), rows


def _few_enough(classes: tuple[Any, ...]) -> tuple[Any, ...]:
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"There are {len(classes):,} classes, and evaluation's limit is {MOST_CLASSES:,}."
        )
    return classes
