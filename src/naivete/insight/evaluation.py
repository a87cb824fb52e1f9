"""How good a model is: on given rows, or by cross-validation."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels, as_classes
from naivete.data.table import Name, SkippedCells, Table
from naivete.errors import InputError, counted
from naivete.insight.folds import ByTime, folds_for
from naivete.insight.metrics import Measures
from naivete.insight.plots import plots
from naivete.insight.summary import limited
from naivete.insight.text import Grid, Shown
from naivete.model.decisions import cost_matrix, prior_of
from naivete.model.model import Model
from naivete.model.scorer import Scorer
from naivete.model.settings import Settings
from naivete.training.fit import train, warn_of_unlabelled
from naivete.training.source import Batched

MOST_CLASSES = 5_000  # The confusion matrix holds their square.
_SCORES_AT_ONCE = 2**22
_MEASURES = {
    "accuracy": "accuracy",
    "log_loss": "log-loss",
    "auc": "AUC",
    "calibration_error": "calibration error",
    "expected_cost": "expected cost",
}


@dataclass(repr=False)
class Evaluation:
    """Prints as a table; `facts` holds the same as plain data."""

    measures: Measures
    method: str

    @cached_property
    def facts(self) -> dict[str, Any]:
        return {"method": self.method} | self.measures.facts()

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

    def text(self) -> Shown:
        facts, classes = self.facts, [str(label) for label in self.measures.classes]
        scores = [
            [name, *(_figure(side.get(key)) for side in (facts, facts["baseline"]))]
            for key, name in _MEASURES.items()
            if facts.get(key) is not None
        ]
        by_class = [
            [str(c["label"]), c["rows"], _figure(c["precision"]), _figure(c["recall"])]
            for c in facts["classes"]
        ]
        document: list[str | Grid] = [
            f"{self.method}, {counted(facts['rows'], 'row')}. The baseline always answers the "
            f"majority class, {facts['baseline']['label']}."
            + " Its cost is that of the cheapest fixed answer."
            * ("expected_cost" in facts["baseline"]),
            Grid(["", "model", "baseline"], scores),
            *limited(["class", "rows", "precision", "recall"], by_class),
        ]
        if len(classes) <= 30:
            rows = [[label, *row] for label, row in zip(classes, facts["confusion"])]
            return Shown(
                [*document, "Confusion matrix:", Grid(["true \\ predicted", *classes], rows)]
            )
        mistakes = self.measures.confusion * (1 - np.eye(len(classes)))
        worst = zip(*np.unravel_index(np.argsort(-mistakes, axis=None)[:15], mistakes.shape))
        rows = [[classes[t], classes[p], float(mistakes[t, p])] for t, p in worst if mistakes[t, p]]
        return Shown(
            [*document, "Commonest confusions:", Grid(["true", "predicted", "rows"], rows)]
        )


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}"


def evaluate_model(model: Model, source: Batched) -> Evaluation:
    classes = model.tally.classes_with(_classes_and_rows(source)[0])
    measures, skipped = Measures(_few_enough(classes), model.settings.costs), SkippedCells()
    for table, labels in source.batches():
        _measure(model, table, labels, labels.codes >= 0, measures, skipped)
    skipped.report(int(measures.confusion.sum()))
    return Evaluation(measures, "A saved model on these rows (too kind, if it was trained on them)")


def evaluate_fairly(model: Model, source: Batched) -> Evaluation:
    """As `evaluate_model`; but rows that seem to be the training data are cross-validated."""
    rows = Counter[Any]()
    for _, labels in source.batches():
        rows.update(dict(zip(labels.classes, labels.class_count().tolist())))
    if not np.allclose([rows[label] for label in model.tally.classes], model.tally.class_count):
        return evaluate_model(model, source)
    evaluation = cross_validate(source, model.settings, int(min(5, _classes_and_rows(source)[1])))
    evaluation.method += " of the model's settings, since these are its training rows"
    return evaluation


def cross_validate(
    source: Batched, settings: Settings, folds: int, like: Any = None, time: Name | None = None
) -> Evaluation:
    """Every fold is planned and tuned afresh, without its held-out rows."""
    classes, rows = _classes_and_rows(source)
    if not 2 <= folds <= rows:
        raise InputError(
            f"The number of folds must be from 2 to the number of labelled rows, {rows:,}."
        )
    prior_of(settings.priors, classes, np.ones(len(classes)), closed=True)
    cost_matrix(settings.costs, classes, closed=True)
    measures = Measures(_few_enough(classes), settings.costs)
    split = folds_for(source, settings, folds) if time is None else ByTime(source, folds, time)
    models = {
        fold: train(split.training_rows(fold), settings, like, closed=False)
        for fold in split.tested
    }
    for table, labels, fold_of_row in split.batches():
        for fold, model in models.items():
            _measure(model, table, labels, fold_of_row == fold, measures, SkippedCells())
    return Evaluation(measures, split.method)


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


def _measure(
    model: Model,
    table: Table,
    labels: Labels,
    chosen: ndarray,
    measures: Measures,
    skipped: SkippedCells,
) -> None:
    labels, found = labels.among(measures.classes), np.flatnonzero(chosen)
    places = np.array([measures.classes.index(label) for label in model.tally.classes])
    step = max(1, _SCORES_AT_ONCE // len(measures.classes))
    for start in range(0, len(found), step):
        rows = found[start : start + step]
        own = model.answer(table.take(rows), Scorer.probabilities, skipped)
        probabilities = np.zeros((len(rows), len(measures.classes)))
        probabilities[:, places] = own
        theirs = labels.take(rows)
        measures.add(
            theirs.codes, theirs.row_weights(), probabilities, places[model.scorer().decide(own)]
        )
